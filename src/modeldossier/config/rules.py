"""The rule-based measures."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from modeldossier.config.section import Section


class RuleOptions(Section):
    trees: PositiveInt = 100
    """The most trees to take rules from."""
    rules_per_tree: PositiveInt = 20
    """The most rules to take from one tree."""
    min_rows: int | None = Field(default=None, ge=3)
    """The fewest out-of-bag rows in a rule. Absent: set from the counts of rows and events."""
    max_rows: int = Field(default=50_000, ge=100)
    """The most training rows to use."""
    cv: bool = False
    """True chooses each rule's penalty by cross-validation; false takes the end of the path."""
    penalty: Literal["1se", "min"] = "1se"
    """With `cv`: the lambda to use."""
    folds: int = Field(default=10, ge=3, le=100)
    """With `cv`: the number of folds."""
    scale: Literal["per_sd", "raw"] = "per_sd"
    """The scale of `cutoff` and of the selection: per SD, or in each predictor's own unit."""
    cutoff: NonNegativeFloat | dict[str, NonNegativeFloat] | None = None
    """The mean slope that selects a predictor, or one per class. Absent: the predictors' mean."""
    which_class: str | None = None
    """The class to report. Absent: the event of a binomial outcome, else all classes."""
