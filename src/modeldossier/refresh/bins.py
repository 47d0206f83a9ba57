"""bins.csv: each predictor's and the score's bins, frozen for a later refresh to count on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.privacy import FEWEST_UNITS, unit_counts
from modeldossier.reading.columns import labels
from modeldossier.refresh.watched import Watched
from modeldossier.seeds import stream
from modeldossier.study.rows import multiplicity
from modeldossier.study.study import Study
from modeldossier.terms.block import Entry
from modeldossier.terms.linear import Linear

SCORE = "(score)"
MOST_ROWS = 100_000
MOST_LEVELS = 20
RANGES = 10
KEY = ["of", "predictor", "class"]
COLUMNS = [*KEY, "kind", "level", "upper", "levels", "largest", "rows", "share", "design_effect"]


@dataclass(frozen=True)
class Population:
    """The predictors of a table's rows, whether or not their outcome is known."""

    frame: pd.DataFrame
    cluster: np.ndarray

    def take(self, rows: np.ndarray) -> "Population":
        return Population(self.frame.iloc[rows], self.cluster[rows])

    def finite(self) -> "Population":
        """A row without an outcome was never checked for infinite values."""
        return Population(self.frame.replace([np.inf, -np.inf], np.nan), self.cluster)

    def at_most(self, seed: int) -> "Population":
        """All rows, or a random `MOST_ROWS`, which fix a PSI to about 0.0001."""
        if len(self.frame) <= MOST_ROWS:
            return self
        return self.take(np.sort(stream(seed, "bins").choice(len(self.frame), MOST_ROWS, False)))

    @property
    def has_units(self) -> bool:
        return len(pd.unique(self.cluster)) < len(self.cluster)

    def written_out(self, times: np.ndarray) -> "Population":
        """Each row as often as it stands for, thinned evenly if that makes over `MOST_ROWS`."""
        if times.max() <= 1:
            return self if times.all() else self.take(np.flatnonzero(times))
        total = int(times.sum())
        people = evenly(min(total, MOST_ROWS), total)
        rows = self.take(np.searchsorted(times.cumsum(), people, "right"))
        return rows if self.has_units else Population(rows.frame, np.arange(len(people)))


def evenly(count: int, among: int) -> np.ndarray:
    """That many evenly spaced places."""
    return ((np.arange(count) + 0.5) * among / max(count, 1)).astype(int)


def binned_rows(model: Watched, frame: pd.DataFrame, study: Study, config: Config) -> Population:
    rows = Population(model.columns(frame), study.units).written_out(multiplicity(frame, config))
    return rows.at_most(config.seed).finite()


def subjects(
    model: Watched, frame: pd.DataFrame, scored: pd.DataFrame
) -> Iterator[tuple[tuple[str, str, str], pd.Series]]:
    """The score of `scored`, by class if there are several, and each predictor, by `KEY`."""
    for name, score in model.rates(scored).items():
        yield ("score", SCORE, name if model.family.per_class else ""), score
    for name, entry in model.entries.items():
        yield ("predictor", name, ""), as_modelled(entry, frame[name])


def as_modelled(entry: Entry, column: pd.Series) -> pd.Series:
    """A number outside the range that the config allows counts as missing."""
    if not entry.get("range"):
        return column
    return column.mask(Linear.predictor_of(entry).is_outside(column.to_numpy()))


def bins_table(model: Watched, rows: Population) -> pd.DataFrame:
    entries = model.entries
    records = []
    for key, column in subjects(model, rows.frame, rows.frame):
        bins: list[dict[str, object]]
        special = Linear.predictor_of(entries[key[1]]).special if key[0] == "predictor" else ()
        if column.dtype.kind == "f":
            ordinary = (column.notna() & ~column.isin(special)).to_numpy()
            values = column.to_numpy()[ordinary]
            edges, levels = well_held(_edges(values), values, rows.cluster[ordinary]), None
            bins = [{"kind": "special", "upper": value} for value in special]
            bins += [{"kind": "range", "upper": edge} for edge in (*edges, np.inf)]
        else:
            # Only levels that model.json names anyway, so a rare one stays anonymous.
            counts = column.value_counts()
            common = sorted(entries[key[1]]["levels"], key=lambda level: -counts.get(level, 0))
            edges, levels = [], common[:MOST_LEVELS]
            pooled = counts[counts > 0].drop(levels, errors="ignore").tolist()
            bins = [{"kind": "level", "level": level} for level in levels]
            bins.append({"kind": "other", "levels": len(pooled), "largest": max(pooled, default=0)})
        bins.append({"kind": "missing"})
        which = assign_bins(column, edges, levels, special)
        shared = dict(zip(KEY, key, strict=True), level="")
        effect = design_effect(which, rows.cluster)
        for about, count in zip(bins, np.bincount(which, minlength=len(bins)), strict=True):
            figures = {"rows": count, "share": count / len(which), "design_effect": effect}
            records.append(shared | about | figures)
    return pd.DataFrame(records, columns=COLUMNS).astype({"levels": "Int64", "largest": "Int64"})


