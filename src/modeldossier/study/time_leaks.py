"""Find the columns that are known only once a row's follow-up has ended."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.study.leaks import LIKELY_LEAK, likely_leaks
from modeldossier.wording import counted

_FEWEST_EVENTS = 40
_FEWEST_VALUES = 10


def censored_leaks(frame: pd.DataFrame, event: pd.Series, time: pd.Series) -> list[Disclosure]:
    """One serious disclosure for each column that gives the event or its time away."""
    happened = event.to_numpy() == 1
    # A row that was hardly followed has no event whatever its predictors are, and the time of a
    # censored row can follow from its date of entry. Neither is a leak.
    settled = happened | (time >= time[happened].median()).to_numpy()
    timed = happened | (happened.sum() < _FEWEST_EVENTS)
    found = [
        *likely_leaks(frame[settled], event[settled]),
        *likely_leaks(frame[timed], time[timed]),
        *_other_times(frame, time),
    ]
    return list({note.predictors: note for note in reversed(found)}.values())[::-1]


def _other_times(frame: pd.DataFrame, time: pd.Series) -> Iterator[Disclosure]:
    """The time to another event ends with the follow-up in every row that has neither."""
    times = time.to_numpy()
    for name, column in frame.select_dtypes(float).items():
        values = column.to_numpy()
        same, by_chance = values == times, (values == np.roll(times, len(times) // 2)).sum()
        is_varied = len(np.unique(values[same])) >= _FEWEST_VALUES
        if is_varied and same.sum() >= max(len(times) / 10, 5 * by_chance):
            text = (
                f"{name} may give the outcome away: it equals {time.name} in "
                f"{counted(int(same.sum()), 'training row')}, as the time to another event would. "
                "If it is not known when follow-up starts, it belongs under `exclude` with that "
                "event's status, and performance and importance are misleading."
            )
            yield Disclosure(LIKELY_LEAK, "data", "serious", text, (name,))


def interval_starts(frame: pd.DataFrame, time: pd.Series) -> Iterator[Disclosure]:
    """In a table of intervals, a row starts where the one above it stopped."""
    for name, column in frame.select_dtypes(float).items():
        later = column > 0
        follows = later & (column == time.shift())
        is_varied = column[follows].nunique() >= _FEWEST_VALUES / 2
        if is_varied and follows.sum() >= 0.9 * later.sum() and (column <= time).all():
            rows = counted(int(follows.sum()), "row")
            text = (
                f"{name} is the {time.name} of the row above in {rows}"
                ", so the rows seem to be intervals of a longer follow-up. The model takes every "
                "row to be at risk from time zero, so its effects and risks are then wrong. Give "
                "each unit one row, with the predictors as they were at the start."
            )
            yield Disclosure("intervals", "data", "serious", text)


def end_dates(dates: pd.DataFrame, event: np.ndarray, time: np.ndarray) -> list[str]:
    """The dates on which follow-up ended. They are outcomes, and so no guide to the split."""
    days = dates.apply(lambda column: column.astype("int64").where(column.notna()))
    times, happened = pd.Series(time, dates.index), event == 1

    def agreement(column: pd.Series, rows: np.ndarray) -> float:
        both = pd.DataFrame({"column": column[rows], "time": times[rows]})
        return float(both.corr(method="spearman").iloc[0, 1])

    def is_end(column: pd.Series) -> bool:
        # Those who enter later have less time in which to have their event, and not more.
        if agreement(column, happened) * np.sqrt(happened.sum()) > 3:
            return True
        is_last = column == column.max()
        if is_last[~happened].mean() > 0.5 and is_last[happened].mean() < 0.1:
            return True
        return any(agreement(column - start, time >= 0) > 0.99 for _, start in days.items())

    return [str(name) for name, column in days.items() if is_end(column)]
