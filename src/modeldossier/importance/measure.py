"""What a measure knows: what it says of itself, which models it applies to, and its values."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Literal, TypeVar

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.importance.bench import Bench
from modeldossier.importance.halves import Half, Key
from modeldossier.intervals import Estimate
from modeldossier.models.model import Model

Subject = TypeVar("Subject", bound=Model)
MeasuringStep = Literal[
    "fits", "impurity", "permutation", "conditional", "drop_column", "tree_rules", "shap"
]


class Measure(ABC, Generic[Subject]):
    name: ClassVar[str]
    title: ClassVar[str]
    question: ClassVar[str]
    rows: ClassVar[str]
    """`{held}` stands for `Study.held`."""
    scale: ClassVar[str]
    """`{loss}` stands for the family's loss."""
    limit: ClassVar[str]
    """What it can't show."""

    applies_to: ClassVar[type] = Model
    """The class of the models that it can measure."""
    is_core: ClassVar[bool] = False
    """Whether it is computed under `evidence: core` too."""
    step: ClassVar[MeasuringStep] = "fits"
    """It is computed by the step `measure_` and this."""

    @abstractmethod
    def compute(self, model: Subject, bench: Bench) -> "Measured": ...

    def on_half(self, refitted: Model, half: Half) -> np.ndarray | None:
        """Its values for a model refitted on half of the rows. With these it gets rank ranges."""
        return None

    def not_computed(self, model: Model, reason: str) -> "Measured":
        return Measured([Ranking(self, model.name, (), np.empty(0), reason=reason)])


@dataclass(frozen=True)
class Ranking:
    """Larger values lead. NaN, or no values at all with a `reason`, means not computed."""

    measure: Measure
    model: str
    names: Sequence[str]
    values: np.ndarray
    estimate: Estimate | None = None
    outcome_class: str = ""
    of_groups: bool = False
    reason: str = ""
    withheld: np.ndarray | bool = False
    """Which values would give a unit away, so that only their ranks are published."""

    @property
    def key(self) -> Key:
        return self.measure.name, self.model

    @property
    def ranks(self) -> np.ndarray:
        return ranks(self.values)


@dataclass(frozen=True)
class Measured:
    """What one measure, or several, found."""

    rankings: list[Ranking]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    disclosures: list[Disclosure] = field(default_factory=list)
    tests: dict[str, np.ndarray] = field(default_factory=dict)
    """By challenger, its test for the verdicts: an unadjusted p-value for each predictor, and then
    each correlated group. Only one measure may test a model."""
    baselines: dict[str, float] = field(default_factory=dict)
    """By model, the held-out loss from which its rises were measured."""
    distinct: dict[str, np.ndarray] = field(default_factory=dict)
    """By model, how many values it can tell apart in each predictor."""

    @classmethod
    def joined(cls, parts: Iterable["Measured"]) -> "Measured":
        whole = cls([])
        for part in parts:
            whole.rankings.extend(part.rankings)
            whole.disclosures.extend(part.disclosures)
            for name in ("tables", "tests", "baselines", "distinct"):
                if twice := getattr(whole, name).keys() & getattr(part, name).keys():
                    raise ValueError(f"two measures give {name} for {sorted(twice)}")
                getattr(whole, name).update(getattr(part, name))
        return whole


def ranks(values: np.ndarray) -> np.ndarray:
    """1 leads. Values that agree to about nine digits are tied, and share the best rank."""
    ordered = np.sort(values[~np.isnan(values)])
    ahead = len(ordered) - np.searchsorted(ordered, values + 1e-9 * np.abs(values), "right")
    return np.where(np.isnan(values), np.nan, ahead + 1)
