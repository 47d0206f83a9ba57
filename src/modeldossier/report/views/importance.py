"""Importance."""

import re
from collections import Counter
from dataclasses import dataclass

from modeldossier.report.contents import (
    Contents,
    MeasureColumn,
    Row,
    ShownModel,
    distinct,
    grouped,
)
from modeldossier.report.excerpt import Excerpt, first

_SHADES = (1, 3, 5, 10)
_MOST_COLUMNS = 21
_SHARED = ("coefficient_standardized", "permutation", "shap")
"""Where a page has no room for every ranking, the other models keep these."""


@dataclass(frozen=True)
class RankRanges:
    predictors: Excerpt[str]
    columns: list[MeasureColumn]


@dataclass(frozen=True)
class Place:
    rank: float
    is_tied: bool
    within: int | None
    """The shade: the least of the top 1, 3, 5 and 10 that holds the whole tie."""


@dataclass(frozen=True)
class GridRow:
    predictor: str
    places: list[Place | None]


@dataclass(frozen=True)
class Grid:
    columns: Excerpt[MeasureColumn]
    rows: Excerpt[GridRow]


@dataclass(frozen=True)
class Definition:
    about: Row
    models: list[ShownModel]
    """The models for which measures.csv says the same."""


@dataclass(frozen=True)
class Definitions:
    computed: list[Definition]
    not_computed: list[Definition]


@dataclass(frozen=True)
class Bars:
    model: ShownModel
    file: str
    predictors: Excerpt[str]
    columns: list[MeasureColumn]


@dataclass(frozen=True)
class Group:
    name: str
    """Empty unless the authors named it."""
    members: Excerpt[str]
    values: list[Row | None]


@dataclass(frozen=True)
class Groups:
    columns: list[MeasureColumn]
    rows: Excerpt[Group]


@dataclass(frozen=True)
class TreeRuleSlopes:
    model: ShownModel
    predictors: Excerpt[str]
    classes: Excerpt[str]
    per_sd: bool
    rows: dict[str, dict[str, Row]]
    """By class, then by predictor."""


def verdicts(contents: Contents) -> Excerpt[Row]:
    """In the table's order, but never without a leader whose verdict is poor."""
    rows = contents.rows("verdicts")
    shown = list(dict.fromkeys(contents.leaders[:12] + distinct(rows, "predictor")))[:20]
    return Excerpt([row for row in rows if row["predictor"] in shown], len(rows))


def rank_ranges(contents: Contents) -> RankRanges:
    columns = [column for column in contents.measure_columns.values() if column.has_ranges]
    return RankRanges(first(20, contents.leaders), columns)


def grid(contents: Contents) -> Grid:
    columns = list(contents.measure_columns.values())
    if len(columns) > _MOST_COLUMNS:
        columns = [c for c in columns if c.model == contents.record or c.measure in _SHARED]
    places = [_places(column) for column in columns]
    rows = [GridRow(name, [column.get(name) for column in places]) for name in contents.leaders]
    return Grid(Excerpt(columns, len(contents.measure_columns)), first(25, rows))


def _places(column: MeasureColumn) -> dict[str, Place]:
    ranked = {predictor: row for predictor, row in column.rows.items() if row["rank"]}
    holders = Counter(row["rank"] for row in ranked.values())
    places = {}
    for predictor, row in ranked.items():
        last = row["rank"] + holders[row["rank"]] - 1
        counts = row["value"] is None or row["value"] > 0  # None is withheld, and is above zero.
        within = next((top for top in _SHADES if last <= top), None) if counts else None
        places[predictor] = Place(row["rank"], last > row["rank"], within)
    return places


def definitions(contents: Contents) -> Definitions:
    def merged(status: str, *columns: str) -> list[Definition]:
        return [
            Definition(alike[0], [contents.models[row["model"]] for row in alike])
            for alike in grouped(contents.rows("measures", status=status), "title", *columns)
        ]

    return Definitions(
        merged("computed", "question", "rows", "scale", "limit"), merged("not_computed", "reason")
    )


def bars(contents: Contents) -> list[Bars]:
    """One figure for each model that has a measure, but none for our challengers of a subject."""
    figures = []
    for model in contents.models.values():
        columns = [column for column in contents.measure_columns.values() if column.model == model]
        # A model's name may be a user's text, which no file system or markup should have to take.
        is_plain = re.fullmatch("[a-z0-9_]{1,40}", model.name)
        file = "importance_" + (model.name if is_plain else f"model-{model.place + 1}")
        if columns and (model.is_own or not contents.is_review or not contents.record.can_vary):
            figures.append(Bars(model, file, first(13, contents.leaders), columns))
    return figures


def groups(contents: Contents) -> Groups:
    together = [row for row in contents.rows("importance") if row["group"] and not row["class"]]
    columns = []
    for about in contents.computed_measures():
        measure, model = about["measure"], about["model"]
        own = {r["group"]: r for r in together if (r["measure"], r["model"]) == (measure, model)}
        if own:
            columns.append(MeasureColumn(measure, about["title"], contents.models[model], own))
    names = distinct(sorted(together, key=lambda row: row["rank"]), "group")
    rows = []
    for group in names[:10]:
        members = contents.leading(contents.rows("groups", group=group))
        name = group if members[0]["kind"] == "named" else ""
        values = [column.rows.get(group) for column in columns]
        rows.append(Group(name, first(6, distinct(members, "predictor")), values))
    return Groups(columns, Excerpt(rows, len(names)))


def disagreements(contents: Contents) -> Excerpt[Row] | None:
    """None where the run did not look for them."""
    return first(12, contents.rows("disagreements")) if "disagreements" in contents.tables else None


def tree_rule_slopes(contents: Contents) -> TreeRuleSlopes | None:
    every = contents.rows("rule_beta")
    sloped = [row for row in every if (row["beta_mean"], row["beta_mean_per_sd"]) != (None, None)]
    if not sloped:
        return None
    owners = distinct(contents.rows("measures", measure="rule_beta"), "model")
    return TreeRuleSlopes(
        model=contents.models[owners[0]] if owners else contents.record,
        predictors=first(15, distinct(sloped, "variable")),
        classes=first(6, distinct(sloped, "class")),
        per_sd=contents.keyed("rule_provenance", "key")["scale"]["fact"] == "per_sd",
        rows={
            rows[0]["class"]: {row["variable"]: row for row in rows}
            for rows in grouped(every, "class")
        },
    )
