"""Kaplan-Meier curves, and the weights that make up for rows censored before a horizon.

`time` is each row's follow-up, and `event` is true where it ended in the event. Where an event and
a censoring share a time, the event comes first.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Curve:
    """A survival curve, with a step at each distinct time. It is not for publishing as it is."""

    times: np.ndarray
    at_risk: np.ndarray
    ended: np.ndarray
    """The weight that leaves by the kind of ending that the curve counts."""

    @property
    def hazard(self) -> np.ndarray:
        return np.minimum(_share(self.ended, self.at_risk), 1)

    def at(self, times: np.ndarray | float) -> np.ndarray:
        """The chance of lasting beyond each time."""
        return self._steps[np.searchsorted(self.times, times, "right")]

    def before(self, times: np.ndarray | float) -> np.ndarray:
        """The chance of lasting at least until each time."""
        return self._steps[np.searchsorted(self.times, times)]

    @property
    def _steps(self) -> np.ndarray:
        return np.append(1.0, np.cumprod(1 - self.hazard))


def kaplan_meier(time: np.ndarray, event: np.ndarray, weights: np.ndarray) -> Curve:
    """The chance of being free of the event."""
    return _curves(time, event, weights)[0]


def censoring_curve(time: np.ndarray, event: np.ndarray, weights: np.ndarray) -> Curve:
    """The chance of still being followed: the reverse Kaplan-Meier curve."""
    return _curves(time, event, weights)[1]


def _curves(
    time: np.ndarray, event: np.ndarray, weights: np.ndarray
) -> tuple[Curve, Curve, np.ndarray]:
    """Both curves, and each row's place among their times."""
    times, place = np.unique(time, return_inverse=True)
    events, censored = (np.bincount(place, weights * (event == kind)) for kind in (True, False))
    exposed = later(events + censored) + censored
    return Curve(times, exposed + events, events), Curve(times, exposed, censored), place


def later(amounts: np.ndarray) -> np.ndarray:
    """For each place along the first axis, the sum of the amounts after it."""
    sums = np.zeros(amounts.shape)
    sums[:-1] = np.cumsum(amounts[:0:-1], axis=0)[::-1]
    return sums


def _share(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)


@dataclass(frozen=True)
class AtHorizon:
    """Censored rows as a yes-or-no outcome: whether the event came by the horizon."""

    happened: np.ndarray
    """1.0 or 0.0. It is 0.0 also where it is not known."""
    inverse: np.ndarray
    """One over the chance of being followed long enough to know, or 0 where it is not known."""
    weights: np.ndarray
    """The rows' own weights."""
    _censoring: Curve
    _place: np.ndarray
    _is_censored: np.ndarray
    _horizon: float

    @property
    def known_weights(self) -> np.ndarray:
        """The weights for any statistic of `happened`. Its mean under them is Kaplan-Meier's."""
        return self.weights * self.inverse

    def through_censoring(self, parts: np.ndarray) -> np.ndarray:
        """What each row adds to a statistic's error by its part in the estimate of `inverse`.

        `parts` is the statistic's derivative with respect to the logarithm of each row's `inverse`.
        """
        curve, place = self._censoring, self._place
        beyond = later(np.bincount(place, parts)) * (curve.times < self._horizon)
        pull = _share(beyond, curve.at_risk - curve.ended)
        expected = np.append(0, np.cumsum(pull * curve.hazard))[place + self._is_censored]
        return self.weights * (self._is_censored * pull[place] - expected)

    def mean(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean of figures that depend on `happened`, and each row's influence on it."""
        total = self.weights.sum()
        parts = self.known_weights * values / total
        value = float(parts.sum())
        return value, parts - self.weights * value / total + self.through_censoring(parts)


def at_horizon(
    time: np.ndarray, event: np.ndarray, weights: np.ndarray, horizon: float
) -> AtHorizon:
    """A row that was followed exactly to the horizon is known to have been free of the event."""
    event = event.astype(bool)
    _, censoring, place = _curves(time, event, weights)
    known = event | (time >= horizon)
    inverse = _share(known, censoring.before(np.minimum(time, horizon)))
    happened = (event & (time <= horizon)).astype(float)
    return AtHorizon(happened, inverse, weights, censoring, place, ~event, horizon)
