"""Find the columns that say how long, or how much, each row was at risk: for `dossier init`.

The values alone seldom tell such a column from a strong predictor, and a name alone often misleads.
So a finding is sure only if both point to it, or if the values have a shape that nothing else has.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.reading.names import name_words

TIME_UNITS = "days?|weeks?|months?|mos?|years?|yrs?"
_EXPOSURE = re.compile(
    rf"(earned|policy)?expo(s|sure|sures)?({TIME_UNITS})?"
    rf"|(p|person|policy|vehicle|car|member|life|patient|insured|earned)({TIME_UNITS}|time)|pyr?s?"
    rf"|({TIME_UNITS}|time)(atrisk|insured|exposed|inforce)"
)
_SIZE = re.compile(
    rf"{TIME_UNITS}|time|duration|service|(policy)?holders|insured|policies|lives|atrisk|pop(ulation)?"
)
_MOST_ROWS = 200_000


@dataclass(frozen=True)
class AtRisk:
    name: str
    is_sure: bool
    why: str


def is_named(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch("".join(name_words(name))))


def spans(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns that could hold a length of time or a size."""
    numeric = frame.select_dtypes(float)
    low, high, known = numeric.min(), numeric.max(), numeric.notna().mean()
    usable = (low >= 0) & (low < high) & (high < np.inf) & (known > 0.9)
    return dict(numeric.loc[:, usable].items())


def likely_exposure(frame: pd.DataFrame, outcome: pd.Series) -> AtRisk | None:
    """For an outcome that is a count, an amount, or 1 for an event."""
    found: list[tuple[float, AtRisk]] = []
    for name, column in spans(frame).items():
        step = -(-len(column) // _MOST_ROWS)
        power, error = _power(column.iloc[::step], outcome.iloc[::step])
        # In a book of yearly contracts, many rows are in force all year, and none for longer.
        whole_year = column.between(0.995, 1.005).mean()
        is_fraction = column.max() <= 2.1 and (column > 1.005).mean() < 0.01 and whole_year > 0.05
        grows = power > max(0.25, 3 * error)
        is_size = is_named(_SIZE, name)
        in_step = grows and abs(power - 1) < (0.35 if is_size else 0.25)
        if is_named(_EXPOSURE, name) and (column.nunique() > 2 or column.min() > 0):
            found.append((0, AtRisk(name, True, "it is named like a time at risk")))
        elif is_fraction and column.nunique() >= 10 and grows:
            found.append((1, AtRisk(name, True, "it looks like the part of a year at risk")))
        elif in_step and (is_size or (error < 0.1 and "age" not in name_words(name))):
            why = "the outcome grows in proportion to it"
            found.append((3 - is_size + abs(power - 1), AtRisk(name, is_size, why)))
    return min(found, key=lambda pair: pair[0])[1] if found else None


def _power(column: pd.Series, outcome: pd.Series) -> tuple[float, float]:
    """The power of the column to which the outcome's mean is proportional, and its standard error.

    It is the slope of a Poisson regression on the logarithm, which is 1 for an exposure.
    """
    rows = (column > 0) & outcome.notna()
    x, y = np.log(column[rows].to_numpy()), outcome[rows].to_numpy()
    if not y.any() or x.std() < 0.2:
        return 0.0, np.inf
    power = 0.0
    for _ in range(12):
        mean = np.exp(power * x - (power * x).max())
        mean *= y.sum() / mean.sum()
        centred = x - np.average(x, weights=mean)
        information = mean @ centred**2 + 1e-300
        power += np.clip((y - mean) @ centred / information, -0.5, 0.5)
    return float(power), float(np.linalg.norm((y - mean) * centred) / information)
