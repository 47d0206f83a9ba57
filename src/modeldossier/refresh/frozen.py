"""How the baseline's frozen model performs on new rows, against how it did on its test rows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from modeldossier.config.refresh import RefreshOptions
from modeldossier.evaluation.bins import prediction_bins
from modeldossier.evaluation.metrics import metric_rows, metrics
from modeldossier.evaluation.performance import overall
from modeldossier.families.family import Family
from modeldossier.intervals import Estimate, critical_value, holm, weighted_mean
from modeldossier.privacy import has_safe_spread, is_safe, safe_cells
from modeldossier.refresh.censored import as_counts, with_gini
from modeldossier.refresh.refit import held_out_size, sample_size
from modeldossier.refresh.watched import Watched
from modeldossier.sample import Sample
from modeldossier.study.revealing import private_amounts

COLUMNS = [
    *("window", "rows", "metric", "class", "before", "before_low", "before_high"),
    *("value", "low", "high", "change", "limit", "p", "review", "over_limit"),
]
Scored = tuple[Sample, np.ndarray]
"""Rows, and the frozen model's expected values of their `y`."""


def frozen_table(
    model: Watched,
    family: Family,
    classes: tuple[str, ...],
    windows: Mapping[str, Scored],
    baseline: Mapping[str, pd.DataFrame],
    options: RefreshOptions,
    level: float,
    every_total: bool,
) -> pd.DataFrame:
    """A review needs a `change` past its `limit`, and a Holm-adjusted `p` within `level`.

    A gap or a loss whose whole interval is past its limit needs no more.
    """
    held_out = overall(baseline["performance"])
    held_out = held_out[held_out["model"] == model.name].set_index("metric")
    held_out = with_gini(held_out) if family.is_censored else held_out
    sizes = sample_size(baseline, "train"), held_out_size(baseline)
    records, dominated = [], []
    for window, (sample, predicted) in windows.items():
        found = metrics(family, sample, predicted, family.null(sample), model.floor)
        if family.is_censored:
            found = _comparable(found)
        rows: dict[str, dict[str, Any]] = {
            metric: {"metric": metric, "class": "", "value": value, "low": low, "high": high}
            for metric, value, low, high in metric_rows(found)
        }
        amounts = [] if every_total else private_amounts(family, sample)
        if "lift" in rows and not every_total:
            which = prediction_bins((predicted / sample.multiplier)[:, 0], sample.rate_weights)
            if not safe_cells(which, sample.cluster, amounts)[-1]:
                del rows["lift"]
        for metric in rows.keys() & set(held_out.index):
            before = held_out.loc[metric, ["value", "low", "high"]]
            rows[metric] |= dict(zip(COLUMNS[4:7], before, strict=True))
        for metric, limit, worse in (
            ("deviance", options.loss_rise, 1),
            ("gini", options.gini_drop, -1),
        ):
            if rows.get(metric, {}).get("before", 0) > 0:
                tested = _worsening(rows[metric], found[metric], sample.size, sizes[1], worse)
                rows[metric] |= tested | {"limit": limit}
        if not family.is_censored:
            gaps = [
                *_calibration(
                    family, classes, sample, predicted, held_out, sizes, "subject" in model.file
                )
            ]
        elif counts := as_counts(sample, predicted, baseline["baseline_hazard"]):
            gaps = [*_calibration(family, classes, *counts[:2], held_out, (counts[2], sizes[1]))]
        else:
            gaps = []
        tests = [gap | {"limit": options.calibration} for gap in gaps]
        records += [{"window": window, "rows": sample.size} | r for r in (*rows.values(), *tests)]
        errors = (sample.y - predicted)[:, 0]
        spread = every_total or family.fixed_dispersion or has_safe_spread(errors, sample.cluster)
        if not (spread and is_safe(sample.cluster, *amounts)):
            dominated.append(window)
    table = pd.DataFrame(records, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[4:-2], float))
    tested = table["limit"].notna()
    table.loc[tested, "p"] = holm(table.loc[tested, "p"].fillna(1).to_numpy())
    is_gap, limit = table["metric"] == "gap", table["limit"]
    worse = table["change"].mask(table["metric"] == "gini", -table["change"])
    table["over_limit"] = worse.mask(is_gap, worse.abs()) >= limit
    outside = is_gap & ((table["low"] > limit) | (table["high"] < -limit))
    # A few ruinous rows make the loss so uneven that the test would take them for chance.
    outside |= (table["metric"] == "deviance") & (table["low"] > table["before_high"] * (1 + limit))
    table["review"] = table["over_limit"] & ((table["p"] <= level) | outside)
    table.loc[table["window"].isin(dominated), ["value", "low", "high", "change", "p"]] = np.nan
    return table


