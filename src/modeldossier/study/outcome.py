"""The outcome, its family, and the weights and exposure that go with it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.errors import InputError, suggestion
from modeldossier.families.catalogue import family_named
from modeldossier.families.family import Family
from modeldossier.reading.columns import in_order, labels, numbers, refuse_rows
from modeldossier.reading.levels import are_coded, match_level
from modeldossier.study.censored_outcome import (
    check_follow_up_keys,
    read_times,
    require_one_kind_of_event,
    with_known_times,
)
from modeldossier.study.ranges import within_range
from modeldossier.study.rows import select_rows
from modeldossier.study.specification import (
    TRIAL_CLASSES,
    above_zero,
    amount_columns,
    as_given,
    capped,
    check_specification,
    events_of,
    read_offset,
    weights_like_counts,
    whole_numbers,
)
from modeldossier.wording import counted, figure, listed

MOST_CLASSES = 30


@dataclass(frozen=True)
class Outcome:
    family: Family
    classes: tuple[str, ...]
    """For the binomial family, the event is last."""
    rows: pd.Index
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    exposure: np.ndarray
    stratum: np.ndarray
    disclosures: tuple[Disclosure, ...]
    shift: np.ndarray | None = None
    counts: np.ndarray | None = None
    """How many identical rows each stands for. With trials, the events of a row come first."""
    follow_up: np.ndarray | None = None

    def take(self, places: np.ndarray) -> "Outcome":
        by_row = (np.ndarray, pd.Index)
        return replace(
            self, **{k: v[places] for k, v in vars(self).items() if isinstance(v, by_row)}
        )


def read_outcome(frame: pd.DataFrame, config: Config) -> Outcome:
    """Keep the selected rows with a known outcome and a weight, and check their values."""
    frame, notes = select_rows(frame, config.rows)
    target = _known_outcomes(frame, config, notes)
    if config.follow_up:
        target = with_known_times(frame, target, config, notes)
    target, weights, counts = _rows_that_count(frame, target, config, notes)
    if not config.trials:
        _require_variation(target, frame, config)
    name = config.family or _infer(target, config, notes)
    family = family_named(name, config.tweedie_power, config.horizons)
    check_follow_up_keys(family, config)
    if config.positive is not None and not (family.has_event or family.is_censored):
        raise InputError(f"`positive` is for a two-class target, but the family is {family.name}.")
    check_specification(family, config)
    given = frame.loc[target.index, list(dict.fromkeys(amount_columns(config).values()))]
    exposure, shift = _exposure(given, family, config), read_offset(given, family, config, notes)
    offset = np.zeros(len(target))
    classes: tuple[str, ...] = ()
    if config.trials:
        classes, stratum = TRIAL_CLASSES, np.ones(len(target), dtype=int)
        y = np.ones((len(target), 1))
    elif family.has_classes or family.is_censored:
        text = labels(target)
        classes = _classes(text, family, config, notes)
        stratum = pd.Index(classes).get_indexer(text)
        y = np.eye(len(classes))[stratum][:, int(not family.per_class) :]
    else:
        divisor = above_zero(given[config.per], "`per`", config) if config.per else exposure
        y = capped(_amounts(target, family, notes), config)[:, None]
        stratum = ((y[:, 0] > 0) & family.takes_exposure).astype(int)
        y, weights, offset = family.expose(y, weights, divisor)
        if config.per:
            notes.append(_averages(divisor, counts, config))
    times = read_times(given[config.follow_up], config, notes) if config.follow_up else None
    offset = offset if shift is None else offset + shift
    outcome = Outcome(
        family,
        classes,
        target.index,
        y,
        weights,
        offset,
        exposure,
        stratum,
        (*notes,),
        shift,
        counts,
        times,
    )
    return _by_result(outcome, target, given[config.trials], config) if config.trials else outcome


def _by_result(outcome: Outcome, target: pd.Series, column: pd.Series, config: Config) -> Outcome:
    """Part each row's trials into its events and the rest."""
    assert outcome.counts is not None
    trials = numbers(column, "`trials`")
    events = events_of(target, trials, config).astype(np.int64)
    events *= outcome.counts // trials.astype(np.int64)
    counts = np.column_stack([events, outcome.counts - events]).ravel()
    result = np.tile([1, 0], len(events))
    both = outcome.take(np.repeat(np.arange(len(events)), 2))
    both = replace(both, y=1.0 * result[:, None], stratum=result, counts=counts)
    return both.take(np.flatnonzero(counts))


def _averages(divisor: np.ndarray, counts: np.ndarray | None, config: Config) -> Disclosure:
    total = divisor.sum() if counts is None else divisor @ counts
    text = (
        f"{config.target} is a total over {config.per}, which adds up to {figure(total, 6)} in "
        f"{counted(len(divisor), 'row')} of the table. The outcome is each row's average, weighted "
        f"by {config.per}, so a prediction is for one unit of it."
    )
    if config.cap is not None:
        text += " The cap applies to a row's total, before it is divided."
    return Disclosure("per", "data", "note", text)


