"""Which rows train and which test, with their outcomes and folds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.errors import InputError
from modeldossier.families.family import Family
from modeldossier.reading.columns import in_order, labels, refuse_rows, require_names
from modeldossier.reading.table import Table
from modeldossier.sample import Sample
from modeldossier.seeds import private_stream
from modeldossier.study.censored_outcome import with_horizons
from modeldossier.study.counted import expand
from modeldossier.study.dependence import Dependence
from modeldossier.study.grouping import Grouping, group_rows
from modeldossier.study.outcome import Outcome, read_outcome, target_column
from modeldossier.study.rows import require_listed_values, selected
from modeldossier.study.sampling import random_folds
from modeldossier.study.specification import amount_columns, cap_disclosures
from modeldossier.study.ties import codes, joint
from modeldossier.study.units import by_label
from modeldossier.wording import counted

FEWEST_TRAINING_ROWS = 15
FEWEST_TEST_ROWS = 3
FEWEST_EVENTS = 5
MOST_SUBGROUPS = 50
_EXPLAIN_FEW_ROWS = ("rows_selected", "weights_like_counts")


@dataclass(frozen=True)
class Split:
    family: Family
    classes: tuple[str, ...]
    outcomes: Sample
    """Every row that is used, without its predictors."""
    is_test: np.ndarray
    folds: np.ndarray
    subgroups: Mapping[str, pd.Series]
    roles: tuple[str, ...]
    """The columns that have a job other than predicting."""
    columns: tuple[str, ...]
    table_rows: np.ndarray
    how: str
    weight_unit: float
    dependence: Dependence
    units: np.ndarray
    """The unit of each of the table's rows, used or not, whatever was found about time."""
    selected: np.ndarray
    draws: pd.DataFrame | None
    disclosures: tuple[Disclosure, ...]

    def units_of(self, sample: Sample) -> np.ndarray:
        return self.dependence.units_of(sample, self.table_rows, self.units)


def split_table(table: Table, config: Config) -> Split:
    roles = _roles(table.frame, config)
    require_listed_values(table.frame, config.rows)
    outcome, batches = expand(read_outcome(table.frame, config), config)
    frame = table.rows(outcome.rows.to_numpy())
    grouping = group_rows(frame, outcome, roles, config, batches)
    is_test, dependence = grouping.is_test, grouping.dependence
    _require_enough(outcome, is_test, config)
    outcome = with_horizons(outcome, ~is_test, config)
    scored = is_test if is_test.any() else ~is_test
    if dependence.id_column:
        roles.append(dependence.id_column)
    weight_unit = float(outcome.weights[~is_test].mean())
    outcomes = as_sample(outcome, grouping, weight_unit, config)
    cap = cap_disclosures(
        frame, target_column(frame, config), outcome.counts, grouping.units, config
    )
    return Split(
        family=outcome.family,
        classes=outcome.classes,
        outcomes=outcomes,
        is_test=is_test,
        folds=_folds(table.frame, outcomes.take(~is_test), dependence, config),
        subgroups={name: _subgroup(frame[name], scored) for name in config.subgroups},
        roles=tuple(roles),
        columns=tuple(frame.columns),
        table_rows=table.frame.index.to_numpy(),
        weight_unit=weight_unit,
        how=grouping.how,
        dependence=dependence,
        units=_table_units(table.frame, frame.index, grouping),
        selected=selected(table.frame, config.rows),
        draws=None if batches is None else batches.draws,
        disclosures=(*table.disclosures, *outcome.disclosures, *cap, *grouping.disclosures),
    )


def as_sample(outcome: Outcome, grouping: Grouping, weight_unit: float, config: Config) -> Sample:
    """The rows without their predictors."""
    return Sample(
        values=np.empty((len(outcome.rows), 0)),
        y=outcome.y,
        weights=outcome.weights / weight_unit,
        offset=outcome.offset,
        exposure=outcome.exposure,
        cluster=grouping.cluster,
        stratum=outcome.stratum,
        rows=outcome.rows.to_numpy(),
        crossed=grouping.crossed,
        moment=grouping.moment,
        shift=outcome.shift,
        counts=outcome.counts,
        follow_up=outcome.follow_up,
        serial=np.arange(len(outcome.rows)) if config.counts or config.trials else None,
    )


def _table_units(frame: pd.DataFrame, used: pd.Index, grouping: Grouping) -> np.ndarray:
    """A row without an outcome belongs to its unit too, and a refresh measures drift on it."""
    found = grouping.dependence
    if used.equals(frame.index):
        return grouping.units
    if found.id_column:
        return by_label(frame[found.id_column])
    if found.shared_columns:
        return joint(codes(frame[name]) for name in found.shared_columns)
    return by_label(pd.Series(grouping.units, used)[~used.duplicated()].reindex(frame.index))


