"""The order in which to list predictors. It is no measure, so no number is given for it."""

from collections.abc import Container, Iterable
from math import inf

import pandas as pd

Key = tuple[str, str]
_MOST_MODELS = 3


def headline_rankings(models: Iterable[str], measured: Container[Key]) -> list[Key]:
    """The measure and model of each ranking on page one. The subject is the first of `models`."""
    subject, *others = list(models)[:_MOST_MODELS]
    own = ["coefficient_standardized", "permutation"]
    if (own[0], subject) not in measured:
        own = ["permutation", "shap"]
    keys = [*((measure, subject) for measure in own), *(("permutation", name) for name in others)]
    return [key for key in keys if key in measured]


def leaders(
    importance: pd.DataFrame, models: Iterable[str], predictors: Iterable[str]
) -> list[str]:
    """By each one's best rank in the headline rankings of importance.csv, then its second best.

    A user's own subject sets the order alone, and its challengers only break its ties.
    """
    # A tie among zeros can have a good rank, so it goes last.
    # A value that is withheld keeps its rank, and is above zero.
    counts = (importance["value"] > 0) | (importance["value"].isna() & importance["rank"].notna())
    names, measured = (
        list(models),
        set(zip(importance["measure"], importance["model"], strict=True)),
    )
    is_own = ("coefficient_standardized", names[0]) not in measured
    # The subject may rely on a predictor to its own harm, which a reviewer must still see.
    counts |= is_own & (importance["model"] == names[0]) & (importance["value"] < 0)
    counted = importance[counts & (importance["group"] == "")]
    places: tuple[list[dict[str, float]], ...] = [], []
    for measure, model in headline_rankings(names, measured):
        rows = counted[(counted["measure"] == measure) & (counted["model"] == model)]
        ranks = dict(zip(rows["predictor"], rows["rank"], strict=True))
        places[is_own and model != names[0]].append(ranks)
    return sorted(
        predictors, key=lambda name: [sorted(p.get(name, inf) for p in part) for part in places]
    )
