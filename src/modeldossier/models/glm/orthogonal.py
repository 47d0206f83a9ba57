"""Fits without a penalty, on columns that are all but dependent.

A Hessian squares the columns' condition number, so it can't tell apart two columns that agree to
six digits. One outlier that they share is enough to make them agree. These steps work on an
orthogonal basis of the columns themselves, as R's `glm` does.
"""

from dataclasses import replace

import numpy as np

from modeldossier.models.glm.objective import Objective

ALIASED = 1e-7
"""A combination of standardized columns with a smaller SD is rounding error. It is `lm`'s limit."""
_MOST_STEPS = 200


def axes(columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted columns' singular values, and the combination of columns that has each."""
    triangle = np.linalg.qr(columns * np.sqrt(weights), mode="r")
    _, sizes, directions = np.linalg.svd(triangle)
    return np.pad(sizes, (0, len(directions) - len(sizes))), directions.T


def solve_orthogonally(
    objective: Objective, free: np.ndarray, start: np.ndarray, goal: float
) -> np.ndarray | None:
    """The optimum over the coefficients in the mask `free`, or None if it is not reached.

    Aliased combinations keep the values that they start with.
    """
    terms, outputs = np.asarray(free.any(axis=1)), np.asarray(free.any(axis=0))
    sizes, directions = axes(objective.design[:, terms], objective.weights)
    basis = directions[:, sizes > ALIASED] / sizes[sizes > ALIASED]
    rotated = replace(
        objective, design=objective.design[:, terms] @ basis, offset=objective.eta(start)
    )
    point = np.zeros((basis.shape[1], len(outputs)))
    fitted, value = rotated.evaluate(point)
    arrivals = 0
    for steps in range(_MOST_STEPS):
        rounding = 4e-16 * (np.abs(start).sum() + np.abs(point).sum())
        arrivals += np.abs(rotated.gradient(fitted)[:, outputs]).max() <= goal + rounding
        # Beside an outlier the loss is nearly flat, so two more steps follow the first arrival.
        if arrivals > min(steps, 2):
            solved = start.copy()
            solved[terms] += basis @ point
            return solved
        step = _step(rotated, fitted, outputs)
        noise = 1e-13 * (abs(value) + objective.loss_size)
        for halvings in range(100):
            trial = point + step / 2**halvings
            fitted, trial_value = rotated.evaluate(trial)
            if trial_value <= value + noise:
                break
        point, value = trial, trial_value
    return None


def _step(objective: Objective, fitted: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Newton's step, in a basis that is orthogonal among the rows that still carry information."""
    curvature = objective.curvature(fitted).sum(axis=1, keepdims=True)
    sizes, directions = axes(objective.design, objective.weights * curvature)
    basis = directions / np.maximum(sizes, 1e-10 * sizes[0] + 1e-100)
    local = replace(objective, design=objective.design @ basis)
    inside = np.tile(outputs, len(basis))
    hessian = local.hessian(fitted, np.arange(len(basis)))[np.ix_(inside, inside)]
    step = np.zeros((len(basis), len(outputs)))
    pull = -local.gradient(fitted)[:, outputs]
    solved = np.linalg.solve(hessian + 1e-11 * np.eye(len(hessian)), pull.ravel())
    step[:, outputs] = solved.reshape(pull.shape)
    return basis @ step
