"""Write a first config for a table: `dossier init`."""

from collections.abc import Container
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from modeldossier.commands.proposals import propose_outcome, value_lines
from modeldossier.config.load import load_config
from modeldossier.config.schema import Config
from modeldossier.config.table import TableOptions
from modeldossier.errors import InputError, suggestion
from modeldossier.locations import ROOT
from modeldossier.reading.columns import ColumnError
from modeldossier.reading.formats import WORKBOOKS
from modeldossier.reading.limits import check_levels
from modeldossier.reading.names import named_code
from modeldossier.reading.read import read_table
from modeldossier.reading.spellings import CapitalsError
from modeldossier.reading.table import Table
from modeldossier.steps.prepare import read_data, screen_columns, split_rows
from modeldossier.study.counted import expand
from modeldossier.study.dependence import Dependence
from modeldossier.study.grouping import group_rows
from modeldossier.study.hold_out import too_small_to_split
from modeldossier.study.leaks import likely_leaks
from modeldossier.study.outcome import read_outcome, target_column
from modeldossier.study.screen import not_predictors_of_lines
from modeldossier.study.specification import made_from_trials
from modeldossier.wording import counted, quoted

_LEFT_OUT = {
    "row_number": "numbers the rows",
    "identifier": "looks like an ID",
    "free_text": "looks like free text",
    "date_column": "a date",
}
_MOST_HINTS = 10


def starter_config(table_path: Path, target: str) -> str:
    """Return a short commented config that runs as it is, from any folder."""
    table, options, excluded = _read(table_path, target)
    frame = table.frame
    if target not in frame:
        hint = suggestion(target, frame.columns) or f" It has {list(frame.columns)[:20]}."
        raise InputError(f"{table_path.name} has no column {target!r}.{hint}")
    outcome = propose_outcome(frame.drop(columns=list(excluded)), target)
    config, roles = outcome.config, outcome.roles
    excluded |= outcome.excluded
    used, batches = expand(read_outcome(outcome.frame, config), config)
    rows = outcome.frame.drop(columns=list(outcome.excluded)).loc[used.rows]
    dependence = group_rows(rows, used, roles, config, batches).dependence
    candidates = rows.drop(columns=[*roles, *filter(None, [dependence.id_column])])
    found = not_predictors_of_lines(candidates)
    excluded |= {name: _LEFT_OUT[disclosure.code] for name, disclosure in found.items()}
    excluded |= _unusable(candidates.drop(columns=list(found)), config)
    predictors = candidates.drop(columns=list(excluded), errors="ignore")
    leaks = likely_leaks(predictors, target_column(rows, config))
    if config.trials:
        leaks = list(made_from_trials(rows[~rows.index.duplicated()], list(predictors), config))
    doubts = {leak.predictors[0]: "a likely leak of the outcome" for leak in leaks} | outcome.doubts
    dates = [name for name in found if frame[name].dtype.kind == "M" and frame[name].notna().all()]
    exclusions = [f"  - {quoted(name)}  # {why}" for name, why in excluded.items()]
    exclusions += [f"  # - {quoted(n)}  # {why}" for n, why in doubts.items() if n in predictors]
    codes = _code_lines(predictors.drop(columns=list(doubts), errors="ignore"))
    odd = [*outcome.value_lines, *value_lines(predictors, config)]
    lines = [
        f"# yaml-language-server: $schema={(ROOT / 'config' / 'schema.json').as_uri()}",
        f"# {counted(len(frame), 'row')} and {counted(predictors.shape[1], 'predictor')}. "
        "Save this as my.yaml, then: dossier run my.yaml",
        "# Remove a line's # to turn it on.",
        f"data: {quoted(str(table_path.absolute()))}  # or a path relative to this file",
        *_table_lines(table, options, excluded),
        *outcome.lines,
        "",
        *_list("exclude", "columns that are not predictors", exclusions),
        *_list("factors", "columns that look numeric and are not", codes),
        *(["predictors:  # CHECK these codes and wild values", *odd] if odd else []),
        "",
        "split:",
        *_hold_out_lines(too_small_to_split(used), dates),
        *_grouping_lines(frame, dependence),
        "evidence: full  # core is quicker, and gives no verdicts",
        "seed: 1",
    ]
    _try_out(lines)
    return "\n".join(lines) + "\n"


