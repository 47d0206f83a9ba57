"""Each family's link, loss and valid outcomes.

Outcomes, linear predictors and means all end in an axis of length K: the number of classes for
the multinomial family (whose outcome is one-hot), and 1 for the others.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Link = Literal["identity", "logit", "softmax", "log"]
_TINY = np.finfo(float).tiny
# exp() of this is finite even when squared.
_LARGEST_ETA = 300.0


def inverse_link(link: str, eta: np.ndarray) -> np.ndarray:
    if link == "identity":
        return eta
    if link == "softmax":
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)
    odds = np.exp(np.clip(eta, -_LARGEST_ETA, _LARGEST_ETA))
    return odds / (1 + odds) if link == "logit" else odds


@dataclass(frozen=True)
class Family:
    name: str
    link: Link
    power: float = 0.0
    """Under the log link, the variance is proportional to mean ** power."""
    ratio: str = ""
    """What exp(coefficient) is called."""

    @property
    def has_classes(self) -> bool:
        return self.link in ("logit", "softmax")

    @property
    def takes_exposure(self) -> bool:
        return self.link == "log" and self.power < 2

    @property
    def loss_metric(self) -> str:
        return "brier" if self.has_classes else "deviance"

    def invalid(self, outcome: np.ndarray) -> tuple[np.ndarray, str]:
        """Which numeric outcomes this family can't take, and what it needs."""
        if self.link != "log":
            return ~np.isfinite(outcome), "finite"
        if self.power == 2:
            return ~np.isfinite(outcome) | (outcome <= 0), "finite and above zero"
        return ~np.isfinite(outcome) | (outcome < 0), "finite and not negative"

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return inverse_link(self.link, eta)

    def linear(self, mean: np.ndarray) -> np.ndarray:
        """The link function."""
        if self.link == "identity":
            return mean
        mean = np.maximum(mean, 1e-300)
        return np.log(mean / np.maximum(1 - mean, 1e-16) if self.link == "logit" else mean)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Each row's unit deviance."""
        p = self.power
        if self.link == "identity":
            parts = (y - mean) ** 2
        elif self.link == "logit":
            parts = -2 * np.log(np.maximum(np.where(y > 0, mean, 1 - mean), _TINY))
        elif self.link == "softmax":
            parts = -2 * y * np.log(np.maximum(mean, _TINY))
        elif p == 1:
            parts = 2 * (y * np.log(np.where(y > 0, y, 1) / mean) - y + mean)
        elif p == 2:
            parts = 2 * (y / mean - np.log(y / mean) - 1)
        else:
            saturated = y ** (2 - p) / ((1 - p) * (2 - p))
            parts = 2 * (saturated + mean ** (1 - p) * (mean / (2 - p) - y / (1 - p)))
        return parts.sum(axis=-1)

    def loss(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """What importance is measured in. Forests predict exact zeros, so classes get Brier."""
        return ((y - mean) ** 2).sum(axis=-1) if self.has_classes else self.deviance(y, mean)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """The outcome's variance, up to the dispersion."""
        return mean * (1 - mean) if self.has_classes else mean**self.power

    def score(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Minus the derivative of half the deviance, with respect to the linear predictor."""
        return (y - mean) * mean ** (1 - self.power) if self.power > 1 else y - mean

    def curvature(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The second derivative. With `y = mean` it is the Fisher information."""
        if self.power <= 1:
            return self.variance(mean)
        p = self.power
        return mean ** (1 - p) * ((2 - p) * mean + (p - 1) * y)


def family_named(name: str, tweedie_power: float = 1.5) -> Family:
    families = (
        Family("gaussian", "identity"),
        Family("binomial", "logit", ratio="odds ratio"),
        Family("multinomial", "softmax", ratio="relative risk ratio"),
        Family("poisson", "log", 1.0, "relativity"),
        Family("gamma", "log", 2.0, "relativity"),
        Family("tweedie", "log", tweedie_power, "relativity"),
    )
    return next(family for family in families if family.name == name)
