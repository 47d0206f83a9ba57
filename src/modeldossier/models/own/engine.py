"""What each kind of own model knows: which columns it reads, and its output for a frame of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np
import pandas as pd

from modeldossier.config.models import OwnModelOptions, Scale
from modeldossier.errors import InputError
from modeldossier.families.family import Family

Outputs = Callable[[slice], tuple[np.ndarray, np.ndarray]]
"""As `Replacer`, in the engine's own outputs."""
Contributions = dict[tuple[str, ...], np.ndarray]
"""(rows, outputs) on the link's scale, by the columns that each is due to. `()` is the base."""


class ModelError(InputError):
    """An own model does not fit the table. Whoever catches it adds the model's name."""


@dataclass(frozen=True)
class Setting:
    """What an engine is made for."""

    options: OwnModelOptions
    family: Family
    classes: tuple[str, ...]
    frame: pd.DataFrame
    """The study's rows as the file has them, with every column but the target."""
    target: str
    exposure: str | None
    missing: Callable[[str], Sequence[str]]
    """The values that the config calls missing in a column."""


@dataclass(frozen=True)
class Engine(ABC):
    inputs: tuple[str, ...]

    description: ClassVar[str]
    can_vary: ClassVar[bool] = True
    is_additive: ClassVar[bool] = False
    """Whether `contributions` are the model's own terms, and not SHAP values."""

    @abstractmethod
    def run(self, frame: pd.DataFrame, threads: int = 1) -> np.ndarray:
        """(rows, outputs), as its own library gives them."""

    @property
    def scale(self) -> Scale:
        """What `run` gives, unless the config says otherwise."""
        return "mean"

    @property
    def classes(self) -> tuple[str, ...]:
        """The class of each output, if the model says."""
        return ()

    @property
    def applies_offset(self) -> bool | None:
        """Whether its predictions are complete without the study's offset, if its kind tells."""
        return None

    def used(self, frame: pd.DataFrame) -> tuple[str, ...]:
        """The inputs that its predictions for these rows can depend on."""
        return self.inputs

    def check(self, frame: pd.DataFrame) -> None:
        """Refuse rows that it has no answer for, and say why."""
        return

    def remarks(self, frame: pd.DataFrame) -> Iterable[str]:
        """Sentences on how it was read, and on how it takes these rows."""
        return ()

    def contributions(self, frame: pd.DataFrame) -> Contributions | None:
        return None

    def terms_scale(self, scale: Scale) -> str:
        """The scale on which `contributions` add up, where `run`'s output is on this one."""
        return scale

    def replacer(
        self, frame: pd.DataFrame, sets: Sequence[Sequence[str]], donors: np.ndarray
    ) -> Outputs:
        """Run it again, but only on the rows whose donor brings another value."""
        keys = {name: _comparable(frame[name]) for names in sets for name in names}

        def outputs(block: slice) -> tuple[np.ndarray, np.ndarray]:
            before = self.run(frame.iloc[block])
            shape = (len(before), len(sets), donors.shape[2], before.shape[1])
            after = np.broadcast_to(before[:, None, None], shape).copy()
            for index, names in enumerate(sets):
                lenders = donors[block, index % donors.shape[1]]
                differs = [keys[name][lenders] != keys[name][block, None] for name in names]
                if not np.any(differs):
                    continue
                rows, repeats = np.nonzero(np.any(differs, axis=0))
                changed = frame.take(block.start + rows).reset_index(drop=True)
                for name in names:
                    changed[name] = frame[name].array.take(lenders[rows, repeats])
                # In another batch, a library may round the same prediction another way.
                own, found = before[rows], self.run(changed)
                after[rows, index, repeats] = np.where(np.isclose(found, own, 1e-13, 0), own, found)
            return before, after

        return outputs

    def __getstate__(self) -> dict[str, object]:
        """A library's own objects are cached properties, which each job makes for itself."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _comparable(column: pd.Series) -> np.ndarray:
    return pd.factorize(column)[0]