def _try_out(lines: list[str]) -> None:
    """Take a run's first steps, so that a table that can't be used is refused now."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "config.yaml"
        path.write_text("\n".join(lines), encoding="utf-8")
        config = load_config(path)
    table = read_data(config)
    screen_columns(table, split_rows(table, config), config)


def _unusable(candidates: pd.DataFrame, config: Config) -> dict[str, str]:
    """The columns that a run would refuse as predictors."""
    found = {}
    for name, column in candidates.items():
        if column.dtype.kind == "f" and (infinite := int(np.isinf(column).sum())):
            found[name] = f"is infinite in {counted(infinite, 'row')}: correct them to use it"
        elif column.dtype.kind == "O":
            try:
                check_levels(column.to_frame(), config.min_level_rows)
            except InputError:
                found[name] = f"has too many levels to fit: {column.nunique():,}"
    return found


def _hold_out_lines(is_small: bool, dates: list[str]) -> list[str]:
    times = [f"time: {quoted(name)}" for name in dates[:1]]
    if is_small:
        return [
            "  test_fraction: 0  # too small to spare test rows: use them all, and cross-validate",
            *(f"  # To hold out the latest rows, replace that line with: {time}" for time in times),
        ]
    return ["  test_fraction: 0.25", *(f"  # {time}  # hold out the latest rows" for time in times)]


def _grouping_lines(frame: pd.DataFrame, found: Dependence) -> list[str]:
    lines = []
    if (unit := found.id_column) and frame[unit].notna().all():
        lines.append(f"  group: {quoted(unit)}  # its repeated rows stay together")
    elif unit or found.shared_columns:
        lines.append("  # Several rows seem to belong to one unit. Such rows will stay together.")
    if found.copies:
        lines.append(f"  # {found.copies:,} rows are exact copies of others. Check the extract.")
    if found.blocks:
        lines.append(
            f"  # The outcome moves with {quoted(found.time or '')}, so rows will form blocks."
        )
    return lines


def _list(key: str, meaning: str, items: list[str]) -> list[str]:
    return [f"{key}:  # {meaning}", *items] if items else [f"# {key}: [COLUMN]  # {meaning}"]


def _sheet(path: Path, target: str) -> str | None:
    """Of several sheets, the first that has the target."""
    if path.suffix.lower() not in WORKBOOKS or not path.is_file():
        return None
    from modeldossier.reading.workbook import read_workbook, sheets_with_tables

    names = list(sheets_with_tables(path))
    if len(names) < 2:
        return None
    for name in names:
        if target in map(str.strip, read_workbook(path, TableOptions(sheet=name)).names):
            return name
    raise InputError(f"No sheet of {path.name} has a column {target!r}. Check `--target`.")


def _read(path: Path, target: str) -> tuple[Table, TableOptions, dict[str, str]]:
    """Capitals that may be meant are kept. Other columns that a run would refuse are set aside."""
    options, refused = TableOptions(sheet=_sheet(path, target)), dict[str, str]()
    while True:
        try:
            return read_table(path, options, ignore=refused), options, refused
        except CapitalsError as error:
            capitals = {**options.capitals, error.column: "keep"}
            options = options.model_copy(update={"capitals": capitals})
        except ColumnError as error:
            if error.column == target or len(refused) == _MOST_HINTS:
                raise
            refused[error.column] = f"UNREADABLE. {error}"


def _table_lines(table: Table, options: TableOptions, excluded: Container[str]) -> list[str]:
    spellings = [
        f"    {quoted(name)}: keep  # CHECK: labels that differ only in capitals, as AA and Aa do, "
        "stay apart. `ignore` makes them one level"
        for name in options.capitals
    ]
    spellings += [
        f"    # {quoted(name)}: keep  # labels that differ only in capitals or spaces are read as "
        "one level. This line keeps capitals apart"
        for note in table.disclosures
        if note.code == "spellings_merged"
        for name in note.predictors
        if name not in excluded and name not in options.capitals
    ]
    lines = [f"  sheet: {quoted(options.sheet)}"] if options.sheet else []
    lines += ["  capitals:  # mixed spellings", *spellings] if spellings else []
    return ["table:", *lines] if lines else []


def _code_lines(predictors: pd.DataFrame) -> list[str]:
    """Whole numbers under a code's name come first, then those with a few values."""
    named, few = [], []
    for name, column in predictors.select_dtypes(float).items():
        if (np.floor(column) < column).any() or (distinct := column.nunique()) < 3:
            continue
        line = f"  # - {quoted(name)}  # {distinct:,} distinct whole numbers"
        if named_code(name):
            named.append(f"{line}, and named like a code")
        elif distinct <= 10:
            few.append(line)
    return [*named, *few][:_MOST_HINTS]
