"""Score a table's file from a dossier's model.json."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from modeldossier.commands.score_output import check_format, in_plain_words, write_scores
from modeldossier.config.table import TableOptions
from modeldossier.contract.model_file import glm_of, model_file_in, read_model
from modeldossier.contract.reasons import Reasons
from modeldossier.contract.scores import Scores, score_rows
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
    model_file = model_file_in(dossier)
    score = _scorer(model_file, name, reasons, lowering)
    check_output(output, table, model_file)
    check_format(output)
    try:
        scores = score(table, options, keep, allow)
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
    scores = _scorer(dossier / "model.json", name, reasons, lowering)(source, options, keep, allow)
    frame = in_plain_words(scores).to_pandas()
    if isinstance(source, pd.DataFrame):
        frame.index = source.index
    frame.attrs["notes"] = scores.notes
    return frame, scores.flagged


def _scorer(file: Path, name: str | None, reasons: int, lowering: bool) -> Callable[..., Scores]:
    """For the dossier's subject, unless `name` asks for its GLM."""
    model = read_model(file)
    about = model.get("subject", {})
    if about.get("held") and name in (None, about["name"]):
        # Scoring a GLM should not pay for these imports.
        from modeldossier.contract.held_subject import HeldSubject

        subject = HeldSubject.of(model)
        asked = subject.reasons(reasons, lowering)
        return partial(score_rows, model, reasons=asked, subject=subject)
    glm = glm_of(model, name)
    return partial(score_rows, glm, reasons=Reasons.asked(glm, file.parent, reasons, lowering))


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
