"""Which rows of an external table the development table has too.

Two people can have the same age, sex and outcome, and two tables can both number their rows from 1.
So equal rows count as the same only where chance can't explain how many there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.reading.columns import labels
from modeldossier.study.ties import chance_of_equals, codes, first_rows, joint

_RARITIES = (1.0, 0.05, 1e-3, 1e-6)
"""How many equals chance would give a row in the development table, for it to count as rare."""
_TIMES_CHANCE = 10
_FALSE_ALARM = 1e-4


@dataclass(frozen=True)
class Overlap:
    repeated: np.ndarray
    """A mask of the external rows that are development rows."""
    alike: int
    """How many of the others equal a development row in their predictors and outcome."""
    hidden: float
    """About how many of those are development rows too, by the share among the rare rows."""


def find_overlap(
    development: pd.DataFrame,
    external: pd.DataFrame,
    predictors: Sequence[str],
    outcomes: Sequence[str],
    keys: Sequence[str],
) -> Overlap:
    """`keys` are the columns of both tables that may name a row or its unit.

    The predictors alone are tried first. A patient whose outcome was updated is still the same
    patient, and to leave out only those whose outcome agrees would bias the rest.
    """
    names = dict.fromkeys([*predictors, *outcomes, *keys])
    both = pd.DataFrame({name: _stacked(development[name], external[name]) for name in names})
    known, repeated = len(development), np.zeros(len(external), dtype=bool)
    whole = _patterns(both[[*predictors, *outcomes]])
    if _is_extract(whole[:known], whole[known:]):
        return Overlap(~repeated, 0, 0.0)
    telling = repeated.copy()
    for added in ([], *([key] for key in keys), outcomes, *([*outcomes, key] for key in keys)):
        matched, rare = _beyond_chance(both[list(dict.fromkeys([*predictors, *added]))], known)
        repeated |= matched & rare
        telling |= rare
    alike = np.isin(whole[known:], whole[:known]) & ~repeated
    share = repeated.sum() / max(telling.sum(), 1)
    return Overlap(
        repeated, int(alike.sum()), min(share * (~telling).sum(), (alike & ~telling).sum())
    )


def _is_extract(development: np.ndarray, external: np.ndarray) -> bool:
    """Whether the rows could all have been taken from the development table, as new ones would not.

    The share of its rows with no equal is about the chance that a new row has none (Good 1953).
    """
    size = max(development.max(), external.max()) + 1
    seen, own = (np.bincount(rows, minlength=size) for rows in (development, external))
    new = len(external) * (seen == 1).sum() / len(development)
    return bool((own <= seen).all() and (new > -np.log(_FALSE_ALARM) or (own == seen).all()))


def _stacked(first: pd.Series, second: pd.Series) -> np.ndarray:
    if first.dtype.kind == second.dtype.kind == "f":
        # To the digits that survive a spreadsheet, or a format of single precision.
        values = np.append(first, second)
        with np.errstate(all="ignore"):
            unit = 10.0 ** (np.floor(np.log10(np.abs(values))) - 5)
            rounded = np.round(values / unit) * unit
        return np.where(np.isfinite(rounded) & (values % 1 != 0), rounded, values)
    return codes(pd.concat([labels(column).astype(object) for column in (first, second)]))


def _patterns(frame: pd.DataFrame) -> np.ndarray:
    return joint(codes(frame[name]) for name in frame)


def _beyond_chance(both: pd.DataFrame, known: int) -> tuple[np.ndarray, np.ndarray]:
    """Of the rows after the first `known`: which equal one of those, and which are so rare that
    this shows something. None are, unless there are far more matches than chance would give.
    """
    from scipy.special import pdtrc

    pattern = _patterns(both)
    matched = np.isin(pattern[known:], pattern[:known])
    if matched.any():
        equals = known * chance_of_equals(both.iloc[first_rows(pattern)])[pattern[known:]]
        for rarity in _RARITIES:
            rare = equals < rarity
            found, expected = int((matched & rare).sum()), equals[rare].sum()
            if found > _TIMES_CHANCE * expected and pdtrc(found - 1, expected) < _FALSE_ALARM:
                return matched, rare
    return matched, np.zeros(len(matched), dtype=bool)
