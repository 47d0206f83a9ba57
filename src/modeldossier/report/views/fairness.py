"""The groups that the config names, and the predictors that stand in for them."""

from dataclasses import dataclass

from modeldossier.report.contents import Contents, Row, ShownModel, distinct, grouped
from modeldossier.report.excerpt import Excerpt, first, largest

_OUTCOMES = ("actual", "predicted", "mean_error", "actual_over_expected", "auc", "c_index")
_DECISIONS = ("approval_rate", "adverse_impact_ratio", "good_declined_rate", "bad_approved_rate")
_MOST_ROWS, _MOST_PAIRS, _LEADING = 40, 8, 3


@dataclass(frozen=True)
class Group:
    column: str
    name: str
    class_name: str
    is_reference: bool
    rows: int
    by_metric: dict[str, Row]


@dataclass(frozen=True)
class ByGroup:
    metrics: list[str]
    groups: Excerpt[Group]
    cutoff: float | None


@dataclass(frozen=True)
class Ratios:
    """Of each group to its reference: in the outcomes themselves, and in each model's decisions."""

    names: Excerpt[tuple[str, str]]
    observed: dict[tuple[str, str], Row]
    by_model: list[tuple[ShownModel, dict[tuple[str, str], Row]]]


@dataclass(frozen=True)
class StandIns:
    together: Row
    gap: Row | None
    leading: list[tuple[Row, Row | None]]
    """A predictor's row of proxies.csv, and of fairness_gaps.csv."""


def _by_group(contents: Contents, wanted: tuple[str, ...]) -> ByGroup:
    rows = contents.rows("fairness", model=contents.record.name)
    groups = [
        Group(
            column=own[0]["column"],
            name=own[0]["group"],
            class_name=own[0]["class"],
            is_reference=own[0]["group"] == own[0]["reference"],
            rows=own[0]["rows"],
            by_metric={row["metric"]: row for row in own},
        )
        for own in grouped(rows, "column", "group", "class")
    ]
    metrics = [metric for metric in wanted if metric in distinct(rows, "metric")]
    return ByGroup(metrics, first(_MOST_ROWS, groups), rows[0]["cutoff"])


def outcomes(contents: Contents) -> ByGroup:
    return _by_group(contents, _OUTCOMES)


def decisions(contents: Contents) -> ByGroup:
    return _by_group(contents, _DECISIONS)


def ratios(contents: Contents) -> Ratios | None:
    def of(metric: str, model: str) -> dict[tuple[str, str], Row]:
        return contents.keyed("fairness", "column", "group", metric=metric, model=model)

    observed = of("favourable_ratio", contents.record.name)
    by_model = [
        (model, of("adverse_impact_ratio", name)) for name, model in contents.models.items()
    ]
    if not any(row["value"] is not None for row in observed.values()):
        return None
    judged = observed | by_model[0][1]
    names = largest(_MOST_ROWS // 2, list(observed), lambda key: -(judged[key]["value"] or 0))
    return Ratios(names, observed, [pair for pair in by_model if pair[1]])


def stand_ins(contents: Contents) -> Excerpt[StandIns]:
    found = []
    for together, *single in grouped(contents.rows("proxies"), "column", "group"):
        where = {key: together[key] for key in ("column", "group")}
        gaps = contents.keyed("fairness_gaps", "predictor", **where)
        single.sort(key=lambda row: -row["auc"])
        parts = {name: abs(row["gap"] or 0) for name, row in gaps.items()}
        widest = sorted(single, key=lambda row: -parts.get(row["predictor"], 0))[:_LEADING]
        shown = [
            (row, gaps.get(row["predictor"]))
            for place, row in enumerate(single)
            if place < _LEADING or (row in widest and parts.get(row["predictor"]))
        ]
        found.append(StandIns(together, gaps.get(""), shown))
    return largest(_MOST_PAIRS, found, lambda pair: pair.together["auc"])