def is_numeric(bins: pd.DataFrame) -> bool:
    return bins["kind"].iloc[-2] == "range"


def bin_of(bins: pd.DataFrame, column: pd.Series) -> np.ndarray:
    """The last two bins are the open range or the other levels, and the missing values."""
    if is_numeric(bins):
        kinds, upper = bins["kind"].to_numpy(), bins["upper"].to_numpy(float)
        edges, special = (upper[kinds == kind].tolist() for kind in ("range", "special"))
        return assign_bins(column, edges[:-1], None, special)
    return assign_bins(column, (), bins["level"].tolist()[:-2])


def well_held(
    cuts: Sequence[float], values: np.ndarray, units: np.ndarray, fixed: Sequence[float] = ()
) -> list[float]:
    """`fixed`, and those of `cuts` that leave enough units on both sides.

    A cut beside one odd value, or a bin with one unit, would say roughly what that value is.
    """
    edges = sorted(fixed)
    for cut in sorted(set(cuts) - set(fixed)):
        place = int(np.searchsorted(edges, cut))
        low, high = [-np.inf, *edges, np.inf][place : place + 2]
        inside = (low < values) & (values <= high)
        if unit_counts(1 * (values[inside] > cut), units[inside], 2).min() >= FEWEST_UNITS:
            edges.insert(place, cut)
    return edges


def assign_bins(
    column: pd.Series,
    edges: Sequence[float],
    levels: Sequence[str] | None,
    special: Sequence[float] = (),
) -> np.ndarray:
    """Each row's bin: special values then ranges, or levels then all others; last the missing."""
    if levels is None:
        values = column.to_numpy(float)
        which = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
        which += len(special)
        for place, value in enumerate(special):
            which[values == value] = place
        return which
    codes, distinct = pd.factorize(column)
    found = pd.Index(levels, dtype=str).get_indexer(labels(pd.Series(distinct)).astype(str))
    return np.append(np.where(found < 0, len(levels), found), len(levels) + 1)[codes]


def design_effect(which: np.ndarray, cluster: np.ndarray) -> float:
    """How many clustered rows are worth one independent row (Rao and Scott's mean effect)."""
    unit, distinct = pd.factorize(cluster)
    if len(distinct) == len(unit):
        return 1.0
    size, used = np.bincount(unit), np.flatnonzero(np.bincount(which))
    if len(used) == 1 or len(size) == 1:
        return float(size @ size / len(unit))  # Nothing to go by: take clusters to be all alike.
    excess = 0.0
    for value in used:
        inside = np.bincount(unit, which == value)
        excess += ((inside - size * inside.sum() / len(unit)) ** 2).sum() / inside.sum()
    return max(1.0, excess / (len(used) - 1) * len(size) / (len(size) - 1))


def bin_effects(which: np.ndarray, cluster: np.ndarray, bins: int) -> np.ndarray:
    """The same for each bin: the rows that a typical row's unit has in it, if that is more."""
    unit, distinct = pd.factorize(cluster)
    if len(distinct) == len(unit):
        return np.ones(bins)
    pairs, sizes = np.unique(unit * bins + which, return_counts=True)
    rows, squares = (np.bincount(pairs % bins, sizes**power, bins) for power in (1, 2))
    return np.maximum(squares / np.maximum(rows, 1), design_effect(which, cluster))


def _edges(values: np.ndarray) -> list[float]:
    """Cuts at the gaps between values that lie nearest to the deciles, so ties stay together."""
    ordered = np.sort(values)
    # Scores that differ only in their last bits are tied.
    gaps = np.flatnonzero(np.diff(ordered) > 1e-12 * np.abs(ordered[1:])) + 1
    if not len(gaps):
        return []
    deciles = len(ordered) * np.arange(1, RANGES) / RANGES
    cuts = np.unique(gaps[np.searchsorted((gaps[1:] + gaps[:-1]) / 2, deciles)])
    return sorted({_round_cut(ordered, int(cut)) for cut in cuts})


def _round_cut(ordered: np.ndarray, cut: int) -> float:
    """The shortest number near the gap before `cut` that is no row's value."""
    slack = len(ordered) // 200
    low, high = ordered[max(cut - 1 - slack, 0)], ordered[min(cut + slack, len(ordered) - 1)]
    middle = float(ordered[cut - 1] / 2 + ordered[cut] / 2)
    for digits in range(17):
        edge = float(f"{middle:.{digits}e}")
        if low < edge < high and ordered[np.searchsorted(ordered, edge)] != edge:
            return edge
    return middle
