"""glmnet's objective: half the mean deviance, plus an elastic-net penalty.

Coefficients are always an array of (1 + terms, K), with the intercept first.
"""

from dataclasses import dataclass, replace

import numpy as np

from modeldossier.config.analysis import GlmOptions
from modeldossier.families.family import Family
from modeldossier.families.risk_sets import RiskSets
from modeldossier.sample import Sample
from modeldossier.terms.block import Block
from modeldossier.terms.coding import Layout


@dataclass(frozen=True)
class Penalty:
    """All of the penalty but its strength, lambda."""

    alpha: float
    factor: np.ndarray
    """Zero for a control variable. They sum to the number of terms, as in glmnet."""
    sign: np.ndarray
    """+1 or -1 where a coefficient is limited to that sign, else 0."""
    standardize: bool = False
    """Whether it applies to each coefficient times its column's SD."""


def is_penalized(block: Block, options: GlmOptions) -> bool:
    return any(predictor.name not in options.unpenalized for predictor in block.inputs)


def penalty_for(coding: Layout, options: GlmOptions) -> Penalty:
    signs = {name: 1 if limit == "positive" else -1 for name, limit in options.limits.items()}
    terms = [(block, term) for block in coding.blocks for term in block.terms]
    factor = np.array([is_penalized(block, options) for block, _ in terms], dtype=float)
    sign = [t.sign or signs.get(b.name, 0) * (t.kind in ("value", "level")) for b, t in terms]
    return Penalty(options.alpha, factor * len(factor) / max(factor.sum(), 1), np.array(sign))


