"""What a quick linear fit leaves of the outcome. It serves only to look for dependence."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeldossier.families.risk_sets import RiskSets
from modeldossier.study.outcome import Outcome
from modeldossier.study.ties import codes

MOST_LEVELS = 19
_MOST_TERMS = 100
_MOST_ROWS = 20_000


def standardized(values: np.ndarray) -> np.ndarray:
    """Mean 0 and SD 1, with the extremes drawn in and the missing values at the mean."""
    known = np.isfinite(values)
    if not known.any():
        return np.zeros(len(values))
    present = values[known]
    low, high = np.quantile(present[:: -(-len(present) // _MOST_ROWS)], [0.005, 0.995])
    present = np.clip(present, low, high) if low < high else present
    present = present / (np.abs(present).max() or 1.0)
    result = np.zeros(len(values))
    if np.ptp(present):
        result[known] = (present - present.mean()) / present.std()
    return result


def simple_terms(predictors: pd.DataFrame) -> Iterator[np.ndarray]:
    """Each number, and each level of the factors that have too few levels to be an ID."""
    for _, column in predictors.items():
        if column.dtype.kind == "f":
            yield standardized(column.to_numpy())
        elif (levels := codes(column)).max() < MOST_LEVELS:
            yield from (1.0 * (levels == level) for level in range(1, levels.max() + 1))


def residuals(
    predictors: pd.DataFrame, outcome: Outcome, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The outcome about its mean, and about the fit, on the rows of the mask `rows`.

    Of several classes, the commonest stands for the outcome.
    """
    y, weights, offset = outcome.y[rows], outcome.weights[rows], outcome.offset[rows]
    if outcome.follow_up is not None:
        # Later entrants have fewer events only because they were followed for less long.
        hazard = RiskSets.of(outcome.follow_up[rows], y[:, 0], weights).expected(np.exp(offset))
        y, offset = y - hazard[:, None], 0 * offset
    elif outcome.shift is not None:
        y, weights = outcome.family.absorb(y, weights, outcome.shift[rows])
        offset = offset - outcome.shift[rows]
    exposure = np.exp(offset)
    root = np.sqrt(weights * exposure)
    rate = standardized(y[:, y.sum(axis=0).argmax()] / exposure)
    centred = root * (rate - np.average(rate, weights=root**2))
    most = min(_MOST_TERMS, len(rate) // 10)
    terms = [
        root,
        *(root * t for _, t in zip(range(most), simple_terms(predictors[rows]), strict=False)),
    ]
    # By a hash, since every k-th row of a panel can be the same unit or the same month.
    some = np.argsort(pd.util.hash_array(np.arange(len(rate))))[:_MOST_ROWS]
    design = np.column_stack([term[some] for term in terms])
    slopes = np.linalg.lstsq(design, centred[some], rcond=1e-8)[0]
    left = centred - sum(slope * term for slope, term in zip(slopes, terms, strict=True))
    return centred, left * (left.std() > 1e-8 * centred.std())


def clustering(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """The correlation between two rows of one group, and its z statistic under independence."""
    values = values - values.mean()
    size, sums, squares, fourths = (np.bincount(groups, values**power) for power in (0, 1, 2, 4))
    products, pairs = (sums**2 - squares).sum(), size @ (size - 1)
    variance = 2 * (squares**2 - fourths).sum()
    if not pairs or variance <= 0:
        return 0.0, 0.0
    return float(products / pairs / values.var()), float(products / np.sqrt(variance))
