"""The model that a refresh watches: a dossier's subject, as it can be run on a table's rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from modeldossier.families.family import Family
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.scoring import (
    ModelFile,
    bare,
    family_of,
    mean_table,
    own_entries,
    used_predictors,
)
from modeldossier.sample import Sample
from modeldossier.terms.block import Entry
from modeldossier.terms.catalogue import kind_of

Part = Callable[[], np.ndarray]
"""Gives one term's part of the linear predictor. They are too large to hold all at once."""


def rates(model: ModelFile, frame: pd.DataFrame) -> pd.DataFrame:
    """The score: the prediction per unit of exposure, or the hazard, before any offset."""
    return mean_table(bare(model), frame)


@dataclass(frozen=True)
class Watched:
    """The GLM in a model.json. `WatchedOwn` is for a subject that is the user's own."""

    file: ModelFile

    @cached_property
    def family(self) -> Family:
        return family_of(self.file)

    @property
    def name(self) -> str:
        """As it stands in the `model` column of its dossier's tables."""
        return Glm.name

    @property
    def floor(self) -> float:
        return Glm.probability_floor

    @property
    def is_at_hand(self) -> bool:
        """Whether it can predict. If not, only the drift of the columns is measured."""
        return True

    @cached_property
    def entries(self) -> Mapping[str, Entry]:
        """The columns whose drift is measured."""
        return own_entries(self.file)

    @cached_property
    def used(self) -> set[str]:
        """Those of them that its predictions depend on."""
        return used_predictors(self.file)

    def columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Those of `entries`, for a table's rows."""
        return frame[list(self.entries)]

    def rates(self, frame: pd.DataFrame) -> pd.DataFrame:
        return rates(self.file, frame)

    def expected(self, frame: pd.DataFrame, sample: Sample) -> np.ndarray:
        """`frame` has the rows of `sample`."""
        return self.family.expected(self.rates(frame).to_numpy(), sample)

    def eta(self, frame: pd.DataFrame) -> np.ndarray:
        return _sum(self.file["predictors"], frame) + self.file["intercept"]

    def shift(
        self, name: str, frame: pd.DataFrame, restored: pd.DataFrame, eta: np.ndarray
    ) -> np.ndarray | None:
        """`eta`, less what it is for `restored`, which differs from `frame` in one column."""
        entries = [e for e in self.file["predictors"] if name in e.get("inputs", [e["name"]])]
        return _sum(entries, frame) - _sum(entries, restored)

    def parts(self, frame: pd.DataFrame) -> dict[str, Part]:
        used = (entry for entry in self.file["predictors"] if kind_of(entry).is_used(entry))
        return {entry["name"]: partial(kind_of(entry).score, entry, frame) for entry in used}

    def level_effects(self, name: str, levels: pd.Series) -> np.ndarray:
        """A figure for each level, by which those of like effect can be put side by side."""
        entry = self.entries[name]
        return kind_of(entry).score(entry, pd.DataFrame({name: pd.Categorical(levels)}))[:, -1]


def _sum(entries: list[Entry], frame: pd.DataFrame) -> np.ndarray:
    return sum((kind_of(entry).score(entry, frame) for entry in entries), np.zeros((1, 1)))
