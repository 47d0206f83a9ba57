"""model.json: the model of record as plain data, and predictions from that alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.config.analysis import GlmOptions
from modeldossier.config.schema import Config
from modeldossier.config.specification import Offset, RowRule
from modeldossier.families.catalogue import family_named
from modeldossier.families.family import Family
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.objective import is_penalized
from modeldossier.reading.columns import numbers, refuse_rows, require_names
from modeldossier.terms.block import Block, Entry
from modeldossier.terms.catalogue import kind_of
from modeldossier.wording import exact

FORMAT = 2
ModelFile = dict[str, Any]
SPECIFICATION = ("rows", "cap", "per", "offset", "counts", "trials", "final_fit", "follow_up")
"""Keys of the config that model.json repeats if they are used. Only `offset` affects a score."""
BASELINE = ("horizons", "timing")
"""Under censoring, the times of the risks, and the share of the hazard that has come by each."""


def describe_model(glm: Glm, classes: tuple[str, ...], config: Config) -> ModelFile:
    """All of model.json but its `contract`."""
    original, coding, family = glm.original + 0.0, glm.coding, glm.family
    baseline = zip(BASELINE, (list(family.horizons), glm.timing.tolist()), strict=True)
    return {
        "format": FORMAT,
        "target": config.target,
        "family": glm.family.name,
        "link": glm.family.link,
        "tweedie_power": glm.family.tweedie_power,
        "classes": list(classes),
        "positive": classes[-1] if family.has_event or family.is_censored else None,
        "blank_target": config.blank_target,
        "id": config.id,
        "weights": config.weights,
        "exposure": config.exposure,
        **{key: value for key, value in _specification(config) if value is not None},
        "missing_values": list(config.table.missing),
        "alpha": config.glm.alpha,
        "lambda": glm.strength,
        "intercept": original[0].tolist(),
        **(dict(baseline) if family.is_censored else {}),
        "predictors": [
            _entry(block, original[1:][span], config.glm)
            for block, span in zip(coding.blocks, coding.spans, strict=True)
        ],
        **({"about": {"scorecard": config.scorecard.model_dump()}} if glm.family.has_event else {}),
    }


def _specification(config: Config) -> Iterator[tuple[str, object]]:
    rules = {
        name: rule.model_dump(mode="json", exclude_defaults=True)
        if isinstance(rule, RowRule)
        else list(rule)
        for name, rule in config.rows.items()
    }
    yield "rows", rules or None
    yield "offset", config.offset and config.offset.model_dump(exclude_none=True)
    yield from (
        (key, getattr(config, key)) for key in ("cap", "per", "counts", "trials", "follow_up")
    )
    yield "final_fit", config.final_fit if config.final_fit == "all_rows" else None


def specification_of(model: ModelFile) -> Config:
    """A config that says which rows the model was fitted to, and how their outcome was read."""
    given = {key: model[key] for key in SPECIFICATION if model.get(key) is not None}
    return Config(data=Path(), target=model["target"], **given)


def offset_of(model: ModelFile) -> Offset | None:
    return Offset(**model["offset"]) if model.get("offset") else None


def bare(model: ModelFile) -> ModelFile:
    """The model on its predictors alone: at an exposure of 1, and without its offset."""
    return model | {"exposure": None, "offset": None}


def _entry(block: Block, slopes: np.ndarray, options: GlmOptions) -> Entry:
    inputs = [predictor.name for predictor in block.inputs]
    return {
        "name": block.name,
        "kind": block.kind,
        **({"inputs": inputs} if len(inputs) > 1 else {}),
        **block.serialize(slopes),
        # What a refit needs, and scoring does not.
        "terms": [term.label for term in block.terms],
        "penalized": is_penalized(block, options),
        "limit": options.limits.get(block.name),
        **({"signs": signs} if any(signs := [term.sign for term in block.terms]) else {}),
    }


def family_of(model: ModelFile) -> Family:
    return family_named(model["family"], model["tweedie_power"], tuple(model.get("horizons", ())))


def own_entries(model: ModelFile) -> dict[str, Entry]:
    """Each predictor's own block. One that joins several lists them under `inputs`."""
    return {entry["name"]: entry for entry in model["predictors"] if "inputs" not in entry}


def used_predictors(model: ModelFile) -> set[str]:
    """Those that a prediction depends on."""
    used = (entry for entry in model["predictors"] if kind_of(entry).is_used(entry))
    return {name for entry in used for name in entry.get("inputs", [entry["name"]])}


def columns(model: ModelFile) -> tuple[dict[str, list[str]], list[str]]:
    """The columns to read as text, with their known levels, and those to read as numbers."""
    entries = own_entries(model)
    text = {name: list(entry["levels"]) for name, entry in entries.items() if "levels" in entry}
    numeric = [name for name in entries if name not in text]
    offset = offset_of(model)
    return text, [*numeric, *filter(None, [model["exposure"], offset.column if offset else None])]


def shift_of(offset: Offset, values: np.ndarray) -> np.ndarray:
    """What an offset's column adds to the linear predictor, or NaN where it can't be used."""
    usable = np.isfinite(values) & ((values > 0) | (offset.multiplier is None))
    values = np.where(usable, values, np.nan)
    return np.log(values) if offset.multiplier else values


def risk_shares(model: ModelFile) -> dict[str, float]:
    """Under censoring, each column of a score, and the share of the hazard that makes its risk."""
    if not family_of(model).is_censored:
        return {}
    pairs = zip(*(model[key] for key in BASELINE), strict=True)
    return {"prediction": 1.0} | {f"risk_{exact(horizon)}": share for horizon, share in pairs}


def score_table(model: ModelFile, frame: pd.DataFrame) -> pd.DataFrame:
    """Predictions on the outcome's scale and times exposure, with the frame's index.

    Under censoring they are risks: by the last horizon, and then by each.
    """
    means = mean_table(model, frame)
    if not (shares := risk_shares(model)):
        return means
    risks = family_of(model).reported(means.to_numpy() * list(shares.values()))
    return pd.DataFrame(risks, index=frame.index, columns=list(shares))


def mean_table(model: ModelFile, frame: pd.DataFrame) -> pd.DataFrame:
    """What `Model.predict` gives, which under censoring is a cumulative hazard."""
    text, numeric = columns(model)
    require_names([*text, *numeric], frame.columns, "model.json", "a column of the table")
    eta = np.tile(np.array(model["intercept"]), (len(frame), 1))
    for entry in model["predictors"]:
        eta += kind_of(entry).score(entry, frame)
    if offset := offset_of(model):
        eta += shift_of(offset, numbers(frame[offset.column], "offset"))[:, None]
    predictions = family_of(model).mean(eta)
    if model["exposure"] is not None:
        column = frame[model["exposure"]]
        exposure = numbers(column, "exposure")
        bad = ~np.isfinite(exposure) | (exposure < 0)
        refuse_rows(column, bad, "exposure", "finite and not negative")
        predictions = predictions * exposure[:, None]
    names = model["classes"] if family_of(model).per_class else ["prediction"]
    return pd.DataFrame(predictions, index=frame.index, columns=names)
