"""The regularization path: the fits along glmnet's sequence of lambdas."""

from dataclasses import dataclass

import numpy as np

from modeldossier.data.sample import Sample
from modeldossier.families import Family
from modeldossier.models.descent import LEAST_GAIN, LENGTH, MOST_EXPLAINED, SHORTEST, descend
from modeldossier.models.newton import LOOSE, Newton
from modeldossier.models.objective import Objective, Penalty, back_transform


@dataclass(frozen=True)
class Path:
    lambdas: np.ndarray
    coefficients: np.ndarray
    """(lambdas, 1 + terms, K)."""

    def at(self, lambdas: np.ndarray) -> np.ndarray:
        """Interpolate linearly in lambda, and hold the ends, as R's `predict` does."""
        steps = np.arange(len(self.lambdas))
        position = np.interp(-lambdas, -self.lambdas, steps)
        below, above = np.floor(position).astype(int), np.ceil(position).astype(int)
        share = (position - below)[:, None, None]
        return (1 - share) * self.coefficients[below] + share * self.coefficients[above]


def smallest_ratio(rows: int, terms: int) -> float:
    return 1e-2 if rows < terms else 1e-4


def fit_path(family: Family, matrix: np.ndarray, sample: Sample, penalty: Penalty) -> Path:
    if family.power > 1:
        return _newton_path(Objective.of(family, matrix, sample), penalty)
    ratio = smallest_ratio(*matrix.shape)
    return glmnet_path(family, matrix, sample.y, sample.weights, sample.offset, penalty, ratio)


def glmnet_path(
    family: Family,
    matrix: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray,
    penalty: Penalty,
    ratio: float,
) -> Path:
    if np.ptp(y / np.exp(offset)[:, None], axis=0).any() and any(map(np.ptp, matrix.T)):
        return Path(*descend(family, matrix, y, weights, offset, penalty, ratio))
    # glmnet refuses a fold in which nothing varies. Its fit is the mean alone.
    coefficients = np.zeros((1, 1 + matrix.shape[1], y.shape[1]))
    coefficients[0, 0] = family.linear(weights @ y / (weights @ np.exp(offset)))
    return Path(np.zeros(1), coefficients)


def _newton_path(objective: Objective, penalty: Penalty) -> Path:
    """Gamma and Tweedie, on the lambdas and with the stopping rule that R's glmnet documents.

    glmstar fits these in a Python loop that is slow, and is wrong for very large or small units.
    """
    newton, unit = Newton(objective), objective.bounds(penalty, 1.0)
    penalized = (unit.lasso > 0) | (unit.ridge > 0)
    point = newton.solve(objective.bounds(penalty, 0.0).without(penalized), objective.null, LOOSE)
    pull = np.abs(objective.gradient(objective.fitted(point)))[1:, 0]
    if not penalty.standardize:
        pull *= objective.sd
    largest = (pull / np.where(penalty.factor > 0, penalty.factor, 1)).max()
    ratio = smallest_ratio(len(objective.y), len(pull))
    lambdas = largest / max(penalty.alpha, 1e-3) * ratio ** np.linspace(0, 1, LENGTH)
    null = objective.value(objective.fitted(objective.null))
    points, explained = [point], [1 - objective.value(objective.fitted(point)) / null]
    for strength in lambdas[1:]:
        point = newton.solve(objective.bounds(penalty, strength), point, LOOSE)
        points.append(point)
        explained.append(1 - objective.value(objective.fitted(point)) / null)
        stalled = explained[-1] - explained[-2] < LEAST_GAIN
        if len(points) >= SHORTEST and (stalled or explained[-1] > MOST_EXPLAINED):
            break
    original = [back_transform(point, objective.mean, objective.sd) for point in points]
    return Path(lambdas[: len(points)], np.array(original))
