"""What the half-samples say: selection, signs, stand-ins, rank ranges and tiers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from modeldossier.data.study import Study
from modeldossier.importance.measure import Measure, Ranking
from modeldossier.intervals import holm
from modeldossier.models.coefficient_tables import in_reading_order

FREQUENCY = Measure(
    "selection_frequency",
    "Selection frequency",
    "How often does the GLM use the predictor when it is refitted on half of the rows?",
    "complementary halves of the training rows",
    "share of refits in which any of its terms is nonzero",
    "At a light penalty, noise and many-level factors are often selected too.",
)
RANGE_ERROR = 0.10
STAND_IN = -0.5
"""Two predictors stand in for each other when their sizes correlate at or below this."""

Key = tuple[str, str]


@dataclass(frozen=True)
class HalfSample:
    number: int
    selected: np.ndarray
    signs: np.ndarray
    """(terms of the model of record, K)."""
    values: dict[Key, np.ndarray]
    """By measure and model."""


@dataclass(frozen=True)
class RankRange:
    low: np.ndarray
    high: np.ndarray
    tier: np.ndarray


def rank_range(reported: Ranking, draws: np.ndarray) -> RankRange:
    """A 90% range for each rank, from the predictors shown to be ahead of it and behind it.

    A half-sample differs from its whole sample about as much as that sample differs from the
    population, so the spread of `draws` is the standard error. Each predictor's comparisons get
    Holm's correction (after Mogstad, Romano, Shaikh and Wilhelm 2024), and one counts only if the
    reported values agree with it.
    """
    count, mean, ranks = draws.shape[1], draws.mean(axis=0), reported.ranks
    centred = (draws - mean) / np.sqrt(len(draws) - 1)
    variance, df = (centred**2).sum(axis=0), len(draws) // 2 - 1
    ahead, behind = np.zeros((2, count, count), dtype=bool)
    for start in range(0, count, 256):
        block = slice(start, start + 256)
        spread = variance[block, None] + variance - 2 * centred[:, block].T @ centred
        gap = mean[block, None] - mean
        z = np.abs(gap) / np.sqrt(
            np.maximum(spread, 1e-14 * (variance[block, None] + variance) + 1e-300)
        )
        p, worth_testing = np.ones_like(z), z > 1.6
        p[worth_testing] = 2 * stdtr(df, -z[worth_testing])
        # A predictor is not compared with itself.
        p[np.arange(len(p)), np.arange(count)[block]] = 0
        apart = holm(p) <= RANGE_ERROR
        ahead[block] = apart & (gap < 0) & (ranks < ranks[block, None])
        behind[block] = apart & (gap > 0) & (ranks > ranks[block, None])
    # An order counts only if it is shown from both sides, so that the ranges agree with each other.
    ahead &= behind.T
    # Tier 1 has nothing shown to be ahead of it; tier 2 nothing but tier 1; and so on.
    tier = np.zeros(count, dtype=int)
    for j in np.argsort(ranks, kind="stable"):
        tier[j] = 1 + tier[ahead[j]].max(initial=0)
    return RankRange(1 + ahead.sum(axis=1), count - ahead.sum(axis=0), tier)


def rank_ranges(rankings: Sequence[Ranking], halves: Sequence[HalfSample]) -> dict[Key, RankRange]:
    return {
        ranking.key: rank_range(ranking, np.array([half.values[ranking.key] for half in halves]))
        for ranking in rankings
        if ranking.key in halves[0].values
    }


def frequency_ranking(study: Study, halves: Sequence[HalfSample]) -> Ranking:
    return Ranking(FREQUENCY, "glm", study.names, np.mean([h.selected for h in halves], axis=0))


def stability_table(study: Study, halves: Sequence[HalfSample]) -> pd.DataFrame:
    signs = np.array([half.signs for half in halves])
    rises, falls = ((signs == sign).mean(axis=0).T.ravel() for sign in (1, -1))
    terms = pd.DataFrame(study.coding.term_columns())
    table = pd.DataFrame({"class": study.output_classes}).merge(terms, how="cross")
    table["selection_frequency"] = (signs != 0).mean(axis=0).T.ravel()
    table["sign_stability"] = np.maximum(rises, falls) / np.where(
        rises + falls, rises + falls, np.nan
    )
    return in_reading_order(table)


def substitutes_table(study: Study, halves: Sequence[HalfSample]) -> pd.DataFrame:
    sizes = np.array([half.values["coefficient_standardized", "glm"] for half in halves]).T
    selected, rows = np.array([half.selected for half in halves]).T, []
    for group in study.correlation.groups:
        members = [j for j in group.members if np.ptp(sizes[j])]
        together = np.corrcoef(sizes[members]) if len(members) > 1 else np.empty((0, 0))
        for a, b in np.argwhere(np.triu(together <= STAND_IN)):
            pair = selected[[members[a], members[b]]]
            shares = pair.any(axis=0).mean(), pair.all(axis=0).mean()
            names = study.names[members[a]], study.names[members[b]]
            rows.append((*names, group.name, together[a, b], *shares))
    columns = ["predictor", "other", "group", "correlation", "either", "both"]
    return pd.DataFrame(rows, columns=columns).sort_values("correlation", kind="stable")
