"""A held-out figure with its interval, from a test set or from repeated cross-validation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from modeldossier.families.family import Family
from modeldossier.intervals import Estimate
from modeldossier.models.by_fold import held_parts, in_place
from modeldossier.models.model import Model
from modeldossier.sample import Sample
from modeldossier.study.study import Study

Key = TypeVar("Key")
Comparing = bool | Literal["pairs"]
"""Whether a figure sets rows against each other, and whether it is a mean over pairs of them."""
_PAIRWISE = ("auc", "gini", "c_index")
_FEWEST_CLUSTERS_A_FOLD = 4


@dataclass(frozen=True)
class Forecast:
    """What one model says of the held-out rows."""

    values: np.ndarray
    """(repeats, rows, ...)."""
    levelled: np.ndarray
    """The same, as if every fold's training rows had the mean outcome of all rows.

    A fold with high outcomes leaves low ones to learn from, so its predictions are all a little
    low. Set against another fold's rows, they would rank worse than chance.
    """
    is_refitted: bool = False
    """Whether it comes from a model for each fold."""

    @classmethod
    def fixed(cls, values: np.ndarray) -> "Forecast":
        """From one model's (rows, ...)."""
        once = values[None]
        return cls(once, once)


def forecast(
    study: Study,
    model: Model,
    threads: int = 1,
    then: Callable[[Model, np.ndarray], np.ndarray] = lambda model, predicted: predicted,
) -> Forecast:
    """The model's predictions, or what `then` makes of them."""
    if not model.by_fold:
        return Forecast.fixed(then(model, model.predict(study.test, threads)))
    family, null = study.family, null_forecast(study)
    least = 1e-6 * family.eta_unit(study.train)
    values, levelled = [], []
    for parts, own_null in zip(held_parts(study, model), null.values, strict=True):
        plain, moved = [], []
        for rows, own in parts:
            predicted = own.predict(study.test.take(rows), threads)
            gap = family.linear(predicted) - family.linear(own_null[rows])
            # An empty model is the null model, and its last bits must not put the folds in order.
            gap *= np.abs(gap).max() > least
            level = family.mean(family.linear(null.levelled[0, rows]) + gap)
            plain.append((rows, then(own, predicted)))
            moved.append((rows, then(own, level)))
        values.append(in_place(plain))
        levelled.append(in_place(moved))
    return Forecast(np.array(values), np.array(levelled), is_refitted=True)


def null_forecast(study: Study) -> Forecast:
    """Of the model with no predictors, which is learned without each fold too."""
    family, test = study.family, study.test
    whole = family.expected(family.null_rate(study.train), test)
    if not study.is_cross_validated:
        return Forecast.fixed(whole)
    values = np.empty((len(study.outer_folds), *whole.shape))
    for repeat, folds in enumerate(study.outer_folds):
        for inside in folds == np.unique(folds)[:, None]:
            rate = family.null_rate(test.outcomes(~inside))
            values[repeat, inside] = family.expected(rate, test.outcomes(inside))
    return Forecast(values, whole[None])


def compares_rows(metric: str) -> Comparing:
    """False for a metric that is a mean of each row's own loss, or a ratio of totals."""
    return "pairs" if metric in _PAIRWISE else metric == "lift"


def held_out(
    study: Study,
    statistic: Callable[..., Mapping[Key, Estimate]],
    *forecasts: Forecast,
    rows: np.ndarray | None = None,
    compares: bool | Callable[[Key], Comparing] = False,
) -> dict[Key, Estimate]:
    """`statistic` takes the outcomes of `rows` of `study.test`, and an array for each forecast.

    `compares` says which of its figures set rows against each other.
    """
    rows = np.arange(len(study.test)) if rows is None else rows
    sample = study.test.outcomes(rows)
    is_refitted = any(each.is_refitted for each in forecasts)

    def over(arrays: Sequence[np.ndarray]) -> dict[Key, Estimate]:
        repeats = [
            statistic(sample, *(array[repeat % len(array)][rows] for array in arrays))
            for repeat in range(max(map(len, arrays)))
        ]
        return {
            key: averaged(study, [found[key] for found in repeats], is_refitted)
            for key in repeats[0]
            if all(key in found for found in repeats)
        }

    if not study.is_cross_validated or compares is False:
        return over([each.values for each in forecasts])
    levelled = over([each.levelled for each in forecasts])
    if compares is True:
        return levelled
    plain = over([each.values for each in forecasts])
    chosen = {key: (levelled if compares(key) else plain).get(key) for key in plain | levelled}
    found = {key: estimate for key, estimate in chosen.items() if estimate is not None}
    pairwise = [key for key in found if compares(key) == "pairs"]
    if pairwise and is_refitted:
        for key, value in _within_folds(study, statistic, forecasts, rows, pairwise).items():
            found[key] = replace(found[key], value=value)
    return found


def _within_folds(
    study: Study,
    statistic: Callable[..., Mapping[Key, Estimate]],
    forecasts: Sequence[Forecast],
    rows: np.ndarray,
    keys: Sequence[Key],
) -> dict[Key, np.ndarray]:
    """Figures over the pairs of rows that one model predicted.

    A fold that contradicts the others leaves a bolder model behind than one that agrees with them.
    So even when levelled, pairs from two folds put the AUC of pure noise below one half. But with
    very few clusters to a fold, its pairs would be mostly within a cluster, and none is given.
    """
    folds = int(study.outer_folds.max()) + 1
    if len(np.unique(study.test.cluster[rows])) < _FEWEST_CLUSTERS_A_FOLD * folds:
        return {}
    found: dict[Key, list[tuple[np.ndarray, float]]] = {}
    for repeat, dealt in enumerate(study.outer_folds[:, rows]):
        for inside in (rows[dealt == fold] for fold in np.unique(dealt)):
            sample = study.test.outcomes(inside)
            if weight := _pair_weight(study.family, sample):
                arrays = (f.levelled[repeat % len(f.levelled)][inside] for f in forecasts)
                for key, estimate in statistic(sample, *arrays).items():
                    found.setdefault(key, []).append((estimate.value, weight))
    parts = {key: np.array(found[key]).T for key in keys if key in found}
    return {key: np.average(values, weights=weights) for key, (values, weights) in parts.items()}


def _pair_weight(family: Family, sample: Sample) -> float:
    """How much a fold can say of order. It is 0 for a fold with no event."""
    if family.is_censored:
        return float(sample.weights @ sample.y[:, 0]) * (len(sample) > 1)
    spread = np.abs(sample.rate - sample.mean_rate).sum(axis=1)
    return float(sample.rate_weights @ spread) * bool(np.ptp(sample.rate, axis=0).any())


def averaged(study: Study, repeats: Sequence[Estimate], is_refitted: bool) -> Estimate:
    """One figure from each repeat's own.

    The folds' models share most of their rows, so their errors are correlated. Nadeau and Bengio
    (2003) allow for that, which for one round of K folds multiplies the variance by
    1 + K / (K - 1). Repeats bring no new rows, so here they do not narrow the interval.
    """
    if len(repeats) == 1 and not is_refitted:
        return repeats[0]
    folds = int(study.outer_folds.max()) + 1
    variance = np.mean([each.se**2 for each in repeats], axis=0)
    return Estimate(
        np.mean([each.value for each in repeats], axis=0),
        np.sqrt(variance * (1 + is_refitted * folds / (folds - 1))),
        min(each.df for each in repeats),
    )
