"""Challenge a frozen model: one finding for each predictor, and its overall calibration."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from modeldossier.evaluation.comparison import with_tails
from modeldossier.evaluation.tails import is_bounded, total_tail
from modeldossier.importance.challenge.probes import Probes, coefficient, probes_of
from modeldossier.importance.challenge.suspects import (
    LEVEL,
    OVERALL_TESTS,
    Inquiry,
    Subject,
    Suspect,
)
from modeldossier.importance.flexible.fit import Fit
from modeldossier.importance.flexible.pieces import Piece
from modeldossier.intervals import Estimate
from modeldossier.models.model import Model
from modeldossier.sample import Sample
from modeldossier.study.study import Study

Lacking = Literal["line", "levels", "curve", "step", "interaction"]
Shape = Literal["", Lacking, "too weak", "too strong", "no effect", "reversed"]
UNSUPPORTED = ("no effect", "reversed")
MATERIAL = 0.05
"""A smaller fault is only noted: about 5% of the odds or the rate, or of the outcome's SD."""
_CLEAR = 0.01
"""The p-value at which a finding is put down to a less simple shape. It makes no finding itself."""


@dataclass(frozen=True)
class Finding:
    p: float
    """Adjusted for all the tests of one model."""
    output: int
    shape: Shape = ""
    """Empty where nothing was found."""
    size: float = np.nan
    """The SD of the change in the linear predictor that would mend it."""
    support: Estimate | None = None
    """The multiple of the model's own effect of the predictor that fits the outcomes best."""
    partner: int | None = None
    explained_by: Subject | None = None
    or_else: tuple[Subject, ...] = ()

    @property
    def verdict(self) -> str:
        return "unsupported" if self.shape in UNSUPPORTED else "missed" if self.shape else "none"


@dataclass(frozen=True)
class Overall:
    aspect: Literal["level", "slope", "bend"]
    output: int
    p: float
    estimate: Estimate | None = None


@dataclass(frozen=True)
class Challenge:
    sample: Sample
    findings: list[Finding]
    """One for each predictor."""
    overall: list[Overall]
    fits: list[Fit]
    """For each output, the model with its overall level and slope set right."""


def challenged_rows(study: Study, model: Model) -> Sample:
    return study.test if model.fitted_on == "train" else study.every_row


def challenge(study: Study, model: Model, threads: int = 1) -> Challenge:
    sample, count = challenged_rows(study, model), len(study.names)
    outputs = 1 if len(study.classes) == 2 else sample.y.shape[1]
    # A model fits its own rows too well, and a slow drift would pass for a wrong level.
    calibrates = model.is_held_out and not study.dependence.outlasts_blocks
    by_output, overall, fits = [], [], []
    for k, probes in enumerate(probes_of(study, model, sample, threads)):
        inquiry = Inquiry(probes, outputs * (count + calibrates), calibrates)
        suspects = inquiry.suspects()
        by_output.append([_finding(inquiry, suspects, j, k) for j in range(count)])
        overall += _overall(inquiry, suspects[()], k) if calibrates else []
        fits.append(inquiry.recalibrated)
    return Challenge(sample, list(map(_clearest, zip(*by_output, strict=True))), overall, fits)


def _clearest(by_output: tuple[Finding, ...]) -> Finding:
    """A predictor that the outcomes bear out for one class is not without support."""
    found = min(by_output, key=lambda finding: finding.p)
    supports = [finding.support for finding in by_output if finding.support]
    if found.shape == "no effect" and any(s.p_above_zero < 0.025 / len(supports) for s in supports):
        return replace(found, shape="too strong")
    return found


def _overall(inquiry: Inquiry, bend: Suspect, output: int) -> list[Overall]:
    probes, times = inquiry.probes, inquiry.shares * OVERALL_TESTS
    level, p_level = _level(inquiry.levelled)
    slope, p_slope = probes.multiple(inquiry.recalibrated, probes.slope)
    size = None
    if bend.is_found:
        size = Estimate(np.array(_size(inquiry, [probes.bend_alone])), np.array(np.nan), 1)
    return [
        Overall("level", output, min(times * p_level, 1.0), level),
        Overall("slope", output, min(times * p_slope, 1.0), slope),
        Overall("bend", output, bend.p, size),
    ]


