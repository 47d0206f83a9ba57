"""Shares of rows, such as bad rates: their intervals, their ratios and the Jeffreys test.

These stay right with few events or none, where a standard error alone does not.
"""

from dataclasses import dataclass

import numpy as np

from modeldossier.intervals import critical_value, effective_units, weighted_mean
from modeldossier.sample import Sample

_Z = 1.959963984540054


@dataclass(frozen=True)
class Share:
    value: float
    rows: float
    """How many equal, independent rows would measure it as well."""

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, which is that of R's `prop.test(correct = FALSE)`."""
        pull = _Z**2 / self.rows
        margin = np.sqrt(pull * self.value * (1 - self.value) + pull**2 / 4)
        low, high = (self.value + pull / 2 + np.array([-margin, margin])) / (1 + pull)
        return float(low) * (self.value > 0), 1.0 if self.value == 1 else float(high)

    @property
    def figures(self) -> tuple[float, float, float]:
        return self.value, *self.interval

    def jeffreys_p(self, forecast: float) -> float:
        """The chance under Beta(D + 1/2, N - D + 1/2) that the true rate is below the forecast."""
        from scipy.special import betainc

        events = self.value * self.rows
        return float(betainc(events + 0.5, self.rows - events + 0.5, forecast))


def share_of(sample: Sample, happened: np.ndarray, among: np.ndarray, *, batched: bool) -> Share:
    """The weighted share of the rows `among` in which something happened.

    Weights and clusters reduce the count of rows by their design effect (Korn and Graubard 1998),
    and never raise it. If `batched`, the clusters are only batches of independent, counted rows.
    """
    y, weights, people = happened[among].astype(float), sample.weights[among], sample.people[among]
    value = float(weights[y > 0].sum() / weights.sum())
    rows = round(float(weights.sum() ** 2 / (weights**2 / people).sum()), 6)
    groupings = [grouping[among] for grouping in sample.groupings]
    if batched or all(len(np.unique(grouping)) == len(y) for grouping in groupings):
        variance = (weights**2 / people) @ (y - value) ** 2 / weights.sum() ** 2
    else:
        found = weighted_mean(y, weights, groupings)
        variance = (found.se * critical_value(found.df) / critical_value(max(rows - 1, 1))) ** 2
        if not (0 < value < 1 and variance >= 0):
            # Nothing shows how alike a unit's rows are, so each unit counts once.
            return Share(value, min(effective_units(weights, grouping) for grouping in groupings))
    if value * (1 - value) < variance * rows * (1 - 1e-9):
        rows = max(float(value * (1 - value) / variance), 1.0)
    return Share(value, rows)


def ratio_of(top: Share, bottom: Share) -> tuple[float, float, float]:
    """The ratio of two groups' shares, with its interval from theirs (Donner and Zou 2012)."""
    if not bottom.value:
        return np.nan, np.nan, np.nan

    def lower_end(p: float, p_low: float, q: float, q_high: float) -> float:
        # The root of (p - r q)^2 = (p - p_low)^2 + r^2 (q_high - q)^2 that lies below p / q.
        room = p_low * (2 * p - p_low)
        root = np.sqrt(max((p * q) ** 2 - room * q_high * (2 * q - q_high), 0))
        return float(room / (p * q + root)) if p else 0.0

    (p, p_low, p_high), (q, q_low, q_high) = top.figures, bottom.figures
    room = q_low * (2 * q - q_low)
    high = (p * q + np.sqrt((p * q) ** 2 - room * p_high * (2 * p - p_high))) / room
    return p / q, lower_end(p, p_low, q, q_high), float(high)


def difference_of(one: Share, other: Share) -> tuple[float, float, float]:
    """The difference of two groups' shares, with its interval from theirs (Newcombe 1998)."""
    (p, p_low, p_high), (q, q_low, q_high) = one.figures, other.figures
    below, above = np.hypot(p - p_low, q_high - q), np.hypot(p_high - p, q - q_low)
    return p - q, float(p - q - below), float(p - q + above)
