"""What a reader must be told of an own model, and own_models.csv."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.models.own.model import OwnModel
from modeldossier.models.own.settle import FLOOR
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.wording import counted, figure, listed

_SCALES = {
    "percent": "Its output was read as per cents.",
    "log": "Its output was read as the log of the prediction.",
}


def own_notes(
    model: OwnModel, study: Study, config: Config, output: np.ndarray, rows: Sample
) -> Iterator[Disclosure]:
    """`output` is for `rows`, which are all of the study's."""
    text = " ".join([*_reading(model, study, config), *model.engine.remarks(model.inputs.frame)])
    yield Disclosure("own_model", "model", "note", text)
    yield from _coverage(model, study, config)
    yield from _floors(model, output, rows)


def _reading(model: OwnModel, study: Study, config: Config) -> Iterator[str]:
    meaning, family = model.meaning, study.family
    yield (
        f"The {model.label} is the authors' own {model.description}, and was neither refitted nor "
        "recalibrated."
    )
    if card := meaning.scorecard:
        yield (
            f"A score of {figure(card.base_score)} means odds of {figure(card.base_odds)} to 1 "
            f"{card.odds} the event, and {figure(card.points_to_double)} more points double them."
        )
    elif meaning.scale == "link":
        yield f"Its output was read on the scale of the {family.link} link."
    elif meaning.scale in _SCALES:
        yield _SCALES[meaning.scale]
    if family.has_event:
        yield f"It was taken to give the chance of {study.classes[not meaning.flipped]}."
    elif family.per_class:
        order = [study.classes[k] for k in np.argsort(meaning.outputs)]
        yield f"Its outputs were taken for {listed(order, 20)}, in that order."
    if config.exposure and meaning.includes_exposure:
        yield f"Its predictions are totals, which include {config.exposure}."
    elif config.exposure:
        yield f"Its predictions were taken as rates per unit of {config.exposure}."
    if config.offset:
        was = "was" if meaning.add_offset else "was not"
        yield f"The offset {config.offset.column} {was} applied to its predictions afterwards."


def _unread(model: OwnModel, study: Study) -> list[str]:
    return [name for name in study.names if name not in model.used and model.can_vary]


def _uncovered(model: OwnModel, study: Study) -> list[str]:
    return [name for name in model.used if name not in study.names and model.can_vary]


def _coverage(model: OwnModel, study: Study, config: Config) -> Iterator[Disclosure]:
    if not model.can_vary:
        text = (
            f"Only the predictions of the {model.label} are at hand. Its performance and "
            "calibration are measured, but it has no importance and no effect curves, since those "
            "need its predictions for other values of its inputs."
        )
        yield Disclosure("bare_predictions", "importance", "note", text)
    if names := _uncovered(model, study):
        text = (
            f"The {model.label} reads {listed(names)}, which this study does not use as "
            f"{'a predictor' if len(names) == 1 else 'predictors'}. Its predictions include that, "
            "but no measure of importance covers it."
        )
        fixed = {config.exposure, config.offset.column if config.offset else None}
        plain = fixed.issuperset(names)
        yield Disclosure(
            "uncovered_inputs", "importance", "note" if plain else "caution", text, tuple(names)
        )
    if names := _unread(model, study):
        text = (
            f"The {model.label} makes no use of {listed(names)}. Its importance is zero there, "
            "whatever the data hold."
        )
        yield Disclosure("unread_predictors", "importance", "note", text, tuple(names))


def _floors(model: OwnModel, output: np.ndarray, rows: Sample) -> Iterator[Disclosure]:
    means, family = model.meaning.means(output), model.family
    if family.has_classes:
        given = (rows.y * means).sum(axis=1) + (1 - rows.y.sum(axis=1)) * (1 - means[:, 0])
        if count := int(rows.people @ (given < model.probability_floor)):
            text = (
                f"In {counted(count, 'row')}, the {model.label} gives what happened a chance of "
                f"less than {figure(model.probability_floor)}. Its deviance counts that chance "
                "there, and would otherwise be infinite or nearly so."
            )
            yield Disclosure("own_floor", "model", "caution", text)
    elif model.meaning.floor and (zero := means[:, 0] < 1e-100).any():
        wrong = int(rows.people @ (zero & (rows.y[:, 0] > 0)))
        text = (
            f"The {model.label} predicts zero in {counted(int(rows.people @ zero), 'row')}, of "
            f"which {wrong:,} had an outcome above zero. So that its deviance is finite, each was "
            f"given {figure(FLOOR)} times its mean prediction."
        )
        yield Disclosure("own_floor", "model", "caution" if wrong else "note", text)


def own_models_table(models: Sequence[OwnModel], study: Study) -> pd.DataFrame:
    def as_list(names: Sequence[str]) -> str:
        return json.dumps(list(names), ensure_ascii=False)

    return pd.DataFrame(
        {"model": model.name, "kind": model.kind, "description": model.description}
        | {"fitted_on": model.fitted_on, "can_vary": model.can_vary, "inputs": as_list(model.used)}
        | {"unread": as_list(_unread(model, study)), "uncovered": as_list(_uncovered(model, study))}
        for model in models
    )
