"""The sentences that a refresh opens with."""

from collections.abc import Iterator, Mapping, Sequence
from math import copysign, isnan
from typing import Any

import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.families.family import Family
from modeldossier.refresh.overlap import Overlap
from modeldossier.wording import counted, figure, listed, percent

Row = Mapping[str, Any]
_WINDOWS = {
    "new": "the {:,} new rows",
    "recent": "the {:,} rows added since the table before",
    "table": "all {:,} rows",
}
TOO_BRIEF = (
    "The level of the baseline model's risks was not checked: the new rows have been followed too "
    "briefly, or the baseline had too few events, to say how many to expect."
)


def _on(row: Row) -> str:
    return "on " + _WINDOWS[row["window"]].format(row["rows"])


def _subject(row: Row) -> str:
    if row["of"] == "predictor":
        return row["predictor"]
    return f"The score for {row['class']}" if row["class"] else "The score"


def _flagged(table: pd.DataFrame, *key: str) -> list[Row]:
    """Each finding once, from the first window that shows it."""
    return table[table["review"]].drop_duplicates(list(key)).to_dict("records")


def findings(
    tables: Mapping[str, pd.DataFrame], family: Family, level: float, limits: Sequence[str]
) -> list[str]:
    """The report's first page has room for four, so causes come first and reassurance last.

    An estimate over its limit keeps a place there, even if it asks for no review.
    """
    feed, worst, frozen = (tables[name] for name in ("feed", "drift", "frozen_performance"))
    alarms = [
        *feed["text"][feed["review"]],
        *effect_alarms(tables["frozen_effects"]),
        *drift_alarms(worst[worst["of"] == "predictor"], family),
        *performance_alarms(frozen, family, level),
        *drift_alarms(worst[worst["of"] == "score"], family),
    ]
    doubts = [*performance_doubts(frozen, family), *feed["text"][~feed["review"]]]
    calm = [] if alarms else [no_drift(tables["drift_windows"]), *no_decline(frozen, family)]
    return [*alarms[:3], *doubts[:1], *alarms[3:], *doubts[1:], *limits, *calm]


def effect_alarms(effects: pd.DataFrame) -> Iterator[str]:
    for row in _flagged(effects, "predictor"):
        slope, low, high = (figure(row[part], 2) for part in ("slope", "low", "high"))
        yield (
            f"The effect of {row['predictor']} is reversed {_on(row)}: it is {slope} times the "
            f"baseline's (95% interval {low} to {high})."
        )


def _decline(row: Row, family: Family) -> str:
    """A sentence without its full stop."""
    known = not isnan(row["value"])
    if row["metric"] != "gap":
        moved = "Gini fell" if row["metric"] == "gini" else f"{family.deviance_name} rose"
        figures = f" from {figure(row['before'])} in the baseline to {figure(row['value'])}"
        return f"The baseline model's {moved}{figures * known} {_on(row)}"
    subject = f"The {family.average_name(row['class'])}"
    if not known:
        return f"{subject} is far from the baseline model's prediction {_on(row)}"
    size, side = _gap(abs(row["value"]), family), "above" if row["value"] > 0 else "below"
    ends = sorted(copysign(1, row["value"]) * row[end] for end in ("low", "high"))
    span = "" if isnan(row["low"]) else " ({} to {})".format(*(_gap(end, family) for end in ends))
    return f"{subject} is {size}{span} {side} the baseline model's prediction {_on(row)}"


def _gap(size: float, family: Family) -> str:
    return f"{figure(size, 2)} SD" if family.in_outcome_units else percent(size)


def performance_alarms(frozen: pd.DataFrame, family: Family, level: float) -> Iterator[str]:
    for row in _flagged(frozen, "metric", "class"):
        inherited = (
            " It may always have been, as the baseline had few rows to learn its level from."
        )
        inherited *= row["metric"] == "gap" and row["p"] > level
        if row["metric"] == "gap" and not isnan(row["before"]):
            side = "above" if row["before"] > 0 else "below"
            inherited = f" In the baseline it was {_gap(abs(row['before']), family)} {side}."
        yield f"{_decline(row, family)}.{inherited}"


def performance_doubts(frozen: pd.DataFrame, family: Family) -> Iterator[str]:
    """The estimates that are over their limit, but ask for no review. The gap comes first."""
    over = frozen[frozen["over_limit"] & ~frozen["metric"].isin(frozen["metric"][frozen["review"]])]
    over = over.sort_values("change", key=lambda change: -change.abs(), kind="stable")
    rows = over.drop_duplicates("metric").to_dict("records")
    for row in sorted(rows, key=lambda row: row["metric"] != "gap"):
        limit = _gap(row["limit"], family) if row["metric"] == "gap" else percent(row["limit"])
        yield f"{_decline(row, family)}. That is over the limit of {limit}, but may be chance."


