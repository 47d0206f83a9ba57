"""Which rows of a table an earlier dossier has seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from modeldossier.privacy import FEWEST_UNITS
from modeldossier.refresh.hashes import RowHashes, combine, hash_rows, with_follow_up

FEWEST_PAIRS = 20
NEGLIGIBLE = 0.05
_UNLIKELY = 1e-4
# Of the rows that have gone, about one in this many was a test row.
_SIDES = 4
_LONGEST_PERIOD = 50


@dataclass(frozen=True)
class Overlap:
    method: Literal["id", "values", "position", "unknown"]
    why: str
    """Why the overlap is unknown, or why the id was of no use."""
    arrived: np.ndarray
    """Rows that were not in the earlier table."""
    unused: np.ndarray
    """Rows that were neither training nor test rows: those, and any that had no outcome."""
    revised: int = 0
    """Earlier rows whose predictors have changed."""
    corrected: int = 0
    """Earlier training and test rows whose outcome has changed."""
    gone: int = 0
    """Earlier rows that the table no longer holds."""
    before: int = 0
    """How many rows the earlier table had."""
    older: str = ""
    """The column, if any, by whose dates this table ends before the earlier one did."""
    close: bool = False
    """Whether the tables, their training rows or their test rows differ in only a few units."""
    copies: int = 0
    """Exact copies of other rows, beyond the share that the earlier table had."""
    people_before: int = 0
    people: int = 0
    """With counts or trials, how many rows each table stands for."""
    followed: int = 0
    """Earlier rows that were censored, and have since been followed further or had their event."""


@dataclass(frozen=True)
class Standing:
    """What this run's study made of each row of the table."""

    units: np.ndarray
    selected: np.ndarray
    """A mask of the rows that the config's `rows` selects."""
    trained: np.ndarray
    tested: np.ndarray
    times: Mapping[str, np.ndarray]
    """As `percentiles_of_time` gives them."""
    copies: int = 0
    """How many rows it found to be exact copies, where chance can't have made them."""

    @property
    def few_rows(self) -> int:
        """Fewer rows than this may belong to only a few units."""
        return FEWEST_UNITS * int(np.bincount(self.units).max())


def unknown(rows: int, why: str) -> Overlap:
    return Overlap("unknown", why, np.ones(rows, dtype=bool), np.ones(rows, dtype=bool))


def find_overlap(
    old: RowHashes | None,
    frame: pd.DataFrame,
    has_classes: bool,
    standing: Standing,
    old_rows: int = 0,
) -> Overlap:
    """`old_rows` is the earlier table's size, for when its hashes are absent."""
    before = old_rows if old is None else len(old.values)
    by_size: dict[str, Any] = {
        "before": before,
        "close": abs(len(frame) - before) < standing.few_rows,
    }
    if old is None:
        return replace(unknown(len(frame), "its row hashes are not in private/"), **by_size)
    older = _ends_earlier(old, standing)
    key, *names = old.names.tolist()
    if not {*names, *old.counted, *filter(None, [str(old.follow_up)])} <= set(frame.columns):
        found = unknown(len(frame), "the table lacks some of its columns")
        return replace(found, older=older, **by_size)
    key = key if key in frame else ""
    new = hash_rows(
        frame, [key, *names], np.zeros(len(frame), dtype=bool), has_classes, old.counted.tolist()
    )
    if str(old.follow_up):
        new = with_follow_up(new, frame[str(old.follow_up)])
    method, why, partner = _match(old, new, frame)
    found = (
        unknown(len(frame), why) if method == "unknown" else _describe(method, old, new, partner)
    )
    close = _is_close(old, new, partner, standing)
    copies = min(standing.copies, _more_copies(old, new))
    found = replace(found, people_before=int(old.people), people=int(new.people))
    return replace(found, why=why, before=before, older=older, close=close, copies=copies)


def _more_copies(old: RowHashes, new: RowHashes) -> int:
    was, now = (pd.Series(combine(t.values, t.outcome)).duplicated().mean() for t in (old, new))
    return max(round((now - was) * len(new.values)), 0)


