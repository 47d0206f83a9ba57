"""Which totals of a study's rows may be published."""

from dataclasses import replace

import numpy as np

from modeldossier.evaluation.bins import prediction_bins
from modeldossier.privacy import has_safe_spread, safe_cells, safe_quantiles
from modeldossier.sample import Sample
from modeldossier.study.revealing import private_amounts
from modeldossier.study.study import Study


def shown_cells(
    study: Study, sample: Sample, cell: np.ndarray, cells: int = 0, fewest_rows: int = 1
) -> np.ndarray:
    """For each cell of these rows, whether its exposure, outcome and prediction may be shown.

    Cells of `study.train` or `study.test` are also judged beside the totals of the factors' levels.
    """
    allowed = np.bincount(cell, minlength=cells) >= fewest_rows
    if study.every_total:
        return allowed
    # With no hold-out the two are one sample, and the training rows' stricter rule holds.
    if sample is study.train:
        return study.train_ledger.shown(cell, allowed) & (not study.hides_mean)
    if sample is study.test:
        return study.test_ledger.shown(cell, allowed)
    amounts = private_amounts(study.family, sample)
    return safe_cells(cell, study.units_of(sample), amounts, allowed=allowed)


def shows_top_bin(study: Study, sample: Sample, predicted: np.ndarray) -> bool:
    """The lift is the top bin's total in another form, and so is withheld with it."""
    which = prediction_bins((predicted / sample.multiplier)[:, 0], sample.rate_weights)
    return bool(shown_cells(study, sample, which)[-1])


def shows_spread(study: Study, sample: Sample, values: np.ndarray) -> bool:
    """Whether an SD, a mean square or an interval of these outcomes or errors may be shown."""
    if study.every_total or study.family.has_classes or study.family.counts:
        return True
    return has_safe_spread(values, study.units_of(sample), sample.weights)


def public_outcome_sd(study: Study, sample: Sample) -> float:
    """Where one unit makes the SD, it is taken with the extreme units pulled in to the others."""
    y = sample.y[:, 0]
    if not study.family.in_outcome_units or shows_spread(study, sample, y):
        return sample.outcome_sd
    ends = safe_quantiles(y, study.units_of(sample), [0, 1])
    return replace(
        sample, y=sample.y.clip(*ends[[0, -1]]) if len(ends) else 0 * sample.y
    ).outcome_sd
