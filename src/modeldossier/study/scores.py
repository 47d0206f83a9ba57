"""Find a predictor that looks like another model's output, which a fit would quietly recalibrate.

It is either a probability or a rate that is about calibrated, or it is nearly a function of several
other predictors and about the best guess at the outcome that they allow. Less is asked of that
function where its values are on the outcome's own scale, as a premium's are.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure, Severity
from modeldossier.families.family import Family
from modeldossier.sample import Predictor, Sample
from modeldossier.wording import quoted

LIKELY_SCORE = "likely_score"
_ROWS, _FITTED_ROWS, _FEWEST_ROWS, _FEWEST_VALUES = 40_000, 4000, 200, 8
_CANDIDATES, _OTHERS, _BINS = 3, 30, 8
_SOME, _CLEAR = 3.0, 4.5
"""How many standard errors its correlation with the outcome must reach, with other signs or not."""
_LEVEL, _SLOPE = (0.5, 2.0), (0.6, 1.6)
"""Calibrated means actual over expected, and the slope on the link's scale, within these."""
_OWN_SIGNAL = 0.3
"""Above this partial correlation with the outcome, it knows what the others do not."""


@dataclass(frozen=True)
class _Bar:
    """What it takes to be a summary of the other predictors."""

    explained: float
    """The share of its variance that they explain."""
    parts: int
    """How many of them take a part in that."""
    as_good: float
    """Its share of the correlation with the outcome that they reach together."""
    one_other: float
    """Above this rank correlation, it is another predictor over again."""


_ON_SCALE = _Bar(explained=0.7, parts=3, as_good=0.75, one_other=0.98)
_ANY_SCALE = _Bar(explained=0.9, parts=4, as_good=0.75, one_other=0.9)