def _level(fit: Fit) -> tuple[Estimate | None, float]:
    """Most samples of a long tail lack its largest outcomes, and so seem to be overpredicted."""
    family, sample = fit.objective.family, fit.sample
    level, p = coefficient(fit, fit.piece_of < 0)
    if level is None or is_bounded(family, sample):
        return level, p
    tail = total_tail(family, sample, fit.mean, level)
    *_, se, wide_p = with_tails(level, [tail], len(sample))
    if np.isnan(wide_p):
        # Too long for any interval. But where no outcome is negative, unseen ones only add.
        wide_p = p if level.value > 0 and not family.in_outcome_units else 1.0
    return replace(level, se=np.array(se)), max(p, wide_p)


def _support(probes: Probes, j: int) -> Estimate | None:
    if (own := probes.reliance.get(j)) is None:
        return None
    rest = probes.give_part(probes.own - probes.given(own)[:, 0])
    return probes.multiple(probes.fit(rest, own), own)[0]


def _finding(inquiry: Inquiry, suspects: dict[Subject, Suspect], j: int, output: int) -> Finding:
    own, support = suspects[j,], _support(inquiry.probes, j)
    pairs = [(each.p, s) for s, each in suspects.items() if len(s) > 1 and j in s]
    if not own.is_found and pairs and min(pairs)[0] <= LEVEL:
        p, pair = min(pairs)
        size = _size(inquiry, [suspects[pair].lacks[0].piece])
        partner = pair[1 - pair.index(j)]
        return Finding(p, output, "interaction", size, support, partner)
    if not own.is_found:
        return Finding(own.p, output, support=support, explained_by=own.explained_by)
    shape, pieces = _shape(inquiry, own, j, support)
    return Finding(own.p, output, shape, _size(inquiry, pieces), support, or_else=own.or_else)


def _shape(
    inquiry: Inquiry, suspect: Suspect, j: int, support: Estimate | None
) -> tuple[Shape, list[Piece]]:
    """The simplest account of a finding, and the pieces that would mend it."""
    probes, fit = inquiry.probes, inquiry.recalibrated
    passed = [lack.piece for lack in suspect.lacks if lack.p <= LEVEL]
    line, curve, reliance = probes.lines[j], probes.curve(j), probes.reliance.get(j)

    def adds(piece: Piece, given: Piece) -> bool:
        return inquiry.test(fit, piece, [given]).p < _CLEAR

    is_ruled_out = reliance in passed and support and not support.low <= 1 <= support.high
    if is_ruled_out and reliance and support and not adds(curve or line, reliance):
        if support.value > 1 or support.low > 0:
            return "too weak" if support.value > 1 else "too strong", [reliance]
        # Three standard errors, since one pure noise in forty has its whole interval below zero.
        if support.value >= -3 * support.se:
            return "no effect", [reliance]
        # A model that all but ignores a predictor misses it, whichever way its trace of it points.
        if probes.given(reliance).std() >= MATERIAL * probes.family.eta_unit(probes.sample):
            return "reversed", [reliance]
    if step := next((piece for piece in passed if piece.cuts), None):
        return "step", [*filter(None, [line, curve]), step]
    # A curve's test holds the line too, so a straight line would hardly pass it and fail its own.
    if curve and (adds(curve, line) or (curve in passed and inquiry.test(fit, line).p > _CLEAR)):
        return "curve", [*filter(None, [reliance]), line, curve]
    return "line" if curve else "levels", [*filter(None, [reliance]), line]


def _size(inquiry: Inquiry, pieces: list[Piece]) -> float:
    """Less what so many columns would show by chance."""
    is_recalibrated = any(map(inquiry.is_recalibrated_for, pieces))
    before = inquiry.recalibrated if is_recalibrated else inquiry.levelled
    after = inquiry.probes.fit(*before.pieces, *pieces)
    change = after.objective.eta(after.coefficients) - before.objective.eta(before.coefficients)
    weights = before.weights / before.weights.sum()
    change = change[:, 0] - weights @ change[:, 0]
    chance = (len(after.piece_of) - len(before.piece_of)) * after.floor / before.weights.sum()
    return float(np.sqrt(max(weights @ change**2 - chance, weights @ change**2 / 4)))
