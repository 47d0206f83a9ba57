"""What a measure says about itself, and its values for one model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.intervals import Estimate


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    question: str
    rows: str
    scale: str
    """`{loss}` stands for the family's loss."""
    limit: str
    """What it can't show."""


@dataclass(frozen=True)
class Ranking:
    """Larger values lead. NaN, or no values at all with a `reason`, means not computed."""

    measure: Measure
    model: str
    names: Sequence[str]
    values: np.ndarray
    estimate: Estimate | None = None
    outcome_class: str = ""
    of_groups: bool = False
    reason: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.measure.name, self.model

    @property
    def ranks(self) -> np.ndarray:
        return ranks(self.values)


def not_computed(measure: Measure, model: str, reason: str) -> Ranking:
    return Ranking(measure, model, (), np.empty(0), reason=reason)


def ranks(values: np.ndarray) -> np.ndarray:
    """1 leads. Values that agree to about nine digits are tied, and share the best rank."""
    ordered = np.sort(values[~np.isnan(values)])
    ahead = len(ordered) - np.searchsorted(ordered, values + 1e-9 * np.abs(values), "right")
    return np.where(np.isnan(values), np.nan, ahead + 1)


def importance_table(rankings: Sequence[Ranking]) -> pd.DataFrame:
    tables = []
    for ranking in (ranking for ranking in rankings if not ranking.reason):
        estimate = ranking.estimate
        table = {
            "measure": ranking.measure.name,
            "model": ranking.model,
            "class": ranking.outcome_class,
            "predictor": ranking.names,
            "group": ranking.names if ranking.of_groups else "",
            "value": ranking.values + 0.0,
            "low": np.nan if estimate is None else estimate.low,
            "high": np.nan if estimate is None else estimate.high,
            "rank": pd.array(ranking.ranks, dtype="Int64"),
        }
        tables.append(pd.DataFrame(table).sort_values("rank", kind="stable"))
    return pd.concat(tables, ignore_index=True)


def measures_table(rankings: Sequence[Ranking], loss: str) -> pd.DataFrame:
    rows = []
    for ranking in rankings:
        statement = vars(ranking.measure) | {"scale": ranking.measure.scale.format(loss=loss)}
        rows.append(
            {"measure": statement.pop("name"), "model": ranking.model, **statement}
            | {"status": "not_computed" if ranking.reason else "computed", "reason": ranking.reason}
        )
    # A measure is computed if it is for any class.
    table = pd.DataFrame(rows).sort_values("status", kind="stable")
    return table.drop_duplicates(["measure", "model"]).sort_index().reset_index(drop=True)
