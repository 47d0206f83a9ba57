"""Standard errors that reflect which rows were sampled, with clusters kept whole."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

Groupings = np.ndarray | Sequence[np.ndarray]
"""Each row's cluster, or a list of one or two such arrays, as `Sample.groupings` gives."""


def critical_value(df: float) -> float:
    """The multiplier of a 95% interval."""
    from scipy.special import stdtrit

    return float(stdtrit(df, 0.975))


@dataclass(frozen=True)
class Estimate:
    """One number or several, each with its standard error."""

    value: np.ndarray
    se: np.ndarray
    df: float
    influence: np.ndarray | None = field(default=None, repr=False, compare=False)
    """For one number, each row's share of its error. Estimates on the same rows subtract by it."""

    @property
    def low(self) -> np.ndarray:
        return self.value - critical_value(self.df) * self.se

    @property
    def high(self) -> np.ndarray:
        return self.value + critical_value(self.df) * self.se

    @property
    def p_above_zero(self) -> np.ndarray:
        """One-sided. It is 1 where nothing varied, which is no evidence."""
        from scipy.special import stdtr

        varied = self.se > 0
        return np.where(varied, stdtr(self.df, -self.value / np.where(varied, self.se, 1)), 1.0)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values, along the last axis."""
    order = np.argsort(p, axis=-1, kind="stable")
    steps = np.take_along_axis(p, order, -1) * np.arange(p.shape[-1], 0, -1)
    adjusted = np.empty_like(steps)
    np.put_along_axis(adjusted, order, np.minimum(np.maximum.accumulate(steps, -1), 1), -1)
    return adjusted


def effective_units(weights: np.ndarray, cluster: np.ndarray) -> float:
    """Kish's number of equal, independent units that would carry as much information."""
    totals = np.bincount(cluster, weights / (weights.max() or 1.0))
    return round(float(totals.sum() ** 2 / ((totals**2).sum() or 1.0)), 6)


def cells(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Numbers from 0 that rows share when they agree in both groupings."""
    return np.unique(first.astype(np.int64) * (second.max() + 1) + second, return_inverse=True)[1]


def from_influence(
    value: np.ndarray,
    influence: np.ndarray,
    groupings: Groupings,
    weights: np.ndarray | None = None,
) -> Estimate:
    """`influence` is (rows, ...): each row's share of the estimate's error.

    Uneven `weights`, or uneven clusters, leave fewer degrees of freedom. Two groupings give the
    two-way variance of Cameron, Gelbach and Miller (2011), but never less than either gives alone.
    """
    ways = [groupings] if isinstance(groupings, np.ndarray) else groupings
    kept = influence if influence.ndim == 1 else None
    if len(ways) == 1:
        return replace(_one_way(value, influence, ways[0], weights), influence=kept)
    first, second, both = (_one_way(value, influence, g, weights) for g in (*ways, cells(*ways)))
    larger = np.maximum(first.se, second.se)
    a, b, shared = ((way.se / (larger + 1e-300)) ** 2 for way in (first, second, both))
    se = larger * np.sqrt(np.maximum(a + b - shared, 1))
    return Estimate(value, se, min(first.df, second.df), kept)


def _one_way(
    value: np.ndarray, influence: np.ndarray, cluster: np.ndarray, weights: np.ndarray | None
) -> Estimate:
    unit = np.unique(cluster, return_inverse=True)[1]
    totals, count = influence, int(unit.max()) + 1
    if count < len(unit):
        totals = np.zeros((count, *influence.shape[1:]))
        np.add.at(totals, unit, influence)
    units = effective_units(np.ones(len(unit)) if weights is None else weights, unit)
    correction = units / (units - 1) if units >= 2 else np.nan
    # Rescaled, because an extrapolated row's loss can overflow when it is squared.
    largest = np.abs(totals).max(axis=0) + 1e-300
    se = largest * np.sqrt(correction * ((totals / largest) ** 2).sum(axis=0))
    return Estimate(value, se, max(units - 1, 1))


def ratio(top: np.ndarray, bottom: np.ndarray, groupings: Groupings) -> Estimate:
    """The sum of `top`, (rows, ...), over the sum of `bottom`, (rows,)."""
    value = top.sum(axis=0) / bottom.sum()
    influence = (top - np.multiply.outer(bottom, value)) / bottom.sum()
    return from_influence(value, influence, groupings, bottom)


def weighted_mean(values: np.ndarray, weights: np.ndarray, groupings: Groupings) -> Estimate:
    return ratio((values.T * weights).T, weights, groupings)
