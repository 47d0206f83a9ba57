"""Decision curves: the net benefit of acting on the rows at or above each threshold of risk.

Net benefit is the share of rows that are true positives, less the share that are false positives
times the threshold's odds (Vickers and Elkin 2006).
"""

from collections.abc import Sequence

import numpy as np

from modeldossier.censoring import AtHorizon
from modeldossier.privacy import is_safe

_STEPS = 100


def thresholds(event_rate: float) -> np.ndarray:
    """Whole per cents or, for a rare event, steps that are small beside its rate."""
    steps = _STEPS * 10 ** int(np.clip(-np.log10(max(event_rate, 1e-9) * 5), 0, 6))
    return np.arange(1, _STEPS) / steps


def net_benefit(known: AtHorizon, risk: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """For each of the rising `cuts`."""
    passed, weights = np.searchsorted(cuts, risk, "right"), known.known_weights
    true, false = (
        np.cumsum(np.bincount(passed, weights * kind, len(cuts) + 1)[:0:-1])[::-1] / weights.sum()
        for kind in (known.happened, 1 - known.happened)
    )
    return true - false * cuts / (1 - cuts)


def shown_cuts(
    risk: np.ndarray, cuts: np.ndarray, units: np.ndarray, amounts: Sequence[np.ndarray]
) -> np.ndarray:
    """A mask of thresholds that leave no thin cell between them, or beyond them at either end.

    Two neighbouring points of a curve give the events among the rows whose risk lies between them.
    """
    order = np.argsort(risk, kind="stable")
    below, start = np.searchsorted(risk[order], cuts), 0

    def is_safe_cell(first: int, last: int) -> bool:
        rows = order[first:last]
        return not len(rows) or is_safe(units[rows], *(amount[rows] for amount in amounts))

    shown = np.zeros(len(cuts), dtype=bool)
    for index, end in enumerate(below):
        if is_safe_cell(start, end):
            shown[index], start = True, end
    while shown.any() and not is_safe_cell(below[shown][-1], len(risk)):
        shown[below == below[shown][-1]] = False
    return shown
