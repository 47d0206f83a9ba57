"""The regularization path: the fits along glmnet's sequence of lambdas."""

from dataclasses import dataclass

import numpy as np

from modeldossier.errors import DossierError
from modeldossier.families.family import Family
from modeldossier.models.glm.descent import LEAST_GAIN, LENGTH, MOST_EXPLAINED, SHORTEST, descend
from modeldossier.models.glm.newton import LOOSE, TIGHT, Newton
from modeldossier.models.glm.objective import Bounds, Objective, Penalty, back_transform
from modeldossier.models.glm.rough import Rough
from modeldossier.sample import Sample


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
    if nothing_varies(matrix, family.net(sample).rate):
        return flat_path(family.linear(family.null_rate(sample)), matrix.shape[1])
    if family.glmnet_routine is None:
        return newton_path(Objective.of(family, matrix, sample), penalty)
    ratio = smallest_ratio(*matrix.shape)
    rows = sample.y, sample.weights, sample.offset
    return Path(*descend(family, matrix, *rows, penalty, ratio, sample.follow_up))


def nothing_varies(matrix: np.ndarray, y: np.ndarray) -> bool:
    """It can happen in a fold, and glmnet refuses such rows."""
    return not (np.ptp(y, axis=0).any() and any(map(np.ptp, matrix.T)))


def flat_path(intercept: np.ndarray, terms: int) -> Path:
    return Path(np.zeros(1), np.vstack([intercept, np.zeros((terms, len(intercept)))])[None])


def newton_path(objective: Objective, penalty: Penalty, *, roughly: bool = False) -> Path:
    """Gamma and Tweedie, on the lambdas and with the stopping rule of R's glmnet.

    glmstar has no compiled path for them. Its Python loop takes three times as long as this (on
    50,892 motor policies), and is wrong for very large or small units.
    """
    newton, unit = Newton(objective), objective.bounds(penalty, 1.0)
    penalized = (unit.lasso > 0) | (unit.ridge > 0)
    first = objective.bounds(penalty, 0.0).without(penalized)
    point = newton.solve(first, objective.null, LOOSE if roughly else TIGHT)
    pull = np.abs(objective.gradient(objective.fitted(point)))[1:, 0]
    if not penalty.standardize:
        pull *= objective.sd
    largest = (pull / np.where(penalty.factor > 0, penalty.factor, 1)).max()
    ratio = smallest_ratio(len(objective.y), len(pull))
    lambdas = largest / max(penalty.alpha, 1e-3) * ratio ** np.linspace(0, 1, LENGTH)
    mean, null = objective.evaluate(objective.null)
    explicable = objective.half_deviance(mean)
    points, explained = [point], [(null - objective.evaluate(point)[1]) / explicable]

    def exactly(bounds: Bounds, start: np.ndarray) -> tuple[np.ndarray, float]:
        solved = newton.solve(bounds, start, LOOSE)
        return solved, objective.evaluate(solved)[1]

    solve = Rough(objective, point).solve if roughly else exactly
    for strength in lambdas[1:]:
        try:
            point, loss = solve(objective.bounds(penalty, strength), point)
        except DossierError:
            # As in glmnet, the path ends where a nearly saturated model stops converging.
            if len(points) < SHORTEST:
                raise
            break
        points.append(point)
        explained.append((null - loss) / explicable)
        stalled = explained[-1] - explained[-2] < LEAST_GAIN
        if len(points) >= SHORTEST and (stalled or explained[-1] > MOST_EXPLAINED):
            break
    original = [back_transform(point, objective.mean, objective.sd) for point in points]
    return Path(lambdas[: len(points)], np.array(original))