def likely_scores(
    family: Family, predictors: Sequence[Predictor], train: Sample, kept: Collection[str]
) -> Iterator[Disclosure]:
    if len(train) < _FEWEST_ROWS or family.is_censored or family.per_class:
        return
    rows = train.take(np.arange(0, len(train), 1 + len(train) // _ROWS))
    values = np.column_stack(
        [_numbers(p, x) for p, x in zip(predictors, rows.values.T, strict=True)]
    )
    rates = _per_unit(values, rows.exposure)
    ranks, outcome = _ranks(rates), _ranks(rows.rate)[:, 0]
    tracks = np.abs(outcome @ ranks) / np.sqrt(len(rows))
    for place, j in enumerate(np.argsort(-tracks, kind="stable")):
        name, column = predictors[j].name, values[:, j]
        if tracks[j] < _SOME:
            return
        if name in kept or np.isnan(column).mean() > 0.2 or len(np.unique(column)) < _FEWEST_VALUES:
            continue
        # Last year's amount is about this year's too, and many a share in per cent is no score.
        is_rate = family.counts or (family.has_event and np.nanmax(column) <= 1)
        is_whole = not np.nansum(column % 1)
        on_scale = not (is_whole and (family.counts or family.has_event))
        on_scale = on_scale and _is_calibrated(family, rates[:, j], rows)
        bar = _ON_SCALE if on_scale else _ANY_SCALE if place < _CANDIDATES else None
        severity: Severity = "serious"
        if on_scale and is_rate and tracks[j] > _CLEAR:
            why = "its values are about the outcome's own rates"
        elif bar and _sums_up_others(j, predictors, rows, ranks, outcome, bar):
            severity = "caution"
            why = "it largely follows from the other predictors, and predicts about as well"
        else:
            continue
        text = (
            f"{name} looks like the output of a model: {why}. As a predictor it is recalibrated, "
            "and takes the credit of that model's inputs. To measure that model as it is, write "
            f"`models: {{current: {{column: {quoted(name)}, fitted_on: other_data}}}}`. If it is "
            "meant as a predictor, list it under `keep`."
        )
        yield Disclosure(LIKELY_SCORE, "data", severity, text, (name,))


def _numbers(predictor: Predictor, column: np.ndarray) -> np.ndarray:
    return predictor.ordinary(column) if predictor.levels is None else np.full(len(column), np.nan)


def _standardized(columns: np.ndarray) -> np.ndarray:
    known = ~np.isnan(columns)
    centred = np.nan_to_num(columns - np.nansum(columns, axis=0) / np.maximum(known.sum(axis=0), 1))
    return centred / np.maximum(centred.std(axis=0), 1e-300)


def _ranks(columns: np.ndarray) -> np.ndarray:
    return _standardized(pd.DataFrame(columns).rank().to_numpy())


def _per_unit(values: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """A column that grows with the exposure, such as earned premium, becomes a rate."""
    if np.ptp(exposure) == 0:
        return values
    rates, some = values / exposure[:, None], slice(None, None, 1 + len(values) // _FITTED_ROWS)
    before, after = (np.abs(_ranks(exposure[some]).T @ _ranks(x[some])) for x in (values, rates))
    return np.where(after < before / 2, rates, values)


def _is_calibrated(family: Family, column: np.ndarray, rows: Sample) -> bool:
    known = ~np.isnan(column)
    mean, rows = column[known], rows.outcomes(known)
    y, weights, (low, high) = rows.y[:, 0], rows.weights, family.mean_range
    if family.has_event:
        mean = mean / (100 if mean.max() > 1 else 1)
    elif not family.in_outcome_units:
        mean = mean * rows.multiplier[:, 0]
    level = weights @ y / (weights @ mean or np.nan)
    inner = (mean > low) & (mean < high)
    # A share that is often exactly none or all is no model's.
    if not _LEVEL[0] < level < _LEVEL[1] or inner.mean() < 0.98:
        return False
    # A chance that is too low by a third has the wrong slope too, until its level is set right.
    readings = [mean, mean * level] if family.has_event else [mean]
    return any(_SLOPE[0] < _slope(family, each, rows) < _SLOPE[1] for each in readings)


def _slope(family: Family, mean: np.ndarray, rows: Sample) -> float:
    y, weights = rows.y[:, 0], rows.weights
    inner = mean[(mean > family.mean_range[0]) & (mean < family.mean_range[1])]
    eta = family.linear(np.clip(mean, inner.min(), inner.max()))
    # The exposure is no part of the score, and must not earn it a slope of one.
    fixed = np.zeros(len(y)) if family.has_event or family.in_outcome_units else rows.offset
    terms, line = np.column_stack([np.ones(len(y)), eta - fixed]), np.array([0.0, 1.0])
    for _ in range(6):
        fitted = family.mean(fixed + terms @ line)
        # These equations are unbiased for the mean, whatever the family's own variance.
        spread = family.variance(fitted) if family.has_event or family.in_outcome_units else fitted
        information = (terms.T * (weights * spread)) @ terms
        step = np.linalg.lstsq(information, terms.T @ (weights * (y - fitted)))[0]
        line += step / max(1.0, abs(step[1]))
    return float(line[1])


def _sums_up_others(
    j: int,
    predictors: Sequence[Predictor],
    rows: Sample,
    ranks: np.ndarray,
    outcome: np.ndarray,
    bar: _Bar,
) -> bool:
    near = np.abs(ranks[:, j] @ ranks) / len(rows)
    near[j] = 0
    if len(predictors) <= bar.parts or near.max() > bar.one_other:
        return False
    near[[predictor.levels is not None for predictor in predictors]] = bar.one_other
    others = [i for i in np.argsort(-near, kind="stable")[: _OTHERS + 1] if i != j]
    some = slice(None, None, 1 + len(rows) // _FITTED_ROWS)
    blocks = [_terms(predictors[i], rows.values[some, i], ranks[some, i]) for i in others]
    terms, both = np.hstack(blocks), np.column_stack([ranks[some, j], outcome[some]])
    terms -= terms.mean(axis=0)
    spread = terms @ np.linalg.inv(terms.T @ terms + np.eye(terms.shape[1]))
    own = np.einsum("ij,ij->i", spread, terms)[:, None]
    slopes = spread.T @ both
    # Ridge regressions of it and of the outcome, each row predicted from the others.
    guess = both - (both - terms @ slopes) / (1 - own)
    if np.mean((both[:, 0] - guess[:, 0]) ** 2) > 1 - bar.explained:
        return False
    ends = np.cumsum([block.shape[1] for block in blocks])
    parts = np.add.reduceat(terms * slopes[:, 0], np.append(0, ends[:-1]), axis=1).std(axis=0)
    alone = abs(ranks[:, j] @ outcome) / len(rows)
    together = np.corrcoef(guess[:, 1], both[:, 1])[0, 1]
    beyond = abs(np.corrcoef((both - guess).T)[0, 1])
    is_as_good = alone > bar.as_good * together and beyond < _OWN_SIGNAL
    return bool(is_as_good and (parts > 0.1).sum() >= bar.parts)


def _terms(predictor: Predictor, column: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    if predictor.levels is not None:
        commonest = pd.Series(column).value_counts().index[: 2 * _BINS].to_numpy()
        return 1.0 * (column[:, None] == commonest)
    edges = np.linspace(-1.3, 1.3, _BINS - 1)
    return np.column_stack([ranks, ranks[:, None] > edges, np.isnan(predictor.ordinary(column))])
