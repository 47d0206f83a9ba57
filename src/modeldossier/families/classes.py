"""What the binomial and multinomial families share: their means are probabilities."""

import numpy as np

from modeldossier.families.family import Family, Moves
from modeldossier.wording import figure

PROBABILITY_MOVE = 0.05
TINY = np.finfo(float).tiny


def risk_moves(before: np.ndarray, after: np.ndarray) -> Moves:
    sizes = np.abs(after - before).max(axis=1)
    limit = f"{figure(100 * PROBABILITY_MOVE)} points of probability"
    return Moves(sizes, PROBABILITY_MOVE, limit, f"{figure(100 * sizes.max(), 2)} points")


class ClassFamily(Family):
    has_classes = True
    mean_range = (0, 1)
    loss_metric = "brier"
    glmnet_routine = "lognet"
    tree_rule_loss = "logistic"

    @property
    def loss_name(self) -> str:
        return "Brier score"

    def loss(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The Brier score, because forests predict exact zeros, whose deviance is infinite."""
        return ((y - mean) ** 2).sum(axis=-1)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def moves(self, before: np.ndarray, after: np.ndarray, outcome_sd: float) -> Moves:
        return risk_moves(before, after)
