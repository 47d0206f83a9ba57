"""Measures of performance for a time to an event, of which some rows know only a lower bound."""

from dataclasses import replace

import numpy as np

from modeldossier.censoring import AtHorizon, at_horizon
from modeldossier.concordance import concordance
from modeldossier.evaluation.bins import position
from modeldossier.intervals import Estimate, critical_value, effective_units, from_influence
from modeldossier.sample import Sample

FEWEST_FOR_INTERVAL = 5
"""A metric has no interval where fewer effective rows have had the event, or outlasted it."""


def follow_up_of(sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The times, the events and the weights, as `censoring.py` takes them."""
    assert sample.follow_up is not None
    return sample.follow_up, sample.y[:, 0] > 0, sample.weights


def c_index(sample: Sample, hazard: np.ndarray) -> dict[str, Estimate]:
    """Harrell's concordance, if any pair of rows can be compared."""
    time, event, weights = follow_up_of(sample)
    # In logs, so that one wild hazard does not round the others into a tie.
    score = np.log(np.maximum(hazard, 1e-300) / (hazard.max() or 1.0)) - 1
    if (found := concordance(time, event, score, weights)) is None:
        return {}
    return {"c_index": _metric(sample, *found, weights * event)}


def known_at(sample: Sample, horizon: float) -> AtHorizon | None:
    """None where every row's follow-up stops short of the horizon, and the last is censored."""
    time, event, weights = follow_up_of(sample)
    known = at_horizon(time, event, weights, horizon)
    return known if known.known_weights.sum() >= (1 - 1e-9) * weights.sum() else None


def observed_risk(sample: Sample, horizon: float) -> tuple[float, float, float]:
    """One minus the Kaplan-Meier curve, and its 95% interval. NaN if these rows can't tell."""
    if (known := known_at(sample, horizon)) is None:
        return np.nan, np.nan, np.nan
    risk, influence = known.mean(known.happened)
    if not 1e-12 < risk < 1 - 1e-12:
        # No event, or nothing but events: the exact binomial bound.
        units = min(effective_units(known.known_weights, way) for way in sample.groupings)
        margin = 1 - 0.025 ** (1 / units)
        return (0.0, 0.0, margin) if risk < 0.5 else (1.0, 1 - margin, 1.0)
    found, hazard = _estimate(sample, risk, influence, known.known_weights), -np.log1p(-risk)
    # On the scale of the log of the hazard, as R's "log-log".
    margin = min(critical_value(found.df) * float(found.se) / ((1 - risk) * hazard), 300)
    low, high = -np.expm1(-hazard * np.exp([-margin, margin]))
    return risk, float(low), float(high)


def horizon_metrics(sample: Sample, risk: np.ndarray, horizon: float) -> dict[str, Estimate]:
    """How well `risk` foretells the event by the horizon. What these rows can't tell is absent."""
    if (known := known_at(sample, horizon)) is None:
        return {}
    weights, shares = known.known_weights, sample.weights / sample.weights.sum()
    cases, controls = weights * known.happened, weights * (1 - known.happened)
    brier, on_brier = known.mean((known.happened - risk) ** 2)
    observed, on_observed = known.mean(known.happened)
    found = {"brier": _metric(sample, brier, on_brier, cases, controls)}
    if (expected := shares @ risk) > 0:
        value = observed / expected
        influence = (on_observed - value * shares * (risk - expected)) / expected
        found["actual_over_expected"] = _metric(sample, value, influence, cases, controls)
    if cases.any() and controls.any():
        null = observed * (1 - observed)
        influence = (brier / null * (1 - 2 * observed) * on_observed - on_brier) / null
        found["brier_gain"] = _metric(sample, 1 - brier / null, influence, cases, controls)
        found["auc"] = _metric(sample, *_auc(known, risk, cases, controls), cases, controls)
    return found


def _auc(
    known: AtHorizon, risk: np.ndarray, cases: np.ndarray, controls: np.ndarray
) -> tuple[float, np.ndarray]:
    """The cumulative and dynamic AUC of Uno et al. (2007)."""
    if np.ptp(risk) <= 1e-13 * risk.max():
        return 0.5, np.zeros(len(risk))
    cases, controls = cases / cases.sum(), controls / controls.sum()
    beaten, beating = (
        below + tied / 2 for below, tied in (position(risk, controls), position(-risk, cases))
    )
    value = float(cases @ beaten)
    parts = cases * (beaten - value) + controls * (beating - value)
    return value, parts + known.through_censoring(parts)


def _metric(sample: Sample, value: float, influence: np.ndarray, *sides: np.ndarray) -> Estimate:
    found = _estimate(sample, value, influence, *sides)
    return found if found.df >= FEWEST_FOR_INTERVAL - 1 else replace(found, se=found.se * np.nan)


def _estimate(sample: Sample, value: float, influence: np.ndarray, *sides: np.ndarray) -> Estimate:
    """`sides` are the weights of the sets of rows that it rests on. The smallest sets the df."""
    found = from_influence(np.array(value)[()], influence, sample.groupings, sample.weights)
    units = min(effective_units(side, way) for side in sides for way in sample.groupings)
    return replace(found, df=min(found.df, max(units - 1, 1)))
