"""A table that has been read and typed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.reading.distinct import Doubt
from modeldossier.reading.form import Form


@dataclass(frozen=True)
class Table:
    """Each column is float64, a category of str, or datetime64. Missing is NaN or NaT.

    The index numbers the data rows from 1, as messages and split.csv do.
    """

    frame: pd.DataFrame
    disclosures: tuple[Disclosure, ...] = ()
    forms: Mapping[str, Form] = field(default_factory=dict)
    delimiter: str | None = None
    doubts: Mapping[str, tuple[Doubt, ...]] = field(default_factory=dict)
    """In a fitted model's numeric columns, the cells that a run would have refused."""
    percentages: Mapping[str, np.ndarray] = field(default_factory=dict)
    """In the same columns, masks of the cells that have a per cent sign."""
    written: Mapping[str, np.ndarray | pd.Categorical] = field(default_factory=dict)
    """Where an own model is to see them, the columns as the file has them, if that differs."""

    def rows(self, numbers: np.ndarray) -> pd.DataFrame:
        """The rows with these numbers, which are in order and may repeat."""
        return self.frame if np.array_equal(numbers, self.frame.index) else self.frame.loc[numbers]

    def as_written(self, numbers: np.ndarray) -> pd.DataFrame:
        """The same rows, with no code made missing and no spellings merged."""
        frame = self.frame.copy(deep=False)
        for name, values in self.written.items():
            frame[name] = values
        return frame.loc[numbers]
