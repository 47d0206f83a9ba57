"""Find where a frozen model departs from the outcomes, and lay each departure to one cause.

Each test's p-value is multiplied by the inverse of its share of the error rate (Bonferroni). All
that follows a first test only raises its p-value, so the family-wise rate holds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modeldossier.families.gaussian import Gaussian
from modeldossier.importance.challenge.probes import Probes
from modeldossier.importance.flexible.changes import changes
from modeldossier.importance.flexible.counted import pooled
from modeldossier.importance.flexible.fit import Fit, Tested
from modeldossier.importance.flexible.pieces import Piece, Pieces
from modeldossier.importance.flexible.search import lacking, rivals

LEVEL = 0.05
"""The chance of any false finding on a correct model."""
SEARCHED = 0.1
"""Of a predictor's share of the error rate, the part for its steps, and the part for its pairs."""
OVERALL_TESTS = 3
"""The level, the slope and the bend divide one predictor's share."""

_SECOND_TRY = 50
"""What the p-value of a second test is multiplied by, so that it adds little to the error rate."""

Subject = tuple[int, ...]
"""One predictor, a pair that interacts, or none for the overall calibration."""


@dataclass(frozen=True)
class Lack:
    """One piece that the model may lack."""

    piece: Piece
    times: float
    """What its p-values are multiplied by."""
    p: float
    size: float
    """The statistic, for the model as it stands but for its level."""


@dataclass(frozen=True)
class Suspect:
    lacks: tuple[Lack, ...]
    """The clearest first."""
    p: float
    explained_by: Subject | None = None
    or_else: tuple[Subject, ...] = ()
    """Others that would account for it as well."""

    @property
    def is_found(self) -> bool:
        return self.p <= LEVEL


def nothing(fit: Fit) -> np.ndarray:
    return np.zeros(len(fit.piece_of), dtype=bool)


