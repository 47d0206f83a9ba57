"""Diagnostics: one-way charts, residuals, and effects by period."""

from collections.abc import Sequence
from dataclasses import dataclass

from modeldossier.report.contents import Contents, Row, distinct, grouped
from modeldossier.report.excerpt import Excerpt, first, largest
from modeldossier.report.slots import MOST_LEVELS, in_pages

_MOST_PANELS, _MOST_CLASSES = 30, 3


@dataclass(frozen=True)
class OneWay:
    predictor: str
    class_name: str
    cells: Excerpt[tuple[Row, ...]]
    """Each level's or band's training row and test row. With no hold-out, its held-out row."""


@dataclass(frozen=True)
class OneWays:
    panels: Excerpt[OneWay]
    pages: list[Sequence[OneWay]]


@dataclass(frozen=True)
class Residuals:
    by_class: Excerpt[list[Row]]
    has_spread: bool
    distribution: list[Row]


@dataclass(frozen=True)
class Periods:
    time: str
    by_effect: list[list[Row]]
    unstable: list[str]
    tested: int
    held_out: list[str]


def one_ways(contents: Contents) -> OneWays:
    rows = contents.leading(contents.rows("one_way", model=contents.record.name))
    if "cv_folds" in contents.facts:
        rows = [row for row in rows if row["sample"] == contents.record.sample]
    every, classes = grouped(rows, "predictor", "class"), distinct(rows, "class")[:_MOST_CLASSES]
    drawn = [
        rows
        for rows in every
        if rows[0]["class"] in classes and any(row["actual_rate"] is not None for row in rows)
    ]
    panels = []
    for rows in drawn[:_MOST_PANELS]:
        cells = list(zip(*grouped(rows, "sample"), strict=True))
        shown = largest(MOST_LEVELS if cells[0][0]["level"] else 60, cells, lambda c: c[0]["rows"])
        panels.append(OneWay(rows[0]["predictor"], rows[0]["class"], shown))
    return OneWays(Excerpt(panels, len(every)), in_pages(panels, lambda panel: len(panel.cells)))


def residuals(contents: Contents) -> Residuals | None:
    rows = [row for row in contents.rows("residuals") if row["residual"] is not None]
    distribution = contents.rows("distribution")
    by_class = first(_MOST_CLASSES, grouped(rows, "class"))
    has_spread = any(row["spread"] is not None for row in rows)
    return Residuals(by_class, has_spread, distribution) if rows else None


def periods(contents: Contents) -> Periods | None:
    rows = contents.rows("periods")
    by_effect = [
        own for own in grouped(rows, "predictor") if any(row["low"] is not None for row in own)
    ]
    if not by_effect:
        return None
    p = {own[0]["predictor"]: own[0]["p"] for own in by_effect if own[0]["p"] is not None}
    unstable = [name for name in p if p[name] < 0.05]
    held_out = distinct(contents.rows("periods", sample="test"), "period")
    return Periods(rows[0]["time"], by_effect, unstable, len(p), held_out)