def linear_predictor(matrix: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return coefficients[0] + matrix @ coefficients[1:]


def back_transform(scaled: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """From coefficients on (x - mean) / sd to coefficients on x."""
    slopes = scaled[1:] / sd[:, None]
    return np.vstack([scaled[0] - mean @ slopes, slopes])


def to_scaled(original: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """The inverse of `back_transform`."""
    return np.vstack([original[0] + mean @ original[1:], original[1:] * sd[:, None]])


@dataclass(frozen=True)
class Bounds:
    """The penalty at one lambda, for each coefficient of an `Objective`."""

    lasso: np.ndarray
    ridge: np.ndarray
    may_rise: np.ndarray
    may_fall: np.ndarray

    def without(self, dropped: np.ndarray) -> "Bounds":
        """Hold the coefficients in a mask at zero."""
        return replace(self, may_rise=self.may_rise & ~dropped, may_fall=self.may_fall & ~dropped)


@dataclass(frozen=True)
class Objective:
    """The loss on given rows, with the columns centred and rescaled so that units can't hurt."""

    family: Family
    design: np.ndarray
    """A column of ones, then the standardized columns."""
    y: np.ndarray
    weights: np.ndarray
    """(rows, 1), summing to 1."""
    offset: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    varies: np.ndarray
    null: np.ndarray
    """The intercept-only fit."""
    spread: float
    """The root mean squared score of the null fit: for the gaussian family, the outcome's SD."""
    risk_sets: RiskSets | None
    """Under censoring. The loss then ignores the intercept, which stays where it starts."""

    @classmethod
    def of(cls, family: Family, matrix: np.ndarray, sample: Sample) -> "Objective":
        weights = sample.weights / sample.weights.sum()
        design = np.ones((len(sample), 1 + matrix.shape[1]), order="F")
        mean, varies = weights @ matrix, np.ptp(matrix, axis=0) > 0
        columns = np.subtract(matrix, mean, out=design[:, 1:])
        sd = np.where(varies, np.sqrt(np.einsum("i,ij,ij->j", weights, columns, columns)), 1.0)
        columns *= varies / sd
        null = np.zeros((design.shape[1], sample.y.shape[1]))
        null[0] = family.linear(family.null_rate(sample))
        score = family.score(sample.y, family.expected_outcome(sample, family.null(sample)))
        spread = float(np.sqrt(weights @ (score**2).sum(axis=1)))
        offset, sets = sample.offset[:, None], family.risk_sets(replace(sample, weights=weights))
        return cls(
            family, design, sample.y, weights[:, None], offset, mean, sd, varies, null, spread, sets
        )

    def bounds(self, penalty: Penalty, strength: float) -> Bounds:
        unit = np.ones_like(self.sd) if penalty.standardize else 1 / self.sd
        # glmnet fits a gaussian outcome in units of its SD, which leaves this divisor.
        divisor = (self.spread or 1.0) if self.family.in_outcome_units else 1.0

        def per_coefficient(intercept: float, terms: np.ndarray) -> np.ndarray:
            column = np.concatenate([np.array([intercept], dtype=terms.dtype), terms])
            return np.broadcast_to(column[:, None], self.null.shape)

        return Bounds(
            per_coefficient(0, strength * penalty.alpha * penalty.factor * unit),
            per_coefficient(0, strength * (1 - penalty.alpha) * penalty.factor * unit**2 / divisor),
            per_coefficient(True, self.varies & (penalty.sign >= 0)),
            per_coefficient(True, self.varies & (penalty.sign <= 0)),
        )

    @property
    def is_written_out(self) -> bool:
        """Whether `design` holds every column."""
        return self.design.shape[1] == len(self.null)

    @property
    def loss_size(self) -> float:
        """The loss is a difference of terms of this size, and carries their rounding error."""
        return float(np.sum(self.weights * self.y ** (2 - self.family.power)))

    def eta(self, coefficients: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(coefficients.any(axis=1))
        if 4 * len(used) < len(coefficients):
            return self.design[:, used] @ coefficients[used] + self.offset
        return self.design @ coefficients + self.offset

    def fitted(self, coefficients: np.ndarray) -> np.ndarray:
        return self.family.mean(self.eta(coefficients))

    def evaluate(self, coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        """The fitted means, and half their mean deviance less a constant."""
        eta = self.eta(coefficients)
        mean = self.family.mean(eta)
        if self.risk_sets:
            return mean, self.risk_sets.misfit(mean[:, 0])
        return mean, float((self.weights[:, 0] @ self.family.misfit(self.y, eta, mean)).sum())

    def half_deviance(self, fitted: np.ndarray) -> float:
        if sets := self.risk_sets:
            return sets.misfit(fitted[:, 0]) - sets.least_misfit
        return float(self.weights[:, 0] @ self.family.deviance(self.y, fitted) / 2)

    def expected(self, fitted: np.ndarray) -> np.ndarray:
        """The expected `y`, which differs from `fitted` under censoring."""
        return self.risk_sets.expected(fitted[:, 0])[:, None] if self.risk_sets else fitted

    def score(self, fitted: np.ndarray) -> np.ndarray:
        return self.family.score(self.y, self.expected(fitted))

    def curvature(self, fitted: np.ndarray, *, fisher: bool = False) -> np.ndarray:
        """By row. Under censoring, it is the curvature with the baseline hazard held fixed."""
        mean = self.expected(fitted)
        return self.family.curvature(mean if fisher else self.y, mean)

    def gradient(self, fitted: np.ndarray) -> np.ndarray:
        return -(self.design.T @ (self.weights * self.score(fitted)))

    def hessian(self, fitted: np.ndarray, terms: np.ndarray, *, fisher: bool = False) -> np.ndarray:
        """Over the rows `terms` of the coefficients, flattened."""
        columns = self.design if len(terms) == self.design.shape[1] else self.design[:, terms]
        curvature = self.curvature(fitted, fisher=fisher) * self.weights
        if sets := self.risk_sets:
            # The last part stands in for the intercept's curvature, and touches nothing else.
            centre = self.weights.T @ columns
            within = _gram(columns, curvature[:, 0])
            within -= _gram(sets.means(fitted[:, 0], columns), sets.share)
            return within + curvature.sum() * centre.T @ centre
        outputs = self.y.shape[1]
        blocks = np.empty((len(terms), outputs, len(terms), outputs))
        for k in range(outputs):
            blocks[:, k, :, k] = _gram(columns, curvature[:, k])
            for m in range(k):
                cross = -_gram(columns, self.weights[:, 0] * fitted[:, k] * fitted[:, m])
                blocks[:, k, :, m] = blocks[:, m, :, k] = cross
        return blocks.reshape(len(terms) * outputs, -1)


def _gram(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = columns * np.sqrt(weights)[:, None]
    return weighted.T @ weighted
