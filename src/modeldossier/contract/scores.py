"""A prediction for each row of a table, with what joins it to its row and why to doubt it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from modeldossier.config.table import TableOptions
from modeldossier.contract.examine import Oddity, examine, is_exposure
from modeldossier.contract.intake import Intake, take_in
from modeldossier.contract.reasons import Reasons
from modeldossier.errors import InputError
from modeldossier.models.glm.scoring import ModelFile, score_table
from modeldossier.reading.columns import require_names
from modeldossier.wording import counted, listed

if TYPE_CHECKING:
    from modeldossier.contract.held_subject import HeldSubject


@dataclass(frozen=True)
class Scores:
    table: pa.Table
    """The predictions, the id or the row number, the kept columns, `flags` and any reasons."""
    flagged: int
    notes: list[str]
    worded: int
    """How many of the last columns are our own words, which are kept as codes until written."""


def score_rows(
    model: ModelFile,
    source: Path | pd.DataFrame,
    options: TableOptions,
    keep: Sequence[str] = (),
    allow: Collection[str] = (),
    reasons: Reasons | None = None,
    subject: "HeldSubject | None" = None,
) -> Scores:
    """A column that does not fit the model is refused, unless it is in `allow`.

    A `subject` is scored in the GLM's place.
    """
    intake = take_in(subject.to_read if subject else model, source, options, keep)
    frame = intake.table.frame
    require_names(allow, frame.columns, "--allow", "a column of the model")
    oddities, misfits = subject.examine(intake.table) if subject else examine(model, intake.table)
    if refused := [misfit for misfit in misfits if misfit.column not in allow]:
        names = " ".join(f"--allow {_quoted(misfit.column)}" for misfit in refused)
        closing = f"If the values are right as they are, add {names} to score and flag those rows."
        raise InputError("\n".join([*map(str, refused), f"Nothing was scored. {closing}"]))
    # What shows only in the column as a whole is flagged on every row.
    shown = {oddity.column for oddity in oddities if oddity.flagged and oddity.rows.mean() > 0.25}
    oddities += [
        Oddity(misfit.column, np.ones(len(frame), dtype=bool), "does not fit as a whole")
        for misfit in misfits
        if misfit.column not in shown
    ]
    flags, flagged = _flags([oddity for oddity in oddities if oddity.flagged], len(frame))
    frame = subject.seen(intake.table) if subject else _finite(frame)
    predictions = subject.predict(frame) if subject else _predictions(model, frame)
    ours = [(name, pa.array(column, from_pandas=True)) for name, column in predictions.items()]
    words, notes = {"flags": flags}, list(_notes(model, intake, oddities, flagged))
    if subject:
        notes.insert(0, f"These are the predictions of the {model['subject']['label']}.")
    if reasons:
        found = reasons.columns(frame, predictions.notna().all(axis=1).to_numpy())
        words |= {f"reason_{place}": column for place, column in enumerate(found, 1)}
        notes.append(reasons.note)
    return Scores(_side_by_side(ours, intake, words), flagged, notes, len(words))


def _quoted(name: str) -> str:
    return name if name.isidentifier() else repr(name)


def _finite(frame: pd.DataFrame) -> pd.DataFrame:
    numbers = (name for name, column in frame.items() if column.dtype.kind == "f")
    if infinite := [name for name in numbers if np.isinf(frame[name].to_numpy()).any()]:
        return frame.replace({name: [np.inf, -np.inf] for name in infinite}, np.nan)
    return frame


def _predictions(model: ModelFile, frame: pd.DataFrame) -> pd.DataFrame:
    with np.errstate(all="ignore"):  # Such a row is flagged.
        rates = score_table(model | {"exposure": None}, frame)
    if model["exposure"] is None:
        return rates
    exposure = frame[model["exposure"]].to_numpy()
    return rates.mul(np.where(is_exposure(exposure), exposure, np.nan), axis=0)


def _tells_apart(ids: pa.Array) -> bool:
    if pa.types.is_dictionary(ids.type):
        ids = ids.dictionary_decode()
    return not pa.types.is_nested(ids.type) and pc.count_distinct(ids).as_py() == len(ids)


def _side_by_side(
    predictions: list[tuple[str, pa.Array]], intake: Intake, words: dict[str, pa.Array]
) -> pa.Table:
    """Where two columns would share a name, the user's gets a suffix, and a class never does."""
    taken = {name for name, _ in predictions}

    def unused(name: str, suffix: str) -> str:
        while name in taken:
            name += suffix
        taken.add(name)
        return name

    last, numbers = [(unused(name, "_"), column) for name, column in words.items()], []
    # Until a row is left out, a line's place in the output is its row's number.
    if intake.key is None or (intake.left_out and not _tells_apart(intake.carried[intake.key])):
        numbers = [(unused("row", "_"), pa.array(intake.table.frame.index.to_numpy()))]
    carried = [(unused(name, "_kept"), column) for name, column in intake.carried.items()]
    first = int(intake.key is not None)
    return pa.table(dict([*predictions, *carried[:first], *numbers, *carried[first:], *last]))


def _flags(oddities: Sequence[Oddity], rows: int) -> tuple[pa.Array, int]:
    """Each row's flags, which are joined once for each combination that occurs."""
    codes, texts = np.zeros(rows, dtype=np.int32), [""]
    for oddity in oddities:
        reason = ", ".join(filter(None, [f"{oddity.column} {oddity.fault}", oddity.outcome]))
        places, before = pd.factorize(codes[oddity.rows])
        codes[oddity.rows] = len(texts) + places
        texts += [f"{texts[code]}; {reason}" if code else reason for code in before]
    return pa.DictionaryArray.from_arrays(codes, texts), int(np.count_nonzero(codes))


def _notes(
    model: ModelFile, intake: Intake, oddities: Sequence[Oddity], flagged: int
) -> Iterator[str]:
    numbers = intake.table.frame.index.to_numpy()
    yield from intake.notes
    by_reason = defaultdict(list)
    for row, reason in intake.left_out.items():
        by_reason[reason].append(row)
    for reason, rows in by_reason.items():
        yield f"Left out: {counted(len(rows), 'row')} ({_where(rows)}). Each {reason}."
    told = ("spellings_matched", "missing_tokens")
    yield from (said.text for said in intake.table.disclosures if said.code in told)
    if model["id"] is not None and intake.key is None:
        yield f"The table has no column {model['id']}, so the output gives row numbers."
    for oddity in oddities:
        odd = numbers[oddity.rows]
        found = f"{oddity.column} {oddity.fault} in {counted(len(odd), 'row')}"
        where = f" See {_where(odd[:4].tolist(), len(odd))}." if oddity.flagged else ""
        yield ", ".join(filter(None, [found, oddity.outcome])) + f".{where}"
    if flagged:
        yield (
            f"Flagged: {flagged:,} of {counted(len(numbers), 'row')}. The column `flags` gives "
            "each one's reasons."
        )


def _where(rows: list[int], count: int = 0) -> str:
    count = count or len(rows)
    shown = [*map(str, rows[:3]), *([f"{count - 3:,} more"] if count > 3 else [])]
    return f"row{'s' * (count > 1)} {listed(shown)}"
