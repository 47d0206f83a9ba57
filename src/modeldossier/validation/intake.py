"""Read an external table as the development table was read, and hold it to the model's contract."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from modeldossier.config.external import ExternalTable
from modeldossier.config.schema import Config
from modeldossier.contract.examine import Misfit, misfits_alone
from modeldossier.contract.intake import take_whole
from modeldossier.contract.learn import usual_numbers
from modeldossier.contract.schema import ColumnContract, known_columns
from modeldossier.errors import InputError
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.reading.columns import labels, refuse_rows, require_names
from modeldossier.reading.form import KnownColumn
from modeldossier.reading.levels import match_level
from modeldossier.reading.read import Roles
from modeldossier.reading.table import Table
from modeldossier.study.rows import selected
from modeldossier.study.specification import amount_columns
from modeldossier.study.study import Study
from modeldossier.wording import counted, listed, quoted

_RECODED = 0.05
"""From this share of the rows, other codes are taken for another way of writing a column."""


def outcome_columns(config: Config) -> list[str]:
    """The target, and the columns that say how long or how much each row counts."""
    names = [config.target, *amount_columns(config).values()]
    return list(dict.fromkeys(filter(None, names)))


def read_external(
    source: ExternalTable,
    model: ModelFile,
    development: Table,
    study: Study,
    config: Config,
    inputs: Collection[str],
) -> Table:
    """`inputs` are the columns that the models read besides the predictors."""
    known = known_columns(model)
    needed = [*outcome_columns(config), *config.rows, *inputs, config.split.group]
    others = {name: development.frame[name] for name in filter(None, needed)}
    columns = {
        name: KnownColumn(
            development.forms[name],
            None if column.dtype.kind == "f" else list(column.cat.categories),
        )
        for name, column in others.items()
        if column.dtype.kind != "M"
    }
    has_classes = bool(study.classes) and not config.trials
    if has_classes:
        columns[config.target] = KnownColumn(development.forms[config.target], study.classes)
    known = replace(known, columns={**columns, **known.columns})
    roles = replace(Roles(**config.column_roles()), time=None, known=known)
    table = take_whole(model, source.data, source.table, roles)
    for name in others.keys() - columns.keys():
        if name not in table.frame or table.frame[name].dtype.kind != "M":
            raise InputError(f"It needs a column {name!r} of dates, written as 2024-12-31.")
    chosen = selected(table.frame, config.rows)
    for name in (*outcome_columns(config), *config.rows):
        for doubt in table.doubts.get(name, ()):
            if (rows := doubt.rows & (chosen | (name in config.rows))).any():
                row = table.frame.index[np.argmax(rows)]
                raise InputError(
                    f"Column {name!r}, row {row}: the value {doubt.fault}. {doubt.mend}"
                )
    if has_classes:
        table.frame[config.target] = _as_classes(table.frame[config.target], chosen, study.classes)
    return table


def _as_classes(column: pd.Series, chosen: np.ndarray, classes: Sequence[str]) -> pd.Series:
    """Yes, TRUE and 1 mean the same. Any other label could be either class."""
    text = labels(column)
    same = text.map({label: match_level(label, classes) for label in text.dropna().unique()})
    refuse_rows(
        column,
        same.isna() & column.notna() & chosen,
        "target",
        f"one of the development table's outcomes, {listed([*map(repr, classes)])}",
        "Code the outcome as the development table does.",
    )
    return same.astype(pd.CategoricalDtype(classes))


def in_other_units(
    table: Table, development: Table, study: Study, config: Config, inputs: Collection[str]
) -> Iterator[Misfit]:
    """The GLM's scores never depend on these columns, so its contract does not cover them."""
    amounts = [] if study.classes or study.family.counts else [config.target]
    for name in filter(None, [*amounts, config.follow_up, *inputs]):
        trained, own = development.frame[name][study.train.rows], table.frame[name]
        if trained.dtype.kind == own.dtype.kind == "f":
            finite = trained.where(np.isfinite(trained)).to_numpy()
            usual = ColumnContract(**usual_numbers(finite, study.units_of(study.train)))
            yield from misfits_alone(name, own.to_numpy(), usual)[:1]


def recoded(frame: pd.DataFrame, study: Study) -> Iterator[Misfit]:
    """Scoring only flags such rows while they are a minority, but they would spoil every figure."""
    for block, trained in zip(study.plain.blocks, study.train.values.T, strict=True):
        predictor, column = block.inputs[0], frame[block.name].dropna()
        if predictor.levels is None:
            seen, own = (
                pd.Series(predictor.ordinary(np.asarray(x))).dropna() for x in (trained, column)
            )
            if seen.isin((0, 1)).all() and (count := (~own.isin((0, 1))).sum()) > _RECODED * len(
                own
            ):
                fault = f"it was only 0 or 1, and has another value in {counted(count, 'row')}"
                yield Misfit(block.name, fault, "Code it as the development table does.")
            continue
        shares = pd.Series(trained).value_counts(normalize=True)
        codes = (int(code) for code in shares.index[shares > _RECODED])
        common = [predictor.levels[code] for code in codes if code not in predictor.unnamed]
        lost = [repr(level) for level in common if not (column == level).any()]
        if lost and (count := (~column.isin(predictor.levels)).sum()) > _RECODED * len(column):
            fault = f"no row has {listed(lost)}, and a new level is in {counted(count, 'row')}"
            yield Misfit(block.name, fault, "Write its levels as the development table does.")


def require_allowed(
    name: str, source: ExternalTable, table: Table, misfits: Sequence[Misfit]
) -> None:
    require_names(source.allow, table.frame.columns, f"external.{name}.allow", "one of its columns")
    if refused := [misfit for misfit in misfits if misfit.column not in source.allow]:
        names = ", ".join(dict.fromkeys(quoted(misfit.column) for misfit in refused))
        closing = (
            f"If the values are right as they are, give the table as `{quoted(name)}: "
            f"{{data: FILE, allow: [{names}]}}`."
        )
        raise InputError(" ".join([*map(str, refused), closing]))


def only_rows(table: Table, rows: np.ndarray) -> Table:
    """By a mask."""
    doubts = {
        name: tuple(replace(d, rows=d.rows[rows]) for d in found if d.rows[rows].any())
        for name, found in table.doubts.items()
    }
    percentages = {name: cells[rows] for name, cells in table.percentages.items()}
    return replace(table, frame=table.frame[rows], doubts=doubts, percentages=percentages)
