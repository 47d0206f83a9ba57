"""Row hashes, by which a refresh knows the rows that a dossier has seen. They stay in private/."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.util import hash_array

from modeldossier.config.schema import Config
from modeldossier.reading.columns import labels
from modeldossier.study.rows import people_of_lines
from modeldossier.study.study import Study

SKETCHED = 16


class RowHashes(NamedTuple):
    """Plain arrays, most with one entry per row, so that they are saved without a pickle."""

    names: np.ndarray
    """The columns behind the hashes: the id or "", the target, then the predictors."""
    key: np.ndarray
    """Of the id; empty without one."""
    values: np.ndarray
    """Of the predictors alone: an outcome, a weight or an exposure may be filled in later."""
    outcome: np.ndarray
    sketch: np.ndarray
    """A byte for each of the first predictors, to tell whether an id still means the same row."""
    used: np.ndarray
    """Whether the row was a training or a test row."""
    clocks: np.ndarray = np.empty(0, dtype=str)
    """The columns that hold dates or times."""
    times: np.ndarray = np.empty((0, 0))
    """For each of those, its percentiles."""
    units: np.ndarray = np.array(0)
    """How many units the table had."""
    counted: np.ndarray = np.empty(0, dtype=str)
    """The columns of counts or trials. Another period has the same lines, with other counts."""
    people: np.ndarray = np.array(0)
    """How many rows such lines stand for in all."""
    follow_up: np.ndarray = np.array("")
    """Under censoring, the column of the follow-up times."""
    followed: np.ndarray = np.empty(0)
    """Those times. They grow from one table to the next, until the event."""
    ended: np.ndarray = np.empty(0, dtype=bool)
    """Whether the row had had its event."""

    def as_file(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, **self._asdict())
        return file.getvalue()


def study_hashes(frame: pd.DataFrame, study: Study, config: Config) -> RowHashes:
    used = frame.index.isin(np.concatenate([study.train.rows, study.test.rows]))
    # An id that is also the group names a customer, not a row.
    key = config.id if config.id and config.id != study.dependence.id_column else ""
    names, counted = (
        [key, config.target, *study.names],
        filter(None, [config.counts, config.trials]),
    )
    hashes = hash_rows(frame, names, used, bool(study.classes), list(counted))
    times = percentiles_of_time(frame, config.split.time or study.dependence.time)
    if config.follow_up:
        every = study.every_row
        ended = frame.index.isin(every.rows[every.stratum == 1])
        hashes = with_follow_up(hashes, frame[config.follow_up])._replace(ended=ended)
    return hashes._replace(
        clocks=np.array(list(times), dtype=str),
        times=np.array(list(times.values())),
        units=np.array(len(pd.unique(study.units))),
    )


def with_follow_up(hashes: RowHashes, column: pd.Series) -> RowHashes:
    times = pd.to_numeric(column, errors="coerce").to_numpy(float)
    return hashes._replace(follow_up=np.array(column.name), followed=times)


def percentiles_of_time(frame: pd.DataFrame, time: str | None) -> dict[str, np.ndarray]:
    """Of the column that is known to be the table's time, or else of every column of dates."""
    names = [time] if time and time in frame else list(frame.select_dtypes("datetime"))
    found = {}
    for name in names:
        values = frame[name].dropna().to_numpy()
        if values.dtype.kind == "M":
            values = values.astype("datetime64[s]").astype(float)
        if len(values) and values.dtype.kind == "f":
            found[name] = np.quantile(values, np.linspace(0, 1, 101), method="lower")
    return found


def hash_rows(
    frame: pd.DataFrame,
    names: Sequence[str],
    used: np.ndarray,
    has_classes: bool,
    counted: Sequence[str] = (),
) -> RowHashes:
    key, target, *predictors = names
    values = np.zeros(len(frame), dtype=np.uint64)
    sketch = np.empty((min(len(predictors), SKETCHED), len(frame)), dtype=np.uint8)
    for j, name in enumerate(predictors):
        cells = _hash_cells(frame[name])
        values = combine(values, cells)
        if j < SKETCHED:
            sketch[j] = cells & np.uint64(255)
    outcome = _hash_cells(frame[target], as_text=has_classes)
    for name in counted:
        outcome = combine(outcome, _hash_cells(frame[name]))
    keys = _hash_cells(frame[key], as_text=True) if key else values[:0]
    hashes = RowHashes(np.array(names, dtype=str), keys, values, outcome, sketch, used)
    people = people_of_lines(frame, counted).sum() if len(counted) else 0
    return hashes._replace(counted=np.array(counted, dtype=str), people=np.array(int(people)))


def combine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return hash_array(first * np.uint64(0x9E3779B97F4A7C15) + second)


def _hash_cells(column: pd.Series, as_text: bool = False) -> np.ndarray:
    if column.dtype.kind == "f" and not as_text:
        values = column.to_numpy()
        return hash_array(np.where(np.isnan(values), np.nan, values + 0.0))
    codes, distinct = pd.factorize(column)
    hashes = hash_array(labels(pd.Series(distinct)).to_numpy(object), categorize=False)
    return np.append(hashes, np.uint64(0))[codes]
