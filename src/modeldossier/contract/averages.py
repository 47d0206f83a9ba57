"""What each part of a GLM adds for the average training row: the background of a row's reasons.

In model.json they are under `about.averages`, by the name of each entry. `part` is the mean of the
entry's part of the linear predictor, and an interaction's `features` are its features' means.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from modeldossier.errors import InputError
from modeldossier.models.glm.published import Published
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.seal.manifest import MANIFEST, require_files
from modeldossier.study.study import Study
from modeldossier.tables import read_csv
from modeldossier.terms.catalogue import kind_of
from modeldossier.terms.interaction import Interaction
from modeldossier.terms.linear import Linear

Averages = dict[str, dict[str, Any]]
_TABLES = ("tables/scaling.csv", "tables/coefficients.csv")


def learn_averages(study: Study, published: Published) -> Averages:
    """A mean that would give an outlier away is replaced by the value for an ordinary row."""
    glm, train = published.glm, published.study.train
    coding, weights = glm.coding, train.weights / train.weights.sum()
    # A row's reasons must not depend on what the report may show.
    skewed = (replace(study, every_total=False) if study.every_total else study).skewed_terms
    ordinary = np.array([[b.fill if isinstance(b, Linear) else 0 for b in study.plain.blocks]])
    hidden = {j for b in coding.block_of[skewed] for j in coding.inputs[b]}
    found: Averages = {}
    for b in glm.active_blocks:
        block, span, usual = coding.blocks[b], coding.spans[b], coding.columns(b, ordinary)
        means = np.where(skewed[span], block.encode(usual)[0], coding.mean[span])
        found[block.name] = {"part": (means @ glm.slopes(b) + 0.0).tolist()}
        if isinstance(block, Interaction):
            features = block.feature_means(coding.columns(b, train.values), weights)
            is_hidden = [j in hidden for j in coding.inputs[b]] & ~block.flags
            features = np.where(is_hidden, block.feature_means(usual, np.ones(1)), features)
            found[block.name]["features"] = features.tolist()
    return found


def averages_of(model: ModelFile, dossier: Path) -> Averages:
    """A model.json that lacks them has its terms' means in its dossier's tables."""
    if (found := model.get("about", {}).get("averages")) is not None:
        return found
    if not (dossier / MANIFEST).exists():
        raise InputError(
            "Reasons need the training averages, which this model.json does not hold. Name its "
            "whole dossier, and not the file alone."
        )
    require_files(dossier, _TABLES)
    scaling, coefficients = (read_csv(dossier / name) for name in _TABLES)
    slopes = coefficients[coefficients["variant"] == "prescaled"]
    terms = slopes[slopes["coefficient"] != 0].merge(scaling, on=["predictor", "level"])
    parts = (terms["coefficient"] * terms["mean"]).groupby(terms["predictor"]).sum(skipna=False)
    used = [entry for entry in model["predictors"] if kind_of(entry).is_used(entry)]
    for entry in used:
        if "inputs" in entry or np.isnan(parts.get(entry["name"], np.nan)):
            raise InputError(
                f"Reasons need the training average of {entry['name']}, which this dossier does "
                "not hold. Run its config again with this version."
            )
    return {entry["name"]: {"part": [parts[entry["name"]]]} for entry in used}
