"""Say when a challenger is reliably better than the subject, and what may close the gap."""

from collections.abc import Sequence
from math import isnan

from modeldossier.config.schema import Config
from modeldossier.evaluation.comparison import paired
from modeldossier.evaluation.performance import Evaluation
from modeldossier.models.glm.model import Glm
from modeldossier.models.model import Model
from modeldossier.study.study import Study
from modeldossier.wording import figure, listed

LEAST_SHARE = 0.02
"""Of what the challenger explains, or of what the subject leaves if that is less."""
_METRIC = "deviance_explained"


def lead_sentence(
    study: Study, models: Sequence[Model], evaluation: Evaluation, config: Config
) -> str:
    named = {model.name: model for model in models}
    subject, *others = (named[name] for name in evaluation.labels)
    leads = [(model, _clear_lead(study, model, subject, evaluation)) for model in others]
    found = [(model, gain) for model, gain in leads if gain is not None]
    if not found:
        return ""
    model, gain = max(found, key=lambda pair: pair[1][0])
    value, low, high = (figure(100 * end, 2) for end in gain)
    interval = "" if isnan(gain[1]) else f" ({low} to {high})"
    points = "points of deviance explained" if study.family.is_censored else "percentage points"
    text = f"The {model.label} is reliably better, by {value} {points}{interval}."
    keys = []
    if config.glm.shapes != "auto" and any(block.has_slope for block in study.coding.blocks):
        keys.append("“glm.shapes: auto”")
    if config.interactions != "auto" and len(study.names) > 1:
        keys.append("“interactions: auto”")
    if not keys or not isinstance(subject, Glm):
        return text
    return f"{text} Setting {listed(keys)} may close the gap."


def _clear_lead(
    study: Study, model: Model, subject: Model, evaluation: Evaluation
) -> tuple[float, float, float] | None:
    """How much more of the deviance it explains, with the interval of comparison.csv."""
    if not (model.is_held_out and subject.is_held_out and evaluation.better_than_mean[model.name]):
        return None
    table = evaluation.tables["comparison"].set_index(["model", "against", "metric"])
    value, low, high = table.loc[(model.name, subject.name, _METRIC), ["difference", "low", "high"]]
    # A long tail can leave a lead's size in doubt, but not its sign.
    lowest = paired(study, evaluation.forecasts, model, subject)[_METRIC].low if isnan(low) else low
    explained = evaluation.gains[model.name].value
    least = LEAST_SHARE * min(explained, 1 - explained + value)
    return (value, low, high) if lowest > 0 and value > least else None
