"""A workbook of the rating table, with formulas that rate one row from it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from modeldossier.families.family import LARGEST_ETA
from modeldossier.models.glm.scoring import ModelFile, risk_shares
from modeldossier.rating import formulas
from modeldossier.rating.rates import (
    lines_of,
    other_name,
    rates_table,
    scorecard_of,
    slope_name,
    value_name,
)
from modeldossier.rating.shapes import Axis, Cell
from modeldossier.rating.spellings import forms_of, spellings_of
from modeldossier.rating.tariff import Line, Tariff, tariff_of

CALCULATOR, RATES, WORKING, LEVELS = "Calculator", "Rating table", "Working", "Levels"
_NOTE = "Type one row's values into the yellow cells. An empty cell is a missing value."


class Formula(str):
    """Any other text is written as text, whatever it starts with."""


@dataclass(frozen=True)
class Styled:
    value: object
    style: str


Rows = list[list[object]]


def write_calculator(model: ModelFile, path: Path) -> None:
    with Workbook(path, {"in_memory": True}) as book:
        # A fixed date, so that one model always gives the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        entry = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#CBD2D9", "align": "right"}
        styles = {
            "heading": book.add_format({"bold": True, "bg_color": "#F0F4F8", "bottom": 1}),
            "number": book.add_format(entry),
            "label": book.add_format(entry | {"num_format": "@"}),
            "result": book.add_format({"bold": True}),
        }
        sheets = _Sheets(model, tariff_of(model))
        for name, rows in sheets.all().items():
            sheet = book.add_worksheet(name)
            sheet.set_column(0, max(map(len, rows)) - 1, 24 if name == CALCULATOR else 14)
            sheet.freeze_panes(1, 0)
            for number, row in enumerate(rows):
                for column, value in enumerate(row):
                    cell = Styled(value, "heading") if not number else value
                    _write(sheet, (number, column), cell, styles)
        applies = {"type": "formula", "criteria": f"=${sheets.letter['applies']}2=1"}
        book.get_worksheet_by_name(RATES).conditional_format(
            *(1, 0, len(sheets.rates), len(sheets.letter) - 1),
            applies | {"format": book.add_format({"bg_color": "#CFE5F3"})},
        )
        for number, cells in sheets.choices.items():
            book.get_worksheet_by_name(CALCULATOR).data_validation(
                f"B{number}", {"validate": "list", "source": f"={cells}", "show_error": False}
            )


def _write(
    sheet: Worksheet, place: tuple[int, int], value: object, styles: dict[str, Format]
) -> None:
    style = styles[value.style] if isinstance(value, Styled) else None
    value = value.value if isinstance(value, Styled) else value
    if isinstance(value, Formula):
        # With no stored result, every program has to work it out.
        sheet.write_formula(*place, f"={value}", style, "")
    elif isinstance(value, str) and value.startswith("<r>"):
        # XlsxWriter would take such a string for markup of its own.
        sheet.write_rich_string(*place, *value[:2], value[2:], *filter(None, [style]))
    elif isinstance(value, str) and value:
        sheet.write_string(*place, value, style)
    elif isinstance(value, int | float) and math.isfinite(value):
        sheet.write_number(*place, value, style)
    else:
        sheet.write_blank(*place, None, style)


class _Sheets:
    """Each input has the same row number on the sheets Calculator and Working."""

    def __init__(self, model: ModelFile, tariff: Tariff) -> None:
        self.model, self.tariff = model, tariff
        self.axes = {axis.name: axis for table in tariff.tables for axis in table.axes}
        self.offset = model.get("offset") or {}
        given = [*filter(None, [model["exposure"]]), *self.offset.values()]
        self.row = {name: n for n, name in enumerate(dict.fromkeys([*self.axes, *given]), 2)}
        self.forms = forms_of(model, self.row)
        self.rates = _filled(rates_table(tariff, scorecard_of(model)).drop(columns="is_base"))
        headings = [*self.rates.columns, "applies", "effect"]
        self.letter = {name: xl_col_to_name(place) for place, name in enumerate(headings)}
        self.lines = list(lines_of(tariff))
        self.choices: dict[int, str] = {}

    def all(self) -> dict[str, Rows]:
        working, levels = self._working()
        rates = self._rates()
        return {CALCULATOR: self._calculator(), RATES: rates, WORKING: working, LEVELS: levels}

    def _working(self) -> tuple[Rows, Rows]:
        working: Rows = [["column", "kind", "read as", "steps"]]
        levels: Rows = [["column", "spelling", "level"]]
        for name, row in self.row.items():
            axis, typed = self.axes.get(name), f"{CALCULATOR}!$B${row}"
            if axis is None or axis.is_number:
                steps = formulas.read_number(axis, self.forms[name], typed, row)
            else:
                spellings, spans = spellings_of(axis, self.forms[name]), []
                for known in (spellings.exact, spellings.keys):
                    spans.append(range(len(levels) + 1, len(levels) + len(known) + 1))
                    levels += [[name, key, level] for key, level in known.items()]
                steps = formulas.read_label(spellings, typed, row, LEVELS, spans)
            working.append([name, *map(Formula, steps)])
        return working, levels

    def _rates(self) -> Rows:
        rows: Rows = [list(self.letter)]
        for number, values in enumerate(self.rates.itertuples(index=False), 2):
            axes, line = self.lines[(number - 2) % len(self.lines)]
            tests = [
                test
                for side, (axis, cell) in enumerate(zip(axes, line.cells, strict=True))
                for test in self._tests(axis, cell, side, number)
            ]
            applies = f"IF(AND({','.join(tests)}),1,0)" if tests else "1"
            effect = f"IF({self.letter['applies']}{number}=1,{self._effect(axes, line, number)},0)"
            rows.append([*values, Formula(applies), Formula(effect)])
        return rows

    def _cell(self, column: str, side: int, number: int) -> str:
        return f"{self.letter[other_name(column) if side else column]}{number}"

    def _read_as(self, name: str) -> str:
        return f"{WORKING}!$C${self.row[name]}"

    def _tests(self, axis: Axis, cell: Cell, side: int, number: int) -> Iterator[str]:
        value = self._read_as(axis.name)
        yield f'{WORKING}!$B${self.row[axis.name]}="{cell.kind}"'
        if cell.kind == "level":
            yield f"EXACT({value},{self._cell('level', side, number)})"
        if cell.kind == "special":
            yield f"{value}={self._cell('at', side, number)}"
        if math.isfinite(cell.lower):
            yield f"{value}>={self._cell('lower', side, number)}"
        if math.isfinite(cell.upper):
            yield f"{value}<{self._cell('upper', side, number)}"

    def _effect(self, axes: Sequence[Axis], line: Line, number: int) -> str:
        def distance(side: int) -> str:
            value, at = self._read_as(axes[side].name), self._cell("at", side, number)
            return f"LN({value}/{at})" if axes[side].is_log else f"({value}-{at})"

        family = self.tariff.family
        value = self._cell(value_name(family), 0, number)
        terms = [f"LN({value})" if family.ratio else value]
        for powers in line.slopes:
            factors = [distance(side) for side, power in enumerate(powers) for _ in range(power)]
            terms.append("*".join([self._cell(slope_name(powers), 0, number), *factors]))
        return "+".join(terms)

    def _total(self, k: int, first: int, count: int) -> str:
        """The sum of the effects of some lines, for one class."""
        start, letter = 2 + k * len(self.lines) + first, self.letter["effect"]
        return f"SUM('{RATES}'!{letter}{start}:{letter}{start + count - 1})"

    def _calculator(self) -> Rows:
        tariff, family = self.tariff, self.tariff.family
        outputs = range(len(tariff.classes))

        def parts(first: int, count: int) -> list[object]:
            totals = (self._total(k, first, count) for k in outputs)
            return [Formula(f"EXP({total})" if family.ratio else total) for total in totals]

        headings = [f"{value_name(family)} {name}".strip() for name in tariff.classes]
        rows: Rows = [["column", "value", "read as", *headings]]
        for name, number in self.row.items():
            kind = f"{WORKING}!B{number}"
            read = f'IF(OR({kind}="band",{kind}="level"),{WORKING}!C{number},"("&{kind}&")")'
            rows.append([name, self._start(name), Formula(read)])
        rows += [[], ["(base)", "", "", *parts(0, 1)]]
        first = 1
        for table in tariff.tables:
            axis, count = table.axes[0], len(table.lines)
            if len(table.axes) == 2:
                rows.append([" × ".join(a.name for a in table.axes), "", "", *parts(first, count)])
            else:
                rows[self.row[axis.name] - 1] += parts(first, count)
                if levels := sum(cell.kind == "level" for cell in axis.apart):
                    self.choices[self.row[axis.name]] = (
                        f"'{RATES}'!$B${first + 2}:$B${first + levels + 1}"
                    )
            first += count
        results: Rows = [
            [Styled(name, "result"), Styled(Formula(formula), "result")]
            for name, formula in self._results([self._total(k, 0, first) for k in outputs])
        ]
        return [*rows, [], *results, [], [_NOTE]]

    def _start(self, name: str) -> Styled:
        """The base risk, at an exposure of 1 and with no offset."""
        if name not in self.axes:
            return Styled(int(name != self.offset.get("linear")), "number")
        axis = self.axes[name]
        if axis.is_number:
            return Styled(axis.base.at, "number")
        return Styled(axis.base.level if axis.base.kind == "level" else "", "label")

    def _results(self, etas: Sequence[str]) -> Iterator[tuple[str, str]]:
        model, eta = self.model, etas[0]

        def power(eta: str) -> str:
            return f"EXP(MIN(MAX({eta},-{LARGEST_ETA}),{LARGEST_ETA}))"

        def needed(name: str, test: str = "") -> str:
            value = self._read_as(name)
            return f"IF(AND(ISNUMBER({value}),{value + test if test else 'TRUE'}),{value},NA())"

        if model["link"] == "softmax":
            every = ["0", *etas]
            for name, own in zip(model["classes"], every, strict=True):
                total = "+".join(power(f"{other}-{own}") for other in every)
                yield name, f"1/({total})"
            return
        if "multiplier" in self.offset:
            eta += f"+LN({needed(self.offset['multiplier'], '>0')})"
        if "linear" in self.offset:
            eta += f"+{needed(self.offset['linear'])}"
        if shares := risk_shares(model):
            for name, share in shares.items():
                yield name, f"1-EXP(-MIN({share!r}*{power(eta)},{LARGEST_ETA}))"
            return
        links = {"identity": eta, "log": power(eta), "logit": f"1/(1+{power(f'-({eta})')})"}
        times = f"*{needed(model['exposure'], '>=0')}" if model["exposure"] else ""
        yield "prediction", links[model["link"]] + times
        if self.tariff.family.has_event:
            scale = scorecard_of(model)
            yield "points", f"{scale.at_even_odds!r}+{scale.per_log_odds!r}*({eta})"


def _filled(rates: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that say nothing of this model. The first four keep their places."""
    said = (rates.notna() & (rates != "")).any()
    said.iloc[:4] = True
    return rates.loc[:, said]
