"""Separation: terms that no penalty holds, and whose best coefficients are infinite."""

import numpy as np

from modeldossier.errors import DossierError
from modeldossier.models.glm.newton import TIGHT, Newton
from modeldossier.models.glm.objective import Bounds, Objective
from modeldossier.models.glm.orthogonal import ALIASED, axes


def solve_unpenalized(objective: Objective, bounds: Bounds) -> tuple[np.ndarray, np.ndarray] | None:
    """The fit of the terms that `bounds` leaves unpenalized, and a mask of those that run away.

    A multinomial fit is given against the first class. None if the fit does not converge.
    """
    held = (bounds.lasso > 0) | (bounds.ridge > 0)
    start = objective.null
    if objective.family.per_class:
        held[:, 0], start = True, start - start[:, :1]
    bounds = bounds.without(held)
    try:
        solved = Newton(objective).solve(bounds, start, TIGHT)
    except DossierError:
        return None
    free = (solved != 0) | (bounds.may_rise & bounds.may_fall)
    return solved, _runaway_terms(objective, solved, free)


def _runaway_terms(objective: Objective, solved: np.ndarray, free: np.ndarray) -> np.ndarray:
    """At a true optimum one more Newton step goes nowhere. Under separation the gradient has
    vanished too, yet each step still moves the linear predictor by about 1.
    """
    step = np.zeros_like(solved)
    if not objective.family.least_squares:
        terms = np.flatnonzero(free.any(axis=1))
        fitted, inside = objective.fitted(solved), free[terms].ravel()
        curvatures, directions = np.linalg.eigh(
            objective.hessian(fitted, terms)[np.ix_(inside, inside)]
        )
        curvatures = np.maximum(curvatures, 1e-15 * curvatures[-1])
        step[free] = directions @ (objective.gradient(fitted)[free] @ directions / curvatures)
    size = np.abs(step[1:]).max(axis=1)
    if np.abs(objective.design @ step).max() <= 1e-2 or _is_pinned(objective, solved, free):
        return np.zeros(len(size), dtype=bool)
    return size > 1e-3 * size.max()


def _is_pinned(objective: Objective, solved: np.ndarray, free: np.ndarray) -> bool:
    """Whether the rows that are not predicted perfectly settle every coefficient by themselves.

    An outlier can be predicted perfectly, and move far with each step, without any separation.
    """
    family, fitted = objective.family, objective.fitted(solved)
    typical = family.variance(objective.expected(objective.fitted(objective.null)))
    open_rows = (family.variance(objective.expected(fitted)) > 1e-6 * typical).all(axis=1)
    if sets := objective.risk_sets:
        # A row that outweighs all the others at risk is predicted perfectly too.
        open_rows &= sets.deviances(fitted[:, 0]) > 1e-6 * objective.y[:, 0]
    if open_rows.sum() < 2:
        return False
    columns = objective.design[:, 1:][:, free[1:].any(axis=1)]
    columns = columns - columns[open_rows][0]
    spread = columns[open_rows].std(axis=0)
    if not spread.all():
        return False
    columns = columns / spread
    sizes, directions = axes(columns[open_rows], np.array(1 / open_rows.sum()))
    # A combination that is constant on the open rows is unsettled, unless it is so on all rows.
    others = columns[~open_rows]
    moved = np.abs(others @ directions[:, sizes <= ALIASED])
    return bool((moved <= 1e-5 * np.linalg.norm(others, axis=1, keepdims=True)).all())
