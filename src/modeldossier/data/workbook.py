"""Read one sheet of an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from modeldossier.config.table import TableOptions
from modeldossier.data.layout import RawTable, header_position, note, title_note
from modeldossier.data.levels import level_name
from modeldossier.data.limits import check_size
from modeldossier.errors import InputError, suggestion


def read_workbook(path: Path, options: TableOptions) -> RawTable:
    sheets = sheets_with_tables(path, options.sheet)
    if len(sheets) != 1:
        choice = f"Set `table.sheet` to one of {', '.join(map(repr, sheets))}."
        raise InputError(
            f"{path.name} has {len(sheets)} sheets with a table. {choice if sheets else ''}".strip()
        )
    [(name, sheet)] = sheets.items()
    check_size(sheet.height - 1, sheet.width)
    rows = sheet.to_python(skip_empty_area=False)
    top = [[_text(cell) for cell in row] for row in rows[: 200 + (options.header_row or 0)]]
    header = options.header_row - 1 if options.header_row else header_position(top)
    if header >= len(rows):
        raise InputError(f"Sheet {name!r} has no row {header + 1} to take the column names from.")
    columns = [_column(cells[1:]) for cells in zip(*rows[header:], strict=True)]
    source = note("sheet", f"The table is the workbook's sheet {name!r}.")
    return RawTable(top[header], columns, (source, *title_note(top[:header])))


def sheets_with_tables(path: Path, wanted: str | None = None) -> dict[str, Any]:
    """The wanted sheet, or else the visible ones that hold more than a note."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            if wanted is not None:
                if wanted not in book.sheet_names:
                    names = ", ".join(map(repr, book.sheet_names))
                    hint = suggestion(wanted, book.sheet_names) or f" It has {names}."
                    raise InputError(f"{path.name} has no sheet {wanted!r} (`table.sheet`).{hint}")
                return {wanted: book.get_sheet_by_name(wanted)}
            sheets = {
                sheet.name: book.get_sheet_by_name(sheet.name)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
                and sheet.typ == SheetTypeEnum.WorkSheet
            }
    except CalamineError as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook ({error}). Save it again, with no password."
        ) from None
    filled = {name: sheet for name, sheet in sheets.items() if sheet.height > 1}
    return {name: sheet for name, sheet in filled.items() if sheet.width > 1} or filled


def _column(cells: Sequence[Any]) -> pa.ChunkedArray:
    if {type(cell) for cell in cells if cell != ""} <= {float, int}:
        numbers = [None if cell == "" else float(cell) for cell in cells]
        return pa.chunked_array([numbers], pa.float64())
    return pa.chunked_array([[_text(cell) for cell in cells]], pa.string())


def _text(cell: Any) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return cell if isinstance(cell, str) else level_name(str(cell))
