"""How strong each of the subject's effects is in each period.

In each period the outcome is fitted on an intercept and on the model's effects, one column each. A
column's coefficient is that effect's strength: 1 as in the model, 0 absent, and below 0 reversed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from modeldossier.families.family import Family
from modeldossier.intervals import Estimate, from_influence, holm
from modeldossier.models.glm.model import Glm
from modeldossier.models.link import on_link
from modeldossier.models.own.model import OwnModel
from modeldossier.models.own.terms import additive_terms
from modeldossier.privacy import FEWEST_UNITS
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.study.time_leaks import end_dates

MOST_PERIODS = 8
MOST_EFFECTS = 12
WHOLE = "(prediction)"
_ROWS_A_COEFFICIENT = 10
_COLUMNS = ["predictor", "time", "period", "sample", "rows", "strength", "low", "high", "p"]


@dataclass(frozen=True)
class Period:
    label: str
    sample: str
    """`train`, `test` or `both`."""
    rows: Sample


def time_column(frame: pd.DataFrame, study: Study, named: str | None) -> str | None:
    """The one that splits the rows, or that the outcome moves with, or else the only date."""
    dates = [str(name) for name, column in frame.items() if column.dtype.kind == "M"]
    if dates and (train := study.train).follow_up is not None:
        ends = end_dates(frame[dates].loc[train.rows], train.y[:, 0], train.follow_up)
        dates = [name for name in dates if name not in ends]
    return named or study.dependence.time or (dates[0] if len(dates) == 1 else None)


def periods_table(study: Study, model: Glm | OwnModel, time: pd.Series | None) -> pd.DataFrame:
    """`time` is indexed by row number. `p` tests one strength for all periods, Holm-adjusted."""
    if time is None or not (names := _leading(study, model)):
        return pd.DataFrame(columns=_COLUMNS)
    periods = _periods(study, time, _ROWS_A_COEFFICIENT * (len(names) + 1))
    if len(periods) < 2:
        return pd.DataFrame(columns=_COLUMNS)
    found = []
    for period in periods:
        effects = [e() for e in map(_effects(model, period.rows).__getitem__, names)]
        found.append(_strengths(study.family, effects, _eta(model, period.rows), period.rows))
    p = np.array([_p_same(found, index) for index in range(len(names))])
    p[~np.isnan(p)] = holm(p[~np.isnan(p)])
    rows = [
        (
            *(name, time.name, period.label, period.sample, period.rows.size),
            *(each.value[index], each.low[index], each.high[index], p[index]),
        )
        for index, name in enumerate(names)
        for period, each in zip(periods, found, strict=True)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _eta(model: Glm | OwnModel, rows: Sample) -> np.ndarray:
    if isinstance(model, Glm):
        return model.eta(rows)
    return on_link(model.family, model.predict(rows))


def _effects(model: Glm | OwnModel, rows: Sample) -> dict[str, Callable[[], np.ndarray]]:
    """A model that is no sum of terms has one effect: its whole linear predictor."""
    if isinstance(model, Glm):
        blocks = model.coding.blocks
        return {blocks[b].name: partial(model.effect, b, rows.values) for b in model.active_blocks}
    terms = additive_terms(model.engine, model.meaning, model.frame(rows))
    terms = terms or {WHOLE: _eta(model, rows) - rows.offset[:, None]}
    return {name: term.view for name, term in terms.items()}


def _leading(study: Study, model: Glm | OwnModel) -> list[str]:
    effects, weights = _effects(model, study.train), study.train.weights

    def size(name: str) -> float:
        effect = study.family.contrasts(effects[name]())
        return float(weights @ ((effect - np.average(effect, 0, weights)) ** 2).sum(axis=1))

    return sorted(effects, key=size, reverse=True)[:MOST_EFFECTS]


def _periods(study: Study, time: pd.Series, fewest: int) -> list[Period]:
    """Runs of whole years, quarters, months or days. A split by time is never straddled."""
    rows = study.every_row
    is_test, times = np.arange(len(rows)) >= len(study.train), time.loc[rows.rows]
    step, labels = _steps(times)
    known = step >= 0
    later = bool(is_test.any() and times[~is_test].max() < times[is_test].min())
    count = int(np.clip(rows.size // (5 * fewest), 2, MOST_PERIODS))
    run = step * min(count, len(labels)) // max(len(labels), 1)
    key, periods, units = 2 * run + (is_test & later), [], study.units_of(rows)
    for value in np.unique(key[known]):
        inside = known & (key == value)
        if rows.people[inside].sum() >= fewest and len(np.unique(units[inside])) >= FEWEST_UNITS:
            ends = dict.fromkeys(labels[end] for end in (step[inside].min(), step[inside].max()))
            sample = (
                ("train", "test")[value % 2]
                if later
                else "train"
                if study.is_cross_validated
                else "both"
            )
            periods.append(Period(" to ".join(ends), sample, rows.take(inside)))
    return periods


def _steps(times: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the labels, or -1."""
    if times.dtype.kind != "M":
        # A reading of a fine clock belongs to one row, unlike a year or a day's number.
        if ((times % 1).any() or times.abs().max() >= 1e8) and np.ptp(times):
            unit = 10.0 ** (np.floor(np.log10(np.ptp(times))) - 2)
            times = np.floor(times / unit + 1e-9) * unit
        step, values = pd.factorize(times, sort=True)
        return step, [f"{value:.10g}" for value in values]
    for unit in "YQMD":
        step, values = pd.factorize(times.dt.to_period(unit), sort=True)
        if len(values) >= min(4, times.nunique()):
            break
    return step, list(map(str, values))


