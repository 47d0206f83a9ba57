"""A Cox model at each horizon, its risk groups, and the test of proportional hazards."""

from dataclasses import dataclass

from modeldossier.report.contents import Contents, Row, ShownModel, distinct, grouped
from modeldossier.report.excerpt import Excerpt, first

_METRICS = ("actual_over_expected", "auc", "brier", "brier_gain")
_FEWEST_BINS = 2


@dataclass(frozen=True)
class Horizon:
    time: float
    rows: dict[str, Row]
    """By metric, the figures of the rows themselves."""
    models: list[tuple[ShownModel, dict[str, Row]]]


@dataclass(frozen=True)
class Horizons:
    metrics: list[str]
    times: Excerpt[Horizon]


@dataclass(frozen=True)
class Calibration:
    horizons: Excerpt[float]
    models: list[ShownModel]
    bins: dict[tuple[float, str], list[Row]]
    """By horizon and by the model's name."""


@dataclass(frozen=True)
class RiskGroups:
    curves: list[list[Row]]
    """From the lowest predicted risk to the highest."""
    names: list[str]
    has_gaps: bool


@dataclass(frozen=True)
class Proportionality:
    predictors: Excerpt[Row]
    """The strongest evidence of a change comes first."""
    overall: Row
    failed: list[str]


def horizons(contents: Contents) -> Horizons:
    rows = contents.rows("horizons", subgroup="")

    def of(part: list[Row], model: str) -> dict[str, Row]:
        return {row["metric"]: row for row in part if row["model"] == model}

    times = [
        Horizon(
            part[0]["horizon"], of(part, ""), [(m, of(part, n)) for n, m in contents.models.items()]
        )
        for part in grouped(rows, "horizon")
    ]
    return Horizons([m for m in _METRICS if m in distinct(rows, "metric")], first(10, times))


def calibration(contents: Contents) -> Calibration | None:
    rows = [row for row in contents.rows("calibration") if row["actual"] is not None]
    if len(distinct(rows, "bin")) < _FEWEST_BINS:
        return None
    bins = {(b[0]["horizon"], b[0]["model"]): b for b in grouped(rows, "horizon", "model")}
    models = [model for name, model in contents.models.items() if name in distinct(rows, "model")]
    return Calibration(first(6, distinct(rows, "horizon")), models, bins)


def risk_groups(contents: Contents) -> RiskGroups | None:
    rows = contents.rows("kaplan_meier")
    if not any(row["follow_up"] and row["survival"] is not None for row in rows):
        return None
    curves = grouped(rows, "bin")
    middle = {3: ["Middle"], 4: ["Second", "Third"]}.get(len(curves), [])
    names = ["Lowest risk", *middle, "Highest risk"] if len(curves) > 1 else ["All rows"]
    return RiskGroups(curves, names, any(row["survival"] is None for row in rows))


def proportionality(contents: Contents) -> Proportionality | None:
    if not (overall := contents.rows("proportional_hazards", predictor="")):
        return None
    rows = [row for row in contents.rows("proportional_hazards") if row["predictor"]]
    rows.sort(key=lambda row: row["p"])
    failed = [row["predictor"] for row in rows if row["changes"]]
    return Proportionality(first(15, rows), overall[0], failed)
