"""Each model's performance on an external table, in the form that the test rows' has."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from modeldossier.evaluation.calibration import calibration_table
from modeldossier.evaluation.cells import shows_spread
from modeldossier.evaluation.held_out import Forecast
from modeldossier.evaluation.horizons import horizons_table
from modeldossier.evaluation.metrics import metric_rows
from modeldossier.evaluation.performance import NULL, performance_table, tails_by_model
from modeldossier.intervals import ratio, weighted_mean
from modeldossier.models.model import Model
from modeldossier.tables import Tables
from modeldossier.validation.external import External
from modeldossier.validation.risk_tables import Risks, as_table

_AT_NO_HORIZON = ("c_index", "deviance", "deviance_explained", "rows")


def external_performance(
    external: External, models: Sequence[Model], seed: int, threads: int
) -> pd.DataFrame:
    """Deviance explained is against the table's own mean, so a mere shift earns no credit."""
    study, sample, family = external.study, external.study.test, external.study.family
    tails = tails_by_model(study, models, external.predictions, seed, threads)
    every = external.predictions | {NULL: family.null(sample)}
    forecasts = {model: Forecast.fixed(predicted) for model, predicted in every.items()}
    table = performance_table(study, models, forecasts, np.arange(len(sample)), tails)[0]
    table = table[table["model"] != NULL].assign(sample=external.name)
    if family.fixed_dispersion or study.every_total:
        return table
    # A mean square can be one unit's own error, in the whole table or in a subgroup of it.
    squared = table["metric"].isin(["rmse", "deviance"] if family.in_outcome_units else ["rmse"])
    if all(_shows_errors(external, predicted) for predicted in external.predictions.values()):
        return table[~squared | (table["subgroup"] == "")]
    table.loc[table["metric"] == "actual_over_expected", ["low", "high"]] = np.nan
    table.loc[squared, ["value", "low", "high"]] = np.nan
    return table


def _shows_errors(external: External, predicted: np.ndarray) -> bool:
    study, y = external.study, external.study.test.y[:, 0]
    return all(shows_spread(study, study.test, part) for part in (y, y - predicted[:, 0]))


def within_follow_up(
    external: External, performance: pd.DataFrame, risks: Sequence[Risks], followed: list[int]
) -> Tables:
    """The metrics at the horizons in these places. Those of `performance` are at the last one."""
    horizons = external.study.family.horizons
    table = horizons_table(external.study, {own.model: own.forecast for own in risks})
    table.insert(1, "sample", external.name)
    if len(horizons) - 1 not in followed:
        performance = performance[performance["metric"].isin(_AT_NO_HORIZON)]
    kept = table["horizon"].isin([horizons[place] for place in followed])
    return {"performance": performance, "external_horizons": table[kept]}


def external_bins(external: External) -> pd.DataFrame:
    """Like calibration.csv."""
    table = calibration_table(external.study, external.predictions)[0]
    table.insert(1, "sample", external.name)
    return table


def levels_of_outcome(external: External) -> pd.DataFrame:
    """Calibration in the large, for the families whose metrics have no actual over expected."""
    rows = [
        (model, external.name, None, *row)
        for model, predicted in external.predictions.items()
        for row in _levels(external, predicted)
    ]
    return as_table("recalibration", rows)


def _levels(external: External, predicted: np.ndarray) -> Iterator[tuple[object, ...]]:
    study, sample = external.study, external.study.test
    if study.family.per_class:
        for name, y, expected in zip(study.classes, sample.y.T, predicted.T, strict=True):
            if y.any() and expected.any():
                found = ratio(sample.weights * y, sample.weights * expected, sample.groupings)
                yield name, *metric_rows({"observed_over_expected": found})[0]
    elif study.family.in_outcome_units and _shows_errors(external, predicted):
        errors = (sample.y - predicted)[:, 0] / sample.outcome_sd
        gap = weighted_mean(errors, sample.weights, sample.groupings)
        yield "", "mean_error_in_sd", float(gap.value), float(gap.low), float(gap.high)
