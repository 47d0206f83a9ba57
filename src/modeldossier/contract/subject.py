"""The field `subject` of model.json, which says that the dossier is about another model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.contract.held_subject import as_data
from modeldossier.models.glm.scoring import ModelFile, columns
from modeldossier.models.own.model import OwnModel
from modeldossier.privacy import FEWEST_UNITS, unit_counts
from modeldossier.reading.table import Table
from modeldossier.study.study import Study
from modeldossier.terms.block import Entry


def describe_subject(
    model: OwnModel, file: ModelFile, table: Table, study: Study
) -> dict[str, Any]:
    inputs = list(model.used) if model.can_vary else []
    text, numeric = columns(file)
    further = [name for name in inputs if name not in (*text, *numeric)]
    frame = table.as_written(study.table_rows)[further]
    return {
        "name": model.name,
        "label": model.label,
        "kind": model.kind,
        "description": model.description,
        "inputs": inputs,
        "further": list(_further(frame, study)),
        "held": as_data(model, study),
    }


def _further(frame: pd.DataFrame, study: Study) -> Iterator[Entry]:
    """Its inputs that are no predictors, with the levels that are common enough to be named."""
    for name, column in frame.items():
        if column.dtype.kind == "f":
            yield {"name": name}
        elif isinstance(column.dtype, pd.CategoricalDtype):
            levels, codes = column.cat.categories, column.cat.codes.to_numpy(np.intp)
            units = unit_counts(codes[codes >= 0], study.units[codes >= 0], len(levels))
            common = levels[units >= max(FEWEST_UNITS, study.min_level_rows)]
            yield {"name": name, "levels": sorted(common)}
