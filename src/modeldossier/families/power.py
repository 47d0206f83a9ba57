"""What the Poisson, gamma and Tweedie families share: a log link, and a power for the variance."""

from typing import ClassVar

import numpy as np

from modeldossier.families.family import LARGEST_ETA, Family, Moves
from modeldossier.wording import percent

RELATIVE_MOVE = 0.10


class PowerFamily(Family):
    link, ratio = "log", "relativity"
    needs = "finite and not negative"
    mean_range = (0, np.inf)
    metrics: ClassVar[tuple[str, ...]] = (
        "deviance",
        "deviance_explained",
        "rmse",
        "gini",
        "lift",
        "actual_over_expected",
    )
    headline_metrics: ClassVar[tuple[str, ...]] = (
        "deviance_explained",
        "gini",
        "actual_over_expected",
        "deviance",
    )
    tree_rule_loss = "power"

    def invalid(self, outcome: np.ndarray) -> np.ndarray:
        return ~np.isfinite(outcome) | (outcome < 0)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(eta, -LARGEST_ETA, LARGEST_ETA))

    def linear(self, mean: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(mean, 1e-300))

    def absorb(
        self, y: np.ndarray, weights: np.ndarray, shift: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The deviance of every fit stays exactly what it was."""
        return y / np.exp(shift)[:, None], weights * np.exp((2 - self.power) * shift)

    def score(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return (y - mean) * mean ** (1 - self.power) if self.power > 1 else y - mean

    def curvature(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        p = self.power
        return mean ** (1 - p) * ((2 - p) * mean + (p - 1) * y) if p > 1 else self.variance(mean)

    def floored(self, rates: np.ndarray, floor: np.ndarray) -> np.ndarray:
        return np.maximum(rates, floor)

    def moves(self, before: np.ndarray, after: np.ndarray, outcome_sd: float) -> Moves:
        sizes = np.abs(after / before - 1).max(axis=1)
        return Moves(sizes, RELATIVE_MOVE, percent(RELATIVE_MOVE), percent(sizes.max()))
