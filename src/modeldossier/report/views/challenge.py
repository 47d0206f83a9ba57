"""The challenge of each own model."""

from dataclasses import dataclass

from modeldossier.report.contents import Contents, Row, ShownModel
from modeldossier.report.excerpt import Excerpt, first


@dataclass(frozen=True)
class Challenge:
    model: ShownModel
    rows: int
    overall: Excerpt[Row]
    """The aspects of its calibration that are wrong."""
    doubtful: Excerpt[Row]
    """Those that are no finding, although their own interval leaves the right value out."""
    tests_overall: bool
    has_long_tail: bool
    """Whether the outcome's tail leaves its level with no interval."""
    findings: Excerpt[Row]
    cleared: Excerpt[Row]
    """The predictors with no finding that have a figure or a remark to show."""


def _is_doubtful(row: Row) -> bool:
    if row["is_wrong"] or row["low"] is None:
        return False
    return not row["low"] <= (1 if row["aspect"] == "slope" else 0) <= row["high"]


def _has_long_tail(row: Row) -> bool:
    return row["aspect"] == "level" and row["value"] is not None and row["low"] is None


def challenges(contents: Contents) -> list[Challenge]:
    found = []
    for model in contents.models.values():
        if rows := contents.rows("challenge", model=model.name):
            overall = contents.rows("challenge_overall", model=model.name)
            cleared = contents.leading(row for row in rows if row["finding"] == "none")
            view = Challenge(
                model,
                rows[0]["rows"],
                first(6, [row for row in overall if row["is_wrong"]]),
                first(6, list(filter(_is_doubtful, overall))),
                bool(overall),
                any(map(_has_long_tail, overall)),
                first(15, [row for row in rows if row["finding"] != "none"]),
                first(15, [row for row in cleared if row["support"] is not None or row["text"]]),
            )
            found.append(view)
    return found
