"""An external table's rows, as the models take them. Nothing is learned from them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from modeldossier.config.analysis import SplitOptions
from modeldossier.config.external import spelled_out
from modeldossier.config.schema import Config
from modeldossier.contract.examine import Misfit, Oddity, examine
from modeldossier.disclosure import Disclosure
from modeldossier.errors import InputError
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.models.model import Model
from modeldossier.models.own.model import OwnModel
from modeldossier.privacy import FEWEST_UNITS, is_safe
from modeldossier.reading.columns import labels
from modeldossier.reading.table import Table
from modeldossier.study.counted import expand
from modeldossier.study.grouping import Grouping, group_rows
from modeldossier.study.outcome import Outcome, read_outcome
from modeldossier.study.revealing import private_amounts
from modeldossier.study.split import as_sample
from modeldossier.study.study import Study
from modeldossier.terms.block import Block
from modeldossier.terms.factor import Factor
from modeldossier.validation.flow import flow_table
from modeldossier.validation.intake import (
    in_other_units,
    only_rows,
    outcome_columns,
    read_external,
    recoded,
    require_allowed,
)
from modeldossier.validation.overlap import Overlap, find_overlap
from modeldossier.wording import counted

FEWEST_ROWS = 20
_HIDDEN_SHARE = 0.05


@dataclass(frozen=True)
class External:
    name: str
    table: Table
    study: Study
    """The development study, with these rows as its `test`. Its units are theirs alone."""
    unseen: dict[str, np.ndarray]
    """By factor, a mask of the rows whose level no training row has."""
    flow: pd.DataFrame
    disclosures: tuple[Disclosure, ...]
    predictions: dict[str, np.ndarray] = field(default_factory=dict)
    """By model, from `apply_models`."""


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The external table {name!r} can't be used. {error}") from None


def take_external(
    name: str,
    development: Table,
    study: Study,
    model_file: ModelFile,
    own_models: Sequence[OwnModel],
    config: Config,
) -> External:
    with _naming(name):
        return _taken(name, development, study, model_file, own_models, config)


def apply_models(external: External, models: Sequence[Model], threads: int) -> External:
    study, predictions = external.study, {}
    frame = external.table.rows(study.test.rows)
    for model in models:
        blocks = model.coding.blocks if isinstance(model, Glm) else study.plain.blocks
        sample = replace(study.test, values=_values(frame, study, blocks))
        with _naming(external.name):
            predictions[model.name] = model.predict_on(external.table, sample, threads)
    return replace(external, predictions=predictions)


def _taken(
    name: str,
    development: Table,
    study: Study,
    model_file: ModelFile,
    own_models: Sequence[OwnModel],
    config: Config,
) -> External:
    source = spelled_out(config.external[name])
    own = (name for model in own_models for name in model.used)
    inputs = [name for name in dict.fromkeys(own) if name not in study.names]
    table = read_external(source, model_file, development, study, config, inputs)
    outcome = _outcome(table.frame, study, config)
    used = table.frame.index.isin(outcome.rows)
    keys = [key for key in _keys(study, config) if key in table.frame]
    seen = development.rows(np.unique(study.every_row.rows))
    overlap = find_overlap(seen, table.frame[used], study.names, outcome_columns(config), keys)
    _require_new_rows(overlap)
    repeated = table.frame.index.isin(table.frame.index[used][overlap.repeated])
    kept = only_rows(table, used & ~repeated)
    if repeated.any():
        outcome = _outcome(kept.frame, study, config)
    oddities, misfits = examine(model_file, kept, study.names)
    misfits += in_other_units(kept, development, study, config, inputs)
    named = {misfit.column for misfit in misfits}
    misfits += [misfit for misfit in recoded(kept.frame, study) if misfit.column not in named]
    require_allowed(name, source, kept, misfits)
    apart, grouping = _as_test_rows(table, outcome, study, config)
    unseen = _unseen(table.rows(apart.test.rows), study)
    counts_events = study.family.has_event or study.family.is_censored
    flow = flow_table(name, table.frame, {name: apart.test}, config, counts_events, repeated)
    notes = [
        *_of_overlap(overlap, seen, kept.frame, study),
        *_of_values(oddities, misfits),
        *filter(_is_news, (*table.disclosures, *outcome.disclosures, *grouping.disclosures)),
    ]
    said = tuple(
        replace(note, code=f"external_{note.code}", text=f"In {name}: {note.text}")
        for note in notes
    )
    return External(name, table, apart, unseen, flow, said)


def _is_news(note: Disclosure) -> bool:
    """The others repeat the config, or what the flow of rows gives."""
    repeated = ("rows_selected", "zero_weight", "zero_count", "offset", "per", "counted_rows")
    return note.code not in (*repeated, "weights_like_counts")


def _keys(study: Study, config: Config) -> list[str]:
    return list(dict.fromkeys(filter(None, [config.id, study.dependence.id_column])))


def _outcome(frame: pd.DataFrame, study: Study, config: Config) -> Outcome:
    """With the development table's family and classes, whatever these rows would suggest."""
    family = study.family
    positive = (
        study.classes[-1] if study.classes and not (family.per_class or config.trials) else None
    )
    settled = config.model_copy(update={"family": family.name, "positive": positive})
    outcome = read_outcome(frame, settled)
    if not family.per_class:
        return replace(outcome, family=family)
    stratum = pd.Index(study.classes).get_indexer(pd.Index(outcome.classes))[outcome.stratum]
    y = np.eye(len(study.classes))[stratum]
    return replace(outcome, classes=study.classes, stratum=stratum, y=y)


