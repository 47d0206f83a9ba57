"""Resolve which rows repeat a unit or copy each other, and say so."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.reading.columns import refuse_rows
from modeldossier.reading.names import named_id, named_unit
from modeldossier.study.clocks import numbered_times
from modeldossier.study.dependence import Dependence
from modeldossier.study.outcome import Outcome
from modeldossier.study.residuals import residuals
from modeldossier.study.screen import not_predictors_of_lines
from modeldossier.study.specification import amount_columns
from modeldossier.study.ties import codes, first_rows, joint, unlikely_ties
from modeldossier.study.time_leaks import end_dates
from modeldossier.study.units import FEWEST_UNITS, by_label, find_id, find_shared
from modeldossier.wording import counted, listed

TURN_OFF = "`split.infer: false` turns this off."


@dataclass(frozen=True)
class Repeats:
    units: np.ndarray
    """Each row's unit, with copies joined. A row that repeats nothing is a unit of its own."""
    dependence: Dependence
    predictors: tuple[str, ...]
    """The columns that are likely to become predictors."""
    dates: tuple[str, ...]
    """The columns that could tell the time."""
    disclosures: tuple[Disclosure, ...] = ()
    clocks: dict[str, pd.Series] = field(default_factory=dict)
    """The time by each of those that is a number."""


def find_repeats(
    frame: pd.DataFrame, outcome: Outcome, seen: np.ndarray, roles: list[str], config: Config
) -> Repeats:
    """Units are looked for among the rows of the mask `seen`, and copies among all rows."""
    split = config.split
    free = frame.drop(columns=roles)
    left_out = not_predictors_of_lines(free.drop(columns=list(config.keep), errors="ignore")[seen])
    predictors = tuple(n for n in free if n not in left_out and n not in config.exclude)
    dates = [name for name, why in left_out.items() if why.code == "date_column"]
    times = [n for n in dates if frame[n].dtype.kind in "fM" and frame[n].notna().mean() >= 0.9]
    if outcome.follow_up is not None and times:
        ends = end_dates(frame[times][seen], outcome.y[seen, 0], outcome.follow_up[seen])
        times = [name for name in times if name not in ends]
    found = Repeats(
        np.arange(len(frame)), Dependence(), predictors, (split.time,) if split.time else (*times,)
    )
    if split.group:
        refuse_rows(frame[split.group], frame[split.group].isna(), "group", "filled in")
        found = replace(found, units=codes(frame[split.group]), dependence=Dependence(split.group))
    elif split.key and (keyed := joint(codes(frame[n]) for n in split.key)).max() < len(frame) - 1:
        found = replace(found, units=keyed, dependence=Dependence(shared_columns=split.key))
    is_given = found.dependence != Dependence()
    if not split.infer or outcome.counts is not None:
        return found if split.time else replace(found, dates=())
    measured = (config.target, *amount_columns(config).values(), split.time)
    compared = [
        *predictors,
        *(n for n in dates if n not in config.exclude),
        *filter(None, measured),
    ]
    copies = None
    if config.counts or config.trials:
        # The config says that equal rows are different people. Only an ID can say otherwise.
        lines = frame[~frame.index.duplicated()]
        ids = [n for n in free if (named_id(n) or named_unit(n)) and not lines[n].is_unique]
        ids = [n for n in ids if n not in (*config.keep, *config.factors)]
        if ids and not is_given:
            found = _with_units(found, frame, ids, outcome, seen, by_id_only=True)
    else:
        outcomes = [config.target, *filter(None, [config.follow_up])]
        copies = _copies(frame[list(dict.fromkeys(compared))], outcomes)
    if not (is_given or config.counts or config.trials):
        # Copies would make any column look like a unit's, so each row counts once.
        once = seen if copies is None else seen & ~pd.Series(copies).duplicated().to_numpy()
        spoken_for = {*config.keep, *config.factors, *dates}
        names = [name for name in (config.id, *free) if name and name not in spoken_for]
        found = _with_units(found, frame, names, outcome, once)
    if not found.dates:
        counters = [name for name, why in left_out.items() if why.code == "row_number"]
        # Rows that share one trait are a cluster, not one unit that is followed over time.
        followed = (
            np.arange(len(frame)) if len(found.dependence.shared_columns) == 1 else found.units
        )
        clocks = numbered_times(frame[[*found.predictors, *counters]], followed)
        found = replace(found, dates=tuple(clocks), clocks=clocks)
    return found if copies is None else _with_copies(found, copies)