def _require_variation(target: pd.Series, frame: pd.DataFrame, config: Config) -> None:
    if target.nunique() == 1 and config.blank_target is None:
        _refuse_blanks(frame[config.target], labels(target.iloc[:1]).iloc[0])
    if config.follow_up:
        require_one_kind_of_event(target, config)
    elif target.nunique() < 2:
        raise InputError(
            f"The target {config.target!r} has {counted(target.nunique(), 'distinct value')} in "
            f"{counted(len(target), 'usable row')}, so there is nothing to predict. "
            f"Check `target`{' and `rows`' * bool(config.rows)}, or use a table in which it varies."
        )


def target_column(frame: pd.DataFrame, config: Config) -> pd.Series:
    """The outcome of every row, with `blank_target` in its blanks."""
    column, meaning = frame[config.target], config.blank_target
    if meaning is None or column.dtype.kind == "M":
        return column
    if column.dtype.kind == "f":
        if np.isfinite(number := pd.to_numeric(meaning, errors="coerce")):
            return column.fillna(float(number))
        if column.nunique() > 1:
            raise InputError(
                f"`blank_target` is {meaning!r}, but {config.target!r} holds numbers. "
                "Give a number, such as 0."
            )
        column = labels(column).astype("category")
    levels = list(column.cat.categories)
    if (level := match_level(meaning, levels)) is None:
        level, column = meaning, column.cat.add_categories([meaning])
    return column.fillna(level)


def blank_as_no(event: str) -> str:
    """What a blank would mean in a column that holds nothing else but this."""
    if event.upper() == "TRUE":
        return "FALSE"
    return "0" if are_coded([event]) and event != "0" else "yes" if event.lower() == "no" else "no"


def _refuse_blanks(column: pd.Series, only: str) -> None:
    if blank := int(column.isna().sum()):
        raise InputError(
            f"The target {column.name!r} is blank in {counted(blank, 'row')}, and {only!r} in all "
            "the others. A row with a blank outcome is left out, so there is nothing to predict. "
            "If a blank means that the event did not happen, add "
            f"`blank_target: {blank_as_no(only)}` to the config."
        )


def _known_outcomes(frame: pd.DataFrame, config: Config, notes: list[Disclosure]) -> pd.Series:
    name, note = config.target, config.predictors.get(config.target)
    if note and note.special:
        raise InputError(
            f"The target {name!r} can't have `special` values. List them under `missing`, which "
            "leaves their rows out."
        )
    if note and note.missing and config.blank_target is not None:
        raise InputError(
            f"`blank_target` would also fill the values under `predictors.{name}.missing`. "
            f"Remove that key, and leave those rows out with `predictors.{name}.range`."
        )
    target, outside = within_range(target_column(frame, config), config)
    notes += outside
    if config.blank_target is not None and (blank := int(frame[name].isna().sum())):
        text = (
            f"{name} is blank in {blank:,} of {len(frame):,} rows. As the config says, the outcome "
            f"of those rows was taken to be {config.blank_target}."
        )
        notes.append(Disclosure("blank_outcome", "data", "caution", text))
    target = target.dropna()
    if unknown := len(frame) - len(target):
        text = f"Rows without a value of {name} were dropped: {unknown:,} of {len(frame):,}."
        if zero := blanks_may_be_zero(frame[name], config.family) and config.blank_target is None:
            text += (
                " All the other rows are above zero. If a blank means zero, the model describes "
                "only the rows with an event, and `blank_target: 0` puts the rest back."
            )
        notes.append(Disclosure("missing_outcome", "data", "serious" if zero else "caution", text))
    return target


def _rows_that_count(
    frame: pd.DataFrame, target: pd.Series, config: Config, notes: list[Disclosure]
) -> tuple[pd.Series, np.ndarray, np.ndarray | None]:
    """The target, the weights and the counts of the rows in which neither of those is zero."""
    weights, counts = np.ones(len(target)), np.ones(len(target))
    if config.weights:
        column = frame[config.weights][target.index]
        weights = as_given(column, "weights", config)
        bad = ~np.isfinite(weights) | (weights < 0)
        refuse_rows(column, bad, "weights", "finite and not negative")
        if zeros := int((weights == 0).sum()):
            text = f"Rows whose weight, {config.weights}, is zero were dropped: {zeros:,}."
            notes.append(Disclosure("zero_weight", "data", "caution", text))
        if text := weights_like_counts(weights[weights > 0], config):
            notes.append(Disclosure("weights_like_counts", "data", "caution", text))
    for key in ("counts", "trials"):
        if name := getattr(config, key):
            values = whole_numbers(frame[name][target.index], key, config)
            if key == "trials" and not values.all():
                events_of(target[values == 0], values[values == 0], config)
            if zeros := int((values == 0).sum()):
                text = f"Rows of the table in which {name} is zero stand for nothing: {zeros:,}."
                notes.append(Disclosure("zero_count", "data", "note", text))
            counts = counts * values
    kept = (weights > 0) & (counts > 0)
    is_counted = config.counts or config.trials
    return target[kept], weights[kept], counts[kept].astype(np.int64) if is_counted else None


