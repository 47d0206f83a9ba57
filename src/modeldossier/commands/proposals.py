"""What `dossier init` proposes for the outcome, for time at risk, and for odd values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.commands.aggregates import likely_aggregate
from modeldossier.config.schema import Config
from modeldossier.reading.columns import labels
from modeldossier.reading.levels import are_coded, match_level
from modeldossier.study.endings import (
    is_entry,
    likely_event,
    likely_follow_up,
    likely_status,
    other_endings,
)
from modeldossier.study.odd_values import odd_columns
from modeldossier.study.outcome import (
    Outcome,
    blank_as_no,
    blanks_may_be_zero,
    read_outcome,
    target_column,
)
from modeldossier.study.specification import amount_columns
from modeldossier.study.time_at_risk import AtRisk, likely_exposure
from modeldossier.wording import counted, quoted


@dataclass(frozen=True)
class Proposal:
    config: Config
    frame: pd.DataFrame
    """The table, without the codes and wild values of its target."""
    lines: list[str]
    value_lines: list[str]
    """Those that belong under `predictors`."""
    excluded: dict[str, str]
    """Columns that end at the outcome, each with the reason. `doubts` are those that may."""
    doubts: dict[str, str]

    @property
    def roles(self) -> list[str]:
        return [self.config.target, *amount_columns(self.config).values()]


def propose_outcome(frame: pd.DataFrame, target: str) -> Proposal:
    if (found := likely_aggregate(frame, target)) is None:
        return _of_single_rows(frame, target)
    line = f"{found.key}: {quoted(found.name)}  # {'CHECK: ' * found.is_sure}{found.why}"
    if not found.is_sure:
        proposal = _of_single_rows(frame, target)
        return replace(proposal, lines=[*proposal.lines, f"# {line}"])
    if found.key == "trials":
        config = Config.model_validate(
            {"data": "", "target": target, "family": "binomial", "trials": found.name}
        )
        lines = [f"target: {quoted(target)}", "family: binomial", line]
        return Proposal(config, frame, lines, [], {}, {})
    proposal = _of_single_rows(frame.drop(columns=found.name), target)
    return replace(
        proposal,
        config=proposal.config.model_copy(update={"counts": found.name}),
        frame=proposal.frame.join(frame[found.name]),
        lines=[*proposal.lines, line],
    )


def _of_single_rows(frame: pd.DataFrame, target: str) -> Proposal:
    if censored := _censored(frame, target):
        return censored
    settings: dict[str, Any] = {"data": "", "target": target}
    about_target = value_lines(frame[[target]], Config(**settings))
    for odd in odd_columns(frame[[target]], Config(**settings), sure=True):
        frame = frame.assign(**{target: frame[target].mask(frame[target].isin(odd.values()))})
    blank, blank_lines = _blanks(frame[target], can_fill=not about_target)
    settings["blank_target"] = blank
    outcome = read_outcome(frame, Config(**settings))
    values, others = target_column(frame, Config(**settings)), frame.drop(columns=target)
    exposure = _exposure(others, values, outcome)
    family, why = _family(values.dropna(), outcome, exposure)
    ending = likely_status(others, values)
    if 2 < values.nunique() <= 4:
        ending = likely_follow_up(others, values)
        if any(found.is_sure for found in ending):
            family, why = "multinomial", f"{values.nunique()} ways in which follow-up ends"
    settings["family"] = family
    lines = [f"target: {quoted(target)}", *blank_lines, f"family: {family}  # {why}"]
    if family == "binomial":
        settings["positive"] = event = _event(outcome, blank)
        [other] = set(outcome.classes) - {event}
        lines.append(f"positive: {quoted(event)}  # the event; the other is {quoted(other)}")
        ending = likely_follow_up(others, values)
    if any(found.is_sure for found in ending):
        lines += [
            "# CHECK: this model ignores how long each row was followed. For the time to an event,",
            "# add a column that is 1 for it and else 0, and use `family: cox` with `follow_up`.",
        ]
    if exposure and exposure.name not in {found.name for found in ending}:
        rows = frame.loc[outcome.rows]
        line, settings["exposure"] = _exposure_line(exposure, rows, Config(**settings))
        lines.append(line)
    elif family in ("poisson", "tweedie"):
        lines.append("# exposure: COLUMN  # time at risk")
    if settings.get("exposure"):
        about_target += value_lines(frame[[settings["exposure"]]], Config(**settings))
    excluded, doubts = (
        {
            found.name: f"{'perhaps ' * (not sure)}{found.why}. That is known only at the end"
            for found in ending
            if found.is_sure == sure
        }
        for sure in (True, False)
    )
    return Proposal(Config(**settings), frame, lines, about_target, excluded, doubts)


def _censored(frame: pd.DataFrame, target: str) -> Proposal | None:
    """A Cox model, where the target is a follow-up time or the status at its end."""
    others = frame.drop(columns=target)
    ending = likely_follow_up(others, frame[target])
    if ending and ending[0].is_sure:
        status, time, why = target, ending[0].name, ending[0].why
    elif (flags := likely_status(others, frame[target])) and flags[0].is_sure:
        status, time, why = flags[0].name, target, "a follow-up time, which can't be a target"
    else:
        return None
    if frame[status].nunique() != 2:
        return None
    event, other = likely_event(frame[status], frame[time])
    settings = {"target": status, "family": "cox", "follow_up": time, "positive": event}
    config = Config.model_validate({"data": ""} | settings)
    lines = [
        f"target: {quoted(status)}",
        "family: cox  # the time to an event, which some rows were not followed long enough to see",
        f"follow_up: {quoted(time)}  # CHECK: {why}",
        f"positive: {quoted(event)}  # CHECK: the event; {quoted(other)} is censored",
        f"# horizons: [TIME]  # when to give the risks, in the unit of {quoted(time)}",
    ]
    rest = frame.drop(columns=[status, time])
    if any(is_entry(name) for name in rest):
        lines.append("# CHECK: every row is taken to be followed from time 0, with no late entry.")
    late = "That is known only during follow-up"
    excluded = {found.name: f"{found.why}. {late}" for found in other_endings(rest, frame[time])}
    doubts = {f.name: f"perhaps {f.why}" for f in ending if f.name not in (time, *excluded)}
    return Proposal(config, frame, lines, [], excluded, doubts)


def _blanks(column: pd.Series, *, can_fill: bool) -> tuple[str | None, list[str]]:
    """What a blank outcome is taken to mean, and the line that says so."""
    rows = counted(int(column.isna().sum()), "row")
    if can_fill and column.nunique() == 1 and column.isna().any():
        meaning = blank_as_no(labels(column.dropna().iloc[:1]).iloc[0])
        why = (
            f"CHECK that a blank means this: the target is blank in {rows}, and has one other value"
        )
        return meaning, [f"blank_target: {quoted(meaning)}  # {why}"]
    if blanks_may_be_zero(column, None):
        return None, [f"# blank_target: 0  # if a blank means zero. Else {rows} are left out"]
    return None, []


def _exposure(others: pd.DataFrame, values: pd.Series, outcome: Outcome) -> AtRisk | None:
    if values.dtype.kind != "f" or not 0 <= values.min() <= values.max() < np.inf:
        return None
    found = likely_exposure(others, values)
    counts = (values.dropna() % 1 == 0).all() and not outcome.classes
    # Many a measurement grows in proportion to another, so that alone says little.
    return found if found and (found.is_sure or (counts and values.min() == 0)) else None


def _family(values: pd.Series, outcome: Outcome, exposure: AtRisk | None) -> tuple[str, str]:
    if outcome.classes:
        return outcome.family.name, f"{len(outcome.classes)} classes"
    whole = (values % 1 == 0).all()
    if values.min() == 0 and (values == 0).mean() > 0.5:
        counts = whole and values.max() < 100
        what = f"{'counts' if counts else 'amounts'} that are mostly zero"
        return "poisson" if counts else "tweedie", what
    if exposure and exposure.is_sure and whole and values.quantile(0.25) < 50:
        return "poisson", "counts, with an exposure"
    return "gaussian", "or binomial, multinomial, poisson, gamma, tweedie, cox"


def _event(outcome: Outcome, blank: str | None) -> str:
    if blank is not None:
        return next(name for name in outcome.classes if name != blank)
    rarer = outcome.classes[int(outcome.y.mean() <= 0.5)]
    last = outcome.classes[-1] if are_coded(outcome.classes) else rarer
    return match_level("yes", outcome.classes) or last


def _exposure_line(found: AtRisk, frame: pd.DataFrame, config: Config) -> tuple[str, str | None]:
    line, column = f"exposure: {quoted(found.name)}  # {found.why}", frame[found.name]
    if config.family not in ("poisson", "tweedie"):
        return f"# {line}. It needs `family: poisson` or `tweedie`, and is a predictor now", None
    if unusable := int((~(column > 0)).sum()):
        rows = counted(unusable, "row")
        mend = f"# rows: {{{quoted(found.name)}: {{above: 0}}}}  # this line removes them"
        return f"# {line}. It is a predictor until you remove the {rows} with none\n{mend}", None
    if found.is_sure and not odd_columns(frame[[found.name]], config, sure=True):
        return line, found.name
    return f"# {line}. It is a predictor now", None


def value_lines(frame: pd.DataFrame, config: Config) -> list[str]:
    """For each column with odd values, what was found and the lines that would settle it.

    Where the finding is sure, the likeliest line is turned on.
    """
    lines = []
    sure = odd_columns(frame, config, sure=True)
    settled = {odd.name for odd in sure}
    for odd in [*sure, *odd_columns(frame.drop(columns=list(settled)), config, sure=False)]:
        choices = odd.choices(config)
        on = next(iter(choices)) if odd.name in settled else None
        lines.append(f"  # {quoted(odd.name)} has {odd.finding}.")
        lines += [f"  {'' if c == on else '# '}{c}  # {what}" for c, what in choices.items()]
    return lines