def _copies(frame: pd.DataFrame, outcomes: list[str]) -> np.ndarray | None:
    """Codes that copies share, unless equal rows are merely look-alikes whose outcomes coincide."""
    copies = unlikely_ties(frame)
    if copies is None or (alike := unlikely_ties(frame.drop(columns=outcomes))) is None:
        return copies
    outcome, first = joint(codes(frame[name]) for name in outcomes), first_rows(alike)[alike]
    agree = (outcome == outcome[first])[first != np.arange(len(frame))].mean()
    chance = ((np.bincount(outcome) / len(outcome)) ** 2).sum()
    return copies if agree >= min(5 * chance, (1 + chance) / 2) else None


def _with_units(
    found: Repeats,
    frame: pd.DataFrame,
    candidates: list[str],
    outcome: Outcome,
    seen: np.ndarray,
    *,
    by_id_only: bool = False,
) -> Repeats:
    if seen.sum() <= FEWEST_UNITS:
        return found
    rows, names = frame[seen], list(found.predictors)
    predictors, dates = rows[names], rows[list(found.dates)]
    residual = residuals(frame[names], outcome, seen)[1]
    columns: tuple[str, ...]
    if name := find_id(rows[candidates], predictors, dates, residual, outcome.y[seen]):
        units, columns, dependence = by_label(frame[name]), (name,), Dependence(name)
        text = (
            f"{name} has {frame[name].nunique():,} values in {len(frame):,} rows, so it was taken "
            "to mark repeated rows of one unit, which stay together. `keep` makes it a predictor "
            "instead, and `split.group` names another column."
        )
        found = replace(found, predictors=tuple(n for n in names if n != name))
    elif not by_id_only and (shared := find_shared(predictors, dates, residual)):
        columns, dependence = shared.columns, Dependence(shared_columns=shared.columns)
        ties = shared.groups if seen.all() else unlikely_ties(frame[list(columns)])
        units = joint(codes(frame[name]) for name in columns) if ties is None else ties
        why = f"Rows share their values of {listed(columns)} far more often than chance allows"
        if len(columns) == 1:
            why = f"Rows with the same value of {columns[0]} have outcomes that are much alike"
        text = (
            f"{why}, so "
            f"the {len(frame):,} rows were taken to come from {units.max() + 1:,} units, whose "
            f"rows stay together. `split.group` names the units' own column, and {TURN_OFF}"
        )
    else:
        return found
    text = f"No `split.group` was given. {text}"
    note = Disclosure("group_inferred", "data", "caution", text, columns[:50])
    return replace(found, units=units, dependence=dependence, disclosures=(note,))


def _with_copies(found: Repeats, copies: np.ndarray) -> Repeats:
    rows, sizes = len(copies), np.bincount(copies)
    links = (found.units, found.units[first_rows(copies)[copies]])
    graph = coo_array((np.ones(rows), links), shape=(rows, rows))
    units = codes(connected_components(graph, directed=False)[1][found.units])
    # Copies can chain most units into one, which would leave nothing to split.
    chained = np.bincount(units).max() > max(rows / 4, 2 * np.bincount(found.units).max())
    kept = (
        "They join so many units that only the copies within a unit are kept together"
        if chained
        else "Each row and its copies stay together and count as one piece of evidence"
    )
    text = (
        f"{rows - len(sizes):,} of the {rows:,} rows are exact copies of "
        f"{counted(int((sizes > 1).sum()), 'other row')}, in the outcome and every predictor, "
        f"which is far more than chance allows. {kept}, but every copy still weighs in the fits "
        "and the metrics. If a join or oversampling made them, remove them and run again."
    )
    return replace(
        found,
        units=found.units if chained else units,
        dependence=replace(found.dependence, copies=rows - len(sizes)),
        disclosures=(Disclosure("copied_rows", "data", "serious", text), *found.disclosures),
    )
