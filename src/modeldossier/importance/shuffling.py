"""The rise in a model's loss when sets of predictors are taken from other rows."""

from collections.abc import Sequence

import numpy as np

from modeldossier.importance.donors import Donors
from modeldossier.intervals import Estimate, from_influence
from modeldossier.models.model import Model
from modeldossier.models.replacement import Replacement, replaced
from modeldossier.sample import Sample


def mean_rise(rises: np.ndarray, donors: Donors, sample: Sample) -> Estimate:
    """Average (rows, sets, repeats) rises in loss, each weighted by its row and its donor.

    A row moves the mean both as a recipient and as a donor, and the standard error counts both.
    """
    rows, sets, _ = rises.shape
    values, influence = np.empty(sets), np.empty((rows, sets))
    for index in range(sets):
        column = index % donors.index.shape[1]
        lenders = donors.index[:, column]
        pair = donors.share[:, column, None] * sample.weights[lenders]
        pair /= pair.sum()
        values[index] = (pair * rises[:, index]).sum()
        error = pair * (rises[:, index] - values[index])
        influence[:, index] = error.sum(axis=1) + np.bincount(lenders.ravel(), error.ravel(), rows)
    return from_influence(values, influence, sample.groupings, sample.weights)


def shuffle(
    model: Model,
    sample: Sample,
    sets: Sequence[Sequence[int]],
    donors: Donors,
    threads: int = 1,
) -> tuple[Estimate, float]:
    """Each set's rise in loss, and the baseline that it rose from."""
    family, factor = model.family.row_by_row(sample, lambda: model.predict(sample, threads))
    predicted = np.empty(sample.y.shape)

    def rises(block: slice, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        y, predicted[block] = sample.y[block], before
        if family is not model.family:
            before, after = before * factor[block], after * factor[block, None, None]
        rise = family.loss(y[:, None, None], after) - family.loss(y, before)[:, None, None]
        # An unchanged prediction is exactly no rise, whichever way each loss was rounded.
        return rise * (after != before[:, None, None]).any(axis=-1)

    found = replaced(model.replacer, Replacement(sample, sets, donors.index), rises, threads)
    baseline = model.family.losses(sample, predicted)
    return mean_rise(found, donors, sample), float(np.average(baseline, weights=sample.weights))
