"""The population stability index (PSI) on frozen bins, and whether chance explains it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc, chdtrc, xlogy

from modeldossier.config.refresh import RefreshOptions
from modeldossier.intervals import holm
from modeldossier.models.glm.scoring import ModelFile, own_entries
from modeldossier.privacy import FEWEST_TO_NAME
from modeldossier.refresh.bins import (
    KEY,
    Population,
    as_modelled,
    bin_of,
    design_effect,
    is_numeric,
    subjects,
)
from modeldossier.refresh.fit import misfits_in
from modeldossier.refresh.impact import FIGURES, Gauge, impact_table
from modeldossier.wording import counted, exact, percent

STATUSES = ("shifted", "watch", "stable", "ignored")
COLUMNS = [
    *("predictor", "psi", "status", "of", "class", "window", "rows", "p", "matters", "review"),
    *("missing_before", "missing", "unlisted_before", "unlisted", "smoothed", "detail"),
    *(*FIGURES, "impact_p", "ground"),
]
NEW_LEVEL_GROWTH = 3


def psi(old: np.ndarray, new: np.ndarray) -> float:
    """From counts. A bin empty on one side gets half a row, or the other side's share if less."""
    before, after = old / old.sum(), new / new.sum()
    held = (old + new) > 0
    before, after = (
        np.where(old > 0, before, np.minimum(0.5 / old.sum(), after))[held],
        np.where(new > 0, after, np.minimum(0.5 / new.sum(), before))[held],
    )
    return float((after - before) @ np.log(after / before))


def same_population_p(old: np.ndarray, new: np.ndarray, spare: int = 0) -> float:
    """The likelihood-ratio test of two rows of counts, with `spare` more degrees of freedom."""
    counts = np.stack([old, new])[:, old + new > 0]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = max(2 * xlogy(counts, counts / expected).sum(), 0)
    return float(chdtrc(counts.shape[1] - 1 + spare, statistic)) if counts.shape[1] > 1 else 1.0


def drift_table(
    baseline: Mapping[str, pd.DataFrame],
    gauge: Gauge,
    windows: Mapping[str, Population],
    options: RefreshOptions,
    *,
    level: float,
    min_level_rows: int,
) -> pd.DataFrame:
    """One row per window and subject, with every ground on which drift asks for a review.

    `p` and `impact_p` are each Holm-adjusted over all rows, and tested at `level`.
    """
    frozen, model = dict(list(baseline["bins"].groupby(KEY, sort=False))), gauge.model
    used = set(model.used)
    if "importance" in baseline:  # A challenger can rely on what the subject leaves out.
        leads = "measure == 'permutation' and low > 0"
        used |= set(baseline["importance"].query(leads)["predictor"])
    records = []
    for window, rows in windows.items():
        # What is meant to change must not move the score either.
        steady, misfits = rows.frame, misfits_in(model.file, rows.frame)
        for name in sorted(gauge.profiles.keys() & options.ignore):
            steady = gauge.put_back(name, steady)
        for key, column in subjects(model, rows.frame, steady):
            about = dict(zip(KEY, key, strict=True), window=window, rows=len(column))
            about["matters"] = key[0] == "score" or key[1] in used
            about["misfit"] = misfits.get(key[1], "") if key[0] == "predictor" else ""
            records.append(
                about | _measure(frozen[key], column, rows.cluster, options, min_level_rows)
            )
    impacts = impact_table(gauge, windows, list(gauge.profiles)).assign(of="predictor")
    table = pd.DataFrame(records).merge(impacts, "left", ["of", "window", "predictor"])
    return _judged(table, options, level)[COLUMNS]


def _judged(table: pd.DataFrame, options: RefreshOptions, level: float) -> pd.DataFrame:
    ignored = (table["of"] == "predictor") & table["predictor"].isin(options.ignore)
    for name in ("p", "impact_p"):
        table[name] = table[name].mask(ignored)
        tested = table[name].notna()
        table.loc[tested, name] = holm(table.loc[tested, name].to_numpy())
    real, large = table["p"] <= level, table["impact"] >= options.impact
    watch = table["psi"] >= options.psi_watch
    grounds = {
        "blank": table["blank"],
        "psi": real & (table["psi"] >= options.psi_shifted),
        "new_level": real & table["grown"],
        "misfit": (table["misfit"] != "") & ~ignored,
        "impact": (table["impact_p"] <= level) & large,
        "watch": real & watch & table["matters"],
    }
    table["ground"] = np.select(list(grounds.values()), list(grounds), "")
    table["review"] = table["ground"] != ""
    shifted = table["review"] & (table["ground"] != "watch")
    table["status"] = np.select(
        [shifted, ignored, watch], ["shifted", "ignored", "watch"], "stable"
    )
    table["detail"] = table["detail"].mask(table["ground"] == "misfit", table["misfit"])
    return table


