"""importance.csv and measures.csv."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldossier.importance.measure import Ranking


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
            "value": np.where(ranking.withheld, np.nan, ranking.values + 0.0),
            "low": np.nan if estimate is None else estimate.low,
            "high": np.nan if estimate is None else estimate.high,
            "rank": pd.array(ranking.ranks, dtype="Int64"),
        }
        tables.append(pd.DataFrame(table).sort_values("rank", kind="stable"))
    return pd.concat(tables, ignore_index=True)


def measures_table(rankings: Sequence[Ranking], loss: str, held: str) -> pd.DataFrame:
    rows = []
    for ranking in rankings:
        measure = ranking.measure
        rows.append(
            {"measure": measure.name, "model": ranking.model, "title": measure.title}
            | {"question": measure.question, "rows": measure.rows.format(held=held)}
            | {"scale": measure.scale.format(loss=loss), "limit": measure.limit}
            | {"status": "not_computed" if ranking.reason else "computed", "reason": ranking.reason}
        )
    # A measure is computed if it is for any class.
    table = pd.DataFrame(rows).sort_values("status", kind="stable")
    return table.drop_duplicates(["measure", "model"]).sort_index().reset_index(drop=True)
