"""One fold's path on a large table with shapes, without writing out its terms."""

from dataclasses import replace

import numpy as np

from modeldossier.families.family import Family
from modeldossier.models.glm.objective import Penalty
from modeldossier.models.glm.path import Path, newton_path
from modeldossier.models.glm.wide import Wide
from modeldossier.sample import Sample
from modeldossier.terms.coding import Coding
from modeldossier.terms.tabulate import tabulate


def fit_large_without(
    family: Family,
    coding: Coding,
    divisor: np.ndarray,
    sample: Sample,
    penalty: Penalty,
    rows: np.ndarray,
) -> Path:
    parts = []
    for b, (block, span) in enumerate(zip(coding.blocks, coding.spans, strict=True)):
        part = tabulate(block, coding.columns(b, sample.values))
        parts.append(part.rescaled(coding.mean[span], divisor[span]))
    weights = sample.weights.copy()
    weights[rows] = 0
    objective = Wide.over(family, parts, replace(sample, weights=weights))
    return newton_path(objective, penalty, roughly=True)
