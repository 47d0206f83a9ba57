"""Each model's performance on an external table, in the form that the test rows' has."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from modeldossier.evaluation.calibration import calibration_table
from modeldossier.evaluation.cells import shows_spread, shows_top_bin
from modeldossier.evaluation.metrics import metric_rows, metrics
from modeldossier.evaluation.performance import COLUMNS, tails_by_model
from modeldossier.evaluation.tails import guarded_rows
from modeldossier.intervals import ratio, weighted_mean
from modeldossier.models.model import Model
from modeldossier.validation.external import External
from modeldossier.validation.risk_tables import as_table


def external_performance(
    external: External, models: Sequence[Model], seed: int, threads: int
) -> pd.DataFrame:
    """Deviance explained is against the table's own mean, so a mere shift earns no credit."""
    study, sample, family = external.study, external.study.test, external.study.family
    tails = tails_by_model(study, models, external.predictions, seed, threads)
    rows = []
    for model in models:
        predicted = external.predictions[model.name]
        floor = model.probability_floor if family.has_classes else 0.0
        found = metrics(family, sample, predicted, family.null(sample), floor)
        if "lift" in found and not shows_top_bin(study, sample, predicted):
            del found["lift"]
        figures = guarded_rows(found, tails.get(model.name, {}), len(sample))
        if not _shows_errors(external, predicted):
            squared = ("rmse", "deviance") if family.in_outcome_units else ("rmse",)
            figures = [row for row in figures if row.metric not in squared]
            figures = [
                r._replace(low=np.nan, high=np.nan) if r.metric == "actual_over_expected" else r
                for r in figures
            ]
        rows += [(model.name, external.name, "", "", *row) for row in figures]
    return pd.DataFrame(rows, columns=COLUMNS)


def _shows_errors(external: External, predicted: np.ndarray) -> bool:
    study, y = external.study, external.study.test.y[:, 0]
    return all(shows_spread(study, study.test, part) for part in (y, y - predicted[:, 0]))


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
