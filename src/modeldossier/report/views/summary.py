"""Page one."""

import json
from dataclasses import dataclass, replace
from typing import Literal

from modeldossier.findings.leaders import headline_rankings
from modeldossier.report.contents import Contents, MeasureColumn, Row, grouped
from modeldossier.report.excerpt import Excerpt, first
from modeldossier.report.views.validation import externals


@dataclass(frozen=True)
class Effect:
    """A predictor's effect, in as much as fits in one cell."""

    kind: (
        Literal["block", "range", "none", "class", "slope", "flag", "apart", "level", "levels"]
        | Literal["unread", "lines", "curve", "unknown"]
    )
    """The last four are for a user's own model."""
    size: float | None = None
    """A ratio or a difference. Where there is a `highest`, it is the lowest."""
    highest: float | None = None
    apart: tuple[tuple[str, float], ...] = ()
    """The largest effects of a number's special and missing values, each after its condition."""
    more: int = 0
    """How many others of those there are."""
    level: str = ""
    reference: str = ""
    class_name: str = ""
    partners: tuple[str, ...] = ()
    """The predictors that it interacts with."""


@dataclass(frozen=True)
class Leader:
    predictor: str
    effect: Effect
    ranks: list[Row | None]
    verdict: str


@dataclass(frozen=True)
class Leaders:
    columns: list[MeasureColumn]
    rows: list[Leader]
    verdicts: list[str]
    """Those that the rows have. A run with core evidence has none."""
    all_have_ranges: bool


@dataclass(frozen=True)
class OpenExceptions:
    failed_checks: list[Row]
    serious: Excerpt[Excerpt[Row]]
    """The first disclosure of each code."""
    cautions: int
    crowded: bool
    """Whether they need room that page one must find elsewhere."""


@dataclass(frozen=True)
class Findings:
    texts: list[str]
    refresh_reasons: Excerpt[str]


def findings(contents: Contents) -> Findings:
    texts = [row["text"] for row in contents.rows("findings")]
    return Findings(texts, first(4, contents.refresh.get("reasons", [])))


def lowest_impact_ratio(contents: Contents) -> Row | None:
    rows = contents.rows("fairness", model=contents.record.name, metric="adverse_impact_ratio")
    known = (row for row in rows if row["value"] is not None)
    return min(known, key=lambda row: row["value"], default=None)


def open_exceptions(contents: Contents) -> OpenExceptions:
    serious = grouped(contents.rows("disclosures", severity="serious"), "code")
    return OpenExceptions(
        failed_checks=contents.rows("checks", status="fail"),
        serious=first(5, [first(1, alike) for alike in serious]),
        cautions=len(grouped(contents.rows("disclosures", severity="caution"), "code")),
        crowded=len(serious) > 2,
    )


def leaders(contents: Contents) -> Leaders:
    # Each external table takes two lines of page one.
    shown = contents.leaders[: max(_room_for_leaders(contents) - 2 * len(externals(contents)), 4)]
    keys = headline_rankings(contents.models, contents.measure_columns)
    columns = [contents.measure_columns[key] for key in keys]
    verdicts = {row["predictor"]: row["verdict"] for row in contents.rows("verdicts")}
    rows = [
        Leader(
            predictor,
            _effect(contents, predictor),
            [_place(contents, column, predictor) for column in columns],
            verdicts.get(predictor, ""),
        )
        for predictor in shown
    ]
    used = dict.fromkeys(verdict for predictor, verdict in verdicts.items() if predictor in shown)
    return Leaders(columns, rows, list(used), all(column.has_ranges for column in columns))


def _place(contents: Contents, column: MeasureColumn, predictor: str) -> Row | None:
    """What an own model never reads has no rank, though its zero may beat a negative value."""
    own = contents.own.get(column.model.name)
    return None if own and predictor in json.loads(own["unread"]) else column.rows.get(predictor)


def _room_for_leaders(contents: Contents) -> int:
    exceptions = open_exceptions(contents)
    if not contents.own:
        return 6 if exceptions.crowded or contents.refresh else 8
    return 5 if exceptions.crowded or contents.refresh or len(contents.models) > 3 else 6


def _own_effect(contents: Contents, predictor: str) -> Effect:
    """From the subject's own rating table, or else from its curve."""
    subject = contents.record.name
    if predictor in json.loads(contents.own[subject]["unread"]):
        return Effect("unread")
    lines = contents.rows("own_rates", model=subject, predictor=predictor, other="")
    if lines and not contents.classes:
        sizes = [row["relativity" if contents.facts["ratio"] else "coefficient"] for row in lines]
        if all(row["slope"] is None for row in lines):
            return Effect("lines", min(sizes), highest=max(sizes))
    curve = [row[subject] for row in contents.rows("curves", predictor=predictor) if subject in row]
    if curve and not contents.classes:
        return Effect("curve", min(curve), highest=max(curve))
    return Effect("unknown")


def _effect(contents: Contents, predictor: str) -> Effect:
    if contents.is_review:
        return _own_effect(contents, predictor)
    if predictor in contents.in_blocks:
        return _whole_effect(contents, predictor)
    terms = contents.rows("effects", predictor=predictor, is_reference=False)
    kept = [row for row in terms if row["coefficient"]]
    slopes = [row for row in kept if not row["level"]]
    about = contents.predictors[predictor]
    if not kept:
        return Effect("none")
    if any(row["per_sd"] is None for row in kept):
        return Effect("block")  # Its size per SD is withheld.
    if contents.classes:
        ordered = sorted(slopes or kept, key=lambda row: row["per_sd"])
        row = max(ordered[-1], ordered[0], key=lambda row: abs(row["per_sd"]))
        size = contents.effect(row, per_sd=not row["level"])
        return Effect("class", size, level=row["level"], class_name=row["class"])
    if slopes:
        is_flag = about["levels"] == 2
        size = contents.effect(slopes[0], per_sd=not is_flag)
        return _with_flags(contents, Effect("flag" if is_flag else "slope", size), kept)
    if about["kind"] == "numeric":
        return _with_flags(contents, Effect("apart"), kept)
    if len(kept) == 1:
        size = contents.effect(kept[0])
        return Effect("level", size, level=kept[0]["level"], reference=about["reference"])
    sizes = [contents.effect(row) for row in terms]
    return Effect("levels", min(sizes), highest=max(sizes), reference=about["reference"])


def _whole_effect(contents: Contents, predictor: str) -> Effect:
    """From the rating table, since no one coefficient gives it."""
    if not contents.rows("rating_table"):
        return Effect("block")
    points = contents.rows("rating_curves", predictor=predictor)
    if not points:
        return Effect("none")
    if contents.classes:
        return Effect("block")
    lines = contents.keyed("rating_table", "level", predictor=predictor, other="")
    sizes = [row["value"] for row in points if not row["level"] or lines[row["level"]]["rows"] != 0]
    pairs = ((row["predictor"], row["other"]) for row in contents.rows("rating_table"))
    partners = dict.fromkeys(n for pair in pairs if predictor in pair for n in pair if n)
    return Effect(
        "range",
        min(sizes),
        highest=max(sizes),
        reference=next((level for level, row in lines.items() if row["is_base"]), ""),
        partners=tuple(name for name in partners if name != predictor),
    )


def _with_flags(contents: Contents, effect: Effect, kept: list[Row]) -> Effect:
    flags = sorted((row for row in kept if row["level"]), key=lambda row: -abs(row["per_sd"]))
    apart = [
        (row["level"].strip("()").removeprefix("special "), contents.effect(row)) for row in flags
    ]
    return replace(effect, apart=tuple(apart[:2]), more=len(apart[2:]))