def _strengths(family: Family, parts: list[np.ndarray], eta: np.ndarray, rows: Sample) -> Estimate:
    """NaN for an effect that the period can't tell from the others, or if no fit exists."""
    weights, outputs = rows.weights / rows.weights.sum(), rows.y.shape[1]
    effects = np.stack([family.contrasts(part) for part in parts], axis=2)
    effects -= np.tensordot(weights, effects, 1)
    size = np.sqrt(weights @ (effects**2).sum(axis=1))
    effects /= np.where(size > 1e-9 * family.eta_unit(rows), size, np.inf)
    intercepts = np.eye(outputs)[:, family.per_class :]
    design = np.dstack([effects, np.broadcast_to(intercepts, (len(rows), *intercepts.shape))])
    change = np.zeros(design.shape[2])
    unknown, sets = np.full(len(parts), np.nan), family.risk_sets(rows)
    for _ in range(30):
        fitted = family.mean(eta + design @ change)
        mean = family.expected_outcome(rows, fitted)
        pull = weights[:, None] * np.einsum("nk,nkp->np", family.score(rows.y, mean), design)
        information = _information(family, design, mean, weights)
        if sets:
            means = sets.means(fitted[:, 0], design[:, 0])
            information -= (means.T * sets.share) @ means / rows.weights.sum()
            pull -= weights[:, None] * sets.baseline_scores(fitted[:, 0], design[:, 0])
        bread = np.linalg.pinv(information, 1e-9, hermitian=True)
        step = bread @ pull.sum(axis=0)
        longest = np.abs(step).max() / (family.eta_unit(rows) or 1.0)
        change += step if family.least_squares else step / max(longest, 1)
        if longest < 1e-6:
            break
    else:
        return Estimate(unknown, unknown, 1)
    errors = from_influence(change, pull @ bread, rows.groupings, weights)
    # The fit itself uses up some of what the units can say of its error.
    df = errors.df + 1 - len(change)
    if df < 2:
        return Estimate(unknown, unknown, 1)
    own = slice(len(parts))
    size = np.where(np.abs(np.diag(bread @ information)[own] - 1) < 1e-4, size, np.nan)
    return Estimate(1 + change[own] / size, errors.se[own] / size * np.sqrt(errors.df / df), df)


def _information(
    family: Family, design: np.ndarray, mean: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    if family.per_class:
        design, curvature = design - np.einsum("nk,nkp->np", mean, design)[:, None], mean
    else:
        curvature = family.curvature(mean, mean)
    weighted = (design * np.sqrt(curvature * weights[:, None])[..., None]).reshape(mean.size, -1)
    return weighted.T @ weighted


def _p_same(found: list[Estimate], index: int) -> float:
    """Cochran's test, with each period's t statistic first turned into a normal one."""
    from scipy.special import chdtrc, ndtri, stdtr

    known = [(e.value[index], e.se[index], e.df) for e in found if e.se[index] > 0]
    if len(known) < 2:
        return np.nan
    value, se, df = np.array(known).T
    t = (value - np.average(value, weights=se**-2)) / se
    return float(chdtrc(len(known) - 1, (ndtri(stdtr(df, -np.abs(t))) ** 2).sum()))
