"""Each model's performance and calibration at each horizon, with censoring allowed for."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from modeldossier.evaluation.bins import bin_count, prediction_bins
from modeldossier.evaluation.cells import shown_cells
from modeldossier.evaluation.censored_metrics import follow_up_of, horizon_metrics, observed_risk
from modeldossier.evaluation.held_out import Forecast, compares_rows, forecast, held_out
from modeldossier.evaluation.metrics import MetricRow, metric_rows
from modeldossier.evaluation.performance import shown_subgroups
from modeldossier.models.model import Model
from modeldossier.sample import Sample
from modeldossier.study.study import Study

COLUMNS = ["model", "horizon", "subgroup", "level", "metric", "value", "low", "high"]
_BINS = ["model", "class", "horizon", "bin", "rows", "predicted", "actual", "low", "high", "lift"]
_EVENTS_PER_BIN = 12


def risk_forecasts(study: Study, models: Sequence[Model], threads: int) -> dict[str, Forecast]:
    """(rows, horizons) for each model."""
    return {
        model.name: forecast(study, model, threads, lambda own, hazard: own.risks_from(hazard))
        for model in models
    }


def horizons_table(study: Study, risks: Mapping[str, Forecast]) -> pd.DataFrame:
    """The figures of the rows themselves, such as `observed` and `at_risk`, have no model."""
    parts = [("", "", np.arange(len(study.test)))]
    for column, labels in study.subgroups.items():
        levels = shown_subgroups(study, column)
        parts += [(column, level, np.flatnonzero(labels == level)) for level in levels]
    rows = []
    for column, level, inside in parts:
        sample = study.test.outcomes(inside)
        for k, horizon in enumerate(study.family.horizons):
            rows += [("", horizon, column, level, *row) for row in _observed(sample, horizon)]
            for model, own in risks.items():
                risk = Forecast(own.values[..., k], own.levelled[..., k], own.is_refitted)
                measure = partial(horizon_metrics, horizon=horizon)
                found = held_out(study, measure, risk, rows=inside, compares=compares_rows)
                if own.is_refitted and not column:
                    # Each fold's baseline comes from nearly the same rows, so this is near 1.
                    found.pop("actual_over_expected", None)
                mean = np.average(risk.values[:, inside].mean(axis=0), weights=sample.weights)
                figures = [MetricRow("expected", mean, np.nan, np.nan), *metric_rows(found)]
                rows += [(model, horizon, column, level, *row) for row in figures]
    return pd.DataFrame(rows, columns=COLUMNS)


def _observed(sample: Sample, horizon: float) -> Iterator[MetricRow]:
    time, event, _ = follow_up_of(sample)
    yield MetricRow("at_risk", int((time >= horizon).sum()), np.nan, np.nan)
    yield MetricRow("events", int((event & (time <= horizon)).sum()), np.nan, np.nan)
    yield MetricRow("observed", *observed_risk(sample, horizon))


def horizon_bins(test: Sample, risk: np.ndarray) -> np.ndarray:
    count = min(bin_count(len(test)), max(int(test.y.sum()) // _EVENTS_PER_BIN, 1))
    return prediction_bins(risk, test.weights, count)


def calibration_by_horizon(study: Study, risks: Mapping[str, Forecast]) -> tuple[pd.DataFrame, int]:
    """Kaplan-Meier's risk against the mean prediction, and how many bins are withheld.

    A model has the same bins at each horizon. One that nobody was followed in for so long has no
    actual risk.
    """
    test, rows, withheld = study.test, [], 0
    overall = [observed_risk(test, horizon)[0] or np.nan for horizon in study.family.horizons]
    for model, own in risks.items():
        risk = own.levelled[0]
        which = horizon_bins(test, risk[:, -1])
        shown = shown_cells(study, test, which)
        withheld += int((~shown).sum())
        for k, horizon in enumerate(study.family.horizons):
            for value in np.flatnonzero(shown):
                part = test.outcomes(inside := which == value)
                actual = observed_risk(part, horizon)
                figures = np.average(risk[inside, k], weights=part.weights), *actual
                rows.append(
                    (model, "", horizon, value + 1, part.size, *figures, actual[0] / overall[k])
                )
    return pd.DataFrame(rows, columns=_BINS), withheld
