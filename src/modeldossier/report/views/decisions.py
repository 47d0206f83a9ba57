"""Decisions at cut-offs, and the back-test of grades."""

from dataclasses import dataclass

from modeldossier.report.contents import Contents, Row, ShownModel, grouped
from modeldossier.report.excerpt import Excerpt, first

_MOST_ROWS = 30


@dataclass(frozen=True)
class Outcomes:
    good: str
    bad: str
    event: str
    event_is_good: bool


@dataclass(frozen=True)
class Curve:
    model: ShownModel
    points: list[Row]
    ks: Row


@dataclass(frozen=True)
class Policy:
    model: ShownModel
    row: Row
    swaps: dict[str, Row]
    """The rows that are swapped `in` and `out`. The subject has none."""


@dataclass(frozen=True)
class Grades:
    rows: list[Row]
    total: Row
    tested: int
    understated: list[str]


def outcomes(contents: Contents) -> Outcomes | None:
    if not (rows := contents.rows("favourable")):
        return None
    bad, good = sorted(rows, key=lambda row: row["is_favourable"])
    return Outcomes(good["class"], bad["class"], rows[-1]["class"], good["is_event"])


def curves(contents: Contents) -> list[Curve]:
    ks = contents.keyed("ks", "model")
    return [
        Curve(model, contents.rows("roc", model=name), ks[name])
        for name, model in contents.models.items()
    ]


def policies(contents: Contents, basis: str) -> Excerpt[Policy]:
    """By cut-off, with the subject first."""
    rows = [row for row in contents.rows("cutoffs") if row["basis"] == basis or not row["against"]]
    found = [
        Policy(contents.models[row["model"]], row, contents.keyed("swaps", "swap", **keys))
        for at_cutoff in grouped(rows, "cutoff")
        for row in at_cutoff
        for keys in [{"model": row["model"], "cutoff": row["cutoff"], "basis": basis}]
    ]
    return first(_MOST_ROWS, found)


def grades(contents: Contents) -> Grades | None:
    if not (every := contents.rows("grades", model=contents.record.name)):
        return None
    *rows, total = every
    tested = [row for row in rows if row["p_adjusted"] is not None]
    return Grades(rows, total, len(tested), [r["grade"] for r in tested if r["p_adjusted"] < 0.05])
