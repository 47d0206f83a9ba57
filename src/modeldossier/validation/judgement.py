"""What a reader must be told of a model's results on one sample. Order and level are kept apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, log
from typing import Any

import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.wording import exact, listed

_LIMIT = log(1.25)
"""A ratio or a slope between 0.8 and 1.25, or a gap of under 0.22 SD, is no open exception."""
_CLEAR = 1.3
"""Times the 95% margin, which is about a 99% interval: several figures are looked at."""
_ORDERS = {"c_index": ("concordance", 0.5), "auc": ("AUC", 0.5), "gini": ("Gini", 0.0)}
_LARGE_DIFFERENCE = 0.25


@dataclass(frozen=True)
class Fault:
    text: str
    is_large: bool
    """Whether it is past the limit, and clearly more than chance."""


def judge_sample(
    name: str | None, label: str, performance: pd.DataFrame, recalibration: pd.DataFrame
) -> Iterator[Disclosure]:
    """From one model's rows for one external table or, without a name, for the held-out rows."""
    by_metric = {row.metric: row for row in performance.itertuples()}
    order = next((by_metric[metric] for metric in _ORDERS if metric in by_metric), None)
    word, chance = _ORDERS[order.metric] if order else ("", 0.0)
    orders = bool(order and order.low > chance)
    where = f"In {name}" if name else "On the held-out rows"
    if name and order and not orders:
        text = (
            f"{where}, the {label} is not shown to put the rows in order: its {word} is "
            f"{_interval(order)}, where {exact(chance)} is chance."
        )
        if order.high < chance:
            text += " It orders them backwards, so check how the outcome and predictors are coded."
        yield Disclosure("external_discrimination", "model", "serious", text)
    rows = list(recalibration.rename(columns={"class": "of"}).itertuples())
    if recalibration.empty and "actual_over_expected" in by_metric:
        rows = [by_metric["actual_over_expected"]]
    faults = sorted(filter(None, map(_fault, rows)), key=lambda fault: not fault.is_large)
    if faults:
        opening = (
            f"puts the rows in order ({word} {order.value:.2f}), but is"
            if order and orders
            else "is"
        )
        degree = "poorly calibrated" if faults[0].is_large else "not quite calibrated"
        text = f"{where}, the {label} {opening} {degree}. {' '.join(f.text for f in faults[:4])}"
        code = "external_calibration" if name else "held_out_calibration"
        yield Disclosure(
            code, "model", "serious" if name and faults[0].is_large else "caution", text
        )


def _fault(row: Any) -> Fault | None:
    horizon = getattr(row, "horizon", float("nan"))
    when = f" by time {exact(horizon)}" if horizon == horizon else ""
    if row.metric == "mean_error_in_sd":
        side = "low" if row.value > 0 else "high"
        text = f"Its predictions are too {side}: the mean error is {_interval(row)} SDs."
        return _if_off(text, row.value, row.low, row.high, 0, abs(row.value) > _LIMIT)
    is_far = not exp(-_LIMIT) <= row.value <= exp(_LIMIT)
    if row.metric == "slope":
        spread = "too extreme" if row.value < 1 else "too alike"
        fault = f"are {spread}" if row.value > 0 else "do not rise with the observed risk"
        text = f"Its risks{when} {fault}: the calibration slope is {_interval(row)}."
        return _if_off(text, row.value, row.low, row.high, 1, is_far)
    if row.metric in ("observed_over_expected", "actual_over_expected") and row.low > 0:
        of_class = f" of {row.of}" if getattr(row, "of", "") else ""
        text = (
            f"It predicts too {'little' if row.value > 1 else 'much'}{of_class}{when}: observed "
            f"over expected is {_interval(row)}."
        )
        return _if_off(text, log(row.value), log(row.low), log(row.high), 0, is_far)
    return None


def _if_off(
    text: str, value: float, low: float, high: float, ideal: float, is_far: bool
) -> Fault | None:
    margin = value - low if value > ideal else high - value
    if not abs(value - ideal) > margin:
        return None
    return Fault(text, is_far and abs(value - ideal) > _CLEAR * margin)


def _interval(row: Any) -> str:
    ends = f" (95% interval {row.low:.2f} to {row.high:.2f})" if row.low == row.low else ""
    return f"{row.value:.2f}{ends}"


def case_mix_disclosures(name: str, cohort: pd.DataFrame) -> Iterator[Disclosure]:
    own = cohort[(cohort["sample"] == name) & (cohort["role"] == "predictor")]
    sizes = own["difference"].abs().groupby(own["variable"], sort=False).max()
    if names := sizes[sizes > _LARGE_DIFFERENCE].sort_values(ascending=False).index.tolist():
        text = (
            f"{name} differs from the training rows by over {_LARGE_DIFFERENCE} SD in "
            f"{listed(names)}. Discrimination depends on such a mix of cases as well as on the "
            "model, so it can rise or fall although the model's effects hold."
        )
        yield Disclosure("external_case_mix", "data", "note", text, tuple(names[:50]))
