"""Intervals for outcomes with a long tail, such as the cost of claims.

Test rows that miss the largest outcomes give a low figure and a narrow interval at once. The
training rows are more numerous, so their spread and their tail are used to widen the interval.
`benchmarks/interval_rates.py` measures the coverage that the constants here give.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from modeldossier.evaluation.metrics import MetricRow, metric_rows, metrics
from modeldossier.families.family import Family
from modeldossier.intervals import Estimate, critical_value
from modeldossier.sample import Sample

HEAVIEST = 0.9
"""The tail index from which no interval is given. From 1, the mean would not even be finite."""
_LIGHT = 0.4
_ERRORS_PER_INDEX = 4
_LARGE_COUNT = 5


@dataclass(frozen=True)
class Tail:
    """What the training rows say of one metric of one model."""

    trained: Estimate
    rows: int
    skewness: float
    """Of the metric, over samples of that many rows."""
    index: float
    """Hill's estimate, from the training and test rows together. A larger one is heavier."""


def is_bounded(family: Family, train: Sample) -> bool:
    """Whether no one row can dominate: classes, or counts of which next to none is large."""
    if family.counts and not family.is_censored:
        return bool((train.y >= _LARGE_COUNT).sum() < _tail_rows(train.y))
    return family.has_classes or family.is_censored


def _tail_rows(y: np.ndarray) -> int:
    rows = int(np.count_nonzero(y))
    return int(max(min(3 * np.sqrt(rows), rows / 6), min(8, len(y) // 4), 1))


def _parts(family: Family, sample: Sample, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """The amounts by row whose tail decides each metric."""
    error = np.abs(sample.y - predicted).sum(axis=1)
    deviance, size = sample.weights * family.deviance(sample.y, predicted), sample.weights * error
    parts = {"deviance": deviance, "deviance_explained": deviance, "rmse": size * error}
    return {metric: parts.get(metric, size) for metric in family.metrics}


def learn_tails(
    family: Family, train: Sample, fitted: np.ndarray, test: Sample, predicted: np.ndarray
) -> dict[str, Tail]:
    """By metric. `fitted` and `predicted` are one model's, for the training and the test rows."""
    trained = metrics(family, train, fitted, family.null(train))
    seen, held = _parts(family, train, fitted), _parts(family, test, predicted)
    count = _tail_rows(np.vstack([train.y, test.y]))
    return {name: _tail(own, seen[name], held[name], count) for name, own in trained.items()}


def total_tail(family: Family, sample: Sample, fitted: np.ndarray, total: Estimate) -> Tail:
    """Of a figure that adds up the scores of these rows, with no other rows to learn from."""
    sizes = sample.weights * np.abs(family.score(sample.y, fitted)[:, 0])
    return _tail(total, sizes, sizes[:0], _tail_rows(sample.y))


def _tail(trained: Estimate, seen: np.ndarray, held: np.ndarray, count: int) -> Tail:
    top = np.sort(np.append(seen, held))[-count - 1 :]
    index = float(np.log(top[1:] / top[0]).mean()) if top[0] > 0 else 0.0
    centred = (seen - seen.mean()) / (seen.max() or 1.0)
    skewness = float((centred**3).sum() / ((centred @ centred) ** 1.5 or 1.0))
    return Tail(trained, len(seen), max(skewness, 0.0), index)


def guarded_rows(
    found: Mapping[str, Estimate], tails: Mapping[str, Tail], rows: int
) -> list[MetricRow]:
    """Like `metric_rows`, for a sample of `rows` rows, with intervals that allow for the tails."""
    plain = {row.metric: row for row in metric_rows(found)}
    wide = dict(plain)
    for metric in [metric for metric in plain if metric in tails]:
        if tails[metric].index >= HEAVIEST:
            wide[metric] = plain[metric]._replace(low=np.nan, high=np.nan)
        elif found[metric].se > 0:
            wide[metric] = _widened(metric, found[metric], tails[metric], rows)
    if "deviance_explained" in wide and tails:
        growth = wide["deviance"].high / (plain["deviance"].high or 1.0)
        wide["deviance_explained"] = _diluted(wide["deviance_explained"], growth)
    return list(wide.values())


def extra_errors(tail: Tail, rows: int) -> float:
    """How many more standard errors an interval on this many rows needs."""
    skewed = min(tail.rows / rows * tail.skewness**2, 3)
    return _ERRORS_PER_INDEX * max(tail.index - _LIGHT, 0) + skewed


def _widened(metric: str, estimate: Estimate, tail: Tail, rows: int) -> MetricRow:
    is_total, times = metric not in ("gini", "deviance_explained"), tail.rows / rows
    unit = estimate.value / (tail.trained.value or np.inf) if is_total else 1.0
    se = np.fmax(estimate.se, unit * tail.trained.se * np.sqrt(times))
    extra = extra_errors(tail, rows)
    near, far = (
        metric_rows({metric: replace(estimate, se=se * (1 + more / critical_value(estimate.df)))})[
            0
        ]
        for more in (0, extra)
    )
    # Large outcomes that the test rows missed can move a ranking either way, but raise a total.
    return far if metric in ("gini", "lift") else near._replace(high=far.high)


def _diluted(explained: MetricRow, growth: float) -> MetricRow:
    """Lower the share explained as if the deviance left over were `growth` times as large."""
    if not (explained.low > 0 and growth > 1):
        return explained
    return explained._replace(low=explained.low / (explained.low + growth * (1 - explained.low)))
