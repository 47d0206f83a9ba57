"""Performance, on page one and in its own section."""

from dataclasses import dataclass

from modeldossier.report.contents import Contents, Row, ShownModel, distinct, grouped
from modeldossier.report.excerpt import Excerpt, first

_NO_PREDICTORS = "null"
_FEWEST_BINS = 3
_MOST_ON_PAGE_ONE = 5
_LEVEL = "actual_over_expected"
_HELD_OUT = ("test", "in_sample")
"""The samples of performance.csv that are the held-out rows, and not an external table."""


@dataclass(frozen=True)
class Scored:
    model: ShownModel | None
    """None for the model with no predictors."""
    by_metric: dict[str, Row]


@dataclass(frozen=True)
class Scores:
    metrics: list[str]
    models: list[Scored]


@dataclass(frozen=True)
class Calibration:
    classes: Excerpt[str]
    models: list[ShownModel]
    bins: dict[tuple[str, str], list[Row]]
    """By class and by the model's name."""
    has_lift: bool
    """An outcome with no natural zero has no ratio to its average."""


@dataclass(frozen=True)
class Subgroup:
    column: str
    level: str
    rows: float | None
    scores: list[Row | None]


@dataclass(frozen=True)
class Subgroups:
    metrics: list[str]
    rows: Excerpt[Subgroup]


def scores(contents: Contents) -> Scores:
    rows = contents.rows("performance", subgroup="")
    overall = [row for row in rows if row["sample"] in _HELD_OUT]
    models = [
        Scored(model, {row["metric"]: row for row in overall if row["model"] == name})
        for name, model in [*contents.models.items(), (_NO_PREDICTORS, None)]
    ]
    return Scores(distinct(overall, "metric"), models)


def headline(contents: Contents) -> Scores:
    """The three metrics that lead, of those that were measured."""
    every = scores(contents)
    leading = [metric for metric in contents.family.headline_metrics if metric in every.metrics]
    if contents.own and _LEVEL in every.metrics and _LEVEL not in leading[:3]:
        # Our models are right on average by construction. A user's need not be.
        leading[2:] = [_LEVEL]
    *models, null = every.models
    return Scores(leading[:3], [*models[:_MOST_ON_PAGE_ONE], null])


def calibration(contents: Contents) -> Calibration | None:
    rows = contents.rows("calibration")
    if len(distinct(rows, "bin")) < _FEWEST_BINS:
        return None
    names = distinct(rows, "model")
    return Calibration(
        classes=first(4, distinct(rows, "class")),
        models=[model for model in contents.models.values() if model.name in names],
        bins={
            (bins[0]["class"], bins[0]["model"]): bins for bins in grouped(rows, "class", "model")
        },
        has_lift=any(row["lift"] is not None for row in rows),
    )


def subgroups(contents: Contents) -> Subgroups:
    scored = contents.rows("performance", model=contents.record.name)
    parts = [row for row in scored if row["subgroup"] and row["sample"] in _HELD_OUT]
    wanted = dict.fromkeys([*headline(contents).metrics[:2], _LEVEL])
    metrics = [metric for metric in wanted if metric in distinct(parts, "metric")]
    rows = []
    for part in grouped(parts, "subgroup", "level"):
        by_metric = {row["metric"]: row for row in part}
        count = by_metric.get("rows", {}).get("value")
        shown = [by_metric.get(metric) for metric in metrics]
        rows.append(Subgroup(part[0]["subgroup"], part[0]["level"], count, shown))
    return Subgroups(metrics, first(30, rows))
