"""With no hold-out: the folds of repeated cross-validation, and the study that each one leaves."""

from dataclasses import replace
from math import ceil

import numpy as np

from modeldossier.errors import InputError
from modeldossier.sample import Sample
from modeldossier.seeds import private_stream
from modeldossier.study.sampling import random_folds
from modeldossier.study.study import Study

_PLANS = ((250, 10, 5), (1_000, 10, 3), (2_500, 10, 2), (10_000, 10, 1))
"""Up to so many rows: the folds and the repeats. On more rows, the luck of a deal matters less."""
_LARGE_PLAN = (5, 1)
_FEWEST_LEFT = 3
FOLD_TREES = 100
"""The most trees in a fold's forest."""


def draw_outer_folds(rows: Sample, seed: int, *, is_costly: bool) -> np.ndarray:
    """(repeats, rows). Clusters stay whole, and each fold gets its share of each stratum."""
    folds, repeats = next((plan for most, *plan in _PLANS if len(rows) <= most), _LARGE_PLAN)
    repeats = ceil(repeats / 3) if is_costly else repeats
    streams = private_stream(seed, "outer_folds", rows.stratum).spawn(repeats)
    drawn = np.array([random_folds(rows, folds, rng) for rng in streams])
    for inside in rows.stratum == np.unique(rows.stratum)[:, None]:
        most = max(np.bincount(fold, rows.people * inside).max() for fold in drawn)
        total = rows.people @ inside
        if total - most < _FEWEST_LEFT < total - 1:
            raise InputError(
                "Nearly all rows of one outcome belong to a few units or periods, so a fold that "
                "holds them out leaves too few to learn from. Add rows, or check `split.group`."
            )
    return drawn


def without_fold(study: Study, held: np.ndarray) -> Study:
    """As if the rows in this mask were the test rows, with the predictors learned from the rest.

    Its GLM's terms are the plain ones, until they are chosen.
    """
    train = study.train.take(~held)
    plain = study.relearn(study.plain, train)
    return replace(
        study,
        train=train,
        test=study.train.take(held),
        folds=np.unique(study.folds[~held], return_inverse=True)[1],
        plain=plain,
        coding=plain,
        choice=None,
        subgroups={},
        min_level_rows=ceil(study.min_level_rows * len(train) / len(study.train)),
        outer_folds=study.outer_folds[:0],
    )
