"""Exact SHAP values, (rows, predictors, K), for models that are sums of terms.

A term of one predictor gives it its departure from the background's mean. A term of two is shared
out by the Shapley formula for two players, in which one that is absent takes background values.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from modeldossier.models.glm.model import Glm
from modeldossier.models.own.engine import Contributions
from modeldossier.sample import Sample
from modeldossier.terms.interaction import Interaction


def is_pairwise(glm: Glm) -> bool:
    blocks = (glm.coding.blocks[b] for b in glm.active_blocks)
    return all(len(block.inputs) == 1 or isinstance(block, Interaction) for block in blocks)


def of_glm(glm: Glm, rows: Sample, train: Sample) -> np.ndarray:
    """The background is every row that the GLM was fitted on, on which its effects are centred."""
    coding, weights = glm.coding, train.weights / train.weights.sum()
    shares = np.zeros((len(rows), len(coding.names), glm.scaled.shape[1]))
    for b in glm.active_blocks:
        block, effect = coding.blocks[b], glm.effect(b, rows.values)[:, None]
        if isinstance(block, Interaction):
            means = block.feature_means(coding.columns(b, train.values), weights)
            lead = block.lead(coding.columns(b, rows.values), glm.slopes(b), means)
            effect = (effect + np.stack([lead, -lead], axis=1)) / 2
        shares[:, coding.inputs[b]] += effect
    return shares


def of_terms(
    terms: Callable[[pd.DataFrame], Contributions],
    rows: pd.DataFrame,
    background: pd.DataFrame,
    weights: np.ndarray,
) -> dict[str, np.ndarray]:
    """By column. `terms` gives the model's terms, each of one column or two."""
    own, weights = terms(rows), weights / weights.sum()
    usual = {names: weights @ part for names, part in terms(background).items()}
    shares = {name: np.zeros_like(part) for names, part in own.items() for name in names}
    for names, part in own.items():
        for name in names:
            shares[name] += (part - usual[names]) / len(names)
    pairs = [names for names in own if len(names) == 2]
    for name in dict.fromkeys(name for pair in pairs for name in pair):
        codes = pd.factorize(background[name], use_na_sentinel=False)[0]
        firsts = np.unique(codes, return_index=True)[1]
        for first, share in zip(firsts, np.bincount(codes, weights), strict=True):
            absent = rows.copy(deep=False)
            absent[name] = background[name].array.take(np.full(len(rows), first))
            found = terms(absent)
            for pair in (pair for pair in pairs if name in pair):
                shares[name] -= share * found[pair] / 2
                shares[pair[1 - pair.index(name)]] += share * found[pair] / 2
    return shares
