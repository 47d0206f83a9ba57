"""How far each predictor's change moves the frozen model's predictions.

The rows are scored as they are, and again with one predictor put back to the baseline's
distribution. That gives the size of the move. Whether the predictor has changed at all is tested
on counts of rows, which a heavy tail cannot upset.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc

from modeldossier.families.family import Family
from modeldossier.privacy import is_safe
from modeldossier.refresh.bins import Population, as_modelled, bin_effects, bin_of
from modeldossier.refresh.profile import Profiles
from modeldossier.refresh.restoring import restored
from modeldossier.refresh.watched import Watched
from modeldossier.seeds import stream

FIGURES = ["impact", "mean_change", "share_moved"]
COLUMNS = ["window", "predictor", *FIGURES, "impact_p"]
LARGEST_MOVE = 3.0
"""No row counts for more, so that a few wild values do not set the impact."""


@dataclass(frozen=True)
class Gauge:
    """What the moves are measured with."""

    model: Watched
    profiles: Profiles
    unit: float
    """The scale of the linear predictor."""
    seed: int
    every_total: bool = False

    def column(self, name: str, frame: pd.DataFrame) -> pd.Series:
        return as_modelled(self.model.entries[name], frame[name])

    def put_back(self, name: str, frame: pd.DataFrame) -> pd.DataFrame:
        column, rng = self.column(name, frame), stream(self.seed, "restored")
        return frame.assign(**{name: restored(self.profiles[name], column, rng)})


def impact_table(gauge: Gauge, windows: Mapping[str, Population], names: list[str]) -> pd.DataFrame:
    """One row for each window and each of `names`. `impact_p` is not yet adjusted."""
    records, family = [], gauge.model.family
    for window, rows in windows.items() if names else ():
        some = rows.at_most(gauge.seed)
        eta = gauge.model.eta(some.frame)
        for name in names:
            p = _changed_p(gauge, name, rows)
            records.append((window, name, *_moves(gauge, family, name, some, eta), p))
    return pd.DataFrame(records, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[2:], float))


def _moves(
    gauge: Gauge, family: Family, name: str, rows: Population, eta: np.ndarray
) -> list[float]:
    shift = gauge.model.shift(name, rows.frame, gauge.put_back(name, rows.frame), eta)
    if shift is None:
        return [np.nan] * len(FIGURES)
    sizes = np.ptp(shift, axis=1) if family.per_class else np.abs(shift[:, 0])
    squares = np.fmin(sizes / gauge.unit, LARGEST_MOVE) ** 2
    now, before = family.mean(eta), family.mean(eta - shift)
    scale = gauge.unit if family.in_outcome_units else before.mean(axis=0)
    changes = (now - before).mean(axis=0) / scale
    change = changes[np.argmax(np.abs(changes))]
    impact = np.sqrt(squares.mean())
    if not gauge.every_total:
        impact = impact if is_safe(rows.cluster, squares) else np.nan
        change = change if is_safe(rows.cluster, np.abs(now - before).sum(axis=1)) else np.nan
    # The second digit is already below their sampling error.
    figures = impact, change, family.moves(before, now, gauge.unit).share
    return [float(f"{figure:.2g}") if np.isfinite(figure) else np.nan for figure in figures]


def _changed_p(gauge: Gauge, name: str, rows: Population) -> float:
    """Whether any bin or tail has gained or lost rows: exact tests, with Bonferroni's bound."""
    bins = gauge.profiles[name]
    which = bin_of(bins, gauge.column(name, rows.frame))
    old, new = bins["rows"].to_numpy(), np.bincount(which, minlength=len(bins))
    effects = np.maximum(bins["design_effect"], bin_effects(which, rows.cluster, len(bins)))
    cells = np.column_stack([old, new, (old + new) * effects])
    # Listed levels were picked for being common, so the others gain by chance. PSI watches those.
    kinds = bins["kind"].to_numpy()
    totals = cells[kinds != "other", :2].sum(axis=0)
    ordered = cells[kinds == "range"]
    if not len(ordered):
        effects = gauge.model.level_effects(name, bins["level"].iloc[:-2])
        ordered = cells[np.argsort(effects, kind="stable")]
    tails = [side.cumsum(axis=0)[1:] for side in (ordered, ordered[::-1])]
    sets = np.concatenate([cells[kinds != "other"], *tails])
    sets = sets[sets[:, 2] > 0]
    if not totals.all():
        return 1.0
    was, now = sets[:, :2].T * (sets[:, :2].sum(axis=1) / sets[:, 2])
    # Given a set's rows in both tables, the chance that so many are in one of them.
    here = totals[1] / totals.sum()
    gained = np.where(now > 0, betainc(now, was + 1, here), 1)
    lost = np.where(was > 0, betainc(was, now + 1, 1 - here), 1)
    return min(2 * len(sets) * float(np.minimum(gained, lost).min()), 1.0)
