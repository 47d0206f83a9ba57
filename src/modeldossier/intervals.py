"""Standard errors that reflect which rows were sampled, with clusters kept whole."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit


def critical_value(df: float) -> float:
    """The multiplier of a 95% interval."""
    return float(stdtrit(df, 0.975))


@dataclass(frozen=True)
class Estimate:
    """One number or several, each with its standard error."""

    value: np.ndarray
    se: np.ndarray
    df: int

    @property
    def low(self) -> np.ndarray:
        return self.value - critical_value(self.df) * self.se

    @property
    def high(self) -> np.ndarray:
        return self.value + critical_value(self.df) * self.se

    @property
    def p_above_zero(self) -> np.ndarray:
        """One-sided. It is 1 where nothing varied, which is no evidence."""
        varied = self.se > 0
        return np.where(varied, stdtr(self.df, -self.value / np.where(varied, self.se, 1)), 1.0)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values, along the last axis."""
    order = np.argsort(p, axis=-1, kind="stable")
    steps = np.take_along_axis(p, order, -1) * np.arange(p.shape[-1], 0, -1)
    adjusted = np.empty_like(steps)
    np.put_along_axis(adjusted, order, np.minimum(np.maximum.accumulate(steps, -1), 1), -1)
    return adjusted


def from_influence(value: np.ndarray, influence: np.ndarray, cluster: np.ndarray) -> Estimate:
    """`influence` is (rows, ...): each row's share of the estimate's error."""
    unit = np.unique(cluster, return_inverse=True)[1]
    units = int(unit.max()) + 1
    totals = influence
    if units < len(unit):
        totals = np.zeros((units, *influence.shape[1:]))
        np.add.at(totals, unit, influence)
    correction = units / (units - 1) if units > 1 else np.nan
    return Estimate(value, np.sqrt(correction * (totals**2).sum(axis=0)), max(units - 1, 1))


def ratio(top: np.ndarray, bottom: np.ndarray, cluster: np.ndarray) -> Estimate:
    """The sum of `top`, (rows, ...), over the sum of `bottom`, (rows,)."""
    bottom = bottom.reshape(-1, *[1] * (top.ndim - 1))
    value = top.sum(axis=0) / bottom.sum()
    return from_influence(value, (top - value * bottom) / bottom.sum(), cluster)


def weighted_mean(values: np.ndarray, weights: np.ndarray, cluster: np.ndarray) -> Estimate:
    return ratio((values.T * weights).T, weights, cluster)
