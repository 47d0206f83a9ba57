"""The maximum-likelihood fit, with standard errors, or the reason that it does not exist."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modeldossier.intervals import critical_value
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.objective import Objective, Penalty
from modeldossier.models.glm.refusals import owners
from modeldossier.models.glm.separation import solve_unpenalized
from modeldossier.sample import Sample
from modeldossier.study.correlation import EXACT
from modeldossier.study.study import Study
from modeldossier.terms.catalogue import Plain
from modeldossier.terms.coding import Coding


@dataclass(frozen=True)
class Unpenalized:
    """A multinomial fit is given against the first class."""

    glm: Glm
    se: np.ndarray
    """In original units, shaped like the coefficients."""
    critical: float
    method: str
    """How the standard errors were made, to follow "They are"."""
    understated: bool
    """Whether the outcome varies clearly more than those errors allow for."""
    covariance: np.ndarray
    """(terms, terms): of the last output's coefficients per SD. It is zero for a spare term."""


def maximum_likelihood(study: Study) -> Unpenalized | str:
    coding, train, family = study.coding, study.train, study.family
    terms, outputs = len(coding.terms), train.y.shape[1]
    if (terms + 1) * max(outputs - 1, 1) >= len(train):
        return f"there are {terms:,} terms for {len(train):,} training rows"
    objective = Objective.of(family, coding.scaled(train.values), train)
    weighted = objective.design * np.sqrt(objective.weights)
    gram = weighted.T @ weighted
    needed = _needed(gram, coding)
    eigenvalues, vectors = np.linalg.eigh(gram[np.ix_(needed, needed)])
    if eigenvalues[0] < EXACT:
        involved = needed.copy()
        involved[needed] = np.abs(vectors[:, eigenvalues < EXACT]).max(axis=1) > 1e-6
        return f"the terms of {owners(coding, involved[1:])} are linearly dependent"
    bounds = objective.bounds(Penalty(1.0, np.ones(terms), np.zeros(terms)), 0.0)
    bounds = bounds.without(~needed[:, None])
    if (result := solve_unpenalized(objective, bounds)) is None:
        return "the fit did not converge"
    solved, runaway = result
    if runaway.any():
        return (
            f"the outcome is separated on {owners(coding, runaway)}: some rows are predicted "
            "perfectly, so a coefficient is infinite"
        )
    free = np.ones(solved.shape, dtype=bool)
    free[:, 0] = outputs == 1
    free[~needed] = False
    errors = sampling_errors(objective, solved, free, train, bool(study.dependence.batches))
    # The rows of `change` turn scaled coefficients into original ones.
    change = np.diag(np.append(1, 1 / coding.sd))
    change[0, 1:] = -coding.mean / coding.sd
    change = np.kron(change, np.eye(outputs))[:, free.ravel()]
    se = np.sqrt(((change @ errors.covariance) * change).sum(axis=1)).reshape(solved.shape)
    glm, se = Glm(family, coding, 0.0, solved).with_baseline(train), np.where(free, se, np.nan)
    if family.is_censored:
        se[0] = np.nan  # The partial likelihood says nothing of the baseline hazard.
    slopes = np.eye(free.size)[2 * outputs - 1 :: outputs, free.ravel()]
    covariance = slopes @ errors.covariance @ slopes.T
    return Unpenalized(glm, se, errors.critical, errors.method, errors.understated, covariance)


def _needed(gram: np.ndarray, coding: Coding) -> np.ndarray:
    """A mask of the coefficients to fit, without the terms that are spare by design.

    A symmetric factor's last indicator is one, and so is an interaction's term that the terms
    before it determine. As in R's `glm`, they are held at zero.
    """
    needed = np.ones(len(gram), dtype=bool)
    spare = [not isinstance(block, Plain) for block in coding.blocks for _ in block.terms]
    if not any(spare):
        return needed
    factor = np.zeros_like(gram)
    for j, may_go in enumerate([False, *spare]):
        left = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if left[0] >= 100 * EXACT:
            factor[j:, j] = left / np.sqrt(left[0])
        elif may_go:
            needed[j] = False
    return needed


class Errors(NamedTuple):
    covariance: np.ndarray
    critical: float
    method: str
    understated: bool = False


def sampling_errors(
    objective: Objective, solved: np.ndarray, free: np.ndarray, train: Sample, in_batches: bool
) -> Errors:
    family, fitted, inside = objective.family, objective.fitted(solved), free.ravel()
    information = objective.hessian(fitted, np.arange(len(solved)), fisher=True)
    bread = np.linalg.inv(information[np.ix_(inside, inside)])
    score, rows = objective.score(fitted), train.size
    cluster = np.unique(train.cluster, return_inverse=True)[1]
    units, residual_df = rows if in_batches else int(cluster.max()) + 1, rows - len(bread)
    people, each = train.people[:, None], train.weights / train.people
    if units == rows and np.ptp(each) <= 1e-14 * each.max():
        method = "from the Fisher information"
        if family.has_classes or family.is_censored:
            return Errors(bread / rows, critical_value(np.inf), method)
        pearson = float((people * score**2 / family.curvature(fitted, fitted)).sum()) / residual_df
        if family.fixed_dispersion:
            excess = _overdispersion(pearson, residual_df)
            return Errors(bread / rows, critical_value(np.inf), method + excess, bool(excess))
        method += ", with Pearson's dispersion"
        return Errors(bread * pearson / rows, critical_value(residual_df), method)
    pull = score * objective.weights
    if sets := objective.risk_sets:
        design = objective.design[:, free[:, 0]]
        parts = design * pull - objective.weights * sets.baseline_scores(fitted[:, 0], design)
        totals = np.column_stack([np.bincount(cluster, part) for part in parts.T])
        method = "robust estimates (Lin and Wei)" + f" over {units:,} clusters" * (units < rows)
        # R's `coxph` gives these errors. Its normal interval would be too short for few clusters.
        return Errors(bread @ (totals.T @ totals) @ bread, critical_value(units - 1), method)
    if in_batches:
        # The rows of an entry are independent, so their squares add.
        pull, cluster = pull / np.sqrt(people), np.arange(len(train))
    totals = np.column_stack(
        [np.bincount(cluster, objective.design[:, j] * pull[:, k]) for j, k in np.argwhere(free)]
    )
    correction = units / (units - 1) * (rows - 1) / residual_df
    covariance = correction * bread @ (totals.T @ totals) @ bread
    if units == rows:
        return Errors(covariance, critical_value(residual_df), "sandwich estimates (HC1)")
    return Errors(
        covariance, critical_value(units - 1), f"sandwich estimates over {units:,} clusters"
    )


def _overdispersion(pearson: float, df: int) -> str:
    """A clause for counts that vary clearly more than the Poisson family allows."""
    if pearson < max(1.2, 1 + 2 * np.sqrt(2 / df)):
        return ""
    return (
        f", which takes the variance to equal the mean; Pearson's dispersion is {pearson:.2f}, so "
        f"they may be too small by a factor of {np.sqrt(pearson):.1f}"
    )