def _require_new_rows(overlap: Overlap) -> None:
    rows, repeated = len(overlap.repeated), int(overlap.repeated.sum())
    if repeated and rows - repeated < FEWEST_ROWS:
        raise InputError(
            f"{repeated:,} of its {counted(rows, 'usable row')} are in the development table too, "
            "so it is not external. Give a table of other units."
        )
    if overlap.hidden > _HIDDEN_SHARE * (rows - repeated):
        raise InputError(
            f"{repeated:,} of its rows are in the development table too, and about "
            f"{overlap.hidden:,.0f} more seem to be, which can't be told from rows that are merely "
            "alike. Remove the development rows from it, or give both tables an `id`."
        )


def _as_test_rows(
    table: Table, outcome: Outcome, study: Study, config: Config
) -> tuple[Study, Grouping]:
    outcome, batches = expand(outcome, config)
    if batches and study.family.is_censored:
        raise InputError("Its `counts` stand for too many rows to write out. Use a sample of them.")
    frame = table.rows(outcome.rows.to_numpy())
    split, found = config.split, study.dependence.id_column
    # The development table's ID names units here too, if there is one.
    group = split.group or (found if found in frame and frame[found].notna().all() else None)
    key = split.key if not group and set(split.key) <= set(frame) else ()
    roles = list(dict.fromkeys(filter(None, [*outcome_columns(config), group])))
    others = tuple(name for name in frame if name not in (*roles, *study.names))
    # With no test rows, units and dependence on time are looked for among all the rows.
    unsplit = SplitOptions(test_fraction=0, group=group, key=key, infer=split.infer)
    own = config.model_copy(
        update={"split": unsplit, "id": None, "exclude": others, "keep": tuple(study.names)}
    )
    grouping = group_rows(frame, outcome, roles, own, batches)
    sample = as_sample(outcome, grouping, outcome.weights.mean(), config)
    sample = replace(sample, values=_values(frame, study, study.plain.blocks), moment=None)
    rows, first = np.unique(sample.rows, return_index=True)
    apart = replace(
        study,
        test=sample,
        subgroups={
            name: labels(frame[name]).astype(object).fillna("(missing)")
            for name in config.subgroups
            if name in frame
        },
        outer_folds=study.outer_folds[:0],
        table_rows=rows,
        units=grouping.units[first],
        dependence=grouping.dependence,
        weight_unit=float(outcome.weights.mean()),
    )
    _require_crowd(apart)
    return apart, grouping


