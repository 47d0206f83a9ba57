"""The places, among rows of rising risk, at which the totals of the rows below are published.

Two such totals give that of the rows between them, even where two tables hold them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence

import numpy as np


def places_of(shares: Sequence[float], risk: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How many of the lowest rows have each of these shares of the weight."""
    rising = np.cumsum(weights[np.argsort(risk, kind="stable")]) / weights.sum()
    return np.searchsorted(rising, np.array(shares) + 1e-10)


class Ladder:
    def __init__(
        self, risk: np.ndarray, may_show: Callable[[np.ndarray], bool], given: Iterable[int] = ()
    ) -> None:
        """`may_show` judges rows by their positions. Other tables have the `given` places."""
        self._order, self._may_show = np.argsort(risk, kind="stable"), may_show
        self._rungs = sorted({0, *given, len(risk)})

    def admits(self, count: int) -> bool:
        """Whether the totals of this many lowest rows may be published. If so, they now are."""
        if count in (0, len(self._order)):
            return True
        first, last = bisect_left(self._rungs, count), bisect_right(self._rungs, count)
        sides = slice(self._rungs[first - 1], count), slice(count, self._rungs[last])
        if safe := all(self._may_show(self._order[side]) for side in sides):
            self._rungs[first:last] = [count]
        return safe
