"""The tables that say on which side of the split, and in which fold, each row is."""

import numpy as np
import pandas as pd

from modeldossier.study.study import Study
from modeldossier.tables import Tables


def split_tables(study: Study) -> Tables:
    """A counted row can be on both sides. No table gives its count, which is one of its values."""
    train, test = (part.outcomes(np.arange(len(part))) for part in (study.train, study.apart))
    rows = train.joined(test)
    fold = np.append(study.folds + 1, np.zeros(len(test), dtype=int))
    ends = pd.Series(fold).groupby(rows.rows).agg(["min", "max"]).reindex(study.table_rows)
    low, high = ends["min"], ends["max"]
    split = pd.DataFrame(
        {
            "row": study.table_rows,
            "sample": np.select(
                [low > 0, high > 0, high == 0], ["train", "both", "test"], "dropped"
            ),
            "fold": low.where((low > 0) & (low == high)).astype("Int64").array,
        }
    )
    if rows.serial is None:
        return {"split": split}
    if study.draws is not None:
        split = split.join(study.draws.astype("Int64"), on="row")
    fold = fold[np.argsort(rows.serial)]
    counted = pd.DataFrame({"sample": np.where(fold > 0, "train", "test"), "fold": fold})
    counted["fold"] = counted["fold"].where(fold > 0).astype("Int64")
    return {"split": split, "split_counted": counted}
