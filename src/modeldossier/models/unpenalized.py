"""The maximum-likelihood fit, with standard errors, or the reason that it does not exist."""

from dataclasses import dataclass

import numpy as np

from modeldossier.data.correlation import EXACT
from modeldossier.data.sample import Sample
from modeldossier.data.study import Study
from modeldossier.disclosure import listed
from modeldossier.errors import DossierError
from modeldossier.families import Family
from modeldossier.intervals import critical_value
from modeldossier.models.glm import Glm
from modeldossier.models.newton import TIGHT, Newton
from modeldossier.models.objective import Objective, Penalty


@dataclass(frozen=True)
class Unpenalized:
    """A multinomial fit is given against the first class."""

    glm: Glm
    se: np.ndarray
    """In original units, shaped like the coefficients."""
    critical: float
    method: str


def fit_unpenalized(study: Study) -> Unpenalized | str:
    coding, train, family = study.coding, study.train, study.family
    terms, outputs = len(coding.terms), train.y.shape[1]
    if (terms + 1) * max(outputs - 1, 1) >= len(train):
        return f"there are {terms:,} terms for {len(train):,} training rows"
    objective = Objective.of(family, coding.scaled(train.values), train)
    weighted = objective.design * np.sqrt(objective.weights)
    eigenvalues, vectors = np.linalg.eigh(weighted.T @ weighted)
    if eigenvalues[0] < EXACT:
        involved = np.abs(vectors[1:, eigenvalues < EXACT]).max(axis=1) > 1e-6
        return f"the terms of {_owners(study, involved)} are linearly dependent"
    free = np.ones(objective.null.shape, dtype=bool)
    free[:, 0] = outputs == 1
    bounds = objective.bounds(Penalty(1.0, np.ones(terms), np.zeros(terms)), 0.0).without(~free)
    start = objective.null - (outputs > 1) * objective.null[:, :1]
    try:
        solved = Newton(objective).solve(bounds, start, TIGHT)
    except DossierError:
        return "the fit did not converge"
    if (runaway := runaway_terms(objective, solved, free)).any():
        return (
            f"the outcome is separated on {_owners(study, runaway)}: some rows are predicted "
            "perfectly, so a coefficient is infinite"
        )
    covariance, critical, method = _covariance(objective, solved, free, train)
    # The rows of `change` turn scaled coefficients into original ones.
    change = np.diag(np.append(1, 1 / coding.sd))
    change[0, 1:] = -coding.mean / coding.sd
    change = np.kron(change, np.eye(outputs))[:, free.ravel()]
    se = np.sqrt(((change @ covariance) * change).sum(axis=1)).reshape(solved.shape)
    return Unpenalized(
        Glm(family, coding, 0.0, solved), np.where(free, se, np.nan), critical, method
    )


def runaway_terms(objective: Objective, solved: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The terms among `free` whose optimum is infinite.

    At a true optimum one more Newton step goes nowhere. Under separation the gradient has
    vanished too, yet each step still moves the linear predictor by about 1.
    """
    step = np.zeros_like(solved)
    if objective.family.link != "identity":
        terms = np.flatnonzero(free.any(axis=1))
        fitted, inside = objective.fitted(solved), free[terms].ravel()
        hessian = objective.hessian(fitted, terms)[np.ix_(inside, inside)]
        hessian += 1e-15 * hessian[0, 0] * np.eye(len(hessian))
        step[free] = np.linalg.solve(hessian, objective.gradient(fitted)[free])
    size = np.abs(step[1:]).max(axis=1)
    return (size > 1e-3 * size.max()) & (np.abs(objective.design @ step).max() > 1e-2)


def _owners(study: Study, terms: np.ndarray) -> str:
    return listed([study.names[j] for j in np.unique(study.coding.owner[terms])])


def _covariance(
    objective: Objective, solved: np.ndarray, free: np.ndarray, train: Sample
) -> tuple[np.ndarray, float, str]:
    family, fitted, inside = objective.family, objective.fitted(solved), free.ravel()
    information = objective.hessian(fitted, np.arange(len(solved)), fisher=True)
    bread = np.linalg.inv(information[np.ix_(inside, inside)])
    score, rows = family.score(train.y, fitted), len(train)
    cluster = np.unique(train.cluster, return_inverse=True)[1]
    units, residual_df = int(cluster.max()) + 1, rows - len(bread)
    if units == rows and np.ptp(train.weights) == 0:
        if not _has_dispersion(family):
            return bread / rows, critical_value(np.inf), "from the Fisher information"
        pearson = float((score**2 / family.curvature(fitted, fitted)).sum()) / residual_df
        method = "from the Fisher information, with Pearson's dispersion"
        return bread * pearson / rows, critical_value(residual_df), method
    pull = score * objective.weights
    totals = np.column_stack(
        [np.bincount(cluster, objective.design[:, j] * pull[:, k]) for j, k in np.argwhere(free)]
    )
    correction = units / (units - 1) * (rows - 1) / residual_df
    covariance = correction * bread @ (totals.T @ totals) @ bread
    if units == rows:
        return covariance, critical_value(residual_df), "sandwich estimates (HC1)"
    return covariance, critical_value(units - 1), f"sandwich estimates over {units:,} clusters"


def _has_dispersion(family: Family) -> bool:
    return family.link == "identity" or family.power > 1
