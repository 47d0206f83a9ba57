"""The tables of calibration and net benefit, for a study's held-out rows or an external table's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from modeldossier.evaluation.held_out import Forecast, held_out
from modeldossier.intervals import Estimate
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.tables import Tables
from modeldossier.validation import recalibration
from modeldossier.validation.net_benefit import net_benefit, shown_cuts, thresholds
from modeldossier.validation.recalibration import Observed

_KEYS = ["model", "sample", "horizon"]
COLUMNS = {
    "recalibration": [*_KEYS, "class", "metric", "value", "low", "high"],
    "calibration_curve": [*_KEYS, "predicted", "actual", "low", "high"],
    "decision_curve": [*_KEYS, "threshold", "net_benefit", "treat_all"],
}
Rows = Iterator[tuple[object, ...]]


@dataclass(frozen=True)
class Risks:
    """One model's risks for `study.test`."""

    model: str
    forecast: Forecast
    """(repeats, rows, horizons), with one horizon for a binomial outcome."""
    floor: float
    """How far from 0 and 1 a binomial model's are kept where their logarithm is taken."""
    predicted: Forecast
    """(repeats, rows, 1). A large hazard is lost in its risk, which rounds to 1."""
    cut_at: Sequence[float] = ()
    """The shares of the rows, by rising risk, whose outcomes the tables of `decision` give."""


def risk_tables(
    sample: str, study: Study, models: Sequence[Risks], horizons: Mapping[int, float | None]
) -> Tables:
    """`horizons` has those to report, by their place among the forecasts' own."""
    rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in COLUMNS}
    for place, horizon in horizons.items():
        observed = Observed.of(study.test, horizon)
        for risks in models:
            plain = _at(risks.forecast, place, 0.0)
            floored = _at(risks.forecast, place, risks.floor * (horizon is None))
            found = {
                "recalibration": _recalibration(study, observed, floored, risks.predicted),
                "calibration_curve": _curve(study, observed, floored),
                "decision_curve": _decisions(study, observed, plain, risks.cut_at),
            }
            for name, own in found.items():
                rows[name] += [(risks.model, sample, horizon, *row) for row in own]
    return {name: as_table(name, found) for name, found in rows.items()}


def as_table(name: str, rows: list[tuple[object, ...]]) -> pd.DataFrame:
    numbers = [c for c in COLUMNS[name] if c not in ("model", "sample", "class", "metric")]
    return pd.DataFrame(rows, columns=COLUMNS[name]).astype(dict.fromkeys(numbers, float))


def _at(forecast: Forecast, place: int, floor: float) -> Forecast:
    values, levelled = (
        np.clip(a[..., place], floor, 1 - floor) for a in (forecast.values, forecast.levelled)
    )
    return replace(forecast, values=values, levelled=levelled)


def _recalibration(
    study: Study, observed: Observed, forecast: Forecast, predicted: Forecast
) -> Rows:
    def statistic(_: Sample, risk: np.ndarray, hazard: np.ndarray) -> dict[str, Estimate]:
        # A model that is refitted on the other folds has the rows' mean outcome by construction.
        found = {} if forecast.is_refitted else recalibration.in_the_large(observed, risk)
        eta = observed.link(risk) if observed.horizon is None else study.family.linear(hazard)[:, 0]
        slope = recalibration.slope(observed, eta)
        return found if slope is None else found | {"slope": slope}

    for metric, found in held_out(study, statistic, forecast, predicted, compares=True).items():
        figures = np.array([found.value, found.low, found.high], dtype=float)
        if not found.se > 1e-12:
            figures[1:] = np.nan
        if metric == "log_ratio":
            metric, figures = "observed_over_expected", np.exp(figures)
        elif metric in ("observed", "predicted") and found.se > 1e-12:
            eta = observed.link(figures[0])
            figures = observed.risk(eta + (figures - figures[0]) / observed.risk(eta)[1])[0]
            figures[0] = found.value
        yield "", metric, *figures


def _curve(study: Study, observed: Observed, forecast: Forecast) -> Rows:
    units = study.units_of(study.test)
    points = recalibration.curve_points(forecast.levelled[0], units)

    def statistic(_: Sample, risk: np.ndarray) -> dict[str, Estimate]:
        curve = recalibration.smooth_curve(observed, risk, units, points)
        return {} if curve is None else {"curve": curve}

    for curve in (
        held_out(study, statistic, forecast, compares=True).values() if len(points) else ()
    ):
        yield from zip(points, *recalibration.curve_risks(curve), strict=True)


def _decisions(
    study: Study, observed: Observed, forecast: Forecast, cut_at: Sequence[float]
) -> Rows:
    known, repeats = observed.known, forecast.levelled
    rate = float(np.average(known.happened, weights=known.known_weights))
    cuts = thresholds(rate)
    if not study.every_total:
        cuts = shown_cuts(study, repeats[0], cuts, cut_at)
    if len(cuts) and observed.events >= recalibration.FEWEST_EVENTS:
        benefit = np.mean([net_benefit(known, risk, cuts) for risk in repeats], axis=0)
        yield from zip(cuts, benefit, rate - (1 - rate) * cuts / (1 - cuts), strict=True)