def _comparable(found: dict[str, Estimate]) -> dict[str, Estimate]:
    """As `with_gini`, for the new rows. The Gini is then Somers' D."""
    found = {metric: each for metric, each in found.items() if "deviance" not in metric}
    if (own := found.get("c_index")) and own.se > 0:
        found["gini"] = Estimate(2 * own.value - 1, 2 * own.se, own.df)
    return found


def _standard_error(value: float, low: float, high: float, rows: int) -> float:
    """From a published interval, one end of which may have been clipped."""
    return np.nan_to_num(max(value - low, high - value)) / critical_value(rows - 1)


def _worsening(
    row: Mapping[str, Any], now: Estimate, rows: int, held_out: int, worse: int
) -> dict[str, float]:
    """One-sided. Both samples get the larger spread, since a lucky one understates its own."""
    before = row["before"]
    errors = np.array(
        [now.se, _standard_error(before, row["before_low"], row["before_high"], held_out)]
    )
    gap = now.value - before
    if worse > 0:  # A mean loss is skewed, and its logarithm much less.
        errors, gap = errors / np.array([now.value, before]), np.log(now.value / before)
    spread = np.max(errors * np.sqrt([rows, held_out]))
    z = worse * gap / (spread * np.sqrt(1 / rows + 1 / held_out))
    return {"change": float(now.value / before - 1), "p": float(ndtr(-z))}


def _calibration(
    family: Family,
    classes: tuple[str, ...],
    sample: Sample,
    predicted: np.ndarray,
    held_out: pd.DataFrame,
    sizes: tuple[float, int],
    is_own: bool = False,
) -> Iterator[dict[str, Any]]:
    """Actual minus expected, over expected or, for a Gaussian outcome, over its SD.

    An own model may have had a gap from the start, so that is given as `before`.
    """
    weights, (trained, tested) = sample.weights / sample.weights.sum(), sizes
    gap = weighted_mean(sample.y - predicted, weights, sample.groupings)
    scale = weights @ predicted
    if family.in_outcome_units:
        scale = np.sqrt(weights @ (sample.y - weights @ sample.y) ** 2)
    # Rows that happen to hold few events, or no large claim, understate their own error.
    se = gap.se / scale
    if family.fixed_dispersion:
        se = np.maximum(
            se, np.sqrt(weights**2 / sample.people @ family.variance(predicted)) / scale
        )
    elif "actual_over_expected" in held_out.index:
        value, low, high = held_out.loc["actual_over_expected", ["value", "low", "high"]]
        before = _standard_error(value, low, high, tested)
        se = np.maximum(se, before * np.sqrt(tested / sample.size))
    elif not family.in_outcome_units and "rmse" in held_out.index:
        # Cross-validation gives no actual over expected, but the size of its errors says as much.
        se = np.fmax(se, held_out.at["rmse", "value"] / scale / np.sqrt(sample.size))
    found = Estimate(gap.value / scale, se, gap.df)
    # The baseline's intercept came from a sample too.
    p = 2 * ndtr(-np.abs(found.value) / (se * np.sqrt(1 + sample.size / trained)))
    # A count or an amount can't fall short by more than all that was expected.
    low = found.low if family.in_outcome_units else np.maximum(found.low, -1)
    for k, name in enumerate(classes):
        figures = {"value": found.value[k], "low": low[k], "high": found.high[k]}
        if "actual_over_expected" in held_out.index and is_own:
            gap_then = held_out.loc["actual_over_expected", ["value", "low", "high"]] - 1
            figures |= dict(zip(COLUMNS[4:7], gap_then, strict=True))
        yield {"metric": "gap", "class": name, **figures, "change": found.value[k], "p": p[k]}
