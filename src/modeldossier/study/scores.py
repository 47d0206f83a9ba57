"""Find a predictor that looks like another model's output, which a fit would quietly recalibrate.

It is either a probability or a rate that is about calibrated, or it is nearly a function of several
other predictors and about the best guess at the outcome that they allow.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure, Severity
from modeldossier.families.family import Family
from modeldossier.sample import Predictor, Sample
from modeldossier.wording import quoted

LIKELY_SCORE = "likely_score"
_ROWS, _FEWEST_ROWS, _FEWEST_VALUES = 4000, 200, 8
_CANDIDATES, _OTHERS, _BINS = 2, 30, 8
_CLEAR = 4.5
"""How many standard errors its correlation with the outcome must reach."""
_LEVEL, _SLOPE = (0.5, 2.0), (0.6, 1.6)
"""Calibrated means actual over expected, and the slope on the link's scale, within these."""
_EXPLAINED = 0.85
_ONE_OTHER = 0.9
"""Above this rank correlation, it is another predictor over again."""
_AS_GOOD = 0.85
"""Its share of the correlation with the outcome that the other predictors reach together."""
_OWN_SIGNAL = 0.3
"""Above this partial correlation with the outcome, it knows what the others do not."""


def likely_scores(
    family: Family, predictors: Sequence[Predictor], train: Sample, kept: Collection[str]
) -> Iterator[Disclosure]:
    rows = train.take(np.arange(0, len(train), 1 + len(train) // _ROWS))
    if len(rows) < _FEWEST_ROWS or family.is_censored or family.per_class:
        return
    values = np.column_stack(
        [_numbers(p, x) for p, x in zip(predictors, rows.values.T, strict=True)]
    )
    ranks = _standardized(pd.DataFrame(values).rank().to_numpy())
    outcome = _standardized(pd.DataFrame(rows.rate).rank().to_numpy())[:, 0]
    tracks = np.abs(outcome @ ranks) / len(rows)
    for place, j in enumerate(np.argsort(-tracks, kind="stable")):
        name, column = predictors[j].name, values[:, j]
        if tracks[j] * np.sqrt(len(rows)) < _CLEAR:
            return
        if name in kept or np.isnan(column).mean() > 0.2 or len(np.unique(column)) < _FEWEST_VALUES:
            continue
        severity: Severity = "serious"
        if _is_calibrated(family, column, rows):
            why = "its values are about the outcome's own rates"
        elif place < _CANDIDATES and _sums_up_others(j, predictors, rows, ranks, outcome):
            severity = "caution"
            why = "it is nearly a function of the other predictors, and predicts about as well"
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


def _is_calibrated(family: Family, column: np.ndarray, rows: Sample) -> bool:
    """Only a chance or a claim rate is judged so. Last year's amount is about this year's too."""
    known = ~np.isnan(column)
    column, rows = column[known], rows.outcomes(known)
    if column.min() < 0 or (column % 1 == 0).all():
        return False
    if family.has_event:
        # A score may be in per cent, but so are many shares that are no score.
        readings = [column] * bool(column.max() <= 1)
    else:
        readings = [column * rows.multiplier[:, 0], column] * family.counts
    return any(_fits(family, mean, rows) for mean in readings)


def _fits(family: Family, mean: np.ndarray, rows: Sample) -> bool:
    y, weights = rows.y[:, 0], rows.weights
    if not _LEVEL[0] < weights @ y / (weights @ mean) < _LEVEL[1]:
        return False
    inner = mean[(mean > 0) & (mean < family.mean_range[1])]
    # A share that is often exactly none or all is no model's.
    if len(inner) < 0.98 * len(mean):
        return False
    eta = family.linear(np.clip(mean, inner.min(), inner.max()))
    terms, line = np.column_stack([np.ones(len(y)), eta]), np.array([0.0, 1.0])
    for _ in range(6):
        fitted = family.mean(terms @ line)
        information = (terms.T * (weights * family.variance(fitted))) @ terms
        step = np.linalg.lstsq(information, terms.T @ (weights * (y - fitted)))[0]
        line += step / max(1.0, np.abs(step).max())
    return bool(_SLOPE[0] < line[1] < _SLOPE[1])


def _sums_up_others(
    j: int, predictors: Sequence[Predictor], rows: Sample, ranks: np.ndarray, outcome: np.ndarray
) -> bool:
    near = np.abs(ranks[:, j] @ ranks) / len(rows)
    near[j] = 0
    if len(predictors) < 5 or near.max() > _ONE_OTHER:
        return False
    near[[predictor.levels is not None for predictor in predictors]] = _ONE_OTHER
    others = [i for i in np.argsort(-near, kind="stable")[: _OTHERS + 1] if i != j]
    blocks = [_terms(predictors[i], rows.values[:, i], ranks[:, i]) for i in others]
    terms, both = np.hstack(blocks), np.column_stack([ranks[:, j], outcome])
    terms -= terms.mean(axis=0)
    spread = terms @ np.linalg.inv(terms.T @ terms + np.eye(terms.shape[1]))
    own = np.einsum("ij,ij->i", spread, terms)[:, None]
    slopes = spread.T @ both
    # Ridge regressions of it and of the outcome, each row predicted from the others.
    guess = both - (both - terms @ slopes) / (1 - own)
    if np.mean((both[:, 0] - guess[:, 0]) ** 2) > 1 - _EXPLAINED:
        return False
    ends = np.cumsum([block.shape[1] for block in blocks])
    parts = np.add.reduceat(terms * slopes[:, 0], np.append(0, ends[:-1]), axis=1).std(axis=0)
    alone, together = (abs(np.corrcoef(x, outcome)[0, 1]) for x in (both[:, 0], guess[:, 1]))
    beyond = abs(np.corrcoef((both - guess).T)[0, 1])
    return bool(alone > _AS_GOOD * together and beyond < _OWN_SIGNAL and (parts > 0.1).sum() >= 4)


def _terms(predictor: Predictor, column: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    if predictor.levels is not None:
        commonest = pd.Series(column).value_counts().index[: 2 * _BINS].to_numpy()
        return 1.0 * (column[:, None] == commonest)
    edges = np.linspace(-1.3, 1.3, _BINS - 1)
    return np.column_stack([ranks, ranks[:, None] > edges, np.isnan(predictor.ordinary(column))])
