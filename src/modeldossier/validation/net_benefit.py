"""Decision curves: the net benefit of acting on the rows at or above each threshold of risk.

Net benefit is the share of rows that are true positives, less the share that are false positives
times the threshold's odds (Vickers and Elkin 2006).
"""

from collections.abc import Sequence

import numpy as np

from modeldossier.censoring import AtHorizon
from modeldossier.evaluation.bins import prediction_bins
from modeldossier.evaluation.horizons import horizon_bins
from modeldossier.evaluation.ladder import Ladder, places_of
from modeldossier.evaluation.risk_groups import group_count
from modeldossier.privacy import is_safe
from modeldossier.study.revealing import private_amounts
from modeldossier.study.study import Study

_STEPS = 100


def thresholds(event_rate: float) -> np.ndarray:
    """Whole per cents or, for a rare event, steps that are small beside its rate."""
    steps = _STEPS * 10 ** int(np.clip(-np.log10(max(event_rate, 1e-9) * 5), 0, 6))
    return np.arange(1, _STEPS) / steps


def net_benefit(known: AtHorizon, risk: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """For each of the rising `cuts`."""
    passed, weights = np.searchsorted(cuts, risk, "right"), known.known_weights
    true, false = (
        np.cumsum(np.bincount(passed, weights * kind, len(cuts) + 1)[:0:-1])[::-1] / weights.sum()
        for kind in (known.happened, 1 - known.happened)
    )
    return true - false * cuts / (1 - cuts)


def shown_cuts(
    study: Study, risk: np.ndarray, cuts: np.ndarray, shares: Sequence[float]
) -> np.ndarray:
    """The thresholds that leave no thin cell between them, or beside another table's cut.

    A point of the curve gives the events above its threshold. So do the edges of the calibration
    bins and of the risk groups, and the `shares` of the weight at which `decision` cuts the rows.
    """
    test = study.test
    units, amounts = study.units_of(test), private_amounts(study.family, test)
    if study.family.is_censored:
        bins = [horizon_bins(test, risk), prediction_bins(risk, test.weights, group_count(test))]
    else:
        bins = [prediction_bins(risk, test.rate_weights)]
    given = [places_of(shares, risk, test.weights), *(np.bincount(b).cumsum() for b in bins)]
    ladder = Ladder(
        risk,
        lambda rows: is_safe(units[rows], *(amount[rows] for amount in amounts)),
        np.concatenate(given).tolist(),
    )
    counts = np.searchsorted(np.sort(risk), cuts)
    return cuts[np.isin(counts, [c for c in np.unique(counts).tolist() if ladder.admits(c)])]
