"""What automatic shapes and interactions chose, and the config that would fix that choice."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.models.glm.record import RecordGlm
from modeldossier.study.study import Study
from modeldossier.tables import Tables
from modeldossier.terms.block import Block
from modeldossier.terms.curve import Curve
from modeldossier.terms.features import Feature, Levels, Line, Step
from modeldossier.terms.interaction import Interaction
from modeldossier.wording import counted, exact, listed, quoted

FIXING_FILE = "chosen_terms.yaml"


def choice_tables(study: Study, glm: RecordGlm, config: Config) -> Tables:
    if study.choice is None:
        return {}
    chosen = _chosen(study)
    rows = [_counts(study.coding.blocks[b], glm.slopes(b)) for b in chosen]
    lines = _fixing_lines(study, glm.strength, config)
    return {
        "search": pd.DataFrame(map(vars, study.choice.trials)),
        "chosen_terms": pd.DataFrame(
            rows, columns=["predictor", "other", "bands", "slopes", "terms"]
        ),
        "chosen_config": pd.DataFrame({"text": list(lines)}),
    }


def choice_disclosures(study: Study, glm: RecordGlm, config: Config) -> Iterator[Disclosure]:
    if study.choice is None:
        return
    used = [study.coding.blocks[b] for b in _chosen(study) if b in glm.active_blocks]
    pairs = sum(isinstance(block, Interaction) for block in used)
    text = (
        "The search for shapes and interactions found none that predicts clearly better than the "
        "terms that the config gives, so the model keeps those."
    )
    if used:
        text = (
            f"A search of the training rows chose shapes for {counted(len(used) - pairs, 'number')}"
            f", and {counted(pairs, 'interaction')}. Another sample would give other edges and "
            "bends, so read each effect as a whole. Intervals for single terms do not allow for "
            "the search, and are too narrow. "
        ) + (
            "Each fold of the cross-validation made a search of its own."
            if study.is_cross_validated
            else "The test rows had no part in it."
        )
    yield Disclosure("chosen_terms", "model", "caution" if used else "note", text)
    if (searched := study.choice.searched_rows) < len(study.train):
        text = (
            f"The search used {searched:,} of the {len(study.train):,} training rows, weighted to "
            "stand for them all. It kept the rows of a rare outcome first. The chosen terms were "
            "then fitted to every training row."
        )
        yield Disclosure("search_rows", "model", "note", text)
    kept = [{predictor.name for predictor in block.inputs} for block in study.coding.blocks]
    for pair in () if config.interactions == "auto" else config.interactions:
        if set(pair) not in kept:
            text = (
                f"The config pairs {listed(list(pair))}, but the search found no term of theirs "
                "that helps, so the model has no such interaction."
            )
            yield Disclosure("unused_interaction", "model", "caution", text, tuple(pair))


def _chosen(study: Study) -> list[int]:
    stated = {block.name: block.kind for block in study.stated.blocks}
    return [
        b for b, block in enumerate(study.coding.blocks) if stated.get(block.name) != block.kind
    ]


def _counts(block: Block, slopes: np.ndarray) -> tuple[str, str, float, float, int]:
    """Of the terms that the model of record uses."""
    used = np.count_nonzero(slopes, axis=1) > 0
    if isinstance(block, Interaction):
        return block.inputs[0].name, block.inputs[1].name, np.nan, np.nan, int(used.sum())
    features = [feature for feature, keep in zip(block.features, used, strict=False) if keep]
    steps = sum(isinstance(feature, Step) for feature in features)
    return block.name, "", steps + 1, len(features) - steps, len(features)


def _fixing_lines(study: Study, strength: float, config: Config) -> Iterator[str]:
    """In YAML's flow style, so that the lines need no indentation and may be wrapped anywhere."""
    given = config.model_dump(
        mode="json", exclude_defaults=True, include={"glm", "predictors", "interactions"}
    )
    predictors = given.get("predictors", {})
    pairs = [] if config.interactions == "auto" else given.get("interactions", [])
    # A pair with a number whose shape was open has had its terms chosen too.
    stated = [{predictor.name for predictor in block.inputs} for block in study.stated.blocks]
    pairs = [pair for pair in pairs if set(pair) in stated]
    for block in (study.coding.blocks[b] for b in _chosen(study)):
        if isinstance(block, Curve):
            shape: dict[str, Any] = {
                "bands": [feature.at for feature in block.kept if isinstance(feature, Step)],
                "lines": [[f.low, f.high] for f in block.kept if isinstance(f, Line)],
            }
            predictors.setdefault(block.name, {}).update({k: v for k, v in shape.items() if v})
        elif isinstance(block, Interaction):
            names = [predictor.name for predictor in block.inputs]
            pairs += [dict(zip(names, map(_side, term), strict=True)) for term in block.kept]
    coding = "symmetric" if config.glm.is_symmetric else "reference"
    options = given.get("glm", {}) | {"shapes": "linear", "coding": coding, "penalty": strength}
    yield f"glm: {_flow(options)}"
    yield "predictors: {"
    yield from (f"{_flow({name: note})[1:-1]}," for name, note in predictors.items())
    yield "}"
    yield "interactions: ["
    yield from (f"{_flow(pair)}," for pair in pairs)
    yield "]"


def _side(feature: Feature) -> dict[str, Any]:
    if isinstance(feature, Levels):
        return {"levels": list(feature.levels)}
    if isinstance(feature, Step):
        return {"below" if feature.below else "at_least": feature.at}
    assert isinstance(feature, Line)
    return {"rising" if feature.direction > 0 else "falling": [feature.low, feature.high]}


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, float):
        return exact(value)
    return quoted(value) if isinstance(value, str) else json.dumps(value)
