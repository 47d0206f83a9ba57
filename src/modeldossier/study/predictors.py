"""Which columns are predictors, their values as arrays, and each one's plain block."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure, Topic
from modeldossier.errors import InputError, suggestion
from modeldossier.reading.columns import refuse_rows, require_names
from modeldossier.reading.levels import match_level
from modeldossier.reading.limits import check_levels
from modeldossier.reading.table import Table
from modeldossier.sample import Predictor, Sample
from modeldossier.study.endings import follow_up_disclosures
from modeldossier.study.leaks import likely_leaks
from modeldossier.study.odd_values import screen_values
from modeldossier.study.outcome import target_column
from modeldossier.study.ranges import as_declared, within_range
from modeldossier.study.revealing import guarded, naming_disclosures, require_crowd
from modeldossier.study.scores import likely_scores
from modeldossier.study.screen import not_predictors_of_lines
from modeldossier.study.specification import made_from_trials
from modeldossier.study.split import Split
from modeldossier.study.time_leaks import censored_leaks, interval_starts
from modeldossier.terms.catalogue import Plain
from modeldossier.terms.factor import Factor
from modeldossier.terms.linear import Linear
from modeldossier.wording import counted, listed


@dataclass(frozen=True)
class Screened:
    train: Sample
    test: Sample
    blocks: tuple[Plain, ...]
    """One for each predictor, learned from the training rows."""
    disclosures: tuple[Disclosure, ...]


def choose_predictors(table: Table, split: Split, config: Config) -> Screened:
    frame, is_test = table.rows(split.outcomes.rows), split.is_test
    candidates = frame.drop(columns=[*split.roles, *config.exclude])
    require_names(config.predictors, frame.columns, "predictors", "a column of the table")
    outside: list[Disclosure] = []
    for name in (name for name in config.predictors if name in candidates):
        candidates[name], notes = within_range(candidates[name], config)
        outside += notes
    training = candidates[~is_test]
    unsuitable = not_predictors_of_lines(
        training.drop(columns=[c for c in config.keep if c in training])
    )
    check_levels(training.drop(columns=list(unsuitable)), config.min_level_rows)
    predictors, values = _as_arrays(candidates.drop(columns=list(unsuitable)), is_test, config)
    rows = replace(split.outcomes, values=values)
    train, test = rows.take(~is_test), rows.take(is_test)
    references = _references(predictors, train, config.reference, frame.columns)
    units = split.units_of(rows)
    weights, blocks = train.weights / train.weights.sum(), []
    for j, predictor in enumerate(_with_sizes(predictors, train)):
        inputs = (
            guarded(predictor, values[:, j], units, is_test, rows.weights, config.min_level_rows),
        )
        blank = (
            Linear(inputs, ())
            if predictor.levels is None
            else Factor(inputs, (), references.get(j))
        )
        blocks.append(blank.relearn([train.values[:, j]], weights, config.min_level_rows))
    constants = _constants(blocks, train, config.min_level_rows)
    varies = [j for j, block in enumerate(blocks) if block.terms]
    if not varies:
        raise InputError(
            "No column is left to use as a predictor: each is excluded, constant, or looks like "
            "an ID or a date. Check `exclude`, `keep` and `min_level_rows`."
        )
    if constants:
        train, test = (replace(part, values=part.values[:, varies]) for part in (train, test))
    kept = tuple(blocks[j] for j in varies)
    target = _as_modelled(frame, split, config)
    names = [block.name for block in kept]
    used = {name: frame[name] for name in (config.weights, config.exposure) if name}
    used |= {} if split.classes else {config.target: target}
    used |= {name: candidates[name] for name in names}
    if (times := split.outcomes.follow_up) is not None:
        event = pd.Series(split.outcomes.y[:, 0], frame.index)
        time = pd.Series(times, frame.index, name=config.follow_up)
        # Censored rows often share one last time, which is no code.
        used[time.name] = time.where(event == 1)
        leaks = censored_leaks(training[names], event[~is_test], time[~is_test])
        leaks += interval_starts(frame.drop(columns=list(split.roles)), time)
    else:
        leaks = likely_leaks(training[names], target[~is_test])
    odd = screen_values(pd.DataFrame(used, copy=False), is_test, config)
    if config.trials:
        leaks += made_from_trials(frame[~frame.index.duplicated()], names, config)
    else:
        leaks += follow_up_disclosures(frame[~is_test], target[~is_test], names, config)
    leaks += likely_scores(split.family, [block.inputs[0] for block in kept], train, config.keep)
    require_crowd(split.family, train, units[~is_test], config)
    named = naming_disclosures(kept, train, units[~is_test], config)
    said = (*unsuitable.values(), *outside, *odd, *constants, *leaks, *named)
    return Screened(train, test, kept, said)


def _as_modelled(frame: pd.DataFrame, split: Split, config: Config) -> pd.Series:
    if config.trials or config.per:
        return pd.Series(split.outcomes.y[:, 0], frame.index, name=config.target)
    target = target_column(frame, config)
    return (
        target if config.cap is None or target.dtype.kind != "f" else target.clip(upper=config.cap)
    )


def _with_sizes(predictors: list[Predictor], train: Sample) -> Iterator[Predictor]:
    """An entry can stand for any number of rows, so the entries don't show the commonest level."""
    for predictor, column in zip(predictors, train.values.T, strict=True):
        if train.counts is None or predictor.levels is None:
            yield predictor
            continue
        missing = len(predictor.levels)
        sizes = np.bincount(
            np.nan_to_num(column, nan=missing).astype(int), train.counts, missing + 1
        )
        yield replace(predictor, sizes=tuple(map(int, sizes)))


