"""SHAP values for any model, by sampling (Štrumbelj and Kononenko 2014)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modeldossier.models.link import on_link
from modeldossier.models.model import Model
from modeldossier.sample import Sample

DRAWS = 32


def draws(
    model: Model,
    rows: Sample,
    background: Sample,
    players: Sequence[int],
    rng: np.random.Generator,
    *,
    count: int = DRAWS,
    threads: int = 1,
) -> np.ndarray:
    """(rows, count, predictors, K): independent draws, whose mean is the SHAP value.

    Each starts at a random background row, takes the row's own values one by one in a random
    order, and credits each predictor with the change that it makes.
    """
    copies = rows.take(np.arange(len(rows)).repeat(count))
    every, values = np.arange(len(copies)), copies.values.copy(order="F")
    lenders = rng.choice(
        len(background), len(copies), p=background.weights / background.weights.sum()
    )
    values[:, players] = background.values[lenders][:, players]

    def predicted() -> np.ndarray:
        means = model.predict(replace(copies, values=values), threads)
        return on_link(model.family, means, model.probability_floor)

    before = predicted()
    credit = np.zeros((*values.shape, before.shape[1]))
    for turn in rng.permuted(np.tile(players, (len(copies), 1)), axis=1).T:
        values[every, turn] = copies.values[every, turn]
        after = predicted()
        credit[every, turn], before = after - before, after
    return credit.reshape(len(rows), count, *credit.shape[1:])


def sizes(drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each SHAP value's absolute size, and the correction that it had. Both are (rows, predictors).

    Noise adds to an absolute value, and half of the draws have twice the noise. So the excess of
    the halves over the whole is taken off, as in the jackknife. What then remains is at most about
    one and a half times the correction, which is so where the true value is zero.
    """
    whole, *halves = (
        np.abs(part.mean(axis=1)).mean(axis=-1) for part in (drawn, *np.split(drawn, 2, axis=1))
    )
    correction = np.mean(halves, axis=0) - whole
    return whole - correction, correction
