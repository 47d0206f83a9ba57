"""Outcomes, predictions, decisions and errors by group, each beside a reference group's."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from modeldossier.evaluation.applicants import Applicants
from modeldossier.evaluation.cell_means import mean_outcome
from modeldossier.evaluation.cells import shown_cells, shows_spread
from modeldossier.evaluation.held_out import compares_rows, held_out
from modeldossier.evaluation.metrics import FEWEST_IN_CLASS, metrics
from modeldossier.evaluation.performance import NULL, Evaluation
from modeldossier.evaluation.shares import Share, difference_of, ratio_of
from modeldossier.evaluation.tails import guarded_rows
from modeldossier.intervals import weighted_mean
from modeldossier.study.segments import Segments
from modeldossier.study.study import Study

_COLUMNS = [
    *("model", "column", "group", "reference", "class", "rows"),
    *("metric", "value", "low", "high"),
]
_METRICS = ("actual_over_expected", "auc", "c_index")

Figure = tuple[str, str, float, float, float]
"""The class, the metric, its value and its interval."""


def fairness_table(
    applicants: Applicants, evaluation: Evaluation, groups: Segments, cutoff: float | None
) -> pd.DataFrame:
    """A group that is withheld has one row, for `predicted`, with no value."""
    study, rows = applicants.study, []
    code, count = groups.of(study.test), len(groups.labels)
    shown = shown_cells(study, study.test, code, count)
    inside = {group: code == group for group in np.flatnonzero(shown).tolist()}
    for model in evaluation.labels:
        found = {g: list(_predictions(study, evaluation, model, inside[g])) for g in inside}
        compared: list[tuple[int, Figure]] = []
        if study.family.has_event:
            compared += _compared("favourable", _favourable(applicants, inside), groups.reference)
        if cutoff is not None:
            approved = applicants.approved(evaluation.predictions[model], cutoff)
            for name, shares in _decisions(applicants, approved, code, inside).items():
                compared += _compared(name, shares, groups.reference)
        for group, figure in compared:
            found[group].append(figure)
        for group in np.unique(code).tolist():
            keys = model, groups.column, groups.labels[group], groups.labels[groups.reference]
            size = applicants.count(code == group)
            for name, *rest in found.get(group, [("", "predicted", np.nan, np.nan, np.nan)]):
                rows.append((*keys, name, size, *rest))
    return pd.DataFrame(rows, columns=_COLUMNS).assign(cutoff=cutoff or np.nan)


def _predictions(
    study: Study, evaluation: Evaluation, model: str, inside: np.ndarray
) -> Iterator[Figure]:
    test, family, predicted = study.test, study.family, evaluation.predictions[model]
    part, rates = test.outcomes(inside), family.reported(predicted) / test.multiplier
    for k, name in enumerate(study.output_classes):
        if not family.is_censored:
            yield name, "actual", *mean_outcome(study, inside, k, evaluation.tails.get(NULL, {}))
        mean = np.average(rates[inside, k], weights=part.rate_weights)
        yield name, "predicted", float(mean), np.nan, np.nan
    has_spread = shows_spread(study, part, part.y[:, 0])
    if family.in_outcome_units:
        error = weighted_mean((test.y - predicted)[inside, 0], part.weights, part.groupings)
        ends = (error.low, error.high) if has_spread and error.se > 0 else (np.nan, np.nan)
        yield "", "mean_error", float(error.value), float(ends[0]), float(ends[1])
    forecasts, places = (evaluation.forecasts[model], evaluation.forecasts[NULL]), inside.nonzero()
    statistic = partial(metrics, family)
    found = held_out(study, statistic, *forecasts, rows=places[0], compares=compares_rows)
    for metric, value, low, high in guarded_rows(found, evaluation.tails.get(model, {}), len(part)):
        # With hardly any events, a rank statistic is the rank of those few rows.
        is_thin = compares_rows(metric) and found[metric].df < FEWEST_IN_CLASS - 1
        if metric in _METRICS and not is_thin:
            yield "", metric, value, *((low, high) if has_spread else (np.nan, np.nan))


def _favourable(applicants: Applicants, inside: Mapping[int, np.ndarray]) -> dict[int, Share]:
    return {group: applicants.share(~applicants.bad, rows) for group, rows in inside.items()}


def _decisions(
    applicants: Applicants, approved: np.ndarray, code: np.ndarray, inside: Mapping[int, np.ndarray]
) -> dict[str, dict[int, Share]]:
    study, bad, cell = applicants.study, applicants.bad, 2 * code + approved
    sizes = np.bincount(cell, minlength=2 * code.max() + 2)
    # The two error rates give the outcomes of a group's approved rows, and of its declined ones.
    is_open = (shown_cells(study, study.test, cell, len(sizes)) | (sizes == 0)).reshape(-1, 2)
    shares: dict[str, dict[int, Share]] = {"approval": {}, "good_declined": {}, "bad_approved": {}}
    for group, rows in inside.items():
        if is_open[group].all() or not np.ptp(study.test.weights[rows]):
            shares["approval"][group] = applicants.share(approved, rows)
        for name, wrong, among in (
            ("good_declined", ~approved, ~bad),
            ("bad_approved", approved, bad),
        ):
            if is_open[group].all() and (rows & among).any() and applicants.may_show(rows & among):
                shares[name][group] = applicants.share(wrong, rows & among)
    return shares


def _compared(
    name: str, shares: Mapping[int, Share], reference: int
) -> Iterator[tuple[int, Figure]]:
    """Each group's rate. A good thing is compared by a ratio, and an error by a difference."""
    ratios = {"favourable": "favourable_ratio", "approval": "adverse_impact_ratio"}
    for group, share in shares.items():
        yield group, ("", f"{name}_rate", *share.figures)
        if group == reference or reference not in shares:
            continue
        if name in ratios:
            yield group, ("", ratios[name], *ratio_of(share, shares[reference]))
        else:
            yield group, ("", f"{name}_difference", *difference_of(share, shares[reference]))
