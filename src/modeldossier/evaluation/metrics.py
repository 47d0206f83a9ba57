"""Measures of performance, with intervals from each one's influence function."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from modeldossier.evaluation.bins import bin_count, position, prediction_bins
from modeldossier.evaluation.censored_metrics import c_index, horizon_metrics
from modeldossier.families.family import Family
from modeldossier.intervals import (
    Estimate,
    critical_value,
    effective_units,
    from_influence,
    ratio,
    weighted_mean,
)
from modeldossier.sample import Sample

_RANGES = {"auc": (0, 1), "gini": (-1, 1), "deviance_explained": (-np.inf, 1)}
_RANGES |= {"c_index": (0, 1), "brier_gain": (-np.inf, 1)}
FEWEST_IN_CLASS = 5
"""With fewer effective rows in a class, the AUC and the Gini have no interval."""


class MetricRow(NamedTuple):
    metric: str
    value: float
    low: float
    high: float


def metrics(
    family: Family, sample: Sample, predicted: np.ndarray, null: np.ndarray, floor: float = 0.0
) -> dict[str, Estimate]:
    """`predicted` and `null` are expected values of `sample.y`."""
    y, weights, groupings = sample.y, sample.weights, sample.groupings
    deviance = _deviance(family, sample, predicted, floor)
    found = {"deviance": weighted_mean(deviance, weights, groupings)}
    if (null_deviance := family.deviances(sample, null)).any():
        # An empty model is the null model, and its last bits are no gain.
        same = np.abs(predicted - null).max() <= 1e-9 * np.abs(y - null).max()
        saved = weights * (null_deviance - deviance) * (not same)
        found["deviance_explained"] = ratio(saved, weights * null_deviance, groupings)
    if family.is_censored:
        found |= c_index(sample, predicted[:, 0])
        found |= horizon_metrics(sample, family.reported(predicted[:, 0]), family.horizons[-1])
        return {name: found[name] for name in family.metrics if name in found}
    squared = weighted_mean(((y - predicted) ** 2).sum(axis=1), weights, groupings)
    found["brier"] = found["rmse"] = squared
    rate = predicted / sample.multiplier
    if (gini := _gini(sample, rate)) is not None:
        if family.has_classes:
            # The rarer class supplies nearly all of the error, and so of what is known about it.
            gini = replace(gini, df=min(gini.df, max(rarest_class(sample) - 1, 1)))
        found["gini"] = gini
        halved = None if gini.influence is None else gini.influence / 2
        found["auc"] = Estimate((1 + gini.value) / 2, gini.se / 2, gini.df, halved)
    if "lift" in family.metrics and y.any() and predicted.any():
        if (lift := _lift(sample, rate[:, 0])) is not None:
            found["lift"] = lift
        actual, expected = weights * y[:, 0], weights * predicted[:, 0]
        found["actual_over_expected"] = ratio(actual, expected, groupings)
    return {name: found[name] for name in family.metrics if name in found}


def _deviance(family: Family, sample: Sample, predicted: np.ndarray, floor: float) -> np.ndarray:
    return family.deviances(sample, np.clip(predicted, floor, 1 - floor) if floor else predicted)


def rarest_class(sample: Sample) -> float:
    """The effective number of independent rows in the smallest of the classes that occur."""
    classes = np.column_stack([sample.y, 1 - sample.y])
    return min(
        effective_units(sample.weights * inside, grouping)
        for inside in classes.T
        if inside.any()
        for grouping in sample.groupings
    )


def _concordance(y: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's part of the sum over pairs of w w' (y - y') sign(score - score')."""

    def below_minus_above(amounts: np.ndarray) -> np.ndarray:
        below, tied = position(score, amounts)
        return 2 * below + tied - amounts.sum()

    return weights * (y * below_minus_above(weights) - below_minus_above(weights * y))


def _gini(sample: Sample, rate: np.ndarray) -> Estimate | None:
    """Normalized Gini, which is 2 AUC - 1 for two classes. More classes: the mean over them."""
    values, influences = [], []
    for y, score in zip(sample.rate.T, rate.T, strict=True):
        if np.ptp(y):
            y = y - y.mean()
            achieved, perfect = (_concordance(y, s, sample.rate_weights) for s in (score, y))
            achieved *= np.ptp(score) > 1e-13 * np.abs(score).max()
            values.append(achieved.sum() / perfect.sum())
            influences.append(2 * (achieved - values[-1] * perfect) / perfect.sum())
    if not values:
        return None
    return from_influence(
        np.mean(values), np.mean(influences, axis=0), sample.groupings, sample.rate_weights
    )


def _lift(sample: Sample, rate: np.ndarray) -> Estimate | None:
    """The actual rate in the highest bin of predictions, over the rate in all rows."""
    weights, y = sample.rate_weights / sample.rate_weights.sum(), sample.rate[:, 0]
    which = prediction_bins(rate, weights)
    if bin_count(len(y)) < 2:
        return None
    inside = which == which.max()
    share, (below, tied) = weights @ inside, position(rate, weights)
    value = (weights * inside) @ y / share / (weights @ y)
    # The cut is estimated too, so a row counts by how far it is from the rate at the cut. Beside a
    # large tie the cut stays where it is.
    near = np.abs(below + tied / 2 - (1 - share)) <= tied / 2 + share / 2
    at_cut = np.average(y, weights=weights * (inside if tied[near].max() > share / 2 else near))
    influence = weights * (inside * (y - at_cut) / share + at_cut - value * y) / (weights @ y)
    return from_influence(value, influence * (not inside.all()), sample.groupings, weights)


def metric_rows(found: Mapping[str, Estimate]) -> list[MetricRow]:
    rows = []
    for metric, estimate in found.items():
        bounds = _RANGES.get(metric, (0, np.inf))
        figures = np.clip([estimate.value, estimate.low, estimate.high], *bounds)
        if metric not in _RANGES:
            # On the log scale, because a total of skewed amounts is more often low than high.
            figures[1:] = estimate.value * np.exp(np.array([-1, 1]) * _log_margin(estimate))
        elif metric in ("auc", "c_index"):
            figures[1:] = _auc_interval(estimate)
        elif metric == "gini" and (twin := found.get("c_index") or found.get("auc")):
            figures[1:] = 2 * _auc_interval(twin) - 1
        if estimate.se == 0:
            # A perfect or a constant prediction shows no spread, which is not certainty.
            figures[1:] = np.nan
        rows.append(
            MetricRow(metric, *(np.sqrt(figures) if metric == "rmse" else figures).tolist())
        )
    return rows


def _auc_interval(auc: Estimate) -> np.ndarray:
    """On the logit scale, since an AUC that is high by luck also has a small standard error."""
    if auc.df < FEWEST_IN_CLASS - 1 or not 0 < auc.value < 1:
        return np.full(2, np.nan)
    margin = critical_value(auc.df) * auc.se / (auc.value * (1 - auc.value))
    odds = auc.value / (1 - auc.value) * np.exp(np.array([-1, 1]) * np.minimum(margin, 300))
    return odds / (1 + odds)


def _log_margin(estimate: Estimate) -> float:
    return float(np.minimum((estimate.high - estimate.value) / (estimate.value or 1.0), 700))
