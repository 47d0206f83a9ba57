"""Which model may be asked about which held-out rows."""

from dataclasses import dataclass

import numpy as np

from modeldossier.models.model import Model
from modeldossier.models.replacement import Replacement, Replacer
from modeldossier.sample import Sample
from modeldossier.study.study import Study

Part = tuple[np.ndarray, Model]
"""Positions in `study.test`, and a model that never saw those rows."""


def held_parts(study: Study, model: Model) -> list[list[Part]]:
    """By repeat. With a test set, or for a frozen model, there is one repeat of one part."""
    if not model.by_fold:
        return [[(np.arange(len(study.test)), model)]]
    return [
        [(np.flatnonzero(folds == fold), own) for fold, own in enumerate(models)]
        for folds, models in zip(study.outer_folds, model.by_fold, strict=True)
    ]


def in_place(parts: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """From each fold's positions and values to the values of all rows, in their order."""
    rows, values = (np.concatenate(each) for each in zip(*parts, strict=True))
    return values[np.argsort(rows)]


@dataclass(frozen=True)
class OutOfFold(Model):
    """One repeat's models as one, for the rows of one sample. Each predicts its own fold."""

    folds: np.ndarray
    models: tuple[Model, ...]

    def predict(self, sample: Sample, threads: int = 1) -> np.ndarray:
        return in_place([(rows, own.predict(sample.take(rows))) for rows, own in self._parts()])

    def _parts(self) -> list[Part]:
        return [(np.flatnonzero(self.folds == k), self.models[k]) for k in np.unique(self.folds)]

    def replacer(self, job: Replacement) -> Replacer:
        """Any row may lend to a fold's rows, since it lends no outcome."""
        replacers = []
        for rows, own in self._parts():
            order = np.append(rows, np.delete(np.arange(len(job.sample)), rows))
            donors = np.argsort(order)[job.donors[rows]]
            part = Replacement(job.sample.take(order), job.sets, donors)
            replacers.append((rows, own.replacer(part)))

        def predict(block: slice) -> tuple[np.ndarray, np.ndarray]:
            before, after = [], []
            for rows, replacer in replacers:
                inside = slice(*np.searchsorted(rows, [block.start, block.stop]).tolist())
                if inside.start < inside.stop:
                    plain, changed = replacer(inside)
                    before.append((rows[inside], plain))
                    after.append((rows[inside], changed))
            return in_place(before), in_place(after)

        return predict


def by_repeat(study: Study, model: Model, rows: np.ndarray) -> list[Model]:
    """For each repeat, a model that never saw the rows at these positions of `study.test`."""
    return [
        OutOfFold(model.name, model.label, model.family, folds[rows], models)
        for folds, models in zip(study.outer_folds, model.by_fold, strict=False)
    ] or [model]
