"""Harrell's concordance, with ties treated as R's `survival::concordance` treats them."""

import numpy as np

from modeldossier.censoring import later


def concordance(
    time: np.ndarray, event: np.ndarray, score: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray] | None:
    """How often the row whose event came first has the higher score, and each row's influence.

    A pair counts if it is known which came first, and a tied score counts half. Without such a
    pair there is no answer.
    """
    event = event.astype(bool)
    # Rounded, so that scores which differ in their last bits are tied.
    rank = np.unique(np.round(score / (np.abs(score).max() or 1.0), 13), return_inverse=True)[1]
    # A row that is censored at the time of an event has outlasted it.
    turn = 2 * np.unique(time, return_inverse=True)[1] + ~event
    at_turn, events_at_turn = np.bincount(turn, weights), np.bincount(turn, weights * event)
    pairs = event * later(at_turn)[turn] + later(events_at_turn[::-1])[::-1][turn]
    if not (total := weights @ pairs):
        return None
    cell = np.unique(turn * (rank.max() + 1) + rank, return_inverse=True)[1]
    order, balance = np.argsort(cell, kind="stable"), np.empty(len(time))
    balance[order] = _balance(rank[order], event[order], weights[order])
    # Events at one time are no pair, but their order by rising rank has counted them as wrong.
    balance += event * (at_turn[turn] - np.bincount(cell, weights)[cell])
    balance *= rank.any()
    somers = weights @ balance / total
    return float((1 + somers) / 2), weights * (balance - somers * pairs) / total


def _balance(rank: np.ndarray, event: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For rows in order of time, the weight of each one's right pairs less that of its wrong ones.

    A pair is settled at the highest bit in which its ranks differ. Each pass sorts the rows by one
    more bit, so that those which agree so far lie together, still in order of time.
    """
    rows, balance = np.arange(len(rank)), np.zeros(len(rank))
    for bit in reversed(range(int(rank.max()).bit_length())):
        ranks, own, is_event = rank[rows], weights[rows], event[rows]
        high = (ranks >> bit) & 1 == 1
        edges = np.flatnonzero(np.diff(ranks >> (bit + 1), prepend=-1, append=-1))
        sizes = np.diff(edges)
        for sign, side in ((1, high), (-1, ~high)):
            others = np.append(0, np.cumsum(own * ~side))
            events = np.append(0, np.cumsum(own * (is_event & ~side)))
            after = others[edges[1:]].repeat(sizes) - others[1:]
            before = events[1:] - events[edges[:-1]].repeat(sizes)
            balance += sign * side * (is_event * after - before)
        order = np.argsort(high, kind="stable")
        rows, balance = rows[order], balance[order]
    return balance[np.argsort(rows)]
