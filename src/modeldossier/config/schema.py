"""The whole config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from modeldossier.config.analysis import (
    CorrelationOptions,
    ForestOptions,
    GlmOptions,
    PermutationOptions,
    PredictorNote,
    SplitOptions,
    StabilityOptions,
)
from modeldossier.config.decisions import ComparisonOptions, DecisionOptions, FairnessOptions
from modeldossier.config.external import ExternalTable, check_names
from modeldossier.config.files import paths_in, with_paths
from modeldossier.config.models import OwnModelOptions, require_model_name
from modeldossier.config.privacy import PrivacyOptions
from modeldossier.config.refresh import RefreshOptions
from modeldossier.config.report import ReportOptions
from modeldossier.config.rules import RuleOptions
from modeldossier.config.scorecard import ScorecardOptions
from modeldossier.config.section import Section
from modeldossier.config.specification import Offset, Selection
from modeldossier.config.table import Query, TableOptions
from modeldossier.config.terms import Pair

FamilyName = Literal["gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie", "cox"]
_FILE_SECTIONS = ("models", "external")
"""The keys, besides `data` and `report`, whose paths are inputs of a run."""


class Config(Section):
    name: str | None = None
    """The model's identity, which keeps its baseline and trend apart. Absent: the file's stem."""
    data: Path | Query
    """The table: a path relative to this file, or a SQL query."""
    target: str
    """The outcome's column."""
    table: TableOptions = TableOptions()
    """How to read the table, where the file leaves that open."""
    family: FamilyName | None = None
    """The outcome's distribution. Absent: inferred, and disclosed."""
    tweedie_power: float = Field(1.5, gt=1, lt=2)
    """The Tweedie variance power."""
    follow_up: str | None = None
    """For the Cox family: the time to the event or to censoring. The target is then the event."""
    horizons: tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...] = Field(
        (), max_length=12
    )
    """The times by which risks are given, in the unit of `follow_up`. Absent: one is chosen."""
    positive: str | None = None
    """The event of a binomial or Cox outcome. Absent: the last level in sorted order."""
    blank_target: str | None = None
    """The outcome that a blank means, such as `no` or `0`. Absent: such rows are left out."""
    id: str | None = None
    """A column that identifies each row, and keeps it on its side of the split as data grows."""
    exclude: tuple[str, ...] = ()
    """Columns that are not predictors."""
    keep: tuple[str, ...] = ()
    """Columns to use as predictors although they look like an ID, a date, a follow-up time or
    a model's score."""
    factors: tuple[str, ...] = ()
    """Columns that look numeric and are not."""
    reference: dict[str, str] = Field(default_factory=dict)
    """Reference levels. Absent: the commonest training level."""
    min_level_rows: PositiveInt = 10
    """Levels with fewer training rows are pooled."""
    weights: str | None = None
    """A column of relative weights."""
    exposure: str | None = None
    """A column of exposure, for the Poisson and Tweedie families."""
    rows: Selection = Field(default_factory=dict)
    """The rows to use. For each column, a list of its values, or limits such as `{above: 0}`."""
    cap: float | None = None
    """A target above this counts as this, and the excess is disclosed."""
    per: str | None = None
    """A count, such as of claims, of which the target is the total. The average is modelled."""
    offset: Offset | None = None
    """A column whose effect is fixed beforehand."""
    counts: str | None = None
    """A column that says how many identical rows each row stands for."""
    trials: str | None = None
    """For the binomial family: a column of trials. The target is then the number of events."""
    final_fit: Literal["training_rows", "all_rows"] = "training_rows"
    """`all_rows`: after testing, the published model is refitted on every row."""
    predictors: dict[str, PredictorNote] = Field(default_factory=dict)
    """What is known of single columns: shapes, labels, expected signs, codes and ranges."""
    interactions: Literal["auto"] | tuple[Pair, ...] = ()
    """Pairs of predictors whose effects depend on each other, or `auto` to choose them."""
    subgroups: tuple[str, ...] = ()
    """Columns by whose values held-out performance is also given."""
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Named sets of predictors to shuffle and to drop together."""
    models: dict[str, OwnModelOptions] = Field(default_factory=dict)
    """Your own models, by name. They are measured as they are, and never refitted."""
    subject: str = "glm"
    """The model that the report is about: `glm`, or a name under `models`."""
    comparison: ComparisonOptions = ComparisonOptions()
    """Double lift and dislocation, which come with own models or with `current`."""
    decision: DecisionOptions = DecisionOptions()
    """For the binomial family: ROC and KS, decisions at cut-offs, and a back-test of grades."""
    fairness: FairnessOptions = FairnessOptions()
    """Outcomes, predictions and decisions by group, and the predictors that stand in for it."""
    split: SplitOptions = SplitOptions()
    """How rows are held out."""
    external: dict[str, Path | ExternalTable] = Field(default_factory=dict)
    """Further tables, by name, on which every model is validated. Nothing is learned from them."""
    glm: GlmOptions = GlmOptions()
    """The penalized GLM."""
    forest: ForestOptions = ForestOptions()
    """The random forest."""
    permutation: PermutationOptions = PermutationOptions()
    """Permutation importance."""
    correlation: CorrelationOptions = CorrelationOptions()
    """Correlated groups."""
    rules: RuleOptions = RuleOptions()
    """The rule-based measures."""
    stability: StabilityOptions = StabilityOptions()
    """Resampling."""
    evidence: Literal["core", "full"] = "full"
    """`core`: the three glmnet fits, impurity, permutation and their disclosures only."""
    scorecard: ScorecardOptions = ScorecardOptions()
    """The scale of the points in a binomial model's rating table."""
    report: ReportOptions = ReportOptions()
    """The report."""
    privacy: PrivacyOptions = PrivacyOptions()
    """What the dossier may reveal."""
    refresh: RefreshOptions = RefreshOptions()
    """When a refresh asks for a review."""
    seed: NonNegativeInt = 1
    """The source of all randomness."""
    out: Path | None = None
    """The output folder. Absent: `results` in the current folder."""

    @field_validator("name")
    @classmethod
    def _one_line(cls, name: str | None) -> str | None:
        if name is not None and not (name.strip() and name.isprintable()):
            raise ValueError("it should be one line of text that is not blank")
        return name and name.strip()

    @field_validator("external")
    @classmethod
    def _named_apart(cls, tables: dict[str, Any]) -> dict[str, Any]:
        check_names(tables)
        return tables

    @field_validator("horizons")
    @classmethod
    def _rising(cls, horizons: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(horizons)))

    @model_validator(mode="after")
    def _no_second_fit(self) -> Self:
        """With no hold-out, the first fit is already on all rows."""
        if not self.split.test_fraction:
            vars(self)["final_fit"] = "training_rows"
        return self

    @field_validator("models")
    @classmethod
    def _usable_names(cls, models: dict[str, OwnModelOptions]) -> dict[str, OwnModelOptions]:
        for name in models:
            require_model_name(name)
        return models

    @field_validator("subject")
    @classmethod
    def _names_a_model(cls, subject: str, info: ValidationInfo) -> str:
        names = ["glm", *info.data.get("models", [subject])]
        if subject not in names:
            raise ValueError(f"name the GLM or a model under `models`: {', '.join(names)}")
        return subject

    @field_validator("comparison")
    @classmethod
    def _replaces_a_model(cls, given: ComparisonOptions, info: ValidationInfo) -> ComparisonOptions:
        names = ["glm", "forest", *info.data.get("models", [given.current])]
        if given.current not in (None, *names):
            raise ValueError(f"`current` should name a model: {', '.join(names)}")
        return given

    def optional_results(self) -> dict[str, bool]:
        """The results that are made only if the config asks, and whether it does."""
        return {
            "replacement": bool(self.models or self.comparison.current),
            "decisions": self.decision.is_asked,
            "fairness": bool(self.fairness.columns),
            "externals": bool(self.external),
        }

    def files(self) -> dict[str, Path]:
        """Every input file besides `data`, by its place in the config."""
        found = self.report.files()
        for section in _FILE_SECTIONS:
            found |= paths_in(getattr(self, section), section)
        return found

    def with_files(self, files: Mapping[str, Any]) -> Self:
        """Replace `data`, and any of `files()`, by key."""
        attached = {key: files[key] for key in self.report.files() if key in files}
        changed = {key: with_paths(getattr(self, key), files.get, key) for key in _FILE_SECTIONS}
        changed["report"] = self.report.model_copy(update=attached)
        return self.model_copy(update={"data": files.get("data", self.data), **changed})

    def prediction_columns(self) -> tuple[str, ...]:
        """The columns that hold own models' predictions. None of them is a predictor."""
        return tuple(name for model in self.models.values() for name in model.columns)

    def column_roles(self) -> dict[str, Any]:
        """What the config says about how columns are read, as the readers' keywords."""
        roles = {"text": self.text_columns(), "ignore": self.exclude, "time": self.split.time}
        more = {"key": self.id, "missing": self.missing_tokens(), "as_written": bool(self.models)}
        return roles | more

    def missing_tokens(self) -> dict[str, tuple[str, ...]]:
        """The values that mean missing in one column alone."""
        return {name: note.missing for name, note in self.predictors.items() if note.missing}

    def text_columns(self) -> tuple[str, ...]:
        """Columns to read as labels, even where they look like numbers."""
        classes = self.family in ("binomial", "multinomial") or self.positive is not None
        classes |= self.follow_up is not None
        named = (
            *self.factors,
            *(name for name, note in self.predictors.items() if note.order),
            self.target if classes and not self.trials else None,
            self.id,
            self.split.column,
            self.split.group,
            self.glm.fold_column,
        )
        return tuple(dict.fromkeys(name for name in named if name is not None))