def blanks_may_be_zero(target: pd.Series, family: str | None) -> bool:
    """Whether it is like a count or a cost of claims that is filled in only after a claim."""
    if target.dtype.kind != "f" or not target.min() > 0 or target.isna().mean() < 0.2:
        return False
    known = target.dropna()
    counts = known.nunique() > 2 and (known % 1 == 0).all() and (known == 1).mean() > 0.5
    return counts or (family is not None and family_named(family, 1.5).takes_exposure)


def _infer(target: pd.Series, config: Config, notes: list[Disclosure]) -> str:
    numeric, distinct = target.dtype.kind == "f", target.nunique()
    if config.follow_up:
        name, why = "cox", "has a follow-up time"
    elif config.trials:
        name, why = "binomial", "counts events out of trials"
    elif numeric and config.per and target.min() > 0:
        name, why = "gamma", "is a total of amounts above zero"
    elif numeric and config.exposure:
        # Amounts can be whole too, but seldom start at a few units.
        whole = (target % 1 == 0).all() and target[target > 0].quantile(0.25) < 50
        name = "poisson" if whole else "tweedie"
        why = f"{'is a count' if whole else 'is an amount'} with exposure"
    elif distinct == 2:
        name, why = "binomial", "has two values"
    elif numeric:
        name, why = "gaussian", "is numeric"
    else:
        name, why = "multinomial", f"has {distinct:,} labels"
    text = f"No family was given. It was taken to be {name}, because {config.target} {why}."
    notes.append(Disclosure("family_inferred", "model", "note", text))
    return name


def _exposure(frame: pd.DataFrame, family: Family, config: Config) -> np.ndarray:
    if config.exposure is None:
        return np.ones(len(frame))
    if not family.takes_exposure:
        raise InputError(
            f"The {family.name} family takes no exposure. Use `family: poisson` or "
            f"`family: tweedie`, or give {config.exposure!r} as `weights`. For events out "
            "of a number, use `trials`, and for a total over a count of claims, use `per`."
        )
    return above_zero(frame[config.exposure], "exposure", config)


def _amounts(target: pd.Series, family: Family, notes: list[Disclosure]) -> np.ndarray:
    y = numbers(target, "target")
    mend = "Correct or remove those rows."
    if y.min() == 0:
        mend = f"To model only the rows above zero, add `rows: {{{target.name}: {{above: 0}}}}`."
    need = f"{family.needs} for the {family.name} family"
    refuse_rows(target, family.invalid(y), "target", need, mend)
    if family.counts and (fractions := int((y % 1 != 0).sum())):
        text = (
            f"{target.name} is not a whole number in {counted(fractions, 'row')}. The "
            f"{family.label} deviance is still defined there, but these values are not counts."
        )
        notes.append(Disclosure("fractional_counts", "data", "caution", text))
    return y


def _classes(
    text: pd.Series, family: Family, config: Config, notes: list[Disclosure]
) -> tuple[str, ...]:
    classes = in_order(text.unique())
    if family.per_class:
        if len(classes) > MOST_CLASSES:
            raise InputError(
                f"The target {config.target!r} has {len(classes):,} classes, and the limit is "
                f"{MOST_CLASSES}. Merge classes, or check that it is the right column."
            )
        return tuple(classes)
    if len(classes) == 1:
        return blank_as_no(classes[0]), classes[0]  # Every row was followed until its event.
    commonest = text.value_counts().index[:2]
    refuse_rows(text, ~text.isin(commonest), "target", f"{commonest[0]!r} or {commonest[1]!r}")
    if config.positive is None:
        if config.blank_target is not None and (none := match_level(config.blank_target, classes)):
            classes.sort(key=lambda name: name != none)
        said = f"No `positive` was given. The event was taken to be {classes[1]}, not {classes[0]}."
        notes.append(Disclosure("positive_inferred", "model", "note", said))
        return tuple(classes)
    positive = match_level(config.positive, classes)
    if positive is None:
        raise InputError(
            f"`positive` is {config.positive!r}, but the values of {config.target!r} are "
            f"{listed([repr(name) for name in classes])}.{suggestion(config.positive, classes)}"
        )
    return tuple(sorted(classes, key=lambda name: name == positive))
