"""Read a table to be scored: the model's columns as it knows them, and others as they are."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from modeldossier.config.table import TableOptions
from modeldossier.contract.schema import contract_of, known_columns
from modeldossier.errors import InputError, suggestion
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.reading.cells import as_text
from modeldossier.reading.columns import require_names
from modeldossier.reading.form import Known
from modeldossier.reading.formats import LABELLED, read_frame
from modeldossier.reading.layout import RawTable, clean_name, tidy
from modeldossier.reading.read import Roles, joined, read_cells, type_table
from modeldossier.reading.spellings import respaced
from modeldossier.reading.table import Table
from modeldossier.wording import listed

_LAYOUT = ("sheet", "header_row", "first_row", "delimiter", "encoding")


@dataclass(frozen=True)
class Intake:
    table: Table
    """The model's columns. The index numbers the source's rows, counting those left out."""
    key: str | None
    """The table's column for the model's id, if both have one."""
    carried: dict[str, pa.Array]
    """That column and the kept ones, untouched."""
    left_out: dict[int, str]
    notes: list[str]
    """What the reader did to find the table."""


@dataclass(frozen=True)
class AllBut(Container[str]):
    names: Container[str]

    def __contains__(self, name: object) -> bool:
        return name not in self.names


def value_options(model: ModelFile, given: TableOptions) -> TableOptions:
    """What meant missing in training always does. The contract has the rest, column by column."""
    return given.model_copy(update={"missing": (*given.missing, *model["missing_values"])})


def take_in(
    model: ModelFile, source: Path | pd.DataFrame, given: TableOptions, keep: Sequence[str]
) -> Intake:
    known = known_columns(model)
    names = [*known.columns, *filter(None, [model["id"]])]
    if isinstance(source, pd.DataFrame):
        headings = list(map(clean_name, source.columns))
        _require_columns(known, headings)
        raw, notes = _of_frame(source, {*_locate(names, headings).values(), *keep}), []
    else:
        found = _read(source, contract_of(model).table, given, Roles(known=known))
        wanted = {*_locate(names, _headings(found)).values(), *keep}
        notes = [disclosure.text for disclosure in found.disclosures]
        # The model's `drop` was a decision about the rows of its own table.
        totals = given.totals or ("keep" if contract_of(model).table.totals == "keep" else None)
        raw = tidy(found, AllBut(wanted), keep_empty_rows=True, totals=totals)
        _require_columns(known, headings := raw.names)
    require_names(keep, headings, "--keep", "a column of the table")
    located = _locate(names, headings)
    if renamed := [f"{heading} as {name}" for name, heading in located.items() if heading != name]:
        notes.append(f"Columns were matched despite their capitals: {listed(renamed, 4)}.")
    columns = dict(zip(raw.names, raw.columns, strict=True))
    key = located.get(model["id"])
    carried = {name: joined(as_text(columns[name])) for name in (key, *keep) if name is not None}
    own = [columns[located[name]] for name in known.columns]
    raw = replace(raw, names=list(known.columns), columns=own)
    del columns
    table = type_table(
        raw, value_options(model, given), Roles(known=known, as_written="subject" in model)
    )
    table.frame.index = pd.Index(raw.rows)
    return Intake(table, key, carried, raw.left_out, notes)


def take_whole(model: ModelFile, path: Path, given: TableOptions, roles: Roles) -> Table:
    """Every column, with those of `roles.known` required, and named and read as they are known."""
    trained, known = contract_of(model).table, roles.known
    found = _read(path, trained, given, roles)
    wanted = set(_locate(known.columns, _headings(found)).values())
    totals = given.totals or ("keep" if trained.totals == "keep" else None)
    raw = tidy(found, AllBut(wanted), keep_empty_rows=False, totals=totals)
    _require_columns(known, raw.names)
    names = {heading: name for name, heading in _locate(known.columns, raw.names).items()}
    raw = replace(raw, names=[names.get(heading, heading) for heading in raw.names])
    roles = replace(roles, ignore=AllBut(known.columns))
    return type_table(raw, value_options(model, given), roles)


def _headings(raw: RawTable) -> list[str]:
    """The names that `tidy` will give."""
    return [clean_name(name) or f"(column {place})" for place, name in enumerate(raw.names, 1)]


def _locate(names: Collection[str], headings: Sequence[str]) -> dict[str, str]:
    """Each name's heading: the same, or else the only one that differs just in capitals."""
    spare = defaultdict(list)
    for heading in set(headings).difference(names):
        spare[respaced(heading).casefold()].append(heading)
    exact, absent = set(headings), [name for name in names if name not in headings]
    keys = Counter(respaced(name).casefold() for name in absent)
    located = {name: name for name in names if name in exact}
    for name in absent:
        if len(spare[key := respaced(name).casefold()]) == keys[key] == 1:
            located[name] = spare[key][0]
    return located


def _of_frame(frame: pd.DataFrame, wanted: Collection[str]) -> RawTable:
    """Every row of a frame is data."""
    headings = list(map(clean_name, frame.columns))
    names = [name for name in headings if name in wanted]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two columns are named {twice[0]!r}. Rename one.")
    raw = read_frame(frame.loc[:, [name in wanted for name in headings]])
    return replace(raw, names=names, rows=np.arange(1, len(frame) + 1))


def _read(path: Path, trained: TableOptions, given: TableOptions, roles: Roles) -> RawTable:
    """The table may be laid out as the model's own was, or plainly. Its header tells which."""
    closest, most, errors = None, -1, []
    for options in _layouts(path, trained, given):
        try:
            raw = read_cells(path, options, roles)
        except InputError as error:
            errors.append(error)
            continue
        count = len(_locate(roles.known.columns, _headings(raw)))
        if count == len(roles.known.columns):
            return raw
        if count > most:
            closest, most = raw, count
    if closest is None or (errors and not most):
        raise errors[-1]
    return closest


def _layouts(path: Path, trained: TableOptions, given: TableOptions) -> Iterator[TableOptions]:
    """The model's own layout and then a plain one, each under what was given for this table."""
    recorded = trained.model_dump(include=set(_LAYOUT) - given.model_fields_set, exclude_none=True)
    # These would drop a row of data, or garble UTF-8, in a file that does not need them. A
    # statistical package's file needs an encoding only if it declares a wrong one.
    risky = ("first_row",) if path.suffix.lower() in LABELLED else ("first_row", "encoding")
    resorts = [(key, recorded.pop(key)) for key in risky if key in recorded]
    for layout in (recorded, {}) if recorded else ({},):
        for count in range(len(resorts) + 1):
            for chosen in combinations(resorts, count):
                yield given.model_copy(update=layout | dict(chosen))


def _require_columns(known: Known, headings: list[str]) -> None:
    located = _locate(known.columns, headings)
    if absent := [name for name in known.columns if name not in located]:
        mend = suggestion(absent[0], set(headings) - set(located.values()))
        raise InputError(
            f"The table lacks {listed([*map(repr, absent)])}, which the model needs."
            f"{mend or ' Check the names, and that the table has its header.'}"
        )
