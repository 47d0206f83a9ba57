"""Actual against predicted outcomes, in bins of rising prediction."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from modeldossier.evaluation.bins import prediction_bins
from modeldossier.evaluation.cells import shown_cells, shows_spread
from modeldossier.families.family import Family
from modeldossier.intervals import Estimate, weighted_mean
from modeldossier.study.study import Study


def calibration_table(
    study: Study, predictions: Mapping[str, np.ndarray]
) -> tuple[pd.DataFrame, int]:
    """The table, and how many bins are withheld or have their interval withheld."""
    test, rows, withheld = study.test, [], 0
    weights = test.rate_weights / test.rate_weights.sum()
    family = study.family
    for model, predicted in predictions.items():
        rates = predicted / test.multiplier
        for name, y, rate in zip(study.output_classes, test.rate.T, rates.T, strict=True):
            which = prediction_bins(rate, weights)
            overall = weights @ y if not family.in_outcome_units and y.any() else np.nan
            shown = shown_cells(study, test, which)
            withheld += int((~shown).sum())
            for value in np.flatnonzero(shown):
                inside = which == value
                groupings = [grouping[inside] for grouping in test.groupings]
                actual = weighted_mean(y[inside], weights[inside], groupings)
                mean = np.average(rate[inside], weights=weights[inside])
                low, high = _bin_interval(actual, weights[inside], family)
                # A row's part in a standard error goes by the square of its weight.
                part = replace(test.outcomes(inside), weights=weights[inside] ** 2)
                if not shows_spread(study, part, y[inside]):
                    low, high, withheld = np.nan, np.nan, withheld + 1
                figures = (mean, actual.value, low, high, actual.value / overall)
                rows.append(
                    (model, name, value + 1, int(test.people[inside].sum()), *map(float, figures))
                )
    columns = ["model", "class", "bin", "rows", "predicted", "actual", "low", "high", "lift"]
    return pd.DataFrame(rows, columns=columns), withheld


def _bin_interval(actual: Estimate, weights: np.ndarray, family: Family) -> np.ndarray:
    if actual.se > 1e-12 * abs(actual.value):
        return np.clip([actual.low, actual.high], *family.mean_range)
    if not family.has_classes:
        return np.full(2, np.nan)
    # No event, or nothing but events: the exact binomial bound.
    margin = 1 - 0.025 ** ((weights**2).sum() / weights.sum() ** 2)
    return np.clip(actual.value + np.array([-margin, margin]), *family.mean_range)
