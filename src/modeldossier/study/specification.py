"""Read what the config's `cap`, `per`, `offset`, `counts` and `trials` say of each row."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.errors import InputError
from modeldossier.families.family import Family
from modeldossier.privacy import is_safe
from modeldossier.reading.columns import numbers, refuse_rows
from modeldossier.study.leaks import LIKELY_LEAK
from modeldossier.study.ranges import as_declared
from modeldossier.wording import counted, exact, figure, percent

TRIAL_CLASSES = ("no event", "event")
# exp() of this is 10^13. A larger offset is on the wrong scale.
_LARGEST_SHIFT = 30.0
_MOST_COUNTED = 1e12


def amount_columns(config: Config) -> dict[str, str]:
    """By their key, the columns that say how much a row counts, or what is known of it."""
    keys = ("weights", "exposure", "per", "counts", "trials", "follow_up")
    named = {key: name for key in keys if (name := getattr(config, key)) is not None}
    return named | ({config.offset.key: config.offset.column} if config.offset else {})


def check_specification(family: Family, config: Config) -> None:
    """Refuse the keys that mean nothing for this family, or beside each other."""
    for (first, name), (second, other) in combinations(amount_columns(config).items(), 2):
        if name == other and (first, second) != ("weights", "exposure"):
            raise InputError(
                f"{name!r} is both `{first}` and `{second}`, so it would count twice. "
                "Remove one of those keys."
            )
    if config.trials and not family.has_event:
        raise InputError(
            f"`trials` is for the binomial family, but the family is {family.name}. Use "
            f"`family: binomial`, or for a rate give {config.trials!r} as `exposure`."
        )
    for key in ("cap", "per"):
        if family.has_classes and getattr(config, key) is not None:
            raise InputError(
                f"`{key}` is for an amount or a count, but the family is {family.name}. Remove "
                "it, or give another `family`. For events out of a number, use `trials`."
            )
    if config.trials and config.positive is not None:
        raise InputError("With `trials`, the target counts the events. Remove `positive`.")
    if config.per and family.takes_exposure:
        raise InputError(
            f"`per` is for the gamma and Gaussian families. For the {family.name} family, give "
            f"{config.per!r} as `exposure`."
        )
    if config.offset and not family.takes_offset:
        raise InputError(
            f"The {family.name} family takes no `offset`, since one number added to every class "
            f"changes nothing. Remove it, which makes {config.offset.column!r} a predictor."
        )
    if config.offset and config.offset.multiplier and family.in_outcome_units:
        raise InputError(
            f"`offset.multiplier` needs a model that multiplies, but the {family.name} family "
            "adds its effects. Use `offset.linear` to add the column, or `family: gamma`."
        )


def as_given(column: pd.Series, role: str, config: Config) -> np.ndarray:
    """A weight or an exposure can't be taken as missing, so one that is no amount is refused."""
    values = numbers(column, role)
    apart = np.isnan(as_declared(column.name, config).ordinary(values)) & ~np.isnan(values)
    refuse_rows(column, apart, role, "within its `range` and not `special`")
    return values


def above_zero(column: pd.Series, role: str, config: Config) -> np.ndarray:
    values = as_given(column, role, config)
    mend = f"Correct those rows, or leave them out with `rows: {{{column.name}: {{above: 0}}}}`."
    refuse_rows(column, ~np.isfinite(values) | (values <= 0), role, "finite and above zero", mend)
    return values


def whole_numbers(column: pd.Series, key: str, config: Config) -> np.ndarray:
    values = as_given(column, f"`{key}`", config)
    bad = ~((values >= 0) & (values <= _MOST_COUNTED) & (np.floor(values) == values))
    other = "`weights`" if key == "counts" else "`exposure`, with `family: poisson`"
    mend = f"Correct those rows. If the column is not a count, give it as {other}."
    refuse_rows(column, bad, f"`{key}`", "a whole number from 0 to 10^12", mend)
    return values


def events_of(target: pd.Series, trials: np.ndarray, config: Config) -> np.ndarray:
    events = numbers(target, "target")
    bad = ~((events >= 0) & (events <= trials) & (np.floor(events) == events))
    need = f"a whole number from 0 to {config.trials!r}, as `trials` is given"
    mend = "It counts the events, so multiply a proportion by its trials, or correct those rows."
    refuse_rows(target, bad, "target", need, mend)
    return events


