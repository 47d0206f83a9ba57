"""Refuse predictions that no model of this outcome could mean."""

import numpy as np
import pandas as pd

from modeldossier.families.family import Family
from modeldossier.models.own.engine import ModelError
from modeldossier.wording import counted, figure

_ROUNDING = 1e-6
_SUM_ROUNDING = 0.02


def require_possible(means: np.ndarray, rows: pd.Index, family: Family) -> None:
    def refuse(bad: np.ndarray, fault: str, mend: str) -> None:
        if bad.any():
            first = np.argwhere(bad)[0]
            raise ModelError(
                f"Its prediction {fault} in {counted(int(bad.any(axis=1).sum()), 'row')}; the "
                f"first is row {rows[first[0]]} ({figure(means[*first])}). {mend}"
            )

    leave_out = "leave those rows out with `rows`."
    refuse(~np.isfinite(means), "is missing or infinite", f"Mend the model, or {leave_out}")
    low, high = family.mean_range
    if not family.has_classes:
        mend = f"If it predicts the log of the outcome, set `scale: log`. Otherwise {leave_out}"
        return refuse(means < low, f"is below {low:g}, which this outcome can't be,", mend)
    mend = (
        "Say what it is: `scale: percent` for per cents, `scale: link` for log odds, or "
        "`scorecard` for points."
    )
    refuse((means < low - _ROUNDING) | (means > high + _ROUNDING), "is no probability", mend)
    if family.per_class:
        off = np.abs(means.sum(axis=1, keepdims=True) - 1) > _SUM_ROUNDING
        refuse(off, "does not add up to 1 over the classes", "Give every class's probability.")
