"""The three penalized variants, and refits of the model of record."""

from dataclasses import dataclass, replace

import numpy as np

from modeldossier.config.analysis import GlmOptions
from modeldossier.models.glm.cross_validation import (
    CrossValidation,
    FoldFit,
    cross_validate,
    cross_validate_fits,
    fit_without,
)
from modeldossier.models.glm.large import fit_large_without
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.newton import LOOSE, TIGHT, Newton
from modeldossier.models.glm.objective import (
    Objective,
    Penalty,
    back_transform,
    linear_predictor,
    penalty_for,
    to_scaled,
)
from modeldossier.models.glm.path import Path
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.terms.coding import Coding

MOST_CELLS = 1_000_000
"""Of rows times terms, for glmnet's own path where there are bands, curves or interactions."""


@dataclass(frozen=True)
class Variant:
    glm: Glm
    cv: CrossValidation
    """Its path is in the terms of `Glm.scaled`."""
    test_eta: np.ndarray
    """The linear predictor straight from the solver's matrix, before any back-transformation."""


def divisors(coding: Coding, options: GlmOptions) -> np.ndarray:
    """What `prescaled` divides each term by."""
    return np.where(coding.is_indicator & (not options.scale_indicators), 1.0, coding.sd)


def prescaled_matrix(coding: Coding, options: GlmOptions, sample: Sample) -> np.ndarray:
    return coding.scaled(sample.values, divisors(coding, options))


@dataclass(frozen=True)
class Scaling:
    """How a variant treats the units of any set of terms."""

    options: GlmOptions
    beforehand: bool = False
    inside: bool = False

    def divisor(self, coding: Coding) -> np.ndarray:
        return divisors(coding, self.options) if self.beforehand else np.ones_like(coding.sd)

    def penalty(self, coding: Coding) -> Penalty:
        return replace(penalty_for(coding, self.options), standardize=self.inside)


def fit_raw(study: Study, options: GlmOptions, threads: int = 1) -> Variant:
    """Each term in its own unit, so that the penalty depends on the units."""
    return _fit(study, Scaling(options), None, threads)


def fit_internal(study: Study, options: GlmOptions, threads: int = 1) -> Variant:
    """Each term in its own unit, and standardized by glmnet inside the fit."""
    return _fit(study, Scaling(options, inside=True), None, threads)


def fit_scaled(study: Study, options: GlmOptions, internal: Variant, threads: int = 1) -> Variant:
    """Each term scaled beforehand, by the training rows' mean and SD."""
    coding = study.coding
    # Relearning the scaling inside each fold is just what `internal` did, so its curve serves.
    cv = internal.cv if scales_everything(coding, options) else None
    # Near-duplicates without a penalty, or rows that are predicted perfectly, leave many fits
    # equally good. Starting from `internal` picks the same one, and the solver still leaves it if
    # it is not this objective's optimum.
    variance = study.family.variance(internal.glm.predict(study.train))
    is_flat = options.penalty == 0 or variance.min() < 1e-9 * variance.max()
    start = internal.glm.scaled if is_flat else None
    return _fit(study, Scaling(options, beforehand=True), cv, threads, start)


def _fit(
    study: Study,
    scaling: Scaling,
    cv: CrossValidation | None,
    threads: int,
    start: np.ndarray | None = None,
) -> Variant:
    coding, train = study.coding, study.train
    divisor, penalty = scaling.divisor(coding), scaling.penalty(coding)
    matrix = coding.scaled(train.values, divisor)
    cv = cv or _tune(study, scaling, matrix, threads)
    strength = cv.choose(scaling.options.penalty)
    if start is None:
        start = cv.path.at(np.array([strength]))[0]
    solved = _solve(Objective.of(study.family, matrix, train), penalty, strength, start, TIGHT)
    glm = Glm(study.family, coding, strength, _per_sd(solved, coding, divisor))
    before, glm = glm.scaled[0], glm.with_baseline(train)
    solved[0] += glm.scaled[0] - before
    return Variant(glm, cv, linear_predictor(coding.scaled(study.test.values, divisor), solved))


def scales_everything(coding: Coding, options: GlmOptions) -> bool:
    return options.scale_indicators or not coding.is_indicator.any()


def retuned_strength(study: Study, options: GlmOptions, threads: int) -> float:
    """The model of record's lambda, chosen afresh under other options."""
    if not isinstance(options.penalty, str):
        return options.penalty
    scaling = Scaling(options, beforehand=True, inside=scales_everything(study.coding, options))
    matrix = prescaled_matrix(study.coding, options, study.train)
    return _tune(study, scaling, matrix, threads).choose(options.penalty)