def _as_arrays(
    frame: pd.DataFrame, is_test: np.ndarray, config: Config
) -> tuple[list[Predictor], np.ndarray]:
    predictors, values = [], np.empty(frame.shape, order="F")
    training_first = np.argsort(is_test, kind="stable")
    for j, (name, column) in enumerate(frame.items()):
        if column.dtype.kind == "f":
            refuse_rows(column, np.isinf(column.to_numpy()), "predictor", "finite or missing")
            predictors.append(as_declared(name, config))
            values[:, j] = column
        elif column.dtype.kind == "M":
            raise InputError(
                f"The date column {name!r} can't be a predictor. Remove it from `keep`, and add "
                "a number derived from it, such as an age or a year."
            )
        else:
            codes, levels = pd.factorize(column.iloc[training_first])
            predictors.append(Predictor(name, tuple(levels)))
            values[training_first, j] = np.where(codes < 0, np.nan, codes)
    return predictors, values


def _references(
    predictors: list[Predictor], train: Sample, given: Mapping[str, str], columns: pd.Index
) -> dict[int, int]:
    require_names(given, columns, "reference", "a column of the table")
    references = {}
    for j, predictor in enumerate(predictors):
        if predictor.name not in given or np.isnan(train.values[:, j]).all():
            continue
        if predictor.levels is None:
            raise InputError(
                f"`reference` names {predictor.name!r}, which is numeric. Add it to `factors`."
            )
        typed = given[predictor.name]
        seen = predictor.levels[: int(np.nanmax(train.values[:, j])) + 1]
        if (level := match_level(typed, seen)) is None:
            mend = suggestion(typed, seen) or f" Its levels are {listed(seen)}."
            raise InputError(
                f"`reference` names the level {typed!r}, which no training row of "
                f"{predictor.name!r} has.{mend}"
            )
        references[j] = seen.index(level)
    return references


def _constants(blocks: Sequence[Plain], train: Sample, min_rows: int) -> list[Disclosure]:
    notes, rows = [], counted(len(train), "training row")
    for block, column in zip(blocks, train.values.T, strict=True):
        if block.terms:
            continue
        name = block.name
        if np.isnan(column).all():
            code, why = "empty_column", f"it is blank in all {rows}"
        elif block.reference is not None and block.reference.kind == "other":
            code, why = "identifier", "each of its values belongs to only one or two units"
        elif block.inputs[0].is_lone:
            code = "too_rare"
            why = (
                f"it is the same in all of the {rows} but those of one or two units, whose values "
                "and outcomes its coefficient would give away"
            )
        elif block.reference is not None and len(np.unique(column)) > 1:
            code = "too_rare"
            why = (
                f"fewer than {min_rows} of the {rows} lie outside its reference level "
                "(`min_level_rows` sets that limit)"
            )
        elif special := int(block.inputs[0].is_special(column).sum()):
            code = "constant"
            why = f"it has a special value in {special:,} of the {rows}, and varies in no other"
        else:
            code, why = "constant", f"it takes one value in the {rows}"
            if blank := int(np.isnan(column).sum()):
                why += f", apart from {blank:,} in which it is missing"
        text = f"{name} was dropped, because {why}."
        # A rare flag may be a strong predictor, so the first page says that it is missing.
        rare = code == "too_rare"
        topic: Topic = "coding" if rare else "scaling"
        notes.append(Disclosure(code, topic, "serious" if rare else "caution", text, (name,)))
    return notes
