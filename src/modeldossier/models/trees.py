"""Compiled walks down one tree.

A tree's `nodes` are rows of (predictor, threshold, right child) in depth-first order, so the left
child is the next node. A leaf's right child is 0. A row goes right when its code is above the
threshold. Indices are unsigned, which spares numba a test for negative ones.
"""

import numpy as np
from numba import njit, uint32

ONE = np.uint32(1)
NO_SET = np.uint32(2**32 - 1)
_QUEUE = 2048


@njit(cache=True, nogil=True)
def reorder_levels(
    codes: np.ndarray, out: np.ndarray, factors: np.ndarray, starts: np.ndarray, order: np.ndarray
) -> None:
    """Write into `out` each factor's codes in one tree's order of levels."""
    for row in range(len(codes)):
        for index in range(len(factors)):
            column = factors[index]
            out[row, column] = order[starts[index] + codes[row, column]]


@njit(cache=True, nogil=True, inline="always")
def _child(nodes: np.ndarray, node: int, code: int) -> int:
    # Arithmetic, not a branch: which way a row goes can't be predicted.
    left = uint32(node + ONE)
    return uint32(left + uint32(code > nodes[node, 1]) * uint32(nodes[node, 2] - left))


@njit(cache=True, nogil=True)
def find_leaves(nodes: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Rows step down together, so the processor can overlap their loads."""
    leaves = np.zeros(len(rows), dtype=np.uint32)
    for first in range(0, len(rows) if nodes[0, 2] else 0, _QUEUE):
        moving = np.arange(first, min(first + _QUEUE, len(rows))).astype(np.uint32)
        count = uint32(len(moving))
        while count:
            still = uint32(0)
            for position in range(count):
                index = moving[position]
                node = _child(nodes, leaves[index], codes[rows[index], nodes[leaves[index], 0]])
                leaves[index] = node
                moving[still] = index
                still = uint32(still + uint32(nodes[node, 2] != 0))
            count = still
    return leaves


@njit(cache=True, nogil=True)
def add_path_credit(
    nodes: np.ndarray,
    value: np.ndarray,
    codes: np.ndarray,
    rows: np.ndarray,
    outcome: np.ndarray,
    credit: np.ndarray,
) -> None:
    """For each split on each row's path, credit its predictor with (child - parent) · outcome."""
    for row in rows:
        node = uint32(0)
        while nodes[node, 2]:
            predictor = nodes[node, 0]
            child = _child(nodes, node, codes[row, predictor])
            for k in range(value.shape[1]):
                credit[predictor] += (value[child, k] - value[node, k]) * outcome[row, k]
            node = child


@njit(cache=True, nogil=True)
def add_replacements(
    nodes: np.ndarray,
    value: np.ndarray,
    codes: np.ndarray,
    rows: np.ndarray,
    first: int,
    set_of: np.ndarray,
    donors: np.ndarray,
    base: np.ndarray,
    change: np.ndarray,
) -> None:
    """Add what a tree predicts, and how that changes when sets of columns come from donor rows.

    Each row walks its own path once. A replacement matters only from the first node at which the
    donor goes the other way, so only those detours are queued and walked.

    `set_of` gives each column's set, or NO_SET. `donors` is (rows of codes, sets or 1, repeats).
    `base` is (block, K) and `change` is (block, sets, repeats, K), for the rows from `first`.
    """
    sets, repeats, outputs = change.shape[1:]
    own_donors = uint32(donors.shape[1] > 1)
    flat = change.reshape(-1, outputs)
    left_at = np.full((sets, repeats), NO_SET, dtype=np.uint32)
    # A detour is (node, row, donor, set, place in `flat`, the row's own leaf).
    detours = np.empty((_QUEUE + sets * repeats + 1, 6), dtype=np.uint32)
    moving = np.empty(len(detours), dtype=np.uint32)
    queued = uint32(0)
    for position in range(len(rows)):
        row, node, since = rows[position], uint32(0), queued
        while nodes[node, 2]:
            column, threshold = nodes[node, 0], nodes[node, 1]
            child, which = _child(nodes, node, codes[row, column]), set_of[column]
            if which != NO_SET:
                goes_right = codes[row, column] > threshold
                other = uint32(node + ONE + nodes[node, 2] - child)
                place = uint32(((row - first) * sets + which) * repeats)
                for repeat in range(uint32(repeats)):
                    donor = donors[row, which * own_donors, repeat]
                    fresh = left_at[which, repeat] != row
                    leaves = fresh & ((codes[donor, column] > threshold) != goes_right)
                    detours[queued, 0] = other
                    detours[queued, 2] = donor
                    detours[queued, 3] = which
                    detours[queued, 4] = place + repeat
                    left_at[which, repeat] += uint32(leaves) * uint32(row - left_at[which, repeat])
                    queued = uint32(queued + uint32(leaves))
            node = child
        for index in range(since, queued):
            detours[index, 1] = row
            detours[index, 5] = node
        for k in range(outputs):
            base[row - first, k] += value[node, k]
        if queued >= _QUEUE or position == len(rows) - 1:
            _walk_detours(nodes, codes, set_of, detours, moving, queued)
            for k in range(outputs):
                for index in range(queued):
                    arrived, home = detours[index, 0], detours[index, 5]
                    flat[detours[index, 4], k] += value[arrived, k] - value[home, k]
            queued = uint32(0)


@njit(cache=True, nogil=True)
def _walk_detours(
    nodes: np.ndarray,
    codes: np.ndarray,
    set_of: np.ndarray,
    detours: np.ndarray,
    moving: np.ndarray,
    queued: int,
) -> None:
    count = uint32(0)
    for index in range(queued):
        moving[count] = index
        count = uint32(count + uint32(nodes[detours[index, 0], 2] != 0))
    while count:
        still = uint32(0)
        for position in range(count):
            index = moving[position]
            node = detours[index, 0]
            column = nodes[node, 0]
            source = detours[index, ONE + uint32(set_of[column] == detours[index, 3])]
            node = _child(nodes, node, codes[source, column])
            detours[index, 0] = node
            moving[still] = index
            still = uint32(still + uint32(nodes[node, 2] != 0))
        count = still
