"""How far a model's risks are from what happened: in the large, in slope, and along a curve.

The definitions are those of Van Calster et al. (2016). Each estimate comes with every row's
influence on it, so that its interval allows for weights, repeated units and censoring.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modeldossier.censoring import AtHorizon, at_horizon
from modeldossier.families.risk_sets import RiskSets
from modeldossier.intervals import Estimate, effective_units, from_influence
from modeldossier.privacy import safe_quantiles
from modeldossier.sample import Sample
from modeldossier.terms.spline import natural_spline

FEWEST_EVENTS, FEWEST_FOR_CURVE = 5, 10
"""Effective numbers, both of rows with the event and of rows without it."""
_KNOTS = {0: (0.1, 0.5, 0.9), 100: (0.05, 0.35, 0.65, 0.95), 500: (0.05, 0.275, 0.5, 0.725, 0.95)}
"""Harrell's quantiles, by the number of events from which each set is used."""
_POINTS = 25
_SMALLEST = 1e-12


@dataclass(frozen=True)
class Observed:
    """What became of some rows by one horizon. A binomial outcome is one with no censoring."""

    sample: Sample
    known: AtHorizon
    horizon: float | None

    @classmethod
    def of(cls, sample: Sample, horizon: float | None = None) -> "Observed":
        time = np.ones(len(sample)) if horizon is None else sample.follow_up
        assert time is not None
        return cls(sample, at_horizon(time, sample.y[:, 0], sample.weights, horizon or 1), horizon)

    @cached_property
    def events(self) -> float:
        """The effective number of units with the event, or without it if those are fewer."""
        weights, happened = self.known.known_weights, self.known.happened
        counts = self.sample.counts
        if counts is not None:  # A batch holds many independent rows.
            return min(float(counts @ (weights * kind > 0)) for kind in (happened, 1 - happened))
        return min(
            effective_units(weights * kind, grouping)
            for kind in (happened, 1 - happened)
            for grouping in self.sample.groupings
        )

    def estimate(self, value: np.ndarray | float, influence: np.ndarray) -> Estimate:
        sample = self.sample
        found = from_influence(np.asarray(value), influence, sample.groupings, sample.weights)
        # Under censoring a few heavily weighted rows can supply most of the error.
        fewest = found.df if self.horizon is None else max(self.events - 1, 1)
        return replace(found, df=min(found.df, fewest))

    def link(self, risk: np.ndarray) -> np.ndarray:
        """The scale on which the GLM is linear: the log odds, or the log cumulative hazard."""
        return _logit(risk) if self.horizon is None else np.log(-np.log1p(-_inside(risk)))

    def risk(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `link`, and its derivative."""
        if self.horizon is None:
            risk = _expit(eta)
            return risk, risk * (1 - risk)
        hazard = np.exp(np.minimum(eta, 300))
        return -np.expm1(-hazard), hazard * np.exp(-hazard)


def _inside(risk: np.ndarray) -> np.ndarray:
    return np.clip(risk, _SMALLEST, 1 - _SMALLEST)


def _logit(risk: np.ndarray) -> np.ndarray:
    return np.log(_inside(risk)) - np.log1p(-_inside(risk))


def _expit(eta: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(eta, -300, 300)))


def _varies(eta: np.ndarray) -> bool:
    return bool(np.ptp(eta) > 1e-9)


def in_the_large(observed: Observed, risk: np.ndarray) -> dict[str, Estimate]:
    """The mean risks, the log of their ratio, and the shift on the link's scale that joins them.

    For a binomial outcome that shift is the intercept of a logistic fit with the log odds as its
    offset.
    """
    from scipy.optimize import brentq

    shares = observed.sample.weights / observed.sample.weights.sum()
    actual, of_actual = observed.known.mean(observed.known.happened)
    expected = shares @ risk
    of_expected = shares * (risk - expected)
    found = {
        "observed": observed.estimate(actual, of_actual),
        "predicted": observed.estimate(expected, of_expected),
    }
    if observed.events < FEWEST_EVENTS or not expected:
        return found
    ratio = np.log(actual / expected), of_actual / actual - of_expected / expected
    eta, centre = observed.link(risk), float(observed.link(np.array(actual)))
    shift = brentq(
        lambda by: shares @ observed.risk(eta + by)[0] - actual,
        centre - eta.max() - 1,
        centre - eta.min() + 1,
        xtol=1e-12,
    )
    shifted, steepness = observed.risk(eta + shift)
    influence = (of_actual - shares * (shifted - actual)) / (shares @ steepness)
    return found | {
        "log_ratio": observed.estimate(*ratio),
        "intercept": observed.estimate(shift, influence),
    }


def slope(observed: Observed, eta: np.ndarray) -> Estimate | None:
    """The coefficient of the model's own linear predictor, in a logistic or a Cox fit.

    None if it does not vary, or parts the outcomes perfectly.
    """
    if observed.events < FEWEST_EVENTS or not _varies(eta):
        return None
    sd = eta.std()
    standard = (eta - eta.mean()) / sd
    if observed.horizon is None:
        fit = _logistic(observed, np.column_stack([np.ones(len(eta)), standard]))
    else:
        fit = _cox(observed, standard[:, None])
    return None if fit is None else observed.estimate(fit[0][-1] / sd, fit[1][:, -1] / sd)


def curve_points(risk: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Risks at which to draw the curve. They stop short of the extreme rows."""
    ends = safe_quantiles(_logit(risk), units, [0.01, 0.99])
    if len(ends) < 2 or not _varies(ends):
        return ends[:0]
    return _expit(np.linspace(ends[0], ends[1], _POINTS))


def smooth_curve(
    observed: Observed, risk: np.ndarray, units: np.ndarray, points: np.ndarray
) -> Estimate | None:
    """The log odds of the event at these predicted risks, by a natural spline in their log odds."""
    eta, events = _logit(risk), observed.events
    if events < FEWEST_FOR_CURVE or not _varies(eta):
        return None
    # A spline can part the outcomes where one with fewer knots does not.
    for shares in (shares for least, shares in reversed(_KNOTS.items()) if events >= least):
        knots = safe_quantiles(eta, units, shares)
        if len(knots) < 3:
            knots = np.array([eta.min(), eta.max()])
        basis = natural_spline(knots.tolist())
        design, drawn = (
            np.column_stack([np.ones(len(x)), *(column.values(x) for column in basis)])
            for x in (eta, _logit(points))
        )
        if (fit := _logistic(observed, design)) is not None:
            return observed.estimate(drawn @ fit[0], fit[1] @ drawn.T)
    return None


def curve_risks(curve: Estimate) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return _expit(curve.value), _expit(curve.low), _expit(curve.high)


def _logistic(observed: Observed, design: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The coefficients, and each row's influence on them. None if the maximum is not finite."""
    known = observed.known
    y, weights = known.happened, known.known_weights / known.weights.sum()

    def loss(coefficients: np.ndarray) -> float:
        eta = design @ coefficients
        return float(weights @ (np.logaddexp(0, eta) - y * eta))

    coefficients = np.eye(design.shape[1])[0] * _logit(weights @ y)
    current = loss(coefficients)
    for _ in range(30):
        fitted = _expit(design @ coefficients)
        information = design.T @ (design * (weights * fitted * (1 - fitted))[:, None])
        if np.linalg.cond(information) > 1e11:
            return None
        step = np.linalg.solve(information, design.T @ (weights * (y - fitted)))
        if np.abs(step).max() < 1e-7:
            parts = (design * (weights * (y - fitted))[:, None]) @ np.linalg.inv(information)
            if observed.horizon is not None:
                parts = parts + np.column_stack([known.through_censoring(p) for p in parts.T])
            return coefficients + step, parts
        while (lower := loss(coefficients + step)) > current + 1e-13:
            step /= 2
        coefficients, current = coefficients + step, lower
    return None


def _cox(observed: Observed, column: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Like `_logistic`, for one column, with follow-up cut at the horizon."""
    sample, event = observed.sample, observed.known.happened
    assert sample.follow_up is not None
    sets = RiskSets.of(sample.follow_up, event, sample.weights)

    def relative(coefficient: float) -> np.ndarray:
        return np.exp(np.clip(coefficient * column[:, 0], -300, 300))

    coefficient, current = 0.0, sets.misfit(relative(0.0))
    for _ in range(30):
        hazard = relative(coefficient)
        mean, square = sets.means(hazard, np.hstack([column, column**2])).T
        information = sets.share @ (square - mean**2)
        if information < 1e-9 * sets.share.sum():
            return None
        step = ((sample.weights * event) @ column[:, 0] - sets.share @ mean) / information
        if abs(step) < 1e-7:
            residuals = column * (event - sets.expected(hazard))[:, None]
            scores = sample.weights[:, None] * (residuals - sets.baseline_scores(hazard, column))
            return np.array([coefficient + step]), scores / information
        while (lower := sets.misfit(relative(coefficient + step))) > current + 1e-12 * abs(current):
            step /= 2
        coefficient, current = coefficient + step, lower
    return None
