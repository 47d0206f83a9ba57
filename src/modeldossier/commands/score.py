"""Score a table's file from a dossier's model.json."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from modeldossier.commands.score_output import check_format, in_plain_words, write_scores
from modeldossier.config.table import TableOptions
from modeldossier.contract.model_file import open_model
from modeldossier.contract.reasons import Reasons
from modeldossier.contract.scores import score_rows
from modeldossier.errors import InputError
from modeldossier.seal.manifest import MANIFEST

_WHERE_TO_SET = "To set a key of `table`, write that section in a file and name it with --config."


def score_file(
    dossier: Path,
    table: Path,
    output: Path,
    options: TableOptions,
    keep: Sequence[str] = (),
    allow: Sequence[str] = (),
    name: str | None = None,
    *,
    reasons: int = 0,
    lowering: bool = False,
) -> list[str]:
    """Write a prediction for each row, in order, and return what the user should be told."""
    model_file = dossier if dossier.is_file() else dossier / "model.json"
    model = open_model(model_file, name)
    check_output(output, table, model_file)
    check_format(output)
    asked = Reasons.asked(model, model_file.parent, reasons, lowering)
    try:
        scores = score_rows(model, table, options, keep, allow, asked)
    except InputError as error:
        if "`table." in str(error):
            raise InputError(f"{error}\n{_WHERE_TO_SET}") from None
        raise
    write_scores(scores, output)
    return scores.notes


def score_frame(
    dossier: Path,
    table: pd.DataFrame | str | Path,
    reading: Mapping[str, Any],
    keep: Sequence[str],
    allow: Sequence[str],
    name: str | None = None,
    *,
    reasons: int = 0,
    lowering: bool = False,
) -> tuple[pd.DataFrame, int]:
    """The same scores as a frame, and the number of flagged rows."""
    try:
        options = TableOptions.model_validate(reading)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"`reading` is wrong at {fault['loc'][0]!r}: {fault['msg']}.") from None
    keep, allow = ([names] if isinstance(names, str) else names for names in (keep, allow))
    source = table if isinstance(table, pd.DataFrame) else Path(table)
    model = open_model(dossier / "model.json", name)
    asked = Reasons.asked(model, dossier, reasons, lowering)
    scores = score_rows(model, source, options, keep, allow, asked)
    frame = in_plain_words(scores).to_pandas()
    if isinstance(source, pd.DataFrame):
        frame.index = source.index
    frame.attrs["notes"] = scores.notes
    return frame, scores.flagged


def check_output(output: Path, *inputs: Path) -> None:
    if output.resolve() in map(Path.resolve, inputs):
        raise InputError(
            f"--output would overwrite {output}, which is an input. Name another file."
        )
    if any(
        (folder / MANIFEST).exists() and (folder / "model.json").exists()
        for folder in output.resolve().parents
    ):
        raise InputError(
            "--output is inside a dossier, and would break its seal. Name another file."
        )
    if not output.resolve().parent.is_dir() or output.is_dir():
        raise InputError(f"Cannot write {output}. Name a file in a folder that exists.")