def refit(near: Glm, coding: Coding, sample: Sample, options: GlmOptions, strength: float) -> Glm:
    """Fit `prescaled` at a given lambda, starting from a similar model."""
    objective = Objective.of(near.family, prescaled_matrix(coding, options, sample), sample)
    start = starting_point(near, coding, objective)
    solved = _solve(objective, penalty_for(coding, options), strength, start, LOOSE)
    scaled = _per_sd(solved, coding, divisors(coding, options))
    return Glm(near.family, coding, strength, scaled).with_baseline(sample)


def refit_variant(study: Study, options: GlmOptions, name: str, old: Variant, near: Glm) -> Variant:
    """A variant with the same terms and lambda on other rows, starting from the model `near`."""
    options = options.model_copy(update={"penalty": old.glm.strength})
    scaling = Scaling(options, beforehand=name == "prescaled", inside=name == "internal")
    start = to_scaled(near.original, study.coding.mean, study.coding.sd)
    return _fit(study, scaling, old.cv, 1, start)


def starting_point(near: Glm, coding: Coding, objective: Objective) -> np.ndarray:
    """`near`'s coefficients, for the terms that another coding shares with it."""
    start = objective.null.copy()
    if not objective.family.least_squares:
        start[0] = near.scaled[0]
    active = {near.coding.blocks[b].name: b for b in near.active_blocks}
    for new, span in zip(coding.blocks, coding.spans, strict=True):
        if (j := active.get(new.name)) is None:
            continue
        old = near.coding.blocks[j]
        if old.reference is None or new.reference is None or old.reference == new.reference:
            labels = (term.label for term in old.terms)
            known = dict(zip(labels, near.per_sd[near.coding.spans[j]], strict=True))
            for index, term in enumerate(new.terms, start=1 + span.start):
                start[index] = known.get(term.label, 0.0)
    return start


def _solve(
    objective: Objective, penalty: Penalty, strength: float, start: np.ndarray, tolerance: float
) -> np.ndarray:
    """From a start per SD, to the optimum in the units of the objective's own matrix."""
    solved = Newton(objective).solve(objective.bounds(penalty, strength), start, tolerance)
    if objective.family.per_class:
        # Adding a number to a term in every class changes no prediction. With an even number of
        # classes it may not change a lasso's penalty either, and glmnet then centres on the median.
        lasso = np.append(False, penalty.factor > 0)
        solved[~lasso] -= solved[~lasso].mean(axis=1, keepdims=True)
        if penalty.alpha == 1:
            solved[lasso] -= np.median(solved[lasso], axis=1, keepdims=True)
        elif strength == 0:
            solved -= solved.mean(axis=1, keepdims=True)
    return back_transform(solved, objective.mean, objective.sd)


def _per_sd(coefficients: np.ndarray, coding: Coding, divisor: np.ndarray) -> np.ndarray:
    return to_scaled(coefficients, np.zeros_like(divisor), coding.sd / divisor)


def _tune(study: Study, scaling: Scaling, matrix: np.ndarray, threads: int) -> CrossValidation:
    family, train, coding = study.family, study.train, study.coding
    is_shaped = any(term.kind == "shape" for term in coding.terms)
    is_large = is_shaped and matrix.size > MOST_CELLS and not family.per_class

    def fit(fold: int | None, rows: np.ndarray) -> FoldFit:
        own = coding if fold is None else study.fold_codings[fold]
        divisor, penalty = scaling.divisor(own), scaling.penalty(own)
        if is_large:
            path = fit_large_without(family, own, divisor, train, penalty, rows)
        else:
            path = fit_without(family, own.scaled(train.values, divisor), train, penalty, rows)
        return path, lambda wanted: own.scaled(train.values[wanted], divisor)

    if (study.choice and study.choice.found_any) or (is_large and not family.least_squares):
        cv = replace(cross_validate_fits(family, fit, train, study.folds, threads), is_plain=False)
    else:
        penalty = scaling.penalty(coding)
        cv = cross_validate(family, matrix, train, study.folds, penalty, threads=threads)
    steps = [_per_sd(step, coding, scaling.divisor(coding)) for step in cv.path.coefficients]
    return replace(cv, path=Path(cv.path.lambdas, np.array(steps)))
