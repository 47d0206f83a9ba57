"""One of the user's own models: an engine, the columns that it sees, and what its output means."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.config.models import FittedOn
from modeldossier.disclosure import Disclosure
from modeldossier.errors import InputError, suggestion
from modeldossier.models.model import Model
from modeldossier.models.own.engine import Engine, ModelError
from modeldossier.models.own.inputs import Inputs
from modeldossier.models.own.meaning import Meaning
from modeldossier.models.own.possible import require_possible
from modeldossier.models.replacement import Replacement, Replacer
from modeldossier.reading.table import Table
from modeldossier.sample import Sample
from modeldossier.study.study import Study


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say which model a refusal is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"`models.{name}`: {error}") from None


def require_inputs(names: Iterable[str], frame: pd.DataFrame) -> None:
    for name in names:
        if name not in frame:
            mend = suggestion(name, frame.columns) or " Add that column, or name another model."
            raise ModelError(f"It reads {name!r}, which is not a column of the table.{mend}")


@dataclass(frozen=True)
class OwnModel(Model):
    probability_floor = 1e-6
    is_own = True

    kind: str
    origin: FittedOn
    engine: Engine
    inputs: Inputs
    meaning: Meaning
    used: tuple[str, ...]
    """The columns that its predictions depend on."""
    notes: tuple[Disclosure, ...] = ()

    @property
    def fitted_on(self) -> FittedOn:
        return self.origin

    @property
    def can_vary(self) -> bool:
        return self.engine.can_vary

    @property
    def description(self) -> str:
        return self.engine.description

    @property
    def flipped(self) -> bool:
        return self.meaning.flipped

    def reads(self, names: Sequence[str]) -> list[bool]:
        return [name in self.used for name in names]

    def frame(self, sample: Sample) -> pd.DataFrame:
        return self.inputs.of(sample)

    def predict(self, sample: Sample, threads: int = 1) -> np.ndarray:
        with naming(self.name):
            return self.meaning.expected(self.engine.run(self.frame(sample), threads), sample)

    def predict_on(self, table: Table, sample: Sample, threads: int = 1) -> np.ndarray:
        frame = table.as_written(sample.rows)
        with naming(self.name):
            require_inputs(self.used, frame)
            frame = frame[[name for name in self.engine.inputs if name in frame]]
            self.engine.check(frame)
            output = self.engine.run(frame, threads)
            require_possible(self.meaning.means(output), frame.index, self.family)
        return self.meaning.expected(output, sample)

    def replacer(self, job: Replacement) -> Replacer:
        names = {varied.position: name for name, varied in self.inputs.varied.items()}
        sets = [[names[j] for j in members if j in names] for members in job.sets]
        outputs = self.engine.replacer(self.frame(job.sample), sets, job.donors)

        def predict(block: slice) -> tuple[np.ndarray, np.ndarray]:
            rows = job.sample.outcomes(np.arange(block.start, block.stop))
            with naming(self.name):
                before, after = outputs(block)
            return self.meaning.expected(before, rows), self.meaning.expected(after, rows)

        return predict

    def disclosures(self, study: Study, predicted: np.ndarray) -> Iterable[Disclosure]:
        return self.notes
