"""Read a table from a file or a frame. Each format has a reader, and all share the typing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from modeldossier.config.table import TableOptions
from modeldossier.disclosure import Disclosure, Severity
from modeldossier.errors import InputError, suggestion
from modeldossier.reading.cells import MIXED, as_text
from modeldossier.reading.distinct import MISSING_TOKENS, Column, ColumnReading
from modeldossier.reading.form import Known
from modeldossier.reading.formats import read_file, read_frame
from modeldossier.reading.kinds import is_text, type_column
from modeldossier.reading.layout import RawTable, note, tidy
from modeldossier.reading.limits import check_size
from modeldossier.reading.numbers import Mark, mark_shown
from modeldossier.reading.table import Table
from modeldossier.reading.written import written
from modeldossier.wording import counted, listed

_NOTES: dict[str, tuple[Severity, str]] = {
    "decimal_comma": ("note", "A comma was read as the decimal mark in {cells} of {columns}."),
    "formatted_numbers": (
        "note",
        "Thousands marks, currency signs or brackets for a minus were read in {cells} of "
        "{columns}.",
    ),
    "percentages": ("note", "Percentages were read as fractions of 1 in {cells} of {columns}."),
    "durations": ("note", "Durations were read as seconds in {cells} of {columns}."),
    "padded_codes": (
        "note",
        "Leading zeros in {cells} mark {columns} as labels, not quantities. "
        "`table.numeric` reads a column as numbers.",
    ),
    "padded_numbers": (
        "caution",
        "Despite leading zeros in {cells}, the many distinct values of {columns} were read as "
        "numbers. A column of codes belongs under `factors` or `exclude`.",
    ),
    "numbers_as_levels": (
        "caution",
        "Text in {cells} makes labels of the mostly numeric {columns}. "
        "Text that means missing belongs in `table.missing`.",
    ),
    "missing_as_level": (
        "caution",
        "Text that often means missing, such as NA, was kept as a level in {cells} of {columns}. "
        "If it does mean missing, it belongs in `table.missing`.",
    ),
    "levels_differ_in_case": (
        "caution",
        "Levels that differ only in capitals were kept apart in {cells} of {columns}, where they "
        "look like codes. `table.capitals` settles it.",
    ),
    "spellings_merged": (
        "note",
        "Labels that differ only in capitals or spaces were read as one level, which changed the "
        "spelling in {cells} of {columns}.",
    ),
    "spellings_matched": (
        "note",
        "Other capitals, spaces or leading zeros were matched to the model's levels in {cells} of "
        "{columns}.",
    ),
}


@dataclass(frozen=True)
class Roles:
    """What is known of the columns before they are read. Absent names are passed over."""

    text: Collection[str] = ()
    """Labels, even where they look like numbers."""
    numeric: Collection[str] = ()
    """These must be numbers."""
    ignore: Container[str] = ()
    """These are never refused."""
    time: str | None = None
    """Dates, periods or numbers."""
    key: str | None = None
    """Names each row, so its capitals are kept."""
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """More values that mean missing, by column."""
    known: Known = field(default_factory=Known)
    """A fitted model's columns. They are read as it knows them, whatever their other roles."""
    as_written: bool = False
    """Whether to fill in `Table.written`."""


def read_table(path: Path, options: TableOptions, **roles: Any) -> Table:
    """Read and type a file, whose suffix gives the format. The keywords are those of `Roles`."""
    given = Roles(**roles)
    raw = tidy(
        read_cells(path, options, given), given.ignore, keep_empty_rows=False, totals=options.totals
    )
    return type_table(raw, options, given)


def typed_table(frame: pd.DataFrame, options: TableOptions | None = None, **roles: Any) -> Table:
    """Type a frame as `read_table` types a file. Empty rows are kept, and the index is dropped."""
    given, options = Roles(**roles), options or TableOptions()
    raw = tidy(read_frame(frame), given.ignore, keep_empty_rows=True, totals=options.totals)
    return type_table(raw, options, given)


def read_cells(path: Path, options: TableOptions, roles: Roles) -> RawTable:
    text = {*roles.text, *roles.known.factors}
    numeric = {*roles.numeric, *options.numeric, *roles.known.numbers}
    try:
        return read_file(path, options, text, numeric)
    except OSError as error:
        nearby = [file.name for file in path.parent.glob("*")] if not path.exists() else []
        reason = error.strerror or str(error).rstrip(".")
        raise InputError(
            f"Cannot read {path.name}: {reason}.{suggestion(path.name, nearby)}"
        ) from None


