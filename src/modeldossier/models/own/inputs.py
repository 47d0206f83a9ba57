"""From a sample's rows to the columns that an own model sees, which are those of the file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.sample import Sample
from modeldossier.study.study import Study


@dataclass(frozen=True)
class Varied:
    """An input that is also one of the study's predictors."""

    position: int
    values: np.ndarray
    """The study's value in each row of `Inputs.frame`."""
    examples: np.ndarray | None
    """For a factor, a row that has each level in its commonest spelling."""


@dataclass(frozen=True)
class Inputs:
    frame: pd.DataFrame
    """One row for each of the table's that the study uses, by its number."""
    varied: Mapping[str, Varied]

    @classmethod
    def learn(cls, frame: pd.DataFrame, study: Study) -> "Inputs":
        varied = {}
        for j, name in enumerate(study.names):
            if name not in frame:
                continue
            values, levels = np.empty(len(frame)), study.plain.blocks[j].inputs[0].levels
            for sample in (study.train, study.test):
                values[frame.index.get_indexer(sample.rows)] = sample.values[:, j]
            examples = None if levels is None else _examples(frame[name], values, levels)
            varied[name] = Varied(j, values, examples)
        return cls(frame, varied)

    def of(self, sample: Sample) -> pd.DataFrame:
        """Each row's own cells, except where a measure has put another value in the sample."""
        places = self.frame.index.get_indexer(sample.rows)
        assert places.min(initial=0) >= 0, "rows of another table go through `predict_on`"
        frame = self.frame.take(places).reset_index(drop=True)
        for name, varied in self.varied.items():
            given, own = sample.values[:, varied.position], varied.values[places]
            changed = (given != own) & ~(np.isnan(given) & np.isnan(own))
            if not changed.any():
                continue
            if varied.examples is None:
                frame[name] = np.where(changed, given, frame[name])
            else:
                rows = varied.examples[np.nan_to_num(given, nan=-1).astype(int)]
                rows = np.where(changed, rows, places)
                frame[name] = self.frame[name].array.take(rows, allow_fill=True)
        return frame


def _examples(column: pd.Series, codes: np.ndarray, levels: Sequence[str]) -> np.ndarray:
    """It ends in -1, which stands for a missing value."""
    spelling = pd.factorize(column, use_na_sentinel=False)[0]
    rarest_first = np.argsort(np.bincount(spelling)[spelling], kind="stable")
    rows = rarest_first[~np.isnan(codes[rarest_first])]
    examples = np.full(len(levels) + 1, -1)
    examples[codes[rows].astype(int)] = rows
    return examples
