"""Cox's partial likelihood with Efron's rule for ties, in linear time after one sort.

Each event has a risk set: the rows that were still followed at its time. Among `d` tied events, the
l-th counts each of the tied rows as 1 - l/d of a row. `relative` is each row's exp(linear
predictor). Only its ratios matter.
"""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class RiskSets:
    weights: np.ndarray
    times: np.ndarray
    """The distinct times of the events, rising."""
    passed: np.ndarray
    """By row: how many of those times its follow-up reaches."""
    is_event: np.ndarray
    step: np.ndarray
    """By risk set: its place in `times`."""
    gone: np.ndarray
    """By risk set: Efron's l/d."""
    share: np.ndarray
    """By risk set: the mean weight of the events at its time."""

    @classmethod
    def of(cls, time: np.ndarray, event: np.ndarray, weights: np.ndarray) -> "RiskSets":
        """A row of weight zero takes no part."""
        is_event = (event > 0) & (weights > 0)
        times, own, tied = np.unique(time[is_event], return_inverse=True, return_counts=True)
        step = np.repeat(np.arange(len(times)), tied)
        gone = (np.arange(len(step)) - (np.cumsum(tied) - tied)[step]) / tied[step]
        share = (np.bincount(own, weights[is_event]) / tied)[step]
        passed = np.searchsorted(times, time, "right")
        return cls(weights, times, passed, is_event, step, gone, share)

    @property
    def breslow(self) -> "RiskSets":
        """With Breslow's rule, under which tied events share one risk set."""
        return replace(self, gone=np.zeros(len(self.gone)))

    def totals(self, amounts: np.ndarray) -> np.ndarray:
        """By risk set: the weighted sum of the rows' amounts."""
        cell, count = 2 * self.passed + self.is_event, 2 * len(self.times) + 2
        sums = np.bincount(cell, self.weights * amounts, count)[2:]
        # Summed from the last time back, so that no total is a difference of larger ones.
        later = np.append(np.cumsum(sums[::-1])[::-1], 0)
        return (sums[::2] + later[2::2])[self.step] + (1 - self.gone) * sums[1::2][self.step]

    def gathered(self, amounts: np.ndarray) -> np.ndarray:
        """By row: the sum of the amounts of the risk sets, as far as the row is in each."""
        running = np.cumsum(self._by_time(amounts))
        return running[self.passed] - self._at_own_event(self._by_time(amounts * self.gone))

    def _by_time(self, amounts: np.ndarray) -> np.ndarray:
        """Sums that `passed` can index."""
        return np.bincount(self.step + 1, amounts, len(self.times) + 1)

    def _at_own_event(self, by_time: np.ndarray) -> np.ndarray:
        return self.is_event * by_time[self.passed]

    def _tied_mean(self, amounts: np.ndarray) -> np.ndarray:
        """By row: the mean amount of the risk sets at its own event, or 0 if it is censored."""
        tied = np.maximum(self._by_time(np.ones(len(amounts))), 1)
        return self._at_own_event(self._by_time(amounts) / tied)

    def cumulative_hazard(self, relative: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Of a row whose `relative` is 1, by each of the times `at`, as R's `survfit` gives it."""
        running = np.cumsum(self._by_time(self.share / self.totals(relative)))
        return running[np.searchsorted(self.times, at, "right")]

    def exposure(self, relative: np.ndarray) -> np.ndarray:
        """By row: the baseline hazard that it was exposed to."""
        return self.gathered(self.share / self.totals(relative))

    def expected(self, relative: np.ndarray) -> np.ndarray:
        """By row: the events expected in its follow-up. The martingale residual is the rest."""
        return relative * self.exposure(relative)

    def misfit(self, relative: np.ndarray) -> float:
        """Minus the log of the partial likelihood."""
        own = self.weights[self.is_event] @ np.log(relative[self.is_event])
        return float(self.share @ np.log(self.totals(relative)) - own)

    @property
    def least_misfit(self) -> float:
        """That of a saturated model, in which the events of each time outweigh all other rows."""
        return float(self.share @ np.log(self._tied_weight))

    @property
    def _tied_weight(self) -> np.ndarray:
        return self._by_time(self.share)[self.step + 1] * (1 - self.gone)

    def deviances(self, relative: np.ndarray) -> np.ndarray:
        """By row. Their weighted sum is twice the excess of `misfit` over `least_misfit`.

        The martingale residuals in them sum to zero, and make each the row's influence on the sum.
        """
        crowd = self._tied_mean(np.log(self.totals(relative) / self._tied_weight))
        return 2 * (crowd - self.is_event * (np.log(relative) + 1) + self.expected(relative))

    def means(self, relative: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(risk sets, columns): each column's mean, with the rows weighted by their hazards."""
        means, total = np.empty((columns.shape[1], len(self.step))), self.totals(relative)
        for mean, column in zip(means, columns.T, strict=True):
            mean[:] = self.totals(relative * column) / total
        return means.T

    def expected_means(self, relative: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(rows, columns): like `expected`, with each event counted as its risk set's mean."""
        found, hazard = np.empty(columns.shape), self.share / self.totals(relative)
        for j, mean in enumerate(self.means(relative, columns).T):
            found[:, j] = relative * self.gathered(hazard * mean)
        return found

    def baseline_scores(self, relative: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(rows, columns): the part of column times residual that the baseline hazard takes up.

        What it leaves is the score residual of Lin and Wei (1989).
        """
        found = -self.expected_means(relative, columns)
        for j, mean in enumerate(self.means(relative, columns).T):
            found[:, j] += self._tied_mean(mean)
        return found