def drift_alarms(worst: pd.DataFrame, family: Family) -> Iterator[str]:
    flagged = _flagged(worst, "of", "predictor", "class")
    for row in sorted(flagged, key=lambda row: -row["psi"]):
        if row["ground"] == "misfit":
            said = f"{_subject(row)} does not fit the baseline's model {_on(row)}: {row['detail']}."
        else:
            verb = "shifted" if row["status"] == "shifted" else "moved"
            detail = f": {row['detail']}" if row["detail"] else ""
            said = f"{_subject(row)} has {verb} {_on(row)} (PSI {figure(row['psi'], 2)}){detail}."
        yield said + _consequence(row, family)


def _consequence(row: Row, family: Family) -> str:
    change = row["mean_change"]
    if not row["impact"] > 0:
        return ""
    said = f" Its impact is {figure(row['impact'], 2)}"
    if family.per_class or isnan(change):
        return f"{said}."
    verb = "raises" if change > 0 else "lowers"
    what = "hazard" if family.is_censored else "prediction"
    return f"{said}, and it {verb} the average {what} by {_gap(abs(change), family)}."


def no_drift(drift: pd.DataFrame) -> str:
    row = drift.loc[drift["psi"].where(drift["status"] != "ignored").idxmax()]
    if row["psi"] < 0.01:
        return f"No drift calls for a review. Every PSI is under 0.01 {_on(row)}."
    why = ""
    if row["status"] != "stable":
        why = ", which chance could give on so few rows"
        why = why if row["matters"] else ", which none of the baseline's models relies on"
    subject = _subject(row).replace("The score", "the score", row["of"] == "score")
    return (
        f"No drift calls for a review. The largest PSI is {figure(row['psi'], 2)} {_on(row)}, "
        f"for {subject}{why}."
    )


def no_decline(frozen: pd.DataFrame, family: Family) -> Iterator[str]:
    if frozen["over_limit"].any():
        return
    metric, name = "deviance", family.deviance_name
    if family.is_censored:
        metric, name = "c_index", "concordance"
    for row in frozen[frozen["metric"] == metric].dropna(subset="value")[:1].to_dict("records"):
        value, low, high, before = (figure(row[x]) for x in ("value", "low", "high", "before"))
        span = "" if isnan(row["low"]) else f" ({low} to {high})"
        was = "was withheld in the baseline" if isnan(row["before"]) else f"was {before}"
        yield (
            f"The baseline's model performs within its limits {_on(row)}. Its "
            f"{name} is {value}{span}, and {was}."
        )


def limits(
    overlap: Overlap, windows: Sequence[str], new: int, usable: int, *, measured: bool
) -> Iterator[str]:
    """What this refresh could not establish."""
    if overlap.method == "unknown":
        yield (
            f"The overlap with the baseline's rows is unknown, because {overlap.why}. All rows "
            "were used, and any that the baseline saw make the results look better than they are."
        )
    elif "new" not in windows and not overlap.revised and new:
        yield f"Drift was measured on the whole table, which has only {counted(new, 'new row')}."
    if not measured:
        rows = f"only {counted(usable, 'new row')} with" if usable else "no new row with"
        yield f"The baseline model's performance was not checked: the table has {rows} an outcome."


def nothing_new_learned(rows: int, config: Config) -> str:
    cause = "split.test_from sends" if config.split.test_from else "the split sends"
    return (
        f"The refit was trained on nothing new: {cause} every new row with an outcome "
        f"({rows:,}) to the test set."
    )


def notes(
    drift: pd.DataFrame, frozen: pd.DataFrame, *, profiled: bool, blurred: bool
) -> Iterator[str]:
    """What was left out on purpose, or for want of what the baseline holds."""
    if ignored := drift["predictor"][drift["status"] == "ignored"].unique().tolist():
        yield f"Drift in {listed(ignored)} was not judged, as the config asks."
    if not profiled:
        yield (
            "The baseline was sealed without a profile of its tails, so a change within one of its "
            "bins shows only if it goes far beyond the old values. Any newer dossier has one."
        )
    if len(frozen) and frozen.groupby("window")["value"].count().eq(0).any():
        yield "Performance was judged, but figures that one or two units dominate are withheld."
    if blurred:
        yield (
            "The table may differ from the baseline's in only a few units, so the baseline's "
            "figures are rounded or left out, to keep those units private."
        )