def _match(old: RowHashes, new: RowHashes, frame: pd.DataFrame) -> tuple[str, str, np.ndarray]:
    """The method, a remark, and each new row's place among the old: a guess, if unknown."""
    key, _, *predictors = new.names.tolist()
    if key:
        partner = _pair(old.key, new.key)
        if _ids_hold(old, new, partner):
            return "id", "", partner
    note = f"the values of {key} now belong to other rows" if key else ""
    block = _by_position(old, new)
    if block is not None and _outcomes_hold(old, new, block):
        return "position", note, block
    partner = _by_values(old, new)
    # A query need not return the same rows in the same order.
    same_lines = len(partner) == len(old.values) and (partner >= 0).all()
    if same_lines and (old.outcome[partner] == new.outcome).all():
        return "values", note, partner
    if any(frame[name].isna().all() for name in predictors):
        return "unknown", "a blank column hides which rows are the same, without an `id`", partner
    if (partner >= 0).sum() <= NEGLIGIBLE * min(len(old.values), len(partner)):
        # Two samples of one population share a few look-alikes, whose outcomes need not agree.
        return "values", note, np.where(old.outcome[partner] == new.outcome, partner, -1)
    if np.mean(partner >= 0) <= NEGLIGIBLE or (
        _values_identify(old, new) and _outcomes_hold(old, new, partner)
    ):
        return "values", note, partner
    return "unknown", "different rows share their predictors' values, and need an `id`", partner


def _describe(method: Any, old: RowHashes, new: RowHashes, partner: np.ndarray) -> Overlap:
    seen = partner >= 0
    used = seen & old.used[partner]
    revised = seen & (old.values[partner] != new.values)
    corrected, followed = used & (old.outcome[partner] != new.outcome), 0
    if str(old.follow_up):
        # A censored row may go on, or have its event. What had ended must stay as it was.
        ended, was = old.ended[partner], old.followed[partner]
        moved = used & ~np.isclose(was, new.followed)
        followed = int((~ended & (corrected | (moved & (new.followed > was)))).sum())
        corrected = np.where(ended, corrected | moved, moved & ~corrected & (new.followed < was))
    counts = (int(revised.sum()), int(corrected.sum()), len(old.values) - int(seen.sum()))
    return Overlap(method, "", ~seen, ~used, *counts, followed=followed)


def _is_close(old: RowHashes, new: RowHashes, partner: np.ndarray, standing: Standing) -> bool:
    """Rows that are the same count as close too, since a weight or an exposure may differ."""
    arrived = partner < 0
    if len(old.values) - (~arrived).sum() >= _SIDES * standing.few_rows:
        return False
    differs = arrived | (old.values[partner] != new.values) | (old.outcome[partner] != new.outcome)
    # A column that is restated in every row does not hide a new row in the other columns.
    counts = [
        len(pd.unique(standing.units[rows & side]))
        for rows in (arrived, differs)
        for side in (standing.selected, standing.trained, standing.tested)
    ]
    return not differs.any() or any(0 < count < FEWEST_UNITS for count in counts)


def _ends_earlier(old: RowHashes, standing: Standing) -> str:
    """The latest birthday among other customers is as often earlier as later, but not by much."""
    units = min(int(old.units), len(pd.unique(standing.units)))
    pairs = {
        name: (times, standing.times[name][-1])
        for name, times in zip(old.clocks.tolist(), old.times, strict=True)
        if name in standing.times
    }
    if any(end > times[-1] for times, end in pairs.values()):
        return ""
    chances = {name: np.mean(times[:-1] <= end) ** units for name, (times, end) in pairs.items()}
    return next((name for name, chance in chances.items() if chance < _UNLIKELY), "")


