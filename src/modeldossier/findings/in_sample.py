"""Mark the figures of a model that was fitted on the test rows too."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from modeldossier.tables import Tables

IN_SAMPLE = "in_sample"
_NO_FIGURES = ("own_models", "measures")


def mark_in_sample(tables: Tables, models: Collection[str]) -> Tables:
    """Every table that names models says which of its figures are not held out."""
    if not models:
        return tables
    named = (name for name, table in tables.items() if "model" in table and name not in _NO_FIGURES)
    return tables | {name: _marked(tables[name], models) for name in named}


def _marked(table: pd.DataFrame, models: Collection[str]) -> pd.DataFrame:
    seen = table.filter(["model", "against"]).isin(models).any(axis=1)
    if not seen.any():
        return table
    if "sample" not in table:
        return table.assign(sample=np.where(seen, IN_SAMPLE, ""))
    marked = table["sample"].str.replace(r"^test(?=$|_shuffled$)", IN_SAMPLE, regex=True)
    return table.assign(sample=table["sample"].mask(seen, marked))
