"""What each model does at a cut-off: approvals, bad rates, swap sets, the ROC curve and KS."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from modeldossier.evaluation.applicants import NO_FIGURES, Applicants
from modeldossier.evaluation.bins import bin_count, position, prediction_bins
from modeldossier.evaluation.held_out import held_out
from modeldossier.evaluation.ladder import Ladder, places_of
from modeldossier.evaluation.performance import Evaluation
from modeldossier.intervals import Estimate, from_influence
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.tables import Tables

SAME_CUTOFF, SAME_APPROVALS = "same_cutoff", "same_approval_rate"
_CLOSE_RATES = 0.002
"""Approval rates that ties keep further apart than this, and than one row, are not the same."""
_FEWEST_SWAPPED_BAD = 5
_KEYS = ["model", "against", "cutoff", "basis"]
_COLUMNS = {
    "cutoffs": [
        *(*_KEYS, "own_cutoff", "rows", "approved", "approval_rate", "approval_low"),
        *("approval_high", "bad_rate", "low", "high", "declined_bad_rate", "difference"),
        *("difference_low", "difference_high"),
    ],
    "swaps": [*_KEYS, "swap", "rows", "bad_rate", "low", "high"],
    "roc": ["model", "declined", "good_declined", "bad_declined"],
    "ks": ["model", "ks", "cutoff"],
}


def cutoff_tables(
    applicants: Applicants, evaluation: Evaluation, cutoffs: Sequence[float]
) -> Tables:
    subject, weights = evaluation.subject, applicants.study.test.weights
    cutoffs, rows = sorted(set(cutoffs)), {name: list[tuple[object, ...]]() for name in _COLUMNS}
    theirs = {c: applicants.approved(evaluation.predictions[subject], c) for c in cutoffs}
    for model in evaluation.labels:
        predicted, against = evaluation.predictions[model], "" if model == subject else subject
        risk = applicants.risk(predicted)
        ladder = Ladder(risk, applicants.may_show)
        policies = [(c, SAME_CUTOFF, applicants.approved(predicted, c)) for c in cutoffs]
        if against:
            policies += [(c, SAME_APPROVALS, as_many(risk, weights, theirs[c])) for c in cutoffs]
        for cutoff, basis, approved in policies:
            keys, shown = (model, against, cutoff, basis), False
            # Beside the subject's bad rate, this one gives the net outcome of the swapped rows.
            if not against or applicants.may_show(approved ^ theirs[cutoff]):
                shown = ladder.admits(int(approved.sum()))
            own, change = cutoff, NO_FIGURES
            if basis == SAME_APPROVALS:
                own = applicants.as_cutoff(risk[~approved].min(initial=1.0))
                if shown:
                    change = _change(applicants, evaluation, model, subject, cutoff)
            rows["cutoffs"].append((*keys, own, *_outcome(applicants, approved, shown), *change))
            if against:
                swaps = _swaps(applicants, approved, theirs[cutoff], shown)
                rows["swaps"] += [(*keys, *swap) for swap in swaps]
        rows["roc"] += [(model, *point) for point in _roc(applicants, risk, ladder)]
        separation, at = ks(risk, applicants.bad, weights)
        rows["ks"].append((model, separation, applicants.as_cutoff(at) if separation else np.nan))
    return {name: pd.DataFrame(rows[name], columns=columns) for name, columns in _COLUMNS.items()}


def published_shares(decisions: Tables, model: str) -> list[float]:
    """The shares of the weight, from the least chance of the event, whose outcomes these give."""
    cutoffs, roc = (t[t["model"] == model] for t in (decisions["cutoffs"], decisions["roc"]))
    is_shown = cutoffs["bad_rate"].notna() | cutoffs["declined_bad_rate"].notna()
    approved = np.append(cutoffs["approval_rate"][is_shown], 1 - roc["declined"])
    return list(1 - approved if decisions["favourable"]["is_favourable"].iloc[-1] else approved)


def bins_beside_cutoffs(study: Study, decisions: Tables, model: str, risk: np.ndarray) -> list[int]:
    """The calibration bins, from 1, that have a few units between an edge and a published cut."""
    applicants, weights = Applicants(study, False), study.test.rate_weights
    cuts = places_of(published_shares(decisions, model), risk, study.test.weights)
    order, near = np.argsort(risk, kind="stable"), set[int]()
    for number, edge in enumerate(np.bincount(prediction_bins(risk, weights)).cumsum()[:-1], 1):
        sides = cuts[cuts < edge].max(initial=0), cuts[cuts > edge].min(initial=len(risk))
        if not all(map(applicants.may_show, (order[sides[0] : edge], order[edge : sides[1]]))):
            near |= {number, number + 1}
    return sorted(near)


def as_many(risk: np.ndarray, weights: np.ndarray, approved: np.ndarray) -> np.ndarray:
    """The safest rows whose weight is nearest that of `approved`. Tied rows stay together."""
    below, tied = position(risk, weights)
    return below + tied / 2 < weights[approved].sum()


def ks(risk: np.ndarray, bad: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The largest gap between the good and the bad rows' distributions, and the risk there."""
    signed = np.where(bad, -weights / weights[bad].sum(), weights / weights[~bad].sum())
    gaps = np.abs(position(risk, signed)[0])
    return float(gaps.max()), float(risk[gaps.argmax()])


