"""What the models are put to: replacing one another, deciding on applicants, and on whom."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from modeldossier.config.section import Section

Cutoff = Annotated[float, Field(gt=0, lt=1)]


class ComparisonOptions(Section):
    current: str | None = None
    """The model in use, which the others would replace. Absent: the first of your own, if any."""


class DecisionOptions(Section):
    cutoffs: tuple[Cutoff, ...] = Field(default=(), max_length=20)
    """Probabilities of the event. A row at or above one is treated as if it will have the event."""
    grades: str | None = None
    """A column of rating grades to back-test. It is no predictor, unless `keep` lists it."""
    order: tuple[str, ...] = ()
    """The grades, from the safest. Absent: as their names or the subject's predictions suggest."""
    favourable: str | None = None
    """The outcome that is good news, such as `repaid`. Absent: the one that is not the event."""

    @property
    def is_asked(self) -> bool:
        return bool(self.cutoffs or self.grades)


class FairnessOptions(Section):
    columns: tuple[str, ...] = ()
    """The columns that define the groups. They stay out of the predictors."""
    cutoff: Cutoff | None = None
    """The probability of the event at which decisions are compared between the groups."""
    favourable: str | None = None
    """The outcome that is good news, such as `repaid`. Absent: the one that is not the event."""
    reference: dict[str, str] = Field(default_factory=dict)
    """By column, the group to compare the others with, or a number in its band. Absent: largest."""
    bands: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    """By numeric column, the edges of its groups. Absent: quartiles, if it has many values."""

    @model_validator(mode="after")
    def _about_its_columns(self) -> Self:
        if not self.columns and (self.cutoff or self.favourable):
            raise ValueError("add `columns`, the columns that define the groups")
        for key, named in (("reference", self.reference), ("bands", self.bands)):
            if strays := [name for name in named if name not in self.columns]:
                raise ValueError(f"`{key}` names {strays[0]!r}, so list that under `columns` too")
        for name, edges in self.bands.items():
            if not edges or any(low >= high for low, high in pairwise(edges)):
                raise ValueError(f"the `bands` of {name!r} should be edges in rising order")
        return self
