"""Score tests of all pairs of predictors at once, to say which interactions are worth offering."""

import numpy as np

from modeldossier.models.glm.search.ground import Ground, Pair
from modeldossier.models.glm.wide import Wide
from modeldossier.terms.features import Feature, Line

MOST_PREDICTORS = 40
"""Only so many are paired: those with the largest effects."""
LEAST_SCORE = 8.0
"""A pair's largest squared z-score must pass this, plus the log of the number of its z-scores."""


def promising_pairs(ground: Ground, wide: Wide, point: np.ndarray) -> list[Pair]:
    """From the pair whose products best explain the fit's residuals."""
    fitted = wide.fitted(point)
    residuals = wide.weights * wide.score(fitted)
    curvatures = wide.weights * wide.curvature(fitted, fisher=True)
    sizes = [np.abs(part).sum() for part in wide.by_part(point[1:])]
    weights, columns = curvatures.sum(axis=1) / curvatures.sum(), {}
    for j in sorted(sorted(ground.sides, key=lambda j: -sizes[j])[:MOST_PREDICTORS]):
        mean, variance = ground.sides[j].moments(weights)
        if len(used := np.flatnonzero(_coarse(ground.candidates.sides[j]) & (variance > 0))):
            columns[j] = np.empty((len(used), len(weights)), dtype=np.float32)
            ground.sides[j].write_scaled(used, mean[used], np.sqrt(variance[used]), columns[j])
    if len(columns) < 2:
        return []
    x, counts = np.vstack(list(columns.values())).T, list(map(len, columns.values()))
    squares = np.max(
        [
            _squared_z(x, residual, curvature * wide.weights[:, 0])
            for residual, curvature in zip(residuals.T, curvatures.T, strict=True)
        ],
        axis=0,
    )
    starts, owners = np.cumsum([0, *counts[:-1]]), list(columns)
    best = np.maximum.reduceat(np.maximum.reduceat(squares, starts, 0), starts, 1)
    score = np.triu(best - np.log(np.outer(counts, counts)), 1)
    found = sorted(np.argwhere(score > LEAST_SCORE).tolist(), key=lambda at: -score[at[0], at[1]])
    return [(owners[a], owners[b]) for a, b in found]


def _coarse(features: tuple[Feature, ...]) -> np.ndarray:
    """Once centred, a mirror image adds nothing, and one line among the steps is enough."""
    line = next((feature for feature in features if isinstance(feature, Line)), None)
    return np.array([f == line if isinstance(f, Line) else f.direction >= 0 for f in features])


def _squared_z(x: np.ndarray, residual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """For the product of each two columns."""
    residual = residual / (np.sqrt(residual @ residual) or 1.0)
    # Rows with no event have tiny residuals, so half of each row's variance is the model's own.
    noise = (residual**2 + expected / expected.sum()) / 2
    sums = (x * residual[:, None].astype(np.float32)).T @ x
    spread = x**2 * np.sqrt(noise)[:, None].astype(np.float32)
    return sums**2 / (spread.T @ spread + 1e-30)
