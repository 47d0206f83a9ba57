"""Bins of rising prediction. The calibration table and the top-bin lift share them."""

import numpy as np

FEWEST_BIN_ROWS = 20


def position(score: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the amount on rows with a lower score, and on those tied with it."""
    # Rounded, so that predictions which differ in their last bits are tied.
    unit = np.abs(score).max() or 1.0
    tie = np.unique(np.round(score / unit, 13), return_inverse=True)[1]
    tied = np.bincount(tie, amounts)
    return (np.cumsum(tied) - tied)[tie], tied[tie]


def bin_count(rows: int) -> int:
    return int(np.clip(rows // FEWEST_BIN_ROWS, 1, 10))


def prediction_bins(rate: np.ndarray, weights: np.ndarray, count: int = 0) -> np.ndarray:
    """Each row's bin, from 0. Bins have about equal weight, and tied rows stay together."""
    weights, bins = weights / weights.sum(), count or bin_count(len(rate))
    below, tied = position(rate, weights)
    which = np.minimum((below + tied / 2) * bins + 1e-9, bins - 1).astype(int)
    # Ties can leave a sliver on top, whose lift would rest on a few rows.
    while weights[which == which.max()].sum() < 0.5 / bins - 1e-9:
        which = np.minimum(which, which.max() - 1)
    return np.unique(which, return_inverse=True)[1]
