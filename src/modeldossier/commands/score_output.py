"""Write scores in the format that the file's name asks for. Users' text stays text in each."""

import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldossier.contract.scores import Scores
from modeldossier.errors import InputError
from modeldossier.reading.kinds import as_written
from modeldossier.reading.numbers import matches
from modeldossier.tables import FORMULA_STARTS, guarded

_SHEET_ROWS = 1_048_575
_ROWS_AT_ONCE = 1 << 17
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_TEXT = ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".out")


def check_format(path: Path) -> None:
    suffix = _suffix(path)
    typed = suffix in (".parquet", ".pq", ".xlsx") and suffix == path.suffix.lower()
    # A name such as scores.2024-01 has no suffix that promises a format.
    if not typed and suffix not in _TEXT and suffix[1].isalpha():
        raise InputError(
            f"{path.name} is not a kind of file that scores are written to. End its name in .csv, "
            ".tsv, .parquet or .xlsx."
        )


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def write_scores(scores: Scores, path: Path) -> None:
    with whole_file(path) as draft:
        _write(scores, path, draft)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A file appears whole or not at all. A pipe or a device is written to directly."""
    if path.exists() and not path.is_file():
        yield path
        return
    draft = path.resolve().with_name(f".{path.name}.part")
    try:
        yield draft
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)


def _write(scores: Scores, named: Path, path: Path) -> None:
    suffix, table = _suffix(named), scores.table
    if suffix in (".parquet", ".pq"):
        from pyarrow.parquet import write_table

        write_table(in_plain_words(scores), path)
    elif suffix == ".xlsx":
        _write_workbook(table, path)
    else:
        with _opened(named, path) as file:
            _write_text(table, file, "\t" if suffix in (".tsv", ".tab") else ",")


def in_plain_words(scores: Scores) -> pa.Table:
    table = scores.table
    for place in range(table.num_columns - scores.worded, table.num_columns):
        words = table[place].cast(pa.large_string())
        table = table.set_column(place, table.column_names[place], words)
    return table


@contextmanager
def _opened(named: Path, path: Path) -> Iterator[Any]:
    suffix = named.suffix.lower()
    if suffix == ".zip":
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(named.stem, "w", force_zip64=True) as file,
        ):
            yield file
    elif codec := {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(suffix):
        with pa.output_stream(path, compression=codec) as file:
            yield file
    else:
        with lzma.open(path, "wb") if suffix == ".xz" else path.open("wb") as file:
            yield file


def _write_text(table: pa.Table, file: Any, delimiter: str) -> None:
    """Arrow's own writer would quote every name and every empty flag, and pandas' is slow."""
    header = _fields(pa.array(table.column_names), "", delimiter).to_pylist()
    file.write(f"{delimiter.join(header)}\n".encode())
    for batch in table.to_batches(_ROWS_AT_ONCE):
        named = zip(batch.columns, table.column_names, strict=True)
        fields = [_fields(column, name, delimiter) for column, name in named]
        fields[-1] = pc.binary_join_element_wise(fields[-1], "\n", "")
        lines = pc.binary_join_element_wise(*fields, delimiter)
        whole = pa.ListArray.from_arrays([0, len(lines)], lines)
        file.write(pc.binary_join(whole, "")[0].as_buffer())


def _fields(column: pa.Array, name: str, delimiter: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _fields(column.dictionary, name, delimiter).take(column.indices).fill_null("")
    text = _text(column, name).cast(pa.string()).fill_null("")
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return text
    awkward = matches(text, rf'^[{"".join(map(_escaped, FORMULA_STARTS))}]|["\r\n;{delimiter}]')
    if not awkward.any():
        return text
    safe = [_quoted(str(guarded(cell)), delimiter) for cell in text.filter(awkward).to_pylist()]
    return pc.replace_with_mask(text, pa.array(awkward), pa.array(safe, pa.string()))


def _text(column: pa.Array, name: str) -> pa.Array:
    text = as_written(column, name)
    if pa.types.is_duration(column.type):
        return _text(pa.array(column.to_numpy(False) / np.timedelta64(1, "s")), name)
    if not pa.types.is_floating(column.type):
        return text
    # A workbook holds the ID 123456789012 as a float, which Arrow would write with an exponent.
    values = column.to_numpy(zero_copy_only=False)
    long = (np.abs(values) >= 1e6) & (np.abs(values) < 2.0**63) & (np.floor(values) == values)
    if not long.any():
        return text
    digits = pa.array(values[long].astype(np.int64)).cast(pa.string())
    return pc.replace_with_mask(text, pa.array(long), digits)


def _escaped(character: str) -> str:
    return rf"\x{ord(character):02x}"


def _quoted(text: str, delimiter: str) -> str:
    # Some spreadsheets split at a semicolon too, and would start a cell after it.
    needed = any(character in text for character in f'"\r\n;{delimiter}')
    return '"' + text.replace('"', '""') + '"' if needed else text


def _write_workbook(table: pa.Table, path: Path) -> None:
    from xlsxwriter import Workbook

    if len(table) > _SHEET_ROWS:
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows, and there are {len(table):,} scores. End the "
            "output's name in .csv or .parquet."
        )
    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("scores")
        sheet.freeze_panes(1, 0)
        for place, name in enumerate(table.column_names):
            sheet.write_string(0, place, name)
        columns = map(_cells, table.columns, table.column_names)
        for row, cells in enumerate(zip(*columns, strict=True), start=1):
            for place, cell in enumerate(cells):
                if isinstance(cell, str):
                    sheet.write_string(row, place, cell)
                elif cell is not None:
                    sheet.write_number(row, place, cell)


def _cells(column: pa.ChunkedArray, name: str) -> list[Any]:
    """A sheet's numbers are finite and have 15 digits, so a longer ID goes in as text."""
    array = column.combine_chunks()
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        most = 10**15 if pa.types.is_integer(array.type) else np.inf
        cells = array.to_pylist()
        return [c if c is None or abs(c) < most else None if c != c else str(c) for c in cells]
    return [cell or None for cell in _text(array, name).to_pylist()]
