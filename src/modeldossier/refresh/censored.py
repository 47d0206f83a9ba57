"""What a refresh needs to judge a frozen Cox model on rows that have been followed only briefly.

Such rows reach no horizon, so their events are set against what the model expects within each row's
own follow-up. That takes the baseline hazard at every time, which is kept on a grid.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from modeldossier.evaluation.censored_metrics import follow_up_of
from modeldossier.families.family import Family
from modeldossier.families.risk_sets import RiskSets
from modeldossier.intervals import Estimate, effective_units
from modeldossier.models.glm.objective import Objective, Penalty
from modeldossier.models.glm.separation import solve_unpenalized
from modeldossier.models.glm.unpenalized import sampling_errors
from modeldossier.privacy import safe_quantiles
from modeldossier.sample import Sample

_FEWEST_EVENTS, _EVEN_STEPS = 10, 20


def baseline_hazard_table(sample: Sample, units: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """By `follow_up`, the `share` of a row's cumulative hazard at the last horizon that has come.

    Each step holds about ten events or more, and the first steps are the finest. `events` is how
    many equal, independent ones it is worth.
    """
    time, event, weights = follow_up_of(sample)
    steps = int(np.clip(event.sum() // _FEWEST_EVENTS, 1, _EVEN_STEPS))
    halvings = int(np.log2(max(event.sum() / steps / _FEWEST_EVENTS, 1)))
    shares = [*(0.5**k / steps for k in range(1, halvings + 1)), *np.arange(1, steps + 1) / steps]
    grid = safe_quantiles(time[event], units[event], shares)
    step = np.searchsorted(grid, time)
    events = [
        round(effective_units(weights * event * (step == k), sample.cluster))
        for k in range(len(grid))
    ]
    share = RiskSets.of(time, event, weights).cumulative_hazard(predicted[:, 0], grid)
    return pd.DataFrame({"follow_up": grid, "share": share, "events": events})


def share_by(hazard: pd.DataFrame, times: np.ndarray | float) -> np.ndarray:
    """A straight line between the grid's times."""
    grid, shares = (hazard[name].to_numpy(float) for name in ("follow_up", "share"))
    start = int(grid[0] > 0)  # Events at time zero make a step there.
    return np.interp(times, np.pad(grid, (start, 0)), np.pad(shares, (start, 0)))


def as_counts(
    sample: Sample, predicted: np.ndarray, hazard: pd.DataFrame
) -> tuple[Sample, np.ndarray, float] | None:
    """The events to the grid's end, those expected, and how many such rows the baseline is worth.

    None where most of them fall in the grid's first step, in which the hazard's shape is unknown.
    """
    if len(hazard) < 2:
        return None
    time, event, weights = follow_up_of(sample)
    shares, own = hazard["share"].to_numpy(), share_by(hazard, time)
    expected, each = predicted * own[:, None], predicted[:, 0] * weights / weights.mean()
    by_step = np.diff([each @ np.minimum(own, share) for share in shares], prepend=0)
    early = each @ (own * (time < hazard["follow_up"].iloc[0]))
    if not 2 * early < (total := by_step.sum()) < np.inf:
        return None
    doubt = ((by_step / total) ** 2 / np.maximum(hazard["events"], 1)).sum()
    y = 1.0 * (event & (time <= hazard["follow_up"].iloc[-1]))[:, None]
    return replace(sample, y=y), expected, sample.size / (total * doubt)


def cox_slopes(family: Family, design: np.ndarray, sample: Sample) -> Estimate | None:
    """An unpenalized fit to a design of (rows, columns). None if a slope is infinite or not one."""
    objective, count = Objective.of(family, design, sample), design.shape[1]
    bounds = objective.bounds(Penalty(1.0, np.ones(count), np.zeros(count)), 0.0)
    if (result := solve_unpenalized(objective, bounds)) is None or result[1].any():
        return None
    solved = result[0]
    try:
        errors = sampling_errors(
            objective, solved, np.ones(solved.shape, dtype=bool), sample, False
        )
    except np.linalg.LinAlgError:
        return None
    df = max(sample.effective_size(1) - 1, 1)
    return Estimate(solved[1:, 0], np.sqrt(np.abs(np.diag(errors.covariance)))[1:], df)


def with_gini(held_out: pd.DataFrame) -> pd.DataFrame:
    """A baseline's figures by metric, as a refresh may use them.

    The partial likelihood grows with the rows at risk, so two tables' deviances can't be compared.
    """
    table = held_out[["value", "low", "high"]].drop(
        ["deviance", "deviance_explained"], errors="ignore"
    )
    return pd.concat(
        [table, (2 * table.filter(["c_index"], axis=0) - 1).rename({"c_index": "gini"})]
    )
