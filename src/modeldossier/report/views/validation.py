"""External validation, and the exhibits that a clinical reader expects."""

from dataclasses import dataclass

from modeldossier.report.contents import Contents, Row, ShownModel, distinct, grouped
from modeldossier.report.excerpt import Excerpt, first, in_parts

_DEVELOPMENT = "development"
_MOST_LEVELS = 8
_MOST_LINES = 120


@dataclass(frozen=True)
class Result:
    """One model on one sample."""

    sample: str
    model: ShownModel
    horizon: float | None
    class_name: str
    by_metric: dict[str, Row]


@dataclass(frozen=True)
class Results:
    metrics: list[str]
    rows: list[Result]


@dataclass(frozen=True)
class Panel:
    title: str
    lines: list[tuple[ShownModel, list[Row]]]


@dataclass(frozen=True)
class Line:
    """One characteristic, or one of its levels, with a row of cohort.csv for each column."""

    about: Row
    cells: list[Row | None]
    is_first: bool
    with_missing: bool
    """Whether a line for the characteristic's missing values follows."""


@dataclass(frozen=True)
class Cohort:
    totals: list[Row]
    lines: Excerpt[Line]


def is_shown(contents: Contents) -> bool:
    return "cohort" in contents.tables


def externals(contents: Contents) -> dict[str, Row]:
    """By each external table's name, the line of the flow that counts the rows analysed."""
    totals = (row for row in contents.rows("flow", kind="total") if row["sample"] != _DEVELOPMENT)
    return {row["sample"]: row for row in totals}


def flows(contents: Contents) -> list[list[Row]]:
    return grouped(contents.rows("flow"), "sample")


def _results(contents: Contents, rows: list[Row], wanted: tuple[str, ...] = ()) -> Results:
    rows = [{"horizon": None, "class": ""} | row for row in rows if row["model"] in contents.models]
    found = [
        Result(
            own[0]["sample"],
            contents.models[own[0]["model"]],
            own[0]["horizon"],
            own[0]["class"],
            {row["metric"]: row for row in own},
        )
        for own in grouped(rows, "sample", "horizon", "class", "model")
    ]
    present = distinct(rows, "metric")
    return Results([metric for metric in wanted or present if metric in present], found)


def scores(contents: Contents, name: str) -> Results:
    return _results(contents, contents.rows("performance", sample=name, subgroup=""))


def by_horizon(contents: Contents, name: str) -> Results:
    rows = contents.rows("external_horizons", sample=name, subgroup="")
    return _results(contents, rows, ("auc", "brier", "brier_gain"))


def subgroups(contents: Contents, name: str) -> Excerpt[dict[str, Row]]:
    """The subject's rows of performance.csv for each subgroup, by metric."""
    rows = contents.rows("performance", sample=name, model=contents.record.name)
    parts = grouped((row for row in rows if row["subgroup"]), "subgroup", "level")
    return first(30, [{row["metric"]: row for row in part} for part in parts])


def recalibration(contents: Contents, name: str | None = None) -> Results:
    """On an external table, or else on the development table's own rows."""
    # For the held-out rows of a Cox model, the table of horizons has the two risks.
    risks = () if name is None and contents.family.is_censored else ("observed", "predicted")
    wanted = (*risks, "observed_over_expected", "mean_error_in_sd")
    rows = _of_sample(contents, "recalibration", name)
    return _results(contents, rows, (*wanted, "intercept", "slope"))


def headline(contents: Contents, name: str) -> list[Row]:
    """The subject's discrimination and calibration, at the last horizon that could be checked."""
    subject = contents.record.name
    rows = contents.keyed("performance", "metric", sample=name, model=subject, subgroup="")
    rows |= contents.keyed("recalibration", "metric", sample=name, model=subject, **{"class": ""})
    choices = (
        ("c_index", "auc", "gini"),
        ("observed_over_expected", "actual_over_expected", "mean_error_in_sd"),
        ("slope", "deviance_explained"),
    )
    chosen = (next((rows[metric] for metric in one if metric in rows), None) for one in choices)
    return [row for row in chosen if row]


def _of_sample(contents: Contents, table: str, name: str | None) -> list[Row]:
    if name is not None:
        return contents.rows(table, sample=name)
    return [row for row in contents.rows(table) if row["sample"] not in externals(contents)]


@dataclass(frozen=True)
class Curves:
    """A calibration curve beside a decision curve, for each horizon."""

    horizons: list[float | None]
    calibration: dict[float | None, list[tuple[ShownModel, list[Row]]]]
    decisions: dict[float | None, list[tuple[ShownModel, list[Row]]]]
    models: list[ShownModel]


def curves(contents: Contents, name: str | None = None) -> list[Curves]:
    """In figures that each fit on a page."""
    tables = [_of_sample(contents, t, name) for t in ("calibration_curve", "decision_curve")]
    calibration, decisions = (
        {
            at[0]["horizon"]: [(contents.models[m[0]["model"]], m) for m in grouped(at, "model")]
            for at in grouped(rows, "horizon")
        }
        for rows in tables
    )
    drawn = distinct([*tables[0], *tables[1]], "model")
    models = [model for model in contents.models.values() if model.name in drawn]
    horizons = sorted({*calibration, *decisions}, key=lambda horizon: horizon or 0)
    return [Curves(list(part), calibration, decisions, models) for part in in_parts(3, horizons)]


def bins(contents: Contents, name: str) -> list[Panel]:
    """For the families that have no smooth curve."""
    if "calibration_curve" in contents.tables:
        return []
    by_class = grouped(contents.rows("external_calibration", sample=name), "class")
    return [
        Panel(
            rows[0]["class"], [(contents.models[m[0]["model"]], m) for m in grouped(rows, "model")]
        )
        for rows in by_class[:4]
    ]


def cohort(contents: Contents, name: str | None = None) -> Cohort:
    """The development rows by sample and by outcome, or the training rows and an external table."""
    rows = contents.rows("cohort")
    if name is None:
        rows = [row for row in rows if row["sample"] in ("train", "test")]
    else:
        rows = [row for row in rows if row["sample"] in ("train", name) and not row["outcome"]]
    totals = [row for row in rows if row["kind"] == "total"]
    lines = []
    described = [row for row in rows if row["kind"] != "total"]
    for variable in grouped(described, "role", "variable"):
        levels = grouped(variable, "kind", "level")
        for place, own in enumerate(levels[:_MOST_LEVELS]):
            by_column = {(row["sample"], row["outcome"]): row for row in own}
            cells = [by_column.get((total["sample"], total["outcome"])) for total in totals]
            is_last = place + 1 == min(len(levels), _MOST_LEVELS)
            has_gaps = any(row["missing"] for row in variable)
            lines.append(Line(own[0], cells, not place, is_last and has_gaps))
    lines.sort(key=lambda line: line.about["role"] == "predictor")
    every = len(grouped(described, "role", "variable", "kind", "level"))
    return Cohort(totals, Excerpt(lines[:_MOST_LINES], every))


def ratios(contents: Contents) -> Excerpt[Row]:
    return first(_MOST_LINES, contents.rows("ratios"))