def _outcome(applicants: Applicants, approved: np.ndarray, shown: bool) -> tuple[float, ...]:
    counts = applicants.study.test.size, applicants.count(approved)
    approval = applicants.share(approved, applicants.everyone).figures
    if shown:
        return *counts, *approval, *applicants.bad_rate(approved), applicants.bad_rate(~approved)[0]
    # Under equal weights the approval rate says no more than the counts do.
    is_weighted = abs(approval[0] - counts[1] / counts[0]) > 1e-12
    return *counts, *(NO_FIGURES if is_weighted else approval), *NO_FIGURES, np.nan


def _swaps(
    applicants: Applicants, approved: np.ndarray, before: np.ndarray, shown: bool
) -> Iterator[tuple[object, ...]]:
    sets = {"in": approved & ~before, "out": before & ~approved}
    # Either set, with the two models' totals, gives the other, and those on which they agree.
    parts = (*sets.values(), approved & before, ~approved & ~before)
    shown = shown and all(map(applicants.may_show, parts))
    for swap, rows in sets.items():
        yield swap, applicants.count(rows), *(applicants.bad_rate(rows) if shown else NO_FIGURES)


def _change(
    applicants: Applicants, evaluation: Evaluation, model: str, subject: str, cutoff: float
) -> tuple[float, float, float]:
    forecasts = evaluation.forecasts[model], evaluation.forecasts[subject]
    statistic = partial(bad_rate_change, applicants, cutoff)
    found = held_out(applicants.study, statistic, *forecasts, compares=True).get("change")
    if found is None:
        return NO_FIGURES
    if not found.se > 0:
        return float(found.value), np.nan, np.nan
    return float(found.value), float(found.low), float(found.high)


def bad_rate_change(
    applicants: Applicants, cutoff: float, sample: Sample, predicted: np.ndarray, old: np.ndarray
) -> dict[str, Estimate]:
    """One model's bad rate less the old one's, when it approves as many as that does."""
    weights, bad = sample.weights / sample.weights.sum(), applicants.risk(sample.y)
    before, risk = applicants.approved(old, cutoff), applicants.risk(predicted)
    after = as_many(risk, weights, before)
    rate, moved = weights @ before, after.astype(float) - before
    if not (rate and after.any()) or abs(weights @ moved) > max(_CLOSE_RATES, weights.max()):
        return {}
    value = (weights * after) @ bad / (weights @ after) - (weights * before) @ bad / rate
    # The new cut-off is estimated too, so a swapped row counts by its distance from the rate there.
    below, tied = position(risk, weights)
    near = np.abs(below + tied / 2 - rate) <= tied / 2 + min(rate, 1 - rate, 0.2) / 2
    at_cut = np.average(bad, weights=weights * near) if near.any() else 0.0
    influence = weights * ((bad - at_cut) * moved - value * before) / rate
    outcomes = np.bincount(bad[moved != 0].astype(int), sample.people[moved != 0], 2)
    enough = outcomes.min() >= _FEWEST_SWAPPED_BAD
    return {"change": from_influence(value, influence * enough, sample.groupings, weights)}


def _roc(applicants: Applicants, risk: np.ndarray, ladder: Ladder) -> Iterator[tuple[float, ...]]:
    """At up to 50 steps of many rows each, among which are the calibration table's."""
    weights, bad = applicants.study.test.weights, applicants.bad
    steps = bin_count(len(risk)) * int(np.clip(len(risk) // 200, 1, 5))
    # By the chance of the event, as the bins are, so that a row on an edge goes the same way.
    below, tied = position(-risk if applicants.event_is_good else risk, weights / weights.sum())
    step = np.minimum((below + tied / 2) * steps + 1e-9, steps - 1).astype(int)
    step = steps - 1 - step if applicants.event_is_good else step
    for lowest in (steps, *np.unique(step)[::-1]):
        if ladder.admits(int((approved := step < lowest).sum())):
            kinds = (applicants.everyone, ~bad, bad)
            yield tuple(weights[kind & ~approved].sum() / weights[kind].sum() for kind in kinds)
