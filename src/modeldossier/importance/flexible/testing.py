"""Test each predictor and group, given lines, curves and interactions in all the others.

The pieces to allow for are chosen twice over: those that predict the outcome, and those that
predict what is being tested (Belloni, Chernozhukov and Hansen 2014). To mislead the test, a piece
would have to be too weak to be seen in both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modeldossier.errors import DossierError
from modeldossier.families.binomial import Binomial
from modeldossier.families.family import Family
from modeldossier.families.gaussian import Gaussian
from modeldossier.importance.donors import singly
from modeldossier.importance.flexible.changes import changes
from modeldossier.importance.flexible.counted import (
    allowing_for_misfit,
    most_needed,
    pooled,
    room_in_cells,
)
from modeldossier.importance.flexible.fit import Fit
from modeldossier.importance.flexible.pieces import MOST_PAIRED_TERMS, TREND, Piece, Pieces
from modeldossier.importance.flexible.search import lacking, rivals
from modeldossier.models.glm.model import Glm
from modeldossier.parallel import thread_map
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.sampling import rows_at_most
from modeldossier.study.study import Study

ROUNDS = 3
MOST_COLUMNS = 2500
MOST_PER_SET = 4
"""Pieces that each search adds because they predict what is being tested."""
SEARCHED_ROWS = 10_000
"""For that search alone, which needs to see only strong relations."""
LEVEL = 0.05
"""The chance of any false `supported` or `shared`, over all predictors, groups and models."""
LEANING = 0.3
"""The largest p-value on the levels of a time series that a test on its changes may improve on."""
_TESTED = ("step", "pair", "box", "cross")
_DECISIVE = 1e-8


@dataclass(frozen=True)
class OwnValue:
    """For each predictor, and then each correlated group. The p-values are unadjusted."""

    line: np.ndarray
    """For its terms in the GLM. NaN where no fit converged."""
    curve: np.ndarray
    """For a curve, step or interaction in it. It is NaN where the line leaves no doubt."""
    stands_in: list[tuple[Piece, ...]]
    """The curves and interactions that account for what it adds to the straight-line GLM."""
    allowed_for: tuple[Piece, ...]
    """The pieces that were found to predict the outcome."""


def assess(study: Study, record: Glm, seed: int, threads: int = 1) -> OwnValue:
    train = study.train
    sets = singly(len(study.names)) + [list(group.members) for group in study.correlation.groups]
    # Where there are too many terms to pair, numbers come first, and then the larger effects.
    sizes = record.coding.largest(np.abs(record.per_sd).max(axis=1))[study.plain.block_of]
    paired = np.sort(np.lexsort((-sizes, study.plain.is_indicator))[:MOST_PAIRED_TERMS])
    pieces, searched = Pieces(study, train, paired), np.arange(len(train))
    few = pieces
    if len(train) > SEARCHED_ROWS:
        searched = rows_at_most(train, SEARCHED_ROWS, stream(seed, "stand_ins"))
        few = Pieces(study, train.take(searched), paired)
    outcomes = [(study.family, train)]
    if study.family.per_class:
        # Each class against the rest. With two classes, those are one question.
        classes = range(1 if len(study.classes) == 2 else len(study.classes))
        outcomes = [(Binomial(), replace(train, y=train.y[:, [k]])) for k in classes]
    try:
        found = [
            _Tester(_fit_outcome(family, sample, pieces), pieces, few, searched).all(sets, threads)
            for family, sample in outcomes
        ]
    except DossierError:
        unknown = np.full(len(sets), np.nan)
        return OwnValue(unknown, unknown, [()] * len(sets), ())
    line, curve = (
        np.minimum(len(found) * np.fmin.reduce([getattr(each, name) for each in found]), 1)
        for name in ("line", "curve")
    )
    stands_in = [_united(*each) for each in zip(*(f.stands_in for f in found), strict=True)]
    return OwnValue(line, curve, stands_in, _united(*(each.allowed_for for each in found)))


def _united(*lists: Sequence[Piece]) -> tuple[Piece, ...]:
    return tuple(dict.fromkeys(piece for pieces in lists for piece in pieces))


def _fit_outcome(
    family: Family, sample: Sample, pieces: Pieces, start: Sequence[Piece] = ()
) -> Fit:
    """Start from all the lines, or from none if there are too many, and add what the fit lacks."""
    room = min(len(sample) / 2, MOST_COLUMNS)
    if family.has_classes or family.takes_exposure or family.is_censored:
        events = int((sample.y > 0).sum())
        room = min(room, min(events, len(sample) - events) if family.has_classes else events)
    taken = list(start or pieces.lines * (len(pieces.study.stated.terms) <= 2 * room / 3))
    rounds, time = ROUNDS if taken else 2 * ROUNDS, pieces.study.dependence
    if time.trends and time.time not in pieces.study.names and TREND not in taken:
        taken.append(TREND)
    fit = Fit.of(family, sample, pieces, taken)
    if is_crowded := (in_cells := room_in_cells(sample)) < np.inf:
        room, rounds = min(room, in_cells), 3 * rounds
    for _ in range(rounds):
        width = len(fit.piece_of)
        found = lacking(pieces, pooled(fit.residual, sample), taken)
        for piece in most_needed(fit, pieces, found) if is_crowded else found:
            needed = [part for part in pieces.needed(piece) if part not in taken]
            if (wider := width + sum(pieces.columns(part).shape[1] for part in needed)) <= room:
                taken, width = taken + needed, wider
        if len(taken) == len(fit.pieces):
            break
        del fit  # Two designs at once could be too much for memory.
        fit = Fit.of(family, sample, pieces, taken)
    return allowing_for_misfit(fit) if is_crowded and not (time.has_units or time.time) else fit


@dataclass(frozen=True)
class _Tester:
    fit: Fit
    pieces: Pieces
    few: Pieces
    """The same on the rows at `searched`."""
    searched: np.ndarray

    @cached_property
    def room(self) -> float:
        return room_in_cells(self.pieces.sample)

    def all(self, sets: list[list[int]], threads: int) -> OwnValue:
        first = np.array(thread_map(lambda members: self._one(members, 0)[:2], sets, threads))
        # A second search can matter only where Holm's method could pass the first p-value.
        limit = LEVEL / (1 + (np.nanmin(first, axis=1) > LEVEL).sum())
        again = np.flatnonzero(np.nanmin(first, axis=1) <= limit).tolist()
        second = thread_map(lambda index: self._one(sets[index], limit), again, threads)
        for index, (line, curve, _) in zip(again, second, strict=True):
            first[index] = max(first[index, 0], line), curve
        added = dict(zip(again, (more for *_, more in second), strict=True))
        stands_in = [
            self._stands_in(members, first[index, 0], added.get(index, ()))
            for index, members in enumerate(sets)
        ]
        if self.fit.sample.moment is not None:
            first = self._with_changes(sets, first, threads)
        return OwnValue(first[:, 0], first[:, 1], stands_in, self.fit.pieces)

    def _with_changes(self, sets: list[list[int]], levels: np.ndarray, threads: int) -> np.ndarray:
        """Join the p-values of a time series' levels, (sets, 2), with those of its changes."""
        study, joined = self.pieces.study, levels.copy()
        if study.dependence.outlasts_blocks:
            # The levels can then go together by chance, so both tests must pass.
            is_time = [[study.names[j] for j in s] == [study.dependence.time] for s in sets]
            asked = np.flatnonzero((np.nanmin(levels, axis=1) <= LEVEL) & ~np.array(is_time))
            joined[asked] = np.maximum(levels[asked], self._on_changes(sets, asked, threads))
        else:
            # A few blocks of time give little power, so either test may pass, at half the rate.
            asked = np.flatnonzero((levels[:, 0] > 1e-9) & (levels[:, 0] <= LEANING))
            second = self._on_changes(sets, asked, threads)[:, 0]
            joined[asked, 0] = np.minimum(levels[asked, 0], second)
            joined[:, 0] *= 2
        return joined

    def _on_changes(self, sets: list[list[int]], asked: np.ndarray, threads: int) -> np.ndarray:
        """Both p-values of the sets at `asked`. A line must slope as it does in the levels."""
        if not len(asked):
            return np.ones((0, 2))
        sample, pieces = changes(self.fit, self.pieces)
        fit = _fit_outcome(Gaussian(), sample, pieces, self.fit.pieces)
        second = _Tester(fit, pieces, pieces, np.arange(len(sample)))
        found = second.all([sets[index] for index in asked], threads)
        agreement = [
            pieces.filter(self._direction(sets[index])[:, None])[:, 0]
            @ (fit.weights * second._direction(sets[index]))
            for index in asked
        ]
        return np.column_stack([np.where(np.array(agreement) > 0, found.line, 1), found.curve])

    def _direction(self, members: Sequence[int]) -> np.ndarray:
        return self.fit.test(self._lines(members), self._involving(members)).direction

    def _involving(self, members: Sequence[int]) -> np.ndarray:
        return self.fit.columns_of(
            [not set(p.predictors).isdisjoint(members) for p in self.fit.pieces]
        )

    def _columns(self, pieces: Sequence[Piece]) -> np.ndarray:
        return np.hstack([self.pieces.columns(piece) for piece in pieces])

    def _lines(self, members: Sequence[int]) -> np.ndarray:
        blocks = self.pieces.study.stated.blocks_of(members)
        return self._columns([self.pieces.lines[block] for block in blocks])

    def _widened(
        self, more: tuple[Piece, ...], found: Sequence[Piece], dropped: np.ndarray
    ) -> tuple[Piece, ...]:
        """With each piece that was found and that there is room for, beside those not `dropped`."""
        for piece in found:
            needed = _united(more, self.pieces.needed(piece))
            wider = tuple(part for part in needed if part not in self.fit.pieces)
            width = sum(self.pieces.columns(part).shape[1] for part in wider if self.room < np.inf)
            if (~dropped).sum() + width <= self.room:
                more = wider
        return more

    def _one(self, members: list[int], limit: float) -> tuple[float, float, tuple[Piece, ...]]:
        """Both p-values, and the pieces that were added to a test that was at or under `limit`."""
        fit, dropped, lines = self.fit, self._involving(members), self._lines(members)
        # The weights of a fit with a large effect in it would hide that effect (Hauck and Donner
        # 1977), so the tests are then made at a fit without it.
        large = not fit.objective.family.least_squares and np.abs(fit.effect(dropped)).max() > 0.5
        if large and fit.test(lines, dropped).p > 1e-12:
            fit = fit.without(dropped)

        def tested(
            columns: np.ndarray, wary: bool, times: float
        ) -> tuple[float, tuple[Piece, ...]]:
            result, more = fit.test(columns, dropped, wary=wary), _united()
            for _ in range(ROUNDS if limit and times * result.p <= limit else 0):
                residual = (fit.weights * result.direction)[self.searched]
                found = lacking(self.few, residual, [*fit.pieces, *more], members)[:MOST_PER_SET]
                if (wider := self._widened(more, found, dropped)) == more:
                    break
                more = wider
                before, result = result, fit.test(columns, dropped, self._columns(more), wary=wary)
                if result.p < _DECISIVE and result.size > 0.9 * before.size:
                    break  # The clearest pieces took little away, so fainter ones will not either.
            return min(times * result.p, 1.0), more

        line, more = tested(lines, False, 1)
        if line < _DECISIVE:
            return line, np.nan, more
        # Half of the second p-value's part goes to a curve, and half to the pieces that were found.
        curves = [self.pieces.tested(c) for j in members if (c := self.pieces.curves.get(j))]
        tests = [(np.hstack(curves), 2.0)] if any(c.shape[1] > 1 for c in curves) else []
        found = [p for p in fit.pieces if p.kind in _TESTED and {*p.predictors} & {*members}]
        tests += [
            (self.pieces.tested(piece), 2.0 * len(_TESTED) * rivals(self.pieces, piece, members))
            for piece in found[:MOST_PER_SET]
        ]
        return line, min((tested(c, True, times)[0] for c, times in tests), default=1.0), more

    def _stands_in(self, members: list[int], p: float, more: Sequence[Piece]) -> tuple[Piece, ...]:
        """The shapes behind a clear gain in the straight-line GLM, if they take most of it away."""
        fit, own = self.fit, self._involving(members)
        shaped = fit.columns_of([piece.kind != "line" for piece in fit.pieces]) & ~own
        if p < 1e-4 or not (shaped.any() or more):
            return ()
        lines = self._lines(members)
        straight = fit.test(lines, own | shaped)
        flexible = fit.test(lines, own, self._columns(more) if more else None)
        if straight.p > 0.001 or flexible.size > straight.size / 2:
            return ()
        # What the straight-line test gained from each shape that it had left out.
        pull = fit.weights * straight.direction
        gains = {
            fit.pieces[index]: float(pull @ fit.effect(fit.piece_of == index))
            for index in np.unique(fit.piece_of[shaped]).tolist()
        }
        total = float(pull @ straight.direction)
        named = [
            piece for piece in sorted(gains, key=lambda p: -gains[p]) if gains[piece] > total / 4
        ]
        added = [piece for piece in more if piece.kind != "line"]
        return tuple(named or added[:1] or sorted(gains, key=lambda p: -gains[p])[:1])
