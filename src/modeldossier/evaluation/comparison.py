"""Paired differences between the models' metrics.

The models are measured on the same rows, so much of their sampling error is shared and cancels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from modeldossier.evaluation.cells import shows_top_bin
from modeldossier.evaluation.held_out import Forecast, compares_rows, held_out
from modeldossier.evaluation.metrics import FEWEST_IN_CLASS, metrics, rarest_class
from modeldossier.evaluation.performance import NULL
from modeldossier.evaluation.tails import HEAVIEST, Tail, extra_errors
from modeldossier.families.family import Family
from modeldossier.intervals import Estimate, critical_value, from_influence
from modeldossier.models.model import Model
from modeldossier.sample import Sample
from modeldossier.study.study import Study

_FEWEST_FOR_LIFT = 20
"""With fewer events, two top bins differ by one or two of them, and the interval is too short."""
_COLUMNS = ["model", "against", "metric", "difference", "low", "high", "se", "p"]


def differences(
    family: Family,
    floors: Sequence[float],
    sample: Sample,
    one: np.ndarray,
    other: np.ndarray,
    null: np.ndarray,
) -> dict[str, Estimate]:
    """One model's metrics less the other's. `floors` are their `probability_floor`s."""
    first, second = (
        metrics(family, sample, predicted, null, floor)
        for predicted, floor in zip((one, other), floors, strict=True)
    )
    events = rarest_class(sample) if family.has_event else np.inf
    return {
        metric: _difference(family, sample, events, metric, first[metric], second[metric])
        for metric in first
        if metric in second
    }


def _difference(
    family: Family, sample: Sample, events: float, metric: str, one: Estimate, other: Estimate
) -> Estimate:
    (a, of_a), (b, of_b) = _as_stated(metric, one), _as_stated(metric, other)
    influence, df = of_a - of_b, min(one.df, other.df)
    # What is left where the two models agree is rounding, and no evidence.
    influence *= np.abs(influence).max() > 1e-9 * np.abs(of_a).max()
    found = replace(from_influence(a - b, influence, sample.groupings, sample.weights), df=df)
    fewest = _FEWEST_FOR_LIFT if metric == "lift" else FEWEST_IN_CLASS
    if events < fewest or (compares_rows(metric) and df < FEWEST_IN_CLASS - 1):
        return replace(found, se=np.nan * found.se)
    if metric in ("auc", "gini") and family.has_event and _are_plain(sample):
        # DeLong, DeLong and Clarke-Pearson (1988) take a variance in each class, and a normal test.
        classes = (influence[sample.y[:, 0] == value] for value in (0, 1))
        se = np.sqrt(sum(len(part) * part.var(ddof=1) for part in classes))
        return Estimate(found.value, se, np.inf)
    return found


def _as_stated(metric: str, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """The value and the influence. The estimate behind the RMSE is of its square."""
    assert estimate.influence is not None
    if metric != "rmse":
        return estimate.value, estimate.influence
    root = np.sqrt(estimate.value)
    return root, estimate.influence / (2 * root or 1.0)


def _are_plain(sample: Sample) -> bool:
    """Whether the rows are independent, and weigh the same."""
    is_single = all(len(np.unique(grouping)) == len(sample) for grouping in sample.groupings)
    return is_single and not np.ptp(sample.weights)


def paired(
    study: Study, forecasts: Mapping[str, Forecast], one: Model, other: Model
) -> dict[str, Estimate]:
    """Held out, and with no allowance for a long tail."""
    floors = [model.probability_floor * study.family.has_classes for model in (one, other)]
    own = [forecasts[name] for name in (one.name, other.name, NULL)]
    statistic = partial(differences, study.family, floors)
    found = held_out(study, statistic, *own, compares=compares_rows)
    if any(each.is_refitted for each in own):
        found.pop("actual_over_expected", None)
    if "lift" in found and not all(
        shows_top_bin(study, study.test, f.levelled[0]) for f in own[:2]
    ):
        del found["lift"]
    return found


def comparison_table(
    study: Study,
    models: Sequence[Model],
    forecasts: Mapping[str, Forecast],
    tails: Mapping[str, Mapping[str, Tail]],
) -> pd.DataFrame:
    """Each pair of models comes both ways round."""
    rows: list[tuple[object, ...]] = []
    for one, other in combinations(models, 2):
        for metric, estimate in paired(study, forecasts, one, other).items():
            own = [tails[m.name][metric] for m in (one, other) if metric in tails.get(m.name, ())]
            value, low, high, *test = with_tails(estimate, own, len(study.test))
            rows.append((one.name, other.name, metric, value, low, high, *test))
            rows.append((other.name, one.name, metric, 0 - value, -high, -low, *test))
    place: dict[object, int] = {model.name: index for index, model in enumerate(models)}
    rows.sort(key=lambda row: (place[row[0]], place[row[1]]))
    return pd.DataFrame(rows, columns=_COLUMNS)


def with_tails(estimate: Estimate, tails: Sequence[Tail], rows: int) -> tuple[float, ...]:
    """The difference, its interval, its standard error and its two-sided p."""
    if not estimate.se > 0 or any(tail.index >= HEAVIEST for tail in tails):
        return float(estimate.value), *(np.nan,) * 4
    # A large outcome that the test rows lack could favour either model.
    extra = max((extra_errors(tail, rows) for tail in tails), default=0.0)
    wide = replace(estimate, se=estimate.se * (1 + extra / critical_value(estimate.df)))
    p = 2 * replace(wide, value=np.abs(wide.value)).p_above_zero
    return tuple(map(float, (wide.value, wide.low, wide.high, wide.se, p)))