def _require_crowd(apart: Study) -> None:
    sample = apart.test
    if sample.size < FEWEST_ROWS:
        raise InputError(f"It has {counted(sample.size, 'usable row')}, and needs {FEWEST_ROWS}.")
    amounts = private_amounts(apart.family, sample)
    if not (apart.every_total or is_safe(apart.units_of(sample), *amounts)):
        raise InputError(
            f"It has fewer than {FEWEST_UNITS} units, or one or two make up nearly all of its "
            "outcome or its weight, so its figures would give their values away. Add rows, or "
            "limit a large outcome with `cap`."
        )


def _values(frame: pd.DataFrame, study: Study, blocks: Sequence[Block]) -> np.ndarray:
    """A level that the study never met takes a value that these blocks treat as scoring would."""
    values = np.empty((len(frame), len(study.names)), order="F")
    for j, name in enumerate(study.names):
        column, levels = frame[name], study.plain.blocks[j].inputs[0].levels
        if levels is None:
            values[:, j] = np.where(np.isinf(column), np.nan, column)
            continue
        codes = pd.Index(levels).get_indexer(column.cat.categories)
        known = np.append(np.where(codes < 0, _stand_in(blocks[j]), codes), np.nan)
        values[:, j] = known[column.cat.codes]
    return values


def _stand_in(block: Block) -> float:
    """One of the pooled levels, or else the reference. An ordered factor takes it as missing."""
    factor = getattr(block, "plain", block)
    if not isinstance(factor, Factor):
        return np.nan
    return next((t.example for t in factor.terms if t.kind == "other"), factor.reference.example)


def _unseen(frame: pd.DataFrame, study: Study) -> dict[str, np.ndarray]:
    found = {}
    for block, trained in zip(study.plain.blocks, study.train.values.T, strict=True):
        if levels := block.inputs[0].levels:
            seen = [levels[int(code)] for code in np.unique(trained[~np.isnan(trained)])]
            column = frame[block.name]
            found[block.name] = (column.notna() & ~column.isin(seen)).to_numpy()
    return found


def _of_overlap(
    overlap: Overlap, seen: pd.DataFrame, kept: pd.DataFrame, study: Study
) -> Iterator[Disclosure]:
    if repeated := int(overlap.repeated.sum()):
        text = (
            f"{repeated:,} of {counted(len(overlap.repeated), 'usable row')} equal rows of the "
            "development table in ways that chance can't explain. They are not external, and were "
            "left out."
        )
        yield Disclosure("overlap", "data", "caution", text)
    if overlap.alike:
        text = (
            f"{counted(overlap.alike, 'row')} that were kept equal a development row in every "
            "predictor and the outcome. Such values are common enough for different units to "
            "share, so a development unit among them could not be recognized."
        )
        yield Disclosure("alike", "data", "note", text)
    unit = study.dependence.id_column
    if (
        unit
        and unit in kept
        and (shared := labels(kept[unit]).isin(labels(seen[unit]).dropna())).any()
    ):
        text = (
            f"The value of {unit} is also that of a development unit in {shared.sum():,} of "
            f"{counted(len(kept), 'row')}. If those are the same units, and not just numbered "
            "alike, the results show how the model does on units that it has met."
        )
        yield Disclosure("same_units", "data", "caution", text)


def _of_values(oddities: Sequence[Oddity], allowed: Sequence[Misfit]) -> Iterator[Disclosure]:
    for misfit in allowed:
        text = (
            f"{misfit.column} does not fit the model, since {misfit.discreet or misfit.fault}. "
            "The config allows that."
        )
        yield Disclosure("allowed", "data", "caution", text, (misfit.column,))
    found = [
        f"{odd.column} {odd.fault} in {counted(int(odd.rows.sum()), 'row')}"
        + (f", {odd.outcome}" if odd.outcome else "")
        for odd in oddities
        if odd.flagged
    ]
    if found:
        more = f" There are {len(found) - 12} more such findings." if len(found) > 12 else ""
        text = f"These rows were scored all the same. {'; '.join(found[:12])}.{more}"
        yield Disclosure("odd_values", "data", "caution", text)
