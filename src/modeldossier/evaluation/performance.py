"""Each model's performance on the test rows, overall and by subgroup."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.evaluation.cells import shown_cells, shows_top_bin
from modeldossier.evaluation.held_out import Forecast, compares_rows, held_out
from modeldossier.evaluation.metrics import MetricRow, metrics
from modeldossier.evaluation.tails import HEAVIEST, Tail, guarded_rows, is_bounded, learn_tails
from modeldossier.intervals import Estimate
from modeldossier.models.model import Model
from modeldossier.reading.columns import in_order
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.sampling import at_most, rows_at_most
from modeldossier.study.study import Study

NULL = "null"
"""The name of the model that predicts the training mean."""
FEWEST_SUBGROUP_ROWS = 20
_TAIL_ROWS = 200_000
COLUMNS = ["model", "sample", "subgroup", "level", "metric", "value", "low", "high"]


@dataclass(frozen=True)
class Evaluation:
    labels: dict[str, str]
    """Of the models, by name. The subject is first."""
    predictions: dict[str, np.ndarray]
    """For the test rows. With no hold-out, the first repeat of `Forecast.levelled`."""
    forecasts: dict[str, Forecast]
    """What `held_out` takes, for each model and for `NULL`."""
    shuffled: int
    """How many of the test rows permutation uses."""
    tables: dict[str, pd.DataFrame]
    heavy_tailed: dict[str, tuple[str, ...]]
    """By model, the metrics whose tail is too heavy for an interval."""
    gains: dict[str, Estimate]
    """Deviance explained, by model. A long tail can leave its size in doubt but not its sign."""
    withheld_bins: int = 0
    """How many bins of the calibration table lack a figure, for privacy."""
    tails: Mapping[str, Mapping[str, Tail]] = field(default_factory=dict)
    """By model and metric. It is empty where the outcome can have no long tail."""
    in_sample: frozenset[str] = frozenset()
    """The models that were fitted on the test rows too. No held-out claim may rest on them."""

    def rows_for(self, model: str, held: str) -> str:
        """What a sentence calls the rows that one model is measured on."""
        return "rows that it may have been fitted on" if model in self.in_sample else f"{held} rows"

    @property
    def subject(self) -> str:
        """The name of the model that the report is about."""
        return next(iter(self.labels))

    def subject_among(self, models: Iterable[Model]) -> Model:
        return next(model for model in models if model.name == self.subject)

    def overall(self, metric: str) -> pd.DataFrame:
        """One metric on all test rows, by model."""
        rows = overall(self.tables["performance"])
        return rows[rows["metric"] == metric].set_index("model")

    @property
    def is_censored(self) -> bool:
        return "horizons" in self.tables

    @property
    def mark(self) -> str:
        """What a model has to beat, in a sentence."""
        return "one with no predictors" if self.is_censored else "the mean"

    @property
    def better_than_mean(self) -> dict[str, bool]:
        """Whether each model's interval for deviance explained lies above zero.

        Where a long tail leaves no interval, the sign of the gain decides.
        """
        lows = {model: gain.low for model, gain in self.gains.items() if gain.se > 0}
        lows |= self.overall("deviance_explained")["low"].dropna().to_dict()
        return {model: bool(lows.get(model, 0) > 0) for model in self.labels}


def overall(performance: pd.DataFrame) -> pd.DataFrame:
    return performance[(performance["sample"] == "test") & (performance["subgroup"] == "")]


def null_predictions(study: Study, sample: Sample) -> np.ndarray:
    return study.family.expected(study.family.null_rate(study.train), sample)


def shuffled_rows(study: Study, config: Config) -> np.ndarray:
    """The positions of the test rows that permutation uses."""
    rng = stream(config.seed, "shuffled_rows")
    return rows_at_most(study.test, config.permutation.max_rows, rng)


def tails_by_model(
    study: Study,
    models: Sequence[Model],
    predictions: Mapping[str, np.ndarray],
    seed: int,
    threads: int,
) -> dict[str, dict[str, Tail]]:
    if is_bounded(study.family, study.train):
        return {}
    if study.is_cross_validated:
        # Every row has a held-out error, so there are no further rows to learn a tail from.
        every = {**predictions, NULL: null_predictions(study, study.test)}
        return {
            model: learn_tails(study.family, study.test, predicted, study.apart, predicted[:0])
            for model, predicted in every.items()
        }
    train, test = at_most(study.train, _TAIL_ROWS, stream(seed, "tails")), study.test
    pairs = {m.name: (m.predict(train, threads), predictions[m.name]) for m in models}
    pairs[NULL] = null_predictions(study, train), null_predictions(study, test)
    return {
        model: learn_tails(study.family, train, fitted, test, predicted)
        for model, (fitted, predicted) in pairs.items()
    }


def heavy_tailed(tails: Mapping[str, Mapping[str, Tail]]) -> dict[str, tuple[str, ...]]:
    heavy = {
        model: tuple(metric for metric, tail in own.items() if tail.index >= HEAVIEST)
        for model, own in tails.items()
    }
    return {model: names for model, names in heavy.items() if names}


def shown_subgroups(study: Study, column: str) -> list[str]:
    labels = study.subgroups[column]
    levels = pd.Index(in_order(labels.unique()))
    cell = levels.get_indexer(labels)
    return levels[shown_cells(study, study.test, cell, fewest_rows=FEWEST_SUBGROUP_ROWS)].tolist()


def performance_table(
    study: Study,
    models: Sequence[Model],
    forecasts: Mapping[str, Forecast],
    shuffled: np.ndarray,
    tails: Mapping[str, Mapping[str, Tail]],
) -> tuple[pd.DataFrame, dict[str, Estimate]]:
    """The table, and `Evaluation.gains`.

    Where permutation uses only the rows at `shuffled`, those are reported as well.
    """
    parts = [("test", "", "", np.arange(len(study.test)))]
    if len(shuffled) < len(study.test):
        parts.append(("test_shuffled", "", "", shuffled))
    for column, labels in study.subgroups.items():
        for level in shown_subgroups(study, column):
            parts.append(("test", column, level, np.flatnonzero(labels == level)))
    floors = {model.name: model.probability_floor for model in models if study.family.has_classes}
    rows, gains = [], {}
    for side, column, level, inside in parts:
        sample = study.test.outcomes(inside)
        varies = np.ptp(sample.rate, axis=0).any()
        # Against the training mean, a subgroup would get credit for merely being unusual.
        null = _own_null(study, sample, inside) if column and varies else forecasts[NULL]
        for model, own in forecasts.items():
            if model == NULL:
                # Judged as the models are, or an empty one would seem to differ from it.
                own = replace(own, is_refitted=study.is_cross_validated)
            measure = partial(metrics, study.family, floor=floors.get(model, 0.0))
            found = held_out(study, measure, own, null, rows=inside, compares=compares_rows)
            rated = study.test if len(sample) == len(study.test) else sample
            if "lift" in found and not shows_top_bin(study, rated, own.levelled[0, inside]):
                del found["lift"]
            if own.is_refitted and not column:
                # Each fold's model matches the total of nearly the same rows, so this is near 1.
                found.pop("actual_over_expected", None)
            if column and not varies:
                found.pop("deviance_explained", None)
            if side == "test" and not column and "deviance_explained" in found:
                gains[model] = found["deviance_explained"]
            figures = guarded_rows(found, tails.get(model, {}), len(inside))
            if column:
                figures.append(MetricRow("rows", sample.size, np.nan, np.nan))
            rows += [(model, side, column, level, *row) for row in figures]
    return pd.DataFrame(rows, columns=COLUMNS), gains


def _own_null(study: Study, sample: Sample, inside: np.ndarray) -> Forecast:
    """The null model of the rows at `inside`, and of no others."""
    values = np.full(study.test.y.shape, np.nan)
    values[inside] = study.family.null(sample)
    return Forecast.fixed(values)
