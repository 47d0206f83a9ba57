"""Rows that agree in several columns, and whether chance can explain that."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

FEWEST_REPEATS = 5
_MOST_COLUMNS = 40
# A row is rare when chance would give it fewer equals than this in the whole table.
_RARE = 0.05
_TIMES_CHANCE = 10


def codes(column: pd.Series | np.ndarray) -> np.ndarray:
    """Numbers from 0 in order of first appearance. Missing is a value like any other."""
    return pd.factorize(column, use_na_sentinel=False)[0]


def joint(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Codes that rows share when they share all of these codes."""
    first, *rest = columns
    for column in rest:
        first = codes(first * (int(column.max()) + 1) + column)
    return first


def first_rows(groups: np.ndarray) -> np.ndarray:
    """The position of each group's first row."""
    first = np.zeros(groups.max() + 1, dtype=int)
    np.maximum.at(first, groups, len(groups) - np.arange(len(groups)))
    return len(groups) - first


def unlikely_ties(frame: pd.DataFrame) -> np.ndarray | None:
    """Codes that equal rows share, or None if the table has no more of them than chance gives."""
    pattern = np.zeros(len(frame), dtype=int)
    for name in frame:
        pattern = joint([pattern, codes(frame[name])])
        if len(frame) - pattern.max() <= FEWEST_REPEATS:
            return None
    repeated = np.bincount(pattern) > 1
    if repeated.sum() < max(FEWEST_REPEATS, 0.005 * len(repeated)):
        return None
    equals = len(frame) * chance_of_equals(frame.iloc[first_rows(pattern)])
    rare = equals < _RARE
    found = (repeated & rare).sum()
    needed = max(FEWEST_REPEATS, 0.005 * len(repeated), _TIMES_CHANCE * equals[rare].sum())
    # The estimate is rough, so a few rare ties among many common ones prove nothing.
    if found < max(needed, repeated.sum() / 3):
        return None
    return codes(np.where(equals[pattern] < 1, pattern, -1 - np.arange(len(frame))))


def chance_of_equals(distinct: pd.DataFrame) -> np.ndarray:
    """A generous estimate of the probability that a new, independent row equals each of these.

    It multiplies one share for each column, from the coarsest to the finest. Columns are
    correlated, so each share is the largest of three: among all rows, among those that agree in
    the most closely related earlier column, and among those that agree in all earlier columns.
    """
    columns, related = _evidence(distinct)
    rows = len(distinct)
    chance, earlier, derived = np.ones(rows), np.zeros(rows, dtype=int), 0
    for j, column in enumerate(columns):
        if j >= len(columns) - derived:
            break
        both, alike = joint([earlier, column]), _others(column)
        share = np.maximum((alike + 1) / rows, _others(both) / (_others(earlier) + 1))
        if j:
            parent = columns[int(np.argmax(related[j, :j]))]
            share = np.maximum(share, _others(joint([parent, column])) / (_others(parent) + 1))
        # The columns so far tell all rows apart sooner than they should, as height and weight do
        # beside a body mass index. So the finest of the rest may be computed from them.
        if both.max() + 1 == rows and _others(earlier) @ alike / rows > 10:
            derived = 2
        chance, earlier = chance * share, both
    return chance


def _others(groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups)[groups] - 1


def _decides(finer: np.ndarray, column: np.ndarray) -> bool:
    return bool(finer.max() < len(finer) / 2 and joint([finer, column]).max() == finer.max())


def _evidence(distinct: pd.DataFrame) -> tuple[list[np.ndarray], np.ndarray]:
    """The finest columns' codes, coarsest first, and how closely each follows each other one.

    A column that follows from a finer one, such as its square or a town's region, is left out.
    """
    coded = {name: codes(column) for name, column in distinct.items()}
    names = sorted(coded, key=lambda name: -coded[name].max())[:_MOST_COLUMNS]
    step = -(-len(distinct) // 5000)
    numbers = {n: distinct[n] if distinct[n].dtype.kind in "fM" else coded[n] for n in names}
    ranks = pd.DataFrame(numbers)[::step].rank(na_option="top").to_numpy()
    # Von Neumann's ratio: in the order of one column, how little another changes from row to row.
    shuffled = ranks[np.argsort(pd.util.hash_array(np.arange(len(ranks))))]
    steps = (np.diff(shuffled[np.argsort(by, kind="stable")], axis=0) for by in shuffled.T)
    related = 1 - np.array([(d**2).mean(axis=0) for d in steps]) / (2 * ranks.var(axis=0) + 1e-9)
    sample = [codes(coded[name][::step]) for name in names]
    kept = [
        j
        for j in reversed(range(len(names)))
        if not any(related[i, j] > 0.95 or _decides(sample[i], sample[j]) for i in range(j))
    ]
    return [coded[names[j]] for j in kept], np.maximum(related, related.T)[np.ix_(kept, kept)]
