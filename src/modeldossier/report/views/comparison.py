"""The models against each other: paired differences, double lift and dislocation."""

from collections.abc import Sequence
from dataclasses import dataclass

from modeldossier.report.contents import Contents, Row, ShownModel, distinct, grouped
from modeldossier.report.excerpt import Excerpt, first, in_parts, largest
from modeldossier.report.slots import MOST_LEVELS

_MOST_PANELS, _MOST_PREDICTORS, _MODELS_A_TABLE = 6, 6, 3


@dataclass(frozen=True)
class Differences:
    metrics: list[str]
    models: Sequence[tuple[ShownModel, dict[str, Row]]]
    """Each other model, and by metric its figure less the subject's."""


@dataclass(frozen=True)
class Panel:
    model: ShownModel
    class_name: str
    rows: list[Row]


@dataclass(frozen=True)
class Replacement:
    current: ShownModel
    panels: Excerpt[Panel]


@dataclass(frozen=True)
class Dislocated:
    """One predictor's levels or bands, for each new model."""

    predictor: str
    class_name: str
    by_model: list[tuple[ShownModel, Sequence[Row]]]


def differences(contents: Contents) -> list[Differences]:
    rows = contents.rows("comparison", against=contents.record.name)
    by_model = {own[0]["model"]: {r["metric"]: r for r in own} for own in grouped(rows, "model")}
    models = [
        (model, by_model[name]) for name, model in contents.models.items() if name in by_model
    ]
    return [Differences(distinct(rows, "metric"), p) for p in in_parts(_MODELS_A_TABLE, models)]


def _replacement(contents: Contents, rows: list[Row]) -> Replacement:
    panels = [
        Panel(contents.models[own[0]["model"]], own[0]["class"], own)
        for own in grouped(rows, "model", "class")
    ]
    return Replacement(contents.models[rows[0]["against"]], first(_MOST_PANELS, panels))


def double_lift(contents: Contents) -> Replacement | None:
    rows = contents.rows("double_lift")
    is_drawn = any(row["bin"] >= 3 and row["actual"] is not None for row in rows)
    return _replacement(contents, rows) if is_drawn else None


def overall(contents: Contents) -> Replacement:
    """Each panel has its row as the model stands, and then its rebalanced row."""
    return _replacement(contents, contents.rows("dislocation", predictor="", level="(all)"))


def by_size(contents: Contents) -> Replacement:
    return _replacement(contents, contents.rows("dislocation", predictor="", level=""))


def by_predictor(contents: Contents) -> Excerpt[Dislocated]:
    rows = [row for row in contents.rows("dislocation", basis="rebalanced") if row["predictor"]]
    found = []
    for own in grouped(rows, "class", "predictor"):
        if any(row["change"] is not None for row in own):
            by_model = [
                (contents.models[cells[0]["model"]], _commonest(cells))
                for cells in grouped(own, "model")
            ]
            found.append(Dislocated(own[0]["predictor"], own[0]["class"], by_model))
    return first(_MOST_PREDICTORS, found)


def _commonest(cells: list[Row]) -> Sequence[Row]:
    return largest(MOST_LEVELS, cells, lambda row: row["rows"]).shown
