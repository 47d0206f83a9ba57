"""A bare column of predictions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.models.own.engine import Engine, ModelError, Setting
from modeldossier.reading.columns import numbers, refuse_rows


@dataclass(frozen=True)
class PredictionColumn(Engine):
    description = "column of predictions"
    can_vary = False

    def run(self, frame: pd.DataFrame, threads: int = 1) -> np.ndarray:
        return np.column_stack([numbers(frame[name], "prediction") for name in self.inputs])

    def check(self, frame: pd.DataFrame) -> None:
        for name in self.inputs:
            if frame[name].dtype.kind == "M":
                raise ModelError(f"The column {name!r} holds dates. Name the one with predictions.")
            mend = (
                f"Fill them in, or leave those rows out with `rows: {{{name}: {{at_least: 0}}}}`."
            )
            refuse_rows(frame[name], frame[name].isna(), "prediction", "filled in", mend)


def open_column(setting: Setting) -> Engine:
    return PredictionColumn(setting.options.columns)
