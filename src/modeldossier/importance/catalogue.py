"""The measures, in the order of the tables, and computing those of one step."""

from collections.abc import Sequence

from modeldossier.importance.bench import Bench
from modeldossier.importance.coefficients import RawCoefficient, StandardizedCoefficient
from modeldossier.importance.drop_column import DropColumn
from modeldossier.importance.impurity import CorrectedImpurity, Impurity
from modeldossier.importance.measure import Measure, Measured, MeasuringStep
from modeldossier.importance.path import PathEntry
from modeldossier.importance.permutation import (
    ConditionalPermutation,
    GroupedPermutation,
    Permutation,
)
from modeldossier.importance.selection import Selection, SelectionFrequency
from modeldossier.importance.shap.measure import Shap
from modeldossier.importance.tree_rules.measures import RuleBeta, RulePriority
from modeldossier.models.model import Model

MEASURES: list[Measure] = [
    RawCoefficient(),
    StandardizedCoefficient(),
    Selection(),
    SelectionFrequency(),
    Impurity(),
    Permutation(),
    GroupedPermutation(),
    ConditionalPermutation(),
    CorrectedImpurity(),
    DropColumn(),
    PathEntry(),
    Shap(),
    RuleBeta(),
    RulePriority(),
]
_BARE = "only its predictions are at hand, so its inputs can't be varied"


def measure(step: MeasuringStep, models: Sequence[Model], bench: Bench) -> Measured:
    """Each of the step's measures that the level of evidence asks for, on each of its models."""
    return Measured.joined(
        each.compute(model, bench) if model.can_vary else each.not_computed(model, _BARE)
        for each in MEASURES
        if each.step == step and (each.is_core or bench.config.evidence == "full")
        for model in models
        if isinstance(model, each.applies_to)
    )