def read_offset(
    frame: pd.DataFrame, family: Family, config: Config, notes: list[Disclosure]
) -> np.ndarray | None:
    """On the link's scale."""
    if (offset := config.offset) is None:
        return None
    column, role = frame[offset.column], f"`{offset.key}`"
    if offset.multiplier:
        shift = np.log(above_zero(column, role, config))
        scaled = "odds" if family.has_event else "hazard" if family.is_censored else "prediction"
        how = f"multiplies the {scaled}"
    else:
        shift = as_given(column, role, config)
        refuse_rows(column, ~np.isfinite(shift), role, "a finite number")
        how = f"is added on the scale of the {family.link} link"
    if not family.in_outcome_units:
        mend = "If the column is a factor or an amount, give it as `offset.multiplier`."
        need = "between 1e-13 and 1e13" if offset.multiplier else "between -30 and 30"
        mend = "Correct those rows." if offset.multiplier else mend
        refuse_rows(column, np.abs(shift) > _LARGEST_SHIFT, role, need, mend)
    text = (
        f"{offset.column} is an offset: it {how}, with no coefficient, and has an effect in "
        f"{np.count_nonzero(shift):,} of {counted(len(shift), 'row')}. Every model includes it, "
        "and so does the one without predictors. Effects, importance and the deviance explained "
        "are therefore what the predictors add to it, while measures of ranking, such as the "
        "Gini, include its part."
    )
    notes.append(Disclosure("offset", "model", "note", text))
    return shift


def capped(amounts: np.ndarray, config: Config) -> np.ndarray:
    if (cap := config.cap) is None:
        return amounts
    if cap <= amounts.min():
        raise InputError(
            f"`cap` is {exact(cap)}, and no value of {config.target!r} is below that, so there "
            "would be nothing to predict. Raise it."
        )
    return np.minimum(amounts, cap)


def cap_disclosures(
    frame: pd.DataFrame,
    target: pd.Series,
    counts: np.ndarray | None,
    units: np.ndarray,
    config: Config,
) -> Iterator[Disclosure]:
    """For the rows that are used, and their target before the cap."""
    if config.cap is None:
        return
    people = np.ones(len(frame), dtype=int) if counts is None else counts
    times = people * (numbers(frame[config.weights], "weights") if config.weights else 1.0)
    amounts = numbers(target, "target")
    excess, rows = times * np.maximum(amounts - config.cap, 0), counted(int(people.sum()), "row")
    text = f"{config.target} is capped at {config.cap:,.15g}, which "
    if not (over := people[excess > 0].sum()):
        yield Disclosure("cap", "data", "note", f"{text}none of the {rows} exceeds.")
        return
    text += f"lowers it in {over:,} of {rows}. "
    share = excess.sum() / (times @ amounts) if amounts.min() >= 0 else 0.0
    if config.privacy.every_total or is_safe(units[excess > 0], excess[excess > 0]):
        of_total = f", or {percent(share)} of the total before capping" if share else ""
        text += f"The excess is {figure(excess.sum(), 6)}{of_total}."
    else:
        text += "The excess is withheld, because too few units make it up."
        if share:
            bound = next((bound for bound in (0.01, 0.1, 0.5) if share <= bound), None)
            size = f"at most {percent(bound)}" if bound else "more than half"
            text += f" It is {size} of the total before capping."
    text += " Every model and figure is of the capped outcome, so none allows for the excess."
    yield Disclosure("cap", "data", "caution", text)


def weights_like_counts(weights: np.ndarray, config: Config) -> str:
    """A sentence on `counts`, if the weights could be numbers of rows."""
    if not config.weights or (np.floor(weights) != weights).any() or weights.max(initial=0) <= 1:
        return ""
    return (
        f"The weights, {config.weights}, are whole numbers that add up to {weights.sum():,.0f}. "
        f"They are taken as relative, so the evidence is that of {counted(len(weights), 'row')}. "
        f"If each row stands for that many identical ones, use `counts: {config.weights}` instead."
    )


def made_from_trials(lines: pd.DataFrame, names: list[str], config: Config) -> Iterator[Disclosure]:
    """Predictors that restate the outcome, which single trials would not show."""
    events, trials = (numbers(lines[name], "") for name in (config.target, config.trials))
    rate = events / trials
    for name in (name for name in names if lines[name].dtype.kind == "f"):
        values = lines[name].to_numpy()
        is_rate = np.ptp(rate) and abs(lines[name].corr(pd.Series(rate, lines.index))) > 0.9999
        if is_rate or np.array_equal(values, trials - events):
            what = "the share of events" if is_rate else "the number of trials without an event"
            text = f"{name} is {what}, so it restates the outcome. List it under `exclude`."
            yield Disclosure(LIKELY_LEAK, "data", "serious", text, (name,))
