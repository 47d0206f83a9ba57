"""Any model's predictions on the scale of the family's link."""

import numpy as np

from modeldossier.families.family import Family

SUREST = 1e-7
"""A probability nearer than this to 0 or 1 is taken to be this near, as single precision has it."""


def on_link(family: Family, predicted: np.ndarray, floor: float = 0.0) -> np.ndarray:
    """Finite, even where a tree gives a probability of exactly 0 or 1."""
    if family.has_classes:
        floor = max(floor, SUREST)
        predicted = np.clip(predicted, floor, 1 - floor)
    return family.linear(predicted)
