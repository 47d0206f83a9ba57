"""Whether the table as a whole is what a working feed would send."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.config.refresh import RefreshOptions
from modeldossier.refresh.overlap import Overlap
from modeldossier.wording import counted, percent

Finding = tuple[str, bool, str]
"""The check, whether it asks for a review, and a sentence."""
SHORT_BATCH = 0.5
_FEWEST_COPIES, _COPIED_SHARE = 30, 0.25


@dataclass(frozen=True)
class Past:
    """What the earlier dossiers say of this table, beyond the rows that they share with it."""

    approved_since: bool = False
    """The baseline is later than the table before this one, and so takes its place."""
    same_file: bool = False
    """An earlier dossier had this very file, and another file has come between."""
    stale_since: str | None = None
    """The day since which every refresh has found this very file, if that is too long."""


def feed_table(
    overlap: Overlap,
    since_last: Overlap | None,
    past: Past,
    has_outcome: np.ndarray,
    strangers: Mapping[str, int],
    options: RefreshOptions,
    changes: Sequence[Finding] = (),
) -> pd.DataFrame:
    """One row for each finding. `strangers` counts the classes that the baseline lacks.

    `changes` are in the models, and come first.
    """
    last = None if past.approved_since else since_last
    found = [
        *changes,
        *(_rolled_back(overlap, last, past) or _progress(overlap, last, has_outcome, options)),
        *_copied(overlap, last),
        *_outcomes(strangers, overlap, options),
    ]
    if past.stale_since:
        text = (
            f"The feed seems to have stopped: its file has not changed since {past.stale_since}, "
            f"which is over the limit of {options.stale_after} days."
        )
        found.insert(0, ("stale", True, text))
    return pd.DataFrame(found, columns=["check", "review", "text"]).astype({"review": bool})


def _rolled_back(overlap: Overlap, last: Overlap | None, past: Past) -> list[Finding]:
    signs = []
    for other, whose in ((last, "the table before"), (overlap, "the baseline's table")):
        if other and other.gone and not other.arrived.any():
            signs.append(f"it has no new row, and lacks {counted(other.gone, 'row')} of {whose}")
        if other and other.older:
            signs.append(f"its dates in {other.older} end earlier than those of {whose}")
    latest = last or overlap
    # A feed that recovers sends its last good file again.
    if past.same_file and (latest.gone or latest.revised or len(latest.arrived) <= latest.before):
        signs.append("it is the very file that was used before a later one came")
    return [("older", True, f"The table seems to have gone back: {sign}.") for sign in signs[:1]]


def _progress(
    overlap: Overlap, last: Overlap | None, has_outcome: np.ndarray, options: RefreshOptions
) -> Iterator[Finding]:
    other, whose = (last, "the table before") if last else (overlap, "the baseline's table")
    rows, known = len(other.arrived), other.method != "unknown"
    before, is_shared = other.before, known and (~other.arrived).mean() > SHORT_BATCH
    if other.people_before and not is_shared:
        rows, before = other.people, other.people_before
    lost = 1 - rows / before if before else 0.0
    sizes = f"{counted(rows, 'row')}, {percent(lost)} fewer than {whose}"
    if is_shared:
        if lost >= options.rows_lost:
            yield "shorter", True, f"The table has {sizes}, of which it lacks {other.gone:,}."
    elif last and lost >= max(SHORT_BATCH, options.rows_lost):
        yield "shorter", True, f"The table has only {sizes}."
    elif not known and lost >= options.rows_lost:
        yield "shorter", False, f"The table has {sizes}. Check that it is not an older extract."
    news = other.followed or other.arrived.any() or (other.unused & has_outcome).any()
    if known and not (news or other.revised or other.corrected or other.gone):
        if last:
            text = "The feed seems to have stalled: its file is new, but no row or outcome is."
            yield "stale", True, text
        else:
            yield "stale", False, "The table holds the baseline's rows and no others."


def _copied(overlap: Overlap, last: Overlap | None) -> list[Finding]:
    """A batch that was loaded twice would pass for new evidence."""
    texts = [
        f"The feed seems to have sent rows twice: about {other.copies:,} more rows are exact "
        f"copies of others than in {whose}."
        for other, whose in ((last, "the table before"), (overlap, "the baseline's table"))
        if other and other.copies >= max(_FEWEST_COPIES, _COPIED_SHARE * other.arrived.sum())
    ]
    return [("copies", True, text) for text in texts[:1]]


def _outcomes(
    strangers: Mapping[str, int], overlap: Overlap, options: RefreshOptions
) -> Iterator[Finding]:
    if strangers:
        rows = counted(sum(strangers.values()), "row")
        text = f"The outcome has a class that the baseline's model cannot predict, in {rows}."
        yield "new_class", True, text
    if overlap.followed:
        text = (
            f"{overlap.followed:,} of the baseline's rows have been followed further or have had "
            "their event, as is normal. They are no evidence on the frozen model."
        )
        yield "followed", False, text
    used = int((~overlap.unused).sum())
    if used and overlap.corrected / used >= options.corrected:
        text = (
            f"The outcome has changed in {overlap.corrected:,} of the {used:,} rows that the "
            "baseline was trained or tested on."
        )
        yield "corrected", True, text
