"""The columns that a frozen model is tested with: the predictors' pieces, and its own parts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from modeldossier.families.binomial import Binomial
from modeldossier.families.family import Family
from modeldossier.importance.flexible.fit import Fit
from modeldossier.importance.flexible.pieces import MOST_PAIRED_TERMS, TREND, Piece, Pieces
from modeldossier.intervals import Estimate
from modeldossier.models.link import on_link
from modeldossier.models.model import Model
from modeldossier.models.replacement import Replacement, replaced
from modeldossier.sample import Sample
from modeldossier.study.study import Study

MOST_DONORS = 8
_MOST_PREDICTIONS = 4_000_000
_BENDS = np.array([-0.75, 0.0, 0.75])


class Probes(Pieces):
    """For one output of one model. Every fit has the model's own prediction as its offset."""

    def __init__(
        self,
        study: Study,
        family: Family,
        sample: Sample,
        eta: np.ndarray,
        reliance: dict[int, np.ndarray],
    ) -> None:
        own = eta - sample.offset
        shift = own if sample.shift is None else own + sample.shift
        paired = np.sort(np.argsort(study.plain.is_indicator, kind="stable")[:MOST_PAIRED_TERMS])
        super().__init__(study, replace(sample, offset=eta, shift=shift), paired)
        self.family, self.own = family, own
        self._given: list[np.ndarray] = []
        time = study.dependence
        self.level = [TREND] * (time.trends and time.time not in study.names)
        """What a fit needs, besides its intercept, to set the overall level right."""
        self.slope = self.give_part(own)
        order = rankdata(self.columns(self.slope).sum(axis=1).round(9))
        score = ndtri(order / (len(own) + 1))[:, None]
        self.bend = self.give(np.hstack([score, np.maximum(score - _BENDS, 0)]))
        parts = {j: self.give_part(part, j) for j, part in reliance.items()}
        self.reliance = {j: piece for j, piece in parts.items() if self.given(piece).size}
        """By predictor, what it adds to the model's linear predictor."""

    def give(self, columns: np.ndarray, *predictors: int) -> Piece:
        self._given.append(columns[:, np.ptp(columns, axis=0) > 0])
        return Piece("given", predictors, (len(self._given) - 1,))

    def give_part(self, part: np.ndarray, *predictors: int) -> Piece:
        """A part of the linear predictor. One that varies only by rounding gets no column."""
        rounding = 1e-6 * np.ptp(self.own) + 1e-12 * np.abs(self.sample.offset).max()
        return self.give(part[:, None] * (np.ptp(part) > rounding), *predictors)

    def given(self, piece: Piece) -> np.ndarray:
        return self._given[piece.place[0]]

    def _make(self, piece: Piece) -> np.ndarray:
        if piece.kind != "given":
            return super()._make(piece)
        columns = self.given(piece)
        return (columns - columns.mean(axis=0)) / columns.std(axis=0)

    def curve(self, j: int) -> Piece | None:
        """None for a factor, or a number of two values."""
        piece = self.curves.get(j)
        return piece if piece and self.columns(piece).size else None

    @cached_property
    def bend_alone(self) -> Piece:
        """The bend, without the slope that is part of it."""
        bend, slope = self.columns(self.bend), self.columns(self.slope)
        left = bend - slope @ (slope.T @ bend) / len(bend)
        return self.give(left[:, left.std(axis=0) > 1e-6])

    def fit(self, *pieces: Piece) -> Fit:
        return Fit.of(self.family, self.sample, self, list(dict.fromkeys([*self.level, *pieces])))

    def multiple(self, fit: Fit, part: Piece) -> tuple[Estimate | None, float]:
        """What a part of the linear predictor should be multiplied by, and the p against 1."""
        found, p = coefficient(fit, fit.columns_of([piece == part for piece in fit.pieces]))
        if found is None:
            return None, p
        sd = self.given(part).std()
        return Estimate(1 + found.value / sd, found.se / sd, found.df), p


def coefficient(fit: Fit, column: np.ndarray) -> tuple[Estimate | None, float]:
    """The coefficient of the one column in a mask, and its p-value."""
    tested = fit.test(fit.objective.design[:, column], column)
    if tested.size < 1e-12:
        return None, 1.0
    value = (fit.coefficients[:, 0] / np.append(1, fit.objective.sd))[column][0]
    df = max(fit.sample.effective_size() - 1, 1)
    return Estimate(value, abs(value) / np.sqrt(tested.size), df), tested.p


def probes_of(study: Study, model: Model, sample: Sample, threads: int) -> Iterator[Probes]:
    """One for each output. Several classes are each set against the rest."""
    family = Binomial() if study.family.per_class else study.family
    predicted = model.predict(sample, threads)
    eta = on_link(family, predicted)
    reliance = _reliance(study, model, family, sample, threads)
    for k in range(1 if len(study.classes) == 2 else eta.shape[1]):
        parts = {j: part[:, k] for j, part in reliance.items()}
        probes = Probes(study, family, replace(sample, y=sample.y[:, [k]]), eta[:, k], parts)
        if eta.shape[1] > 2:
            # How this class's odds move with the other classes' levels, and with one shared slope.
            logs = on_link(study.family, predicted)
            others = np.delete(logs, k, axis=1)
            shares = study.family.mean(others)
            probes.level.append(probes.give(shares[:, 1:]))
            probes.slope = probes.give_part(logs[:, k] - (shares * others).sum(axis=1))
        yield probes


def _reliance(
    study: Study, model: Model, family: Family, sample: Sample, threads: int
) -> dict[int, np.ndarray]:
    """How far each row's linear predictor is from what usual values of one predictor would give.

    All rows get the same values, so in an additive model this is exactly the predictor's term.
    """
    read = np.flatnonzero(model.reads(study.names)).tolist()
    if not (read and model.can_vary and model.is_held_out):
        return {}
    count = int(np.clip(_MOST_PREDICTIONS // (len(sample) * len(read)), 1, MOST_DONORS))
    places = ((np.arange(count) + 0.5) / count * len(sample)).astype(int)
    usual = np.array([np.argsort(sample.values[:, j], kind="stable")[places] for j in read])
    job = Replacement(sample, [[j] for j in read], np.tile(usual, (len(sample), 1, 1)))

    def moved(block: slice, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return on_link(family, before)[:, None] - on_link(family, after).mean(axis=2)

    found = replaced(model.replacer, job, moved, threads)
    return {j: found[:, index] for index, j in enumerate(read)}