@dataclass(frozen=True)
class Inquiry:
    probes: Probes
    shares: int
    """Into how many equal shares the error rate is divided."""
    tests_bend: bool

    @cached_property
    def levelled(self) -> Fit:
        return self.probes.fit()

    @cached_property
    def recalibrated(self) -> Fit:
        return self.probes.fit(self.probes.slope)

    @cached_property
    def orders_rows(self) -> bool:
        """Whether its calibration slope is three standard errors above zero."""
        slope = self.probes.multiple(self.recalibrated, self.probes.slope)[0]
        return slope is not None and bool(slope.value > 3 * slope.se)

    def is_recalibrated_for(self, piece: Piece) -> bool:
        """A slope of about zero would excuse any reliance, by leaving nothing of the model."""
        return self.orders_rows or piece not in self.probes.reliance.values()

    def suspects(self) -> dict[Subject, Suspect]:
        lacks: dict[Subject, list[Lack]] = {}
        for piece, times in self._candidates():
            lacks.setdefault(piece.predictors, []).append(self._lack(piece, times))
        found = {}
        for subject, own in lacks.items():
            own.sort(key=lambda lack: (lack.p, -lack.size))
            found[subject] = Suspect(tuple(own), own[0].p)
        return found | self._sifted({s: each for s, each in found.items() if each.is_found})

    def _candidates(self) -> Iterator[tuple[Piece, float]]:
        probes = self.probes
        if self.tests_bend:
            yield probes.bend, self.shares * OVERALL_TESTS
        for j in range(len(probes.study.names)):
            own = list(filter(None, [probes.reliance.get(j), probes.lines[j], probes.curve(j)]))
            yield from ((piece, self.shares * len(own) / (1 - 2 * SEARCHED)) for piece in own)
        residual = pooled(self.recalibrated.residual, probes.sample)
        for piece in lacking(probes, residual, probes.lines):
            if piece.kind in ("step", "pair"):
                tried = max(rivals(probes, piece, [j]) for j in piece.predictors)
                yield piece, self.shares * tried / SEARCHED

    def test(self, fit: Fit, piece: Piece, given: Sequence[Piece] = ()) -> Tested:
        return _test(fit, nothing(fit), self.probes, piece, given)

    def _lack(self, piece: Piece, times: float) -> Lack:
        """It must show in the model as it stands, and again once the overall slope is set right.

        A wrong slope would otherwise be laid to every predictor, and one predictor's fault would
        bend the slope and so be laid to the others.
        """
        first = self.test(self.levelled, piece)
        p = first.p
        if self.is_recalibrated_for(piece):
            p = max(p, self.test(self.recalibrated, piece).p)
        if times * p > LEVEL and self._may_hide(piece, first):
            p = min(p, _SECOND_TRY * max(self._once_fitted(piece, s) for s in (False, True)))
        if times * p <= LEVEL and self._on_changes:
            fit, filtered = self._on_changes
            p = max(p, _test(fit, nothing(fit), filtered, piece).p)
        return Lack(piece, times, min(times * p, 1.0), first.size)

    def _may_hide(self, piece: Piece, tested: Tested) -> bool:
        """Under a log link a large fault makes a few huge errors, which swamp its own test."""
        fit, family = self.levelled, self.probes.family
        if family.least_squares or family.has_classes or piece.kind not in ("line", "curve"):
            return False
        chance = 25 + 2 * self.probes.columns(piece).shape[1]
        return bool(fit.weights @ tested.direction**2 > chance * fit.floor)

    def _once_fitted(self, piece: Piece, with_slope: bool) -> float:
        """The p-value at a fit that has the piece, where those errors are gone."""
        probes = self.probes
        own = [probes.lines[piece.predictors[0]], piece]
        fit = probes.fit(*[probes.slope] * with_slope, *own)
        return _test(fit, fit.columns_of([each in own for each in fit.pieces]), probes, piece).p

    @cached_property
    def _on_changes(self) -> tuple[Fit, Pieces] | None:
        """Slow series go together by chance, so there a lack must show in their changes too."""
        if not self.probes.study.dependence.outlasts_blocks:
            return None
        sample, filtered = changes(self.recalibrated, self.probes)
        return Fit.of(Gaussian(), sample, filtered, self.recalibrated.pieces), filtered

    def mends(self, subject: Subject, suspect: Suspect) -> list[Piece]:
        """Enough to take the whole of a suspect's departure away."""
        if not subject:
            return [self.probes.bend_alone]
        pieces = [lack.piece for lack in suspect.lacks if lack.p <= LEVEL or not lack.piece.cuts]
        if len(subject) > 1:
            pieces += [self.probes.lines[j] for j in subject]
        elif any(lack.piece.kind == "curve" and lack.size > 100 for lack in suspect.lacks):
            pieces.append(Piece("detail", subject))
        return pieces

    def _sifted(self, suspects: dict[Subject, Suspect]) -> dict[Subject, Suspect]:
        """Test each beside the others, and clear the weakest first, so that one of twins stays."""
        if len(suspects) < 2:
            return suspects
        probes, kept = self.probes, list(suspects)
        mends = {subject: self.mends(subject, each) for subject, each in suspects.items()}
        reliances = list(probes.reliance.values())
        joint = probes.fit(probes.slope, *reliances, *(p for own in mends.values() for p in own))

        def beside_others(subject: Subject) -> float:
            given = {*probes.level, probes.slope}
            given |= {p for other in kept if other != subject for p in mends[other]}
            if len(subject) == 1:
                # What the model leaves out or gets wrong has bent its other terms.
                given = {piece for piece in (*given, *reliances) if piece.predictors != subject}
                if subject[0] in probes.reliance:
                    given.remove(probes.slope)  # With those, it would hold this term too.
            dropped = joint.columns_of([piece not in given for piece in joint.pieces])
            fit, passed = joint.without(dropped), suspects[subject].lacks
            return min(
                max(lack.p, min(lack.times * _test(fit, dropped, probes, lack.piece).p, 1.0))
                for lack in passed
                if lack.p <= LEVEL
            )

        first = {subject: beside_others(subject) for subject in kept}
        sifted = dict(suspects)
        for subject in sorted(kept, key=lambda s: (-first[s], suspects[s].lacks[0].size)):
            if len(kept) > 1:
                p = first[subject] if len(kept) == len(suspects) else beside_others(subject)
                sifted[subject] = replace(suspects[subject], p=p)
                if p > LEVEL:
                    kept.remove(subject)
        return self._with_stand_ins(sifted, kept, mends)

    def _with_stand_ins(
        self, sifted: dict[Subject, Suspect], kept: list[Subject], mends: dict[Subject, list[Piece]]
    ) -> dict[Subject, Suspect]:
        """Say which finding accounts for each cleared suspect, and if it could be the reverse."""
        fit, clearest = self.recalibrated, {s: each.lacks[0] for s, each in sifted.items()}
        alone = {subject: self.test(fit, lack.piece) for subject, lack in clearest.items()}
        lengths = {s: np.sqrt(fit.weights @ t.direction**2) + 1e-300 for s, t in alone.items()}
        for subject in [subject for subject in sifted if subject not in kept]:
            pull = fit.weights * alone[subject].direction
            cause = max(kept, key=lambda s: abs(pull @ alone[s].direction) / lengths[s])
            if self.test(fit, clearest[subject].piece, mends[cause]).size > alone[subject].size / 2:
                continue
            sifted[subject] = replace(sifted[subject], explained_by=cause)
            if self.test(fit, clearest[cause].piece, [clearest[subject].piece]).p > LEVEL:
                sifted[cause] = replace(sifted[cause], or_else=(*sifted[cause].or_else, subject))
        return sifted


def _test(
    fit: Fit, dropped: np.ndarray, source: Pieces, piece: Piece, given: Sequence[Piece] = ()
) -> Tested:
    """A pair is tested beside its predictors' lines, so that it is an interaction and no more."""
    if piece.is_interaction:
        given = [*given, *(source.lines[j] for j in piece.predictors)]
    more = np.hstack([source.columns(each) for each in given]) if given else None
    return fit.test(source.tested(piece), dropped, more, wary=bool(piece.cuts))
