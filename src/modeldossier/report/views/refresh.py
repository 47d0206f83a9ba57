"""The section on a refresh."""

from dataclasses import dataclass

import numpy as np

from modeldossier.report.contents import Contents, Row
from modeldossier.report.excerpt import Excerpt, first

# The gap from expected and the loss say what these would.
_LEFT_TO_THE_TABLE = ("lift", "brier", "rmse", "deviance_explained", "actual_over_expected")
_MOST_CLASSES = 6


@dataclass(frozen=True)
class ChangedInput:
    part: str
    since: list[Excerpt[str]]
    """What differs from the baseline and then, if there is one, from the previous dossier."""


@dataclass(frozen=True)
class Drift:
    rows: Excerpt[Row]
    has_recent: bool
    has_smoothed: bool
    impacts: Excerpt[Row]
    move: str
    """From what size a prediction counts as moved."""


@dataclass(frozen=True)
class FrozenScore:
    now: Row
    before: Row | None
    """The baseline's own result, in the form of a row of performance.csv."""
    is_gap: bool
    in_sd: bool
    """Whether it is in SDs of the outcome, and not a share."""


@dataclass(frozen=True)
class Refit:
    predictions: list[Row]
    coefficients: Excerpt[Row]
    changes: Excerpt[Row]


@dataclass(frozen=True)
class Trend:
    rows: list[Row]
    latest: Excerpt[Row]
    psi_watch: float
    has_gap: bool
    """Several classes have no one gap between actual and expected."""


def reasons(contents: Contents) -> Excerpt[str]:
    return first(20, contents.refresh["reasons"])


def changed_inputs(contents: Contents) -> list[ChangedInput]:
    baseline, previous = contents.refresh["baseline"], contents.refresh["previous"]
    dossiers = [baseline, previous] if previous else [baseline]
    return [
        ChangedInput(part, [first(6, dossier["changed"][part]) for dossier in dossiers])
        for part in baseline["changed"]
    ]


def feed(contents: Contents) -> list[Row]:
    return contents.rows("feed")


def drift(contents: Contents) -> Drift:
    every = contents.rows("drift")
    shown = contents.rows("drift", of="score")[:5] + contents.rows("drift", of="predictor")[:25]
    moved = [row for row in every if row["share_moved"] is not None]
    moved.sort(key=lambda row: (not row["review"], -(row["impact"] or 0)))
    family, same = contents.family, np.ones((1, 1))
    return Drift(
        impacts=first(10, moved),
        move="0.1 SD" if family.in_outcome_units else family.moves(same, same, 1).limit,
        rows=Excerpt(shown, len(every)),
        has_recent=bool(contents.rows("drift_windows", window="recent")),
        has_smoothed=any(row["smoothed"] for row in every),
    )


def frozen_scores(contents: Contents) -> list[FrozenScore]:
    scores = []
    for row in contents.rows("frozen_performance"):
        is_crowded_out = row["class"] and len(contents.classes) > _MOST_CLASSES
        if row["metric"] in _LEFT_TO_THE_TABLE or (is_crowded_out and not row["over_limit"]):
            continue
        if contents.family.is_censored and row["metric"] == "auc":
            continue  # It is at the baseline's horizon, which need not be this report's.
        before = row | {
            "value": row["before"],
            "low": row["before_low"],
            "high": row["before_high"],
        }
        is_gap = row["metric"] == "gap"
        in_sd = is_gap and contents.family.in_outcome_units
        scores.append(FrozenScore(row, None if row["before"] is None else before, is_gap, in_sd))
    return scores


def frozen_effects(contents: Contents) -> Excerpt[Row]:
    """Those that ask for a review, and then the largest, on the rows that were scored first."""
    rows = contents.rows("frozen_effects")
    window = contents.rows("frozen_performance")[0]["window"]
    others = [row for row in rows if not row["review"] and row["window"] == window]
    others.sort(key=lambda row: -row["size"])
    return Excerpt(([row for row in rows if row["review"]] + others)[:10], len(rows))


def refit(contents: Contents) -> Refit:
    coefficients = contents.rows("refit_coefficients", against="baseline")
    return Refit(
        predictions=contents.rows("refit_predictions"),
        coefficients=first(10, [row for row in coefficients if row["change_per_sd"] != 0]),
        changes=first(20, contents.rows("refit_changes")),
    )


def trend(contents: Contents) -> Trend:
    rows = contents.rows("trend")
    watch = contents.refresh["limits"]["psi_watch"]
    return Trend(rows, Excerpt(rows[-12:], len(rows)), watch, has_gap=not contents.classes)
