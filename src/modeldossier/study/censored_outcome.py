"""Read the time that each row was followed for, and settle the horizons of the risks."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure, Severity
from modeldossier.errors import InputError
from modeldossier.families.catalogue import family_named
from modeldossier.families.family import Family
from modeldossier.privacy import FEWEST_UNITS
from modeldossier.reading.columns import in_order, labels, refuse_rows
from modeldossier.reading.levels import match_level
from modeldossier.study.specification import as_given
from modeldossier.wording import counted, exact, listed

if TYPE_CHECKING:
    from modeldossier.study.outcome import Outcome

FEWEST_AT_RISK = 10
"""With fewer rows still followed at a horizon, its risks get a caution."""
_NO_EVENT = ("0", "false", "f", "no", "n", "alive", "censored")
# In a column of such a name, 1 means censored in some tables and the event in others.
_CENSORED = re.compile("cens(?!us|e)|cnsr", re.IGNORECASE)


def check_follow_up_keys(family: Family, config: Config) -> None:
    if not family.is_censored:
        if config.follow_up or config.horizons:
            key = "follow_up" if config.follow_up else "horizons"
            raise InputError(
                f"`{key}` is for the time to an event, but the family is {family.name}. Remove "
                "it, or use `family: cox` with `follow_up`."
            )
        return
    if config.follow_up is None:
        raise InputError(
            f"`family: {family.name}` needs `follow_up`: the column that holds each row's time to "
            "the event, or to the end of its follow-up. `target` says whether the event happened."
        )
    for key in ("exposure", "trials", "cap", "per"):
        if getattr(config, key) is not None:
            raise InputError(
                f"`{key}` has no meaning for the time to an event, where each row has one event or "
                f"none, and {config.follow_up!r} is its time at risk. Remove it."
            )


def with_known_times(
    frame: pd.DataFrame, target: pd.Series, config: Config, notes: list[Disclosure]
) -> pd.Series:
    """The target, in the rows that have a time. Half of an outcome is no outcome."""
    known = frame[config.follow_up][target.index].notna()
    if blank := int((~known).sum()):
        text = (
            f"Rows without a value of {config.follow_up} were dropped: {blank:,} of {len(known):,}."
        )
        if target[known].nunique() < target.nunique():
            raise InputError(
                f"{config.follow_up!r} is blank in every row with one of the values of "
                f"{config.target!r}. A row without the event needs a time too: how long it was "
                "followed. Fill those in."
            )
        # Dropping rows for their outcome biases every risk.
        lost = (~known).groupby(target, observed=True).mean()
        if is_uneven := blank >= 10 and lost.max() - lost.min() > 0.1:
            text += (
                f" They are mostly rows with one value of {config.target}, so the risks are "
                "biased. Give each row the time for which it was followed."
            )
        severity: Severity = "serious" if is_uneven else "caution"
        notes.append(Disclosure("missing_follow_up", "data", severity, text))
    return target[known]


def require_one_kind_of_event(target: pd.Series, config: Config) -> None:
    values = in_order(labels(target.drop_duplicates()))
    if len(values) > 10:
        raise InputError(
            f"The target {config.target!r} has {len(values):,} values, but it must say only "
            "whether the event happened, as 1 and 0 do. The time belongs under `follow_up`."
        )
    if len(values) > 2:
        raise InputError(
            f"The target {config.target!r} has the values {listed(values, 10)}, but it must have "
            "two: the event, and censoring. Several kinds of event are competing risks, which "
            "modeldossier does not cover. Add a column that is 1 for any event and 0 for none."
        )
    if len(values) == 1 and not _is_event(values[0], config):
        raise InputError(
            f"The target {config.target!r} is {values[0]!r} in all "
            f"{counted(len(target), 'usable row')}, so there are no events. Check `target`"
            f"{' and `rows`' * bool(config.rows)}, and that `positive` names the event."
        )
    if values == ["1"] and config.positive is None and config.blank_target is None:
        raise InputError(
            f"The target {config.target!r} is 1 in all {counted(len(target), 'usable row')}. If "
            "2 would be the event, there are no events. If every row had the event, add "
            "`positive: 1`."
        )
    # Censoring is not the opposite of the event, so a wrong guess would not merely flip the signs.
    is_plain = (
        len(values) == 1
        or (values[0].lower() in _NO_EVENT and values[1].lower() not in _NO_EVENT)
        or values == ["1", "2"]
    )
    if (
        config.positive is None
        and config.blank_target is None
        and (not is_plain or _CENSORED.search(config.target))
    ):
        raise InputError(
            f"It is not clear which value of {config.target!r} is the event, and which means that "
            f"the row was censored. Add `positive` with the event: one of {listed(values)}."
        )


def _is_event(label: str, config: Config) -> bool:
    if config.positive is None:
        return label.lower() in ("1", "true", "yes")
    return match_level(config.positive, [label]) is not None


def read_times(column: pd.Series, config: Config, notes: list[Disclosure]) -> np.ndarray:
    if column.dtype.kind == "M":
        raise InputError(
            f"`follow_up` needs a length of time, but {column.name!r} holds dates. Add a column "
            "of the days from each row's start to that date, and name that."
        )
    times = as_given(column, "`follow_up`", config)
    refuse_rows(column, ~np.isfinite(times) | (times < 0), "`follow_up`", "finite and not negative")
    if len(times) > 1 and not np.ptp(times):
        raise InputError(
            f"{column.name!r} is the same in every row, so it does not say when the events "
            "happened. Name the time to each event, or use `family: binomial` without `follow_up`."
        )
    if zeros := int((times == 0).sum()):
        text = (
            f"{column.name} is zero in {counted(zeros, 'row')}. They are kept: only the order of "
            "the times matters to the fit, and zero is the earliest."
        )
        notes.append(Disclosure("zero_follow_up", "data", "note", text))
    return _with_near_ties_joined(times)


def _with_near_ties_joined(times: np.ndarray) -> np.ndarray:
    """Times that differ by rounding error alone are tied, as in R's `coxph`."""
    distinct, place = np.unique(times, return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > 1e-12 * distinct
    return distinct[is_new][np.cumsum(is_new) - 1][place]


def with_horizons(outcome: "Outcome", is_training: np.ndarray, config: Config) -> "Outcome":
    """Check the config's horizons against the follow-up, or choose one from the training rows."""
    if outcome.follow_up is None:
        return outcome
    if outcome.counts is not None:
        raise InputError(
            f"`counts` stands for {outcome.counts.sum():,} rows, which are too many to write out, "
            "and Efron's rule for tied times needs each one. Use a sample of them."
        )
    name, times, notes = config.follow_up, outcome.follow_up[is_training], []
    events = times[outcome.stratum[is_training] == 1]
    if not (horizons := config.horizons):
        horizons = (_usual_horizon(times, events),)
        text = (
            f"No `horizons` were given. Risks are for the time when {name} is "
            f"{exact(horizons[0])}, which is near the middle of the follow-up."
        )
        notes.append(Disclosure("horizon_inferred", "model", "note", text))
    if horizons[-1] > (last := outcome.follow_up.max()):
        raise InputError(
            f"`horizons` has {exact(horizons[-1])}, which is past the last follow-up: the longest "
            f"{name!r} is {last:.10g}. Give an earlier time, in the unit of that column."
        )
    if horizons[0] < events.min():
        raise InputError(
            f"`horizons` has {exact(horizons[0])}, but no training row has its event by then, so "
            f"every risk would be zero. Give a later time, in the unit of {name!r}, whose "
            f"median is {np.median(times):.3g}."
        )
    if thin := [exact(h) for h in horizons if (times >= h).sum() < FEWEST_AT_RISK]:
        text = (
            f"Fewer than {FEWEST_AT_RISK} training rows were followed until {name} was "
            f"{listed(thin)}, so the risks at that time rest on very few."
        )
        notes.append(Disclosure("thin_horizon", "data", "caution", text))
    family = family_named(outcome.family.name, horizons=horizons)
    return replace(outcome, family=family, disclosures=(*outcome.disclosures, *notes))


def _usual_horizon(times: np.ndarray, events: np.ndarray) -> float:
    """A time that many rows share, or else a round one, since any other is one person's own."""
    middle = max(float(np.quantile(each, 0.5, method="lower")) for each in (times, events))
    if (times == middle).sum() >= max(2 * FEWEST_UNITS, len(times) / 20):
        return middle
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 16))
    fits = (
        h for h in rounded if abs(h - middle) <= middle / 5 and events.min() <= h <= times.max()
    )
    return next(fits, middle)