def _pair(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Each new row's place among the old, or -1. An old row answers for one new row only."""

    def numbered(hashes: np.ndarray) -> np.ndarray:
        repeat = pd.Series(hashes).groupby(hashes, sort=False).cumcount()
        return combine(hashes, repeat.to_numpy(np.uint64))

    return pd.Index(numbered(old)).get_indexer(numbered(new))


def _agreement(old: np.ndarray, new: np.ndarray) -> tuple[float, float]:
    """The share of pairs that are equal, and the share that would be by chance."""
    codes, distinct = pd.factorize(np.concatenate([old, new]))
    first, second = (np.bincount(part, minlength=len(distinct)) for part in np.split(codes, 2))
    return float(np.mean(old == new)), float(first @ second / len(old) ** 2)


def _beyond_chance(old: np.ndarray, new: np.ndarray, kappa: float) -> bool:
    equal, chance = _agreement(old, new)
    return equal - chance > kappa * (1 - chance)


def _ids_hold(old: RowHashes, new: RowHashes, partner: np.ndarray) -> bool:
    """False where each extract numbers its rows afresh: no predictor then follows the id."""
    seen = partner >= 0
    if seen.sum() < FEWEST_PAIRS or np.mean(old.values[partner[seen]] == new.values[seen]) == 1:
        return True
    pairs = zip(old.sketch[:, partner[seen]], new.sketch[:, seen], strict=True)
    return any(_beyond_chance(before, after, 0.5) for before, after in pairs)


def _outcomes_hold(old: RowHashes, new: RowHashes, partner: np.ndarray) -> bool:
    """False where the same cells of a design come with another period's outcomes."""
    used = (partner >= 0) & old.used[partner]
    before, after = old.outcome[partner[used]], new.outcome[used]
    if str(old.follow_up) and (ended := old.ended[partner[used]]).any():
        same = np.isclose(old.followed[partner[used]], new.followed[used]) & (before == after)
        return bool(same[ended].mean() > 0.5)
    return bool((before == after).all()) or _beyond_chance(before, after, 0.2)


def _by_position(old: RowHashes, new: RowHashes) -> np.ndarray | None:
    """The old table, in order, at the top or the bottom of the new one, or the reverse."""
    rows, added = len(old.values), len(new.values) - len(old.values)
    for start in (0, -added) if added < 0 else ():
        part = np.arange(start, start + len(new.values))
        if (old.values[part] == new.values).all():
            return part
    for start in (0, added) if added >= 0 else ():
        block = slice(start, start + rows)
        columns = (_agreement(*pair) for pair in zip(old.sketch, new.sketch[:, block], strict=True))
        # One unchanged column of many values is proof enough, if others were restated.
        if (
            (old.values == new.values[block]).all()
            or any(equal == 1 and chance < NEGLIGIBLE for equal, chance in columns)
            or _same_irregular_outcomes(old.outcome[old.used], new.outcome[block][old.used])
        ):
            partner = np.full(len(new.values), -1)
            partner[block] = np.arange(rows)
            return partner
    return None


def _same_irregular_outcomes(old: np.ndarray, new: np.ndarray) -> bool:
    """So is a long run of outcomes, unless sorting or a design of matched sets would repeat it."""
    if not np.array_equal(old, new) or len(old) <= _LONGEST_PERIOD:
        return False
    changes = min(np.count_nonzero(old[lag:] != old[:-lag]) for lag in range(1, _LONGEST_PERIOD))
    return bool(changes >= FEWEST_PAIRS)


def _by_values(old: RowHashes, new: RowHashes) -> np.ndarray:
    """Rows that are the same in full pair first, and then those with another outcome."""
    partner = _pair(combine(old.values, old.outcome), combine(new.values, new.outcome))
    free = np.setdiff1d(np.arange(len(old.values)), partner)
    later = _pair(old.values[free], new.values[partner < 0])
    partner[partner < 0] = np.append(free, -1)[later]
    return partner


def _values_identify(old: RowHashes, new: RowHashes) -> bool:
    """Whether equal values mean the same row: few repeat, or all the one-off rows are back."""
    single = old.values[~pd.Series(old.values).duplicated(keep=False).to_numpy()]
    if len(single) >= (1 - NEGLIGIBLE) * len(old.values):
        return True
    return len(single) >= FEWEST_PAIRS and pd.Series(single).isin(new.values).mean() >= 0.99


def to_record(overlap: Overlap) -> dict[str, Any]:
    """Row numbers as "1-3,7", which a replay can use where the hashes are not at hand."""
    record = dict(vars(overlap))
    for name in ("arrived", "unused"):
        ends = np.flatnonzero(np.diff(record[name], prepend=False, append=False)).reshape(-1, 2)
        record[name] = ",".join(f"{a + 1}-{b}" if b > a + 1 else f"{b}" for a, b in ends.tolist())
    return record


def from_record(record: dict[str, Any], rows: int) -> Overlap:
    masks: dict[str, Any] = {name: np.zeros(rows, dtype=bool) for name in ("arrived", "unused")}
    for name, mask in masks.items():
        for span in filter(None, record[name].split(",")):
            first, _, last = span.partition("-")
            mask[int(first) - 1 : int(last or first)] = True
    return Overlap(**(record | masks))