def type_table(raw: RawTable, options: TableOptions, roles: Roles) -> Table:
    """It takes the columns out of `raw`, so that each one's text is freed once it is typed."""
    check_size(len(raw.columns[0]), len(raw.names))
    samples = _first_cells(raw, {*roles.text, *roles.known.factors, roles.time})
    mark = options.decimal or _mark_of_table(samples, raw.delimiter)
    as_known = not options.decimal and _keeps_marks(samples, raw.delimiter, roles.known)
    typed: dict[str, Column] = {}
    plain = {}
    for name in raw.names:
        known = roles.known.columns.get(name)
        missing = (*roles.missing.get(name, ()), *(known.form.missing if known else ()))
        own: dict[str, Any] = {"missing": (*options.missing, *missing)}
        own |= {"capitals": {name: "keep"}} if name == roles.key else {}
        how = ColumnReading(
            name, options.model_copy(update=own), known=known, mark=mark, delimiter=raw.delimiter
        )
        if known:
            how = replace(how, kind="numeric" if known.levels is None else "text")
            how = replace(how, expected=known.form.decimal if as_known else None)
        elif name in roles.text:
            how = replace(how, kind="text")
        elif name in roles.numeric or (name in options.numeric and name not in roles.ignore):
            how = replace(how, kind="numeric")
        elif name == roles.time:
            how = replace(how, kind="time")
        cells = joined(raw.columns.pop(0))
        column = _typed(cells, how, name in roles.ignore and not known)
        if roles.as_written and (values := written(cells, how, column)) is not column.values:
            plain[name] = values
        del cells
        typed[name] = replace(column, form=replace(column.form, missing=missing))
    frame = pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    # Arrow would otherwise hold on to the memory of the text.
    pa.default_memory_pool().release_unused()
    used = {name: column for name, column in typed.items() if name not in roles.ignore}
    return Table(
        frame,
        (*raw.disclosures, *_disclosures(used)),
        forms={name: column.form for name, column in typed.items()},
        delimiter=raw.delimiter,
        doubts={name: column.doubts for name, column in typed.items() if column.doubts},
        percentages={n: c.percentages for n, c in typed.items() if c.percentages is not None},
        written=plain,
    )


def _typed(cells: pa.Array, how: ColumnReading, ignored: bool) -> Column:
    try:
        return type_column(cells, how)
    except InputError:
        if not ignored or how.kind in ("numeric", "time"):
            raise
    written = [None if cell is None else str(cell) for cell in as_text(cells).to_pylist()]
    options = how.options.model_copy(update={"capitals": {how.name: "keep"}})
    return type_column(pa.array(written, pa.string()), replace(how, kind="text", options=options))


def joined(column: pa.ChunkedArray) -> pa.Array:
    """One array of plain strings holds at most 2 GB."""
    too_long = is_text(column.type) and column.nbytes >= 2**31
    return (column.cast(pa.large_string()) if too_long else column).combine_chunks()


def _first_cells(raw: RawTable, skipped: Container[str | None]) -> dict[str, pa.Array]:
    """The text in the first rows of the columns that may hold numbers."""
    samples = {}
    for name, column in list(zip(raw.names, raw.columns, strict=True))[:200]:
        if name in skipped or not is_text(as_text(column[:0]).type):
            continue
        first = column[:1000].combine_chunks()
        if first.type == MIXED:
            first = as_text(first.filter(pc.is_null(pc.struct_field(first, "number"))))
        values = pc.utf8_trim_whitespace(first.drop_null())
        gaps = pc.is_in(values, pa.array(["", *MISSING_TOKENS], values.type))
        samples[name] = values.filter(np.logical_not(gaps))
    return samples


def _mark_of_table(samples: Mapping[str, pa.Array], delimiter: str | None) -> Mark | None:
    """The decimal mark that most columns show. It settles 1,234 in the others."""
    marks = [mark_shown(values) for values in samples.values()]
    points, commas = marks.count("point"), marks.count("comma")
    if points > commas or (points and delimiter == ","):
        return "point"
    return "comma" if commas > points else None


def _keeps_marks(samples: Mapping[str, pa.Array], delimiter: str | None, known: Known) -> bool:
    """Whether nothing says that the table has other decimal marks than the model's own had."""
    marks = {name: c.form.decimal for name, c in known.columns.items() if c.form.decimal}
    shown = {name: mark_shown(samples[name], proved=True) for name in marks if name in samples}
    if any(mark not in (None, marks[name]) for name, mark in shown.items()):
        return False
    usual = {",": "point", ";": "comma"}.get(delimiter or "")
    moved = delimiter != known.delimiter and usual is not None and usual not in marks.values()
    return not moved or any(shown.values())


def _disclosures(columns: dict[str, Column]) -> list[Disclosure]:
    disclosures = []
    tokens: Counter[str] = Counter()
    notes: dict[str, Counter[str]] = defaultdict(Counter)
    for name, column in columns.items():
        tokens += column.missing
        for code, count in column.notes.items():
            notes[code] += Counter({name: count})
    if tokens:
        names = [name for name, column in columns.items() if column.missing]
        found = [f"“{token}” ({counted(count, 'cell')})" for token, count in sorted(tokens.items())]
        text = f"Taken as missing in {listed(names)}: {listed(found, len(found))}."
        disclosures.append(note("missing_tokens", text, names))
    for code, (severity, template) in _NOTES.items():
        if names := list(notes[code]):
            text = template.format(
                cells=counted(notes[code].total(), "cell"), columns=listed(names)
            )
            disclosures.append(Disclosure(code, "data", severity, text, tuple(names)))
    return disclosures
