"""What a model knows: its name and label, how to predict, and whether it can be refitted."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from modeldossier.config.models import FittedOn
from modeldossier.disclosure import Disclosure
from modeldossier.families.family import Family
from modeldossier.models.replacement import Replacement, Replacer
from modeldossier.reading.table import Table
from modeldossier.sample import Sample
from modeldossier.study.study import Study


@dataclass(frozen=True)
class Model(ABC):
    name: str
    """As it stands in the `model` column of the tables."""
    label: str
    """As it stands in a sentence, after "the"."""
    family: Family
    timing: np.ndarray = field(default_factory=lambda: np.ones(1), kw_only=True)
    """Under censoring, its baseline cumulative hazard at each horizon, over that at the last."""
    by_fold: tuple[tuple["Model", ...], ...] = field(default=(), kw_only=True, repr=False)
    """With no hold-out, by repeat and fold: the same learning, redone without that fold."""

    probability_floor: ClassVar[float] = 0.0
    """How far from 0 and 1 its probabilities are kept in the deviance."""
    is_own: ClassVar[bool] = False
    """Whether it is the user's own. Such a model takes no part in the verdicts on the data."""

    @property
    def fitted_on(self) -> FittedOn:
        return "train"

    @property
    def is_held_out(self) -> bool:
        """Whether the test rows are new to it."""
        return self.fitted_on in ("train", "other_data")

    @property
    def can_vary(self) -> bool:
        """Whether it can predict for other values of the predictors than a row's own."""
        return True

    def reads(self, names: Sequence[str]) -> list[bool]:
        """Which of the study's predictors it takes in."""
        return [True] * len(names)

    @abstractmethod
    def predict(self, sample: Sample, threads: int = 1) -> np.ndarray:
        """(rows, K): the expected value of `sample.y`, with each row's offset applied.

        Under censoring it is the cumulative hazard by the last horizon.
        """

    def risks(self, sample: Sample, threads: int = 1) -> np.ndarray:
        """(rows, horizons): under censoring, the chance of the event by each horizon."""
        return self.risks_from(self.predict(sample, threads))

    def risks_from(self, predicted: np.ndarray) -> np.ndarray:
        return self.family.reported(predicted * self.timing)

    def predict_on(self, table: Table, sample: Sample, threads: int = 1) -> np.ndarray:
        """`predict` for rows of another table, in which a model may read further columns."""
        return self.predict(sample, threads)

    def replacer(self, job: Replacement) -> Replacer:
        """How to predict with some columns replaced. A model may know a quicker way than this."""

        def predict(block: slice) -> tuple[np.ndarray, np.ndarray]:
            rows, repeats = np.arange(block.start, block.stop), job.donors.shape[2]
            before, copies = (
                self.predict(job.sample.take(rows)),
                job.sample.take(rows.repeat(repeats)),
            )
            after = np.empty((len(rows), len(job.sets), repeats, before.shape[1]))
            for index in range(len(job.sets)):
                changed = replace(copies, values=job.values(block, index))
                after[:, index] = self.predict(changed).reshape(len(rows), repeats, -1)
            return before, after

        return predict

    def refit(self, study: Study, rows: Sample, rng: np.random.Generator) -> "Model | None":
        """The same model, learned from some of the training rows. None if it is frozen."""
        return None

    def facts(self) -> Mapping[str, object]:
        """Its rows in summary.csv."""
        return {}

    def disclosures(self, study: Study, predicted: np.ndarray) -> Iterable[Disclosure]:
        """What a reader must be told about it. `predicted` is for the test rows."""
        return ()