def _roles(frame: pd.DataFrame, config: Config) -> list[str]:
    """The columns that have a job other than predicting, once every named column is found."""
    roles = {
        "target": config.target,
        **amount_columns(config),
        "id": config.id,
        "split.column": config.split.column,
        "split.group": config.split.group,
        "split.time": config.split.time,
        "glm.fold_column": config.glm.fold_column,
    }
    lists = {key: getattr(config, key) for key in ("exclude", "keep", "factors", "subgroups")}
    lists["rows"], lists["split.key"] = config.rows, config.split.key
    lists["models"] = config.prediction_columns()
    lists["table.numeric"] = config.table.numeric
    lists["groups"] = [name for members in config.groups.values() for name in members]
    for key, names in ({key: [name] for key, name in roles.items()} | lists).items():
        require_names(names, frame.columns, key, "a column of the table")
    for key, name in roles.items():
        if key != "target" and name == config.target:
            raise InputError(f"{name!r} is both the target and `{key}`. Give each its own column.")
        if key != "follow_up" and name is not None and name == config.follow_up:
            raise InputError(f"{name!r} is both `follow_up` and `{key}`. Give each its own column.")
    if config.follow_up in config.split.key:
        raise InputError(f"`split.key` names the follow-up, {config.follow_up!r}. Take it out.")
    if config.target in config.split.key:
        raise InputError(f"`split.key` names the target, {config.target!r}. Take it out.")
    apart = _set_apart(frame, config)
    return [name for name in (*roles.values(), *lists["models"], *apart) if name is not None]


def _set_apart(frame: pd.DataFrame, config: Config) -> list[str]:
    """The columns of groups and of grades, which are reported by and not predicted from."""
    groups, grades = config.fairness.columns, list(filter(None, [config.decision.grades]))
    for key, names in (("fairness.columns", groups), ("decision.grades", grades)):
        require_names(names, frame.columns, key, "a column of the table")
        if config.target in names:
            raise InputError(f"`{key}` names the target, {config.target!r}. Take it out.")
    for name in groups:
        if name in config.keep or (config.offset and name == config.offset.column):
            raise InputError(
                f"`fairness.columns` names {name!r}, which must then stay out of the models. "
                f"Take it out of `{'keep' if name in config.keep else 'offset'}`."
            )
    return [*groups, *(name for name in grades if name not in config.keep)]


def _require_enough(outcome: Outcome, is_test: np.ndarray, config: Config) -> None:
    train, test, target = int((~is_test).sum()), int(is_test.sum()), config.target
    hint = "".join(f" {n.text}" for n in outcome.disclosures if n.code in _EXPLAIN_FEW_ROWS)
    holds_out = bool(config.split.test_fraction)
    if not holds_out and train < FEWEST_TRAINING_ROWS + FEWEST_TEST_ROWS:
        raise InputError(
            f"Too few rows: {train:,}, where at least {FEWEST_TRAINING_ROWS + FEWEST_TEST_ROWS} "
            f"are needed. Add rows.{hint}"
        )
    if train < FEWEST_TRAINING_ROWS or (holds_out and test < FEWEST_TEST_ROWS):
        raise InputError(
            f"Too few rows: {train:,} for training and {test:,} for testing, where at least "
            f"{FEWEST_TRAINING_ROWS} and {FEWEST_TEST_ROWS} are needed. "
            f"Add rows, or change `split`.{hint}"
        )
    kinds = {code: f"is {name!r}" for code, name in enumerate(outcome.classes)}
    if outcome.family.is_censored:
        del kinds[0]
    if outcome.family.takes_exposure:
        kinds = {1: "is above zero"}
    for code, kind in kinds.items():
        held, total = (outcome.stratum[is_test] == code).sum(), (outcome.stratum == code).sum()
        if not holds_out and total <= FEWEST_EVENTS:
            raise InputError(
                f"Too few events: {target!r} {kind} in {total:,} of {len(is_test):,} rows, where "
                f"at least {FEWEST_EVENTS + 1} are needed. Add rows or merge classes.{hint}"
            )
        if holds_out and (total - held < FEWEST_EVENTS or not held):
            raise InputError(
                f"Too few events: {target!r} {kind} in {total:,} of {len(is_test):,} rows "
                f"({total - held:,} for training, {held:,} for testing), where at least "
                f"{FEWEST_EVENTS} and 1 are needed. Add rows, merge classes or change `split`."
                f"{hint}"
            )
    if np.ptp(outcome.y[~is_test]) == 0 and not outcome.family.is_censored:
        raise InputError(f"The target {target!r} is constant on the training rows. Check `split`.")


def _folds(
    frame: pd.DataFrame, train: Sample, dependence: Dependence, config: Config
) -> np.ndarray:
    column = config.glm.fold_column
    if column is None:
        rng = private_stream(config.seed, "folds", train.stratum)
        folds = random_folds(train, config.glm.folds, rng)
    else:
        folds = _given_folds(frame[column][train.rows])
    source = column or dependence.id_column or dependence.time
    if folds.max() < 2:
        raise InputError(
            f"Cross-validation needs at least 3 folds, but {source!r} has "
            f"{counted(int(folds.max()) + 1, 'value')} on the training rows. Use a finer column."
        )
    counts = pd.crosstab(folds, train.stratum).to_numpy()
    outside = (counts.sum(axis=0) - counts).min(axis=0)
    if source is not None and (outside[counts.sum(axis=0) >= FEWEST_EVENTS] < 2).any():
        raise InputError(
            f"One fold by {source!r} holds nearly all rows of one outcome, so the other folds "
            "can't learn it. Use a column that spreads the events."
        )
    return folds


def _given_folds(column: pd.Series) -> np.ndarray:
    refuse_rows(column, column.isna(), "fold", "filled in on training rows")
    text = labels(column)
    return pd.Index(in_order(text.unique())).get_indexer(text)


def _subgroup(column: pd.Series, scored: np.ndarray) -> pd.Series:
    if column.nunique() > MOST_SUBGROUPS:
        raise InputError(
            f"`subgroups` names {column.name!r}, which has {column.nunique():,} values, and the "
            f"limit is {MOST_SUBGROUPS}. Add a banded copy of it, and list that in `exclude` too."
        )
    return labels(column[scored]).astype(object).fillna("(missing)")