def worst_windows(table: pd.DataFrame) -> pd.DataFrame:
    """Each subject once, in its worst window or else the first: the score, then by severity."""
    order = table.assign(severity=table["status"].map(STATUSES.index), calm=~table["review"])
    order["size"] = -order["psi"].where(order["review"], 0)
    order = order.sort_values(["calm", "severity", "size"], kind="stable").drop_duplicates(KEY)
    by, rising = ["of", "calm", "severity", "psi"], [False, True, True, False]
    return order.sort_values(by, ascending=rising, kind="stable")[COLUMNS]


def largest_psi(bins: pd.DataFrame, model: ModelFile, frame: pd.DataFrame) -> float:
    """Over those of another dossier's predictors that the frame holds, in the same kind."""
    entries, found = own_entries(model), []
    for name, frozen in bins[bins["of"] == "predictor"].groupby("predictor"):
        if name in frame and frame[name].dtype.kind == ("f" if is_numeric(frozen) else "O"):
            which = bin_of(frozen, as_modelled(entries.get(name, {}), frame[name]))
            found.append(psi(frozen["rows"].to_numpy(), np.bincount(which, None, len(frozen))))
    return max(found, default=np.nan)


def _measure(
    frozen: pd.DataFrame,
    column: pd.Series,
    cluster: np.ndarray,
    options: RefreshOptions,
    min_level_rows: int,
) -> dict[str, Any]:
    which = bin_of(frozen, column)
    old, new = frozen["rows"].to_numpy(), np.bincount(which, minlength=len(frozen))
    worth_old, worth_new = 1 / frozen["design_effect"].iloc[0], 1 / design_effect(which, cluster)
    before, after = old / old.sum(), new / new.sum()
    found = {
        "psi": psi(old, new),
        "missing_before": before[-1],
        "missing": after[-1],
        "unlisted_before": np.nan,
        "unlisted": np.nan,
        "smoothed": int(((old == 0) != (new == 0)).sum()),
        "blank": bool(after[-1] == 1 and len(column) * (1 - before[-1]) >= 10),
        "grown": False,
        "detail": "",
    }
    spare, level_p = 0, 1.0
    if not is_numeric(frozen):
        other = frozen.iloc[-2]
        found |= {"unlisted_before": before[-2], "unlisted": after[-2]}
        # The listed levels were picked for being common, so they fall back a little by chance.
        spare = min(max(int(other["levels"]) - 1, 0), 2 * (len(frozen) - 2))
        if new[-2]:
            counts = column[which == len(frozen) - 2].astype(str).value_counts()
            rows, bound = int(counts.iloc[0]), int(other["largest"])
            floor = max(options.new_level, NEW_LEVEL_GROWTH * bound / old.sum())
            if rows / len(column) >= floor:
                # Given the level's rows in both tables, the chance that so many are in this one.
                here = len(column) * worth_new / (len(column) * worth_new + old.sum() * worth_old)
                level_p = len(counts) * betainc(rows * worth_new, bound * worth_old + 1, here)
                holders = cluster[(column == counts.index[0]).to_numpy()]
                nameable = rows >= min_level_rows and len(pd.unique(holders)) >= FEWEST_TO_NAME
                name = f"the level {counts.index[0]}" if nameable else "one level"
                was = f"at most {percent(bound / old.sum())}" if bound else "none"
                share = f"{percent(rows / len(column))} ({counted(rows, 'row')})"
                found |= {"grown": True, "detail": f"{name} holds {share}, against {was} before"}
    if found["blank"]:
        found["detail"] = "it is blank in every row"
    elif abs(after[-1] - before[-1]) >= 0.02 and not found["detail"]:
        found["detail"] = f"{percent(after[-1])} is missing, against {percent(before[-1])} before"
    for place in np.flatnonzero(frozen["kind"] == "special"):
        if abs(after[place] - before[place]) >= 0.02 and not found["detail"]:
            value = exact(frozen["upper"].iloc[place])
            found["detail"] = (
                f"{percent(after[place])} has the special value {value}, "
                f"against {percent(before[place])} before"
            )
    p = same_population_p(old * worth_old, new * worth_new, spare)
    return found | {"p": min(2 * min(p, level_p), 1.0) if found["grown"] else p}
