"""Find the predictors that say how long a row is followed if it has no event."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from modeldossier.disclosure import Disclosure
from modeldossier.families.risk_sets import RiskSets
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.terms.factor import Factor
from modeldossier.wording import listed

_BANDS = 5
_LEVEL = 0.01


def predicts_censoring(study: Study, rows: Sample) -> np.ndarray:
    """By predictor: a log-rank test of censoring across its levels, or a number's fifths."""
    found = np.zeros(len(study.names), dtype=bool)
    if rows.follow_up is None:
        return found
    # At a tied time the events come first, so those rows are no longer there to be censored.
    censored = 1 - rows.y[:, 0]
    place = 2 * np.unique(rows.follow_up, return_inverse=True)[1] + censored
    expected = RiskSets.of(place, censored, np.ones(len(rows))).expected(np.ones(len(rows)))
    for j, (block, column) in enumerate(zip(study.plain.blocks, rows.values.T, strict=True)):
        cell = block.slot(column) if isinstance(block, Factor) else _bands(column)
        actual, due = (np.bincount(cell, amount) for amount in (censored, expected))
        if (usable := due >= 2).sum() > 1:
            statistic = ((actual - due)[usable] ** 2 / due[usable]).sum()
            found[j] = chdtrc(usable.sum() - 1, statistic) < _LEVEL / len(found)
    return found


def _bands(column: np.ndarray) -> np.ndarray:
    """A value that an edge falls on is a band of its own, and so is a missing one."""
    known = np.sort(column[~np.isnan(column)])
    edges = known[(len(known) - 1) * np.arange(1, _BANDS) // _BANDS] if len(known) else known
    sides = (np.searchsorted(edges, column, side) for side in ("left", "right"))
    return (1 + np.add(*sides)) * ~np.isnan(column)


def _named(study: Study, rows: Sample) -> tuple[str, ...]:
    return tuple(study.names[j] for j in np.flatnonzero(predicts_censoring(study, rows)))


def external_censoring(study: Study, name: str) -> Iterator[Disclosure]:
    """`study.test` holds the rows of the external table of this name."""
    if names := _named(study, study.test):
        text = (
            f"In {name}, how long a row is followed depends on {listed(names)}. The observed "
            "risks, the Brier score, the AUC, the calibration and the net benefit at a horizon do "
            "not allow for that, and may be biased if such a predictor also goes with the event."
        )
        yield Disclosure("external_uneven_censoring", "data", "caution", text, names)


def censoring_disclosures(study: Study) -> Iterator[Disclosure]:
    if names := _named(study, study.train):
        text = (
            f"How long a row is followed depends on {listed(names)}. The models allow for that. "
            "Kaplan-Meier risks and the figures that rest on them, such as the Brier score, AUC, "
            "calibration and net benefit at a horizon, do not, and may be biased if such a "
            "predictor also goes with the event. A forest can't be tested fairly there, so any "
            "verdict on it rests on the tests of a line and a curve."
        )
        yield Disclosure("uneven_censoring", "data", "caution", text, names)
