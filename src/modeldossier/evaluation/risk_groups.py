"""Kaplan-Meier curves for groups of rising predicted risk, on a grid of times.

A curve with a step at each event would publish each person's time, so only the grid is given.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldossier.evaluation.bins import prediction_bins
from modeldossier.evaluation.cells import shown_cells
from modeldossier.evaluation.censored_metrics import follow_up_of, observed_risk
from modeldossier.privacy import is_safe, safe_quantiles
from modeldossier.sample import Sample
from modeldossier.study.study import Study

COLUMNS = ["model", "bin", "rows", "follow_up", "at_risk", "survival", "low", "high"]
_MOST_GROUPS, _MOST_STEPS = 4, 10
_ROWS_PER_GROUP, _EVENTS_PER_GROUP, _ROWS_PER_STEP = 50, 15, 8
_DAYS_IN_YEAR = 365.25


def group_count(test: Sample) -> int:
    count = min(len(test) // _ROWS_PER_GROUP, int(test.y.sum()) // _EVENTS_PER_GROUP)
    return int(np.clip(count, 1 + (len(test) >= _ROWS_PER_GROUP), _MOST_GROUPS))


def kaplan_meier_table(study: Study, model: str, predicted: np.ndarray) -> pd.DataFrame:
    """A point is left empty unless five units or none have left since the one before it."""
    test, units = study.test, study.units_of(study.test)
    (time, _, weights), count = follow_up_of(test), group_count(test)
    which = prediction_bins(study.family.reported(predicted[:, 0]), weights, count)
    steps = int(np.clip(len(test) // count // _ROWS_PER_STEP, 3, _MOST_STEPS))
    ends = safe_quantiles(time, units, [0.97])
    grid = time_grid(study.family.horizons, ends.max(initial=0), steps)

    def may_show(rows: np.ndarray) -> bool:
        return study.every_total or not rows.any() or is_safe(units[rows], weights[rows])

    rows: list[tuple[object, ...]] = []
    for group, is_shown in enumerate(shown_cells(study, test, which)):
        part, last = test.outcomes(inside := which == group), 0.0
        rows.append((model, group + 1, part.size, 0.0, part.size, 1.0, np.nan, np.nan))
        for point in grid:
            figures, left = [np.nan] * 4, inside & (time >= point)
            gone = inside & (time >= last) & ~left
            if is_shown and left.any() and may_show(left) and may_show(gone):
                risk, low, high = observed_risk(part, point)
                figures, last = [int(left.sum()), 1 - risk, 1 - high, 1 - low], point
            rows.append((model, group + 1, part.size, point, *figures))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"at_risk": "Int64"})


def time_grid(horizons: Sequence[float], end: float, most: int) -> np.ndarray:
    """Up to `most` even steps to about `end`. They are parts or multiples of the last horizon."""
    horizon = horizons[-1]
    end = max(end, horizon)
    parts = [horizon / k for k in range(1, most + 1) if end * k / horizon < most + 1]
    steps = parts[len(parts) // 2 :] or [horizon * np.ceil(end / horizon / most)]

    def oddness(step: float) -> int:
        if abs(step / _DAYS_IN_YEAR * 2 - round(step / _DAYS_IN_YEAR * 2)) < 0.005 * (step > 100):
            return 0
        return len(f"{step:.6e}".partition("e")[0].rstrip("0"))

    step = min(reversed(steps), key=oddness)
    grid = step * np.arange(1, int(end / step + 1e-9) + 1)
    grid = np.round(grid, max(0, 2 - int(np.floor(np.log10(step)))))
    # Between a point and a horizon just beside it, the counts could differ by one person.
    for each in horizons:
        grid[np.abs(grid - each) < step / 5] = each
    return grid
