"""All the tables as one Excel workbook, in which text is never a formula or a link."""

import math
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

_SHEET_ROWS = 1_048_575
_CELL_LETTERS = 32_767
# One line per data row is for programs, and would take longer to write than the whole report.
_SPLIT_ROWS = 10_000
_OF_THE_GLM = (
    *("active_sets", "chosen_config", "chosen_terms", "coefficients", "cv", "effects", "fits"),
    *("path", "pseudo_r2", "rating_curves", "rating_grids", "rating_table", "refit_coefficients"),
    *("refit_predictions", "scaling", "search", "sensitivity", "stability", "standardized"),
    "substitutes",
)


def write_workbook(
    tables: Mapping[str, pd.DataFrame],
    dossier: str,
    created: datetime,
    path: Path,
    *,
    is_review: bool = False,
) -> None:
    """`is_review` says that the subject is a user's own model."""
    contents = pd.DataFrame(
        [(name, len(tables[name]), _place(name, tables[name])) for name in sorted(tables)],
        columns=["table", "rows", "where"],
    )
    if is_review:
        of_glm = contents["table"].isin(_OF_THE_GLM)
        contents["about"] = of_glm.map({True: "the GLM, which is only a challenger", False: ""})
    with Workbook(path, {"in_memory": True}) as book:
        book.set_properties({"title": f"Tables of dossier {dossier}", "created": created})
        heading = book.add_format({"bold": True, "bg_color": "#F0F4F8", "bottom": 1})
        _write_sheet(book.add_worksheet("contents"), contents, heading)
        for name in sorted(tables):
            if _fits(name, tables[name]):
                _write_sheet(book.add_worksheet(name), tables[name], heading)


def _fits(name: str, table: pd.DataFrame) -> bool:
    return len(table) <= (_SPLIT_ROWS if name == "split" else _SHEET_ROWS)


def _place(name: str, table: pd.DataFrame) -> str:
    return f"sheet {name}" if _fits(name, table) else f"too long for a sheet: tables/{name}.csv"


def _write_sheet(sheet: Worksheet, table: pd.DataFrame, heading: Format) -> None:
    for column, name in enumerate(table.columns):
        values = table[name].tolist()
        sheet.write_string(0, column, name, heading)
        for row, value in enumerate(values, start=1):
            _write_cell(sheet, row, column, value)
        longest = max((len(value) for value in values if isinstance(value, str)), default=10)
        sheet.set_column(column, column, min(max(longest, len(name) + 2) + 2, 80))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), len(table.columns) - 1)


def _write_cell(sheet: Worksheet, row: int, column: int, value: object) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float) and math.isfinite(value):
        sheet.write_number(row, column, value)
    elif value != "" and not pd.isna(value):
        text = str(value)
        if len(text) > _CELL_LETTERS:
            text = text[: _CELL_LETTERS - 40] + "… (the rest is in the CSV file)"
        sheet.write_string(row, column, text)
