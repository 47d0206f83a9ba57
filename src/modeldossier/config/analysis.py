"""The sections that set the split, the models and the evidence."""

from contextlib import suppress
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator, model_validator

from modeldossier.config.section import Section
from modeldossier.config.terms import Ends, Shape

Sign = Literal["positive", "negative"]


class SplitOptions(Section):
    test_fraction: float = Field(default=0.25, ge=0, lt=1)
    """The share of rows to hold out. With 0 the models use every row, and held-out figures come
    from repeated nested cross-validation."""
    column: str | None = None
    """A column that says `train` or `test` for each row."""
    group: str | None = None
    """A column, such as a customer, whose rows stay together in splits, folds and resamples."""
    key: tuple[str, ...] = ()
    """Columns whose values alone decide a row's side, so that several dossiers share one split."""
    time: str | None = None
    """A date or number column: the latest rows are held out."""
    test_from: str | None = None
    """With `time`: the first date or number to hold out, in place of `test_fraction`."""
    infer: bool = True
    """Look for copied rows, repeated units and dependence on a date, and keep them together."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        given = [key for key in ("column", "key", "time", "test_from") if getattr(self, key)]
        if given and not self.test_fraction:
            raise ValueError(
                f"`test_fraction: 0` holds no row out, but `{given[0]}` chooses rows to hold out. "
                "Remove one of them"
            )
        if self.column and self.time:
            raise ValueError("give `column` or `time`, not both")
        if self.key and (self.column or self.time or self.group):
            raise ValueError("`key` decides the split alone. Remove `column`, `time` and `group`")
        if self.test_from and not self.time:
            raise ValueError("`test_from` needs `time`")
        return self


class GlmOptions(Section):
    shapes: Literal["linear", "auto"] = "linear"
    """`auto` chooses bands and bends for each number that the config gives no shape."""
    coding: Literal["reference", "symmetric"] | None = None
    """`symmetric` penalizes all of a factor's levels alike. Absent: `symmetric` under automatic
    shapes, else `reference`."""
    alpha: float = Field(default=1.0, ge=0, le=1)
    """1 is the lasso, 0 is ridge, and between them is the elastic net."""
    penalty: Literal["min", "1se"] | NonNegativeFloat = "min"
    """The cross-validated lambda to use, or a number."""
    folds: int = Field(default=10, ge=3, le=100)
    """The number of cross-validation folds."""
    fold_column: str | None = None
    """A column that fixes each training row's fold."""
    scale_indicators: bool = True
    """False leaves indicators 0/1 in the model of record."""
    unpenalized: tuple[str, ...] = ()
    """Control variables, which the penalty leaves alone."""
    limits: dict[str, Sign] = Field(default_factory=dict)
    """Predictors whose coefficients must be zero or of this sign."""
    menard_r2: Literal["correlation", "tjur", "mcfadden", "cox_snell", "nagelkerke"] = "correlation"
    """The pseudo-R² behind Menard's standardized coefficient."""

    @property
    def is_symmetric(self) -> bool:
        return self.coding == "symmetric" if self.coding else self.shapes == "auto"


class ForestOptions(Section):
    trees: int = Field(default=500, ge=10)
    """The number of trees."""
    min_leaf: PositiveInt | None = None
    """The fewest rows in a leaf. Absent: chosen on the training rows."""
    candidates: PositiveInt | None = None
    """Predictors tried at each split. Absent: a third of them."""
    max_rows: int = Field(default=50_000, ge=100)
    """The most rows drawn for one tree."""
    shap: bool = False
    """Sample its SHAP values, which takes some seconds. With `models`, that is always done."""


class PermutationOptions(Section):
    repeats: int = Field(default=10, ge=1, le=1000)
    """Shuffles of each predictor."""
    max_rows: int = Field(default=25_000, ge=100)
    """The most held-out rows to shuffle."""


class CorrelationOptions(Section):
    threshold: float = Field(default=0.7, gt=0, le=1)
    """The association from which two predictors join one group."""


class StabilityOptions(Section):
    pairs: int = Field(default=25, ge=10)
    """Pairs of complementary half-samples to refit on."""
    max_rows: int = Field(default=50_000, ge=100)
    """The most training rows used for resampling and for the forest's test."""
    jobs: PositiveInt = 1
    """Jobs to share the resamples among, on a cluster. It changes no result."""


class PredictorNote(Shape):
    label: str = ""
    """The name to show to readers."""
    unit: str = ""
    """The unit of a numeric predictor."""
    expected_sign: Sign | None = None
    """The direction that the authors expect. A contradiction is disclosed."""
    rationale: str = ""
    """Why the predictor is in the model."""
    missing: tuple[str, ...] = ()
    """Values that mean missing in this column alone, such as `99`."""
    special: tuple[float, ...] = ()
    """Numbers that are codes, such as `-999`. Each has its own effect, apart from the slope."""
    range: Ends = ()
    """The lowest and the highest real value, or `null` for no limit. Others count as missing."""

    @field_validator("range")
    @classmethod
    def _two_ends(cls, ends: tuple[float | None, ...]) -> tuple[float | None, ...]:
        given = [end for end in ends if end is not None]
        if ends and (len(ends) != 2 or not given or given != sorted(set(given))):
            raise ValueError("give the lowest value and then a higher one, as in [300, 850]")
        return ends

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        meanings = list(self.special)
        for token in set(self.missing):
            with suppress(ValueError):
                meanings += [float(token)] * (float(token) in self.special)
        if len(set(meanings)) < len(meanings):
            raise ValueError("give each value once, under either `special` or `missing`")
        return self
