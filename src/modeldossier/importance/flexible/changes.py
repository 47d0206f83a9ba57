"""The same regression on what is new at each moment, for rows that depend on time.

Two slow series have few independent levels, but many independent changes. So the part of each
column that the previous moment predicts is taken out (Cochrane and Orcutt 1949), and so is most of
what a moment's rows, or a unit's, have in common.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modeldossier.importance.flexible.fit import Fit, totals
from modeldossier.importance.flexible.pieces import Piece, Pieces
from modeldossier.intervals import cells
from modeldossier.sample import Sample
from modeldossier.study.periods import stretches

BLOCKS = 48
"""Changes depend little on each other, so they can have more blocks than the levels have."""
_MEMORIES = (0.0, 0.3, 0.5, 0.65, 0.75, 0.83, 0.9, 0.95, 0.98)
_SMOOTHINGS = (0.0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.9)
_MOST_MOMENTS, _MOST_SLOW = 2000, 30


@dataclass(frozen=True)
class _Filter:
    """Puts a share of what is new in each group's mean in the place of that mean."""

    group: np.ndarray
    weights: np.ndarray
    memory: float = 0.0
    """The correlation of the lasting part of the means, from one group to the next."""
    smoothing: float = 0.0
    """How far noise in the means makes the older ones count too, as in an ARMA(1, 1) series."""
    share: float = 1.0

    def with_memory(self, residual: np.ndarray, design: np.ndarray) -> "_Filter":
        """With the memory and smoothing of the greatest restricted likelihood.

        Slow columns absorb some of the residuals' memory, so they are fitted again each time.
        """
        size, means = np.bincount(self.group, self.weights), self._means(design)
        between = size @ means**2 / (self.weights @ design**2 + 1e-300)
        slow = np.argsort(-between.round(8), kind="stable")[: min(len(size) // 4, _MOST_SLOW)]
        series = np.hstack([means[:, slow[between[slow] > 0.5]], self._means(residual)])
        series, root = series[:_MOST_MOMENTS], np.sqrt(size[:_MOST_MOMENTS, None])

        def misfit(candidate: "_Filter") -> float:
            sizes = np.abs(np.diag(np.linalg.qr(root * candidate._new(series), mode="r"))) + 1e-150
            fit = (len(series) - len(sizes) + 1) * np.log(sizes[-1]) + np.log(sizes[:-1]).sum()
            return float(fit - np.log(candidate._first_weight))

        return min(
            (replace(self, memory=m, smoothing=m * s) for m in _MEMORIES for s in _SMOOTHINGS),
            key=misfit,
        )

    def with_share(self, residual: np.ndarray) -> "_Filter":
        """With the share at which the residuals vary as much between groups as within them."""
        size, means = np.bincount(self.group, self.weights), self._means(residual)
        if len(residual) < 1.5 * len(size):
            return self
        within = self.weights @ (residual - means[self.group])[:, 0] ** 2
        between = np.mean(size * self._new(means)[:, 0] ** 2) * (len(residual) - len(size))
        return replace(self, share=float(np.sqrt(np.clip(within / (between or 1.0), 1e-4, 1))))

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        means = self._means(columns)
        return columns + (self.share * self._new(means) - means)[self.group]

    def _means(self, columns: np.ndarray) -> np.ndarray:
        size = np.bincount(self.group, self.weights)
        return totals(columns, self.weights, self.group) / size[:, None]

    def _new(self, means: np.ndarray) -> np.ndarray:
        from scipy.signal import lfilter  # Slow to import, and few tables need it.

        new = lfilter([1, -self.memory], [1, -self.smoothing], means, axis=0)
        new[0] *= self._first_weight
        return new

    @property
    def _first_weight(self) -> float:
        """Nothing predicts the first mean, so it is scaled down to the spread of the others."""
        spread = 1 - self.memory**2
        return float(np.sqrt(spread / (spread + (self.memory - self.smoothing) ** 2)))


class Changes(Pieces):
    """The pieces with their columns filtered."""

    def __init__(self, levels: Pieces, weights: np.ndarray, filters: Sequence[_Filter]) -> None:
        super().__init__(levels.study, levels.sample, levels.paired)
        self._levels, self._weights, self._filters = levels, weights, filters

    def filter(self, columns: np.ndarray) -> np.ndarray:
        if not columns.size:
            return columns
        # Centred first, because the filters do not keep a constant constant.
        columns = columns - np.average(columns, axis=0, weights=self._weights)
        before = columns.std(axis=0)
        for step in self._filters:
            columns = step(columns)
        return columns * (columns.std(axis=0) > 1e-8 * before)

    def tested(self, piece: Piece) -> np.ndarray:
        return self.filter(self._levels.tested(piece))

    def _make(self, piece: Piece) -> np.ndarray:
        return self.filter(self._levels.columns(piece))


def changes(fit: Fit, levels: Pieces) -> tuple[Sample, Changes]:
    """A least-squares problem: the filtered working outcome of `fit`, and the filtered pieces."""
    sample, weights = fit.sample, np.maximum(fit.weights, 1e-12 * fit.weights.max())
    residual, moment = (fit.residual / weights)[:, None], sample.moment
    assert moment is not None, "only rows that depend on time have changes"
    in_time, dependence = _Filter(_numbered(moment), weights), levels.study.dependence
    if not dependence.blocks:
        filters = [replace(in_time, share=0.0)]
    elif dependence.unresolved:
        filters = [replace(in_time, memory=1.0).with_share(residual)]
    else:
        filters = [in_time.with_memory(residual, fit.objective.design).with_share(residual)]
    groupings = []
    for grouping in sample.groupings:
        # No block of time divides a moment, so a grouping that does is that of the units.
        if cells(moment, grouping).max() > in_time.group.max():
            filters.append(_Filter(_numbered(grouping), weights).with_share(filters[0](residual)))
        elif not dependence.outlasts_blocks and dependence.blocks < BLOCKS:
            grouping = stretches(moment, BLOCKS)
        groupings.append(grouping)
    sample = replace(sample, **dict(zip(("cluster", "crossed"), groupings, strict=False)))
    pieces = Changes(levels, weights, filters)
    working = pieces.filter(fit.effect(fit.piece_of >= 0)[:, None] + residual)
    weights, offset = weights / weights.mean(), np.zeros(len(sample))
    sample = replace(sample, y=working, weights=weights, offset=offset)
    return replace(sample, shift=None, moment=None, follow_up=None), pieces


def _numbered(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1]
