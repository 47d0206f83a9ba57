"""The terms of an own model whose linear predictor is a sum, as a rating table's is."""

import numpy as np
import pandas as pd

from modeldossier.models.own.engine import Engine
from modeldossier.models.own.meaning import Meaning


def additive_terms(engine: Engine, meaning: Meaning, frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """(rows, K) for each predictor or pair. Empty unless its linear predictor is their sum."""
    link = meaning.family.link
    if not engine.is_additive or engine.terms_scale(meaning.scale) not in ("link", link):
        return {}
    sign, found = -1 if meaning.flipped else 1, engine.contributions(frame) or {}
    terms = {" × ".join(names): part for names, part in found.items() if names}
    if any(np.isinf(part).any() for part in terms.values()):  # A relativity of zero.
        return {}
    return {name: sign * part[:, list(meaning.outputs)] for name, part in terms.items()}
