"""What LightGBM's and XGBoost's models share."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from modeldossier.config.models import PICKLE_ROUTE
from modeldossier.models.own.engine import Contributions, Engine, ModelError, Setting
from modeldossier.models.own.features import Feature, check_features, feature_remarks, matrix_of
from modeldossier.wording import counted

# Objectives, by what they predict, in both libraries' names.
_CHANCE = ("binary", "cross_entropy", "binary:logistic", "reg:logistic", "binary:logitraw")
_CHANCES = ("multiclass", "multi:softprob", "multi:softmax")
_MEAN = (
    *("regression", "poisson", "gamma", "tweedie"),
    *("reg:squarederror", "count:poisson", "reg:gamma", "reg:tweedie"),
)
_CENTRE = (
    *("regression_l1", "huber", "fair", "quantile", "mape", "reg:absoluteerror"),
    *("reg:pseudohubererror", "reg:quantileerror", "reg:squaredlogerror"),
)


def model_bytes(path: Path | None) -> bytes:
    assert path is not None
    saved = path.read_bytes()
    # A pickle starts so, and so does joblib's compressed one.
    if saved[:1] in (b"\x80", b"\x78"):
        raise ModelError(
            f"{path.name} is a pickle. Use `save_model`, if it has one. {PICKLE_ROUTE}."
        )
    return saved


def check_objective(objective: str, setting: Setting) -> None:
    family = setting.family
    if family.per_class:
        fits = objective in _CHANCES
    elif family.has_event:
        fits = objective in (*_CHANCE, *_CHANCES)
    else:
        fits = objective in (*_MEAN, *_CENTRE)
    if not (fits or setting.options.scale):
        raise ModelError(
            f"Its objective is {objective}, which is not one for a {family.label} outcome. Check "
            "`target` and `family`. If it does predict this outcome, say what its output is: "
            "`scale: mean`, or `scale: link` for a raw margin."
        )


def rounds_to_use(setting: Setting, saved: int) -> int:
    if (wanted := setting.options.iterations or saved) > saved:
        raise ModelError(f"`iterations` is {wanted:,}, but it has {counted(saved, 'round')}.")
    return wanted


@dataclass(frozen=True)
class Booster(Engine):
    saved: bytes
    features: tuple[Feature, ...]
    objective: str
    rounds: int
    split_on: frozenset[str]
    """The columns that some tree splits on."""

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        return matrix_of(self.features, frame)

    def used(self, frame: pd.DataFrame) -> tuple[str, ...]:
        return tuple(name for name in self.inputs if name in self.split_on)

    def check(self, frame: pd.DataFrame) -> None:
        check_features(self.features, frame)

    def remarks(self, frame: pd.DataFrame) -> Iterable[str]:
        yield f"It has the objective {self.objective}, and uses {counted(self.rounds, 'round')}."
        if self.objective in _CENTRE:
            yield "That objective does not aim at the mean, by which it is judged here."
        yield from feature_remarks(self.features, frame)

    @abstractmethod
    def shap_values(self, frame: pd.DataFrame) -> np.ndarray | None:
        """The library's own: by row, output and feature, and last the base."""

    def contributions(self, frame: pd.DataFrame) -> Contributions | None:
        if (values := self.shap_values(frame)) is None:
            return None
        values = values.reshape(len(frame), -1, len(self.features) + 1).astype(float)
        found: Contributions = {(): values[..., -1]}
        for j, feature in enumerate(self.features):
            found[feature.column,] = found.get((feature.column,), 0) + values[..., j]
        return found
