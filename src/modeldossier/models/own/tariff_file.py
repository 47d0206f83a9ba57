"""Read the lines of a rating table, as a dossier writes it or as a person types it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from modeldossier.config.table import TableOptions
from modeldossier.errors import InputError
from modeldossier.models.own.engine import ModelError
from modeldossier.reading.cells import MIXED, as_text
from modeldossier.reading.distinct import MISSING_TOKENS
from modeldossier.reading.kinds import as_written
from modeldossier.reading.layout import RawTable, clean_name
from modeldossier.reading.read import Roles, joined, read_cells, type_table
from modeldossier.wording import listed

VALUES = ("relativity", "coefficient", "points")
SLOPE = re.compile(r"slope(?:_([0-3]))?(?:_([1-3]))?")
_PLACE_TEXT, _PLACE_NUMBERS = ("level", "kind", "scale"), ("lower", "upper", "at")
_TEXT = ("predictor", "other", "class", *_PLACE_TEXT, *(f"other_{c}" for c in _PLACE_TEXT))
_ENDS = ("lower", "upper", "other_lower", "other_upper")
_NUMBERS = (*_PLACE_NUMBERS, *(f"other_{c}" for c in _PLACE_NUMBERS), "valid_from", "valid_to")
_OPEN = r"(?i)[-+−]?\s*(inf|infinity|∞|low|high|min|max)|\+"
_EXACT = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def read_lines(path: Path, sheet: str | None) -> pd.DataFrame:
    """Text is "" where blank, and numbers NaN. The index counts the rows below the headings."""
    try:
        raw = read_cells(path, TableOptions(sheet=sheet), Roles())
    except InputError as error:
        # The keys under `table` are for the data, and would not help here.
        said = str(error).replace("`table.sheet`", "`sheet`")
        raise ModelError(re.sub(r",? or set `table\..*", ".", said)) from None
    names = [clean_name(name).casefold().replace(" ", "_") for name in raw.names]
    if "predictor" not in names or not set(VALUES).intersection(names):
        raise ModelError(
            f"{path.name} needs the columns predictor, level, lower and upper, and one of "
            f"relativity, coefficient or points. It has {listed(raw.names)}."
        )
    cells = {}
    for name, column in zip(names, raw.columns, strict=True):
        if name in (*_TEXT, *_NUMBERS, *VALUES, "points_slope") or SLOPE.fullmatch(name):
            if name in cells:
                raise ModelError(f"{path.name} has two columns named {name}. Keep one.")
            cells[name] = joined(column)
    lines = pd.DataFrame({name: _text(column, name) for name, column in cells.items()})
    blank = (lines == "").all(axis=1)
    numeric = [name for name in cells if name not in _TEXT]
    lines = lines.assign(**_numbers({n: cells[n] for n in numeric}, lines, raw.delimiter, path))
    lines = lines.assign(**{name: "" for name in _TEXT if name not in lines})
    lines = lines.assign(**{name: np.nan for name in _NUMBERS if name not in lines})
    lines = lines[~blank].set_axis(np.flatnonzero(~blank) + 1)
    # A predictor is often named only on the first of its lines.
    return lines.assign(predictor=lines["predictor"].replace("", None).ffill().fillna(""))


def _text(cells: pa.Array, name: str) -> pd.Series:
    text = as_written(as_text(cells), name).to_pandas().fillna("").astype(str)
    # A dossier's tables put a quote before text that a spreadsheet would take for a formula.
    text = text.str.replace(r"^'(?=[-=+@'\t\r])", "", regex=True)
    return text.str.strip().str.normalize("NFC")


def _numbers(
    cells: dict[str, pa.Array], text: pd.DataFrame, delimiter: str | None, path: Path
) -> dict[str, np.ndarray]:
    """Plain numbers are taken as they are, and any other column goes to the table's reader."""
    found, written = {}, {}
    for name, column in cells.items():
        gap = text[name].isin(["", *MISSING_TOKENS])
        gap |= text[name].str.fullmatch(_OPEN) & (name in _ENDS)
        is_plain = (gap | text[name].str.fullmatch(_EXACT)).all()
        if is_plain and (delimiter in (",", None)) and column.type != MIXED:
            found[name] = np.array(
                [np.nan if g else float(t) for g, t in zip(gap, text[name], strict=True)]
            )
        else:
            kept = pa.array(np.arange(len(gap)), mask=gap.to_numpy())
            written[name] = pa.chunked_array([column.take(kept)])
    if written:
        raw = RawTable(list(written), list(written.values()), delimiter=delimiter)
        try:
            typed = type_table(raw, TableOptions(), Roles(numeric=list(written))).frame
        except InputError as error:
            fault = str(error).partition(". Correct it")[0].partition(" Set `table")[0].rstrip(".")
            fault = fault.partition(". Write the whole")[0]
            raise ModelError(f"In {path.name}: {fault}. Write it as a plain number.") from None
        found |= {name: column.to_numpy() for name, column in typed.items()}
    return found
