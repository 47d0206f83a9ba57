"""The forest's test behind the verdicts: does a predictor improve out-of-bag predictions?"""

from dataclasses import replace

import numpy as np

from modeldossier.families.family import Family
from modeldossier.importance.bench import Bench, evidence_rows
from modeldossier.importance.donors import singly
from modeldossier.importance.shuffling import mean_rise
from modeldossier.intervals import Estimate
from modeldossier.models.forest.model import Forest
from modeldossier.models.replacement import Replacement, replaced
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.uneven_censoring import predicts_censoring

OUT_OF_BAG_REPEATS = 4
LEAST_UNEXPLAINED = 0.02
"""Below this 1 - R², a shuffle mostly moves the signal that is shared, so it proves nothing."""


def dispersion(family: Family, sample: Sample, predicted: np.ndarray) -> float:
    """How much more a weighted sum of scores varies than the family alone implies.

    A ratio of sums, where Pearson's mean of ratios is ruled by claims on tiny exposures.
    """
    weights = sample.weights / sample.weights.mean()
    squared = weights**2 / sample.people
    if family.has_classes:
        return float(np.mean(squared))
    squares = squared @ family.score(sample.y, predicted)[:, 0] ** 2
    return float(squares / (weights @ family.curvature(predicted, predicted)[:, 0]))


def out_of_bag_test(forest: Forest, bench: Bench) -> np.ndarray:
    """P-values for conditional permutation on training rows, each out of bag."""
    study, rng = bench.study, stream(bench.config.seed, "out_of_bag")
    batches = [singly(len(study.names)), [list(g.members) for g in study.correlation.groups]]
    p = np.concatenate([_test_sets(forest, bench, sets, rng) for sets in batches if sets])
    # A forest is also noisier where follow-up is short, and no shuffle can hold an outcome fixed.
    uneven = predicts_censoring(study, study.train)
    return np.where([uneven[members].any() for sets in batches for members in sets], 1.0, p)


def _test_sets(
    forest: Forest, bench: Bench, sets: list[list[int]], rng: np.random.Generator
) -> np.ndarray:
    rows = evidence_rows(bench.study, bench.config)
    sample = bench.study.train.take(rows)
    # A forest is noisier where exposures are small. Sending a large row there would raise its
    # loss, and so credit any predictor that goes with the exposure or the offset.
    donors = bench.conditioner.donors(sample, sets, OUT_OF_BAG_REPEATS, rng, by_offset=True)
    job = Replacement(sample, sets, donors.index, rows)
    unchanged = replace(job, sets=sets[:1], donors=np.arange(len(sample))[:, None, None])
    family, factor = forest.family.row_by_row(
        sample, lambda: replaced(forest.replacer, unchanged, lambda _, own, __: own, bench.threads)
    )
    predicted, variance = np.empty(sample.y.shape), np.empty((len(sample), len(sets)))

    def rises(block: slice, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        before, after = before * factor[block], after * factor[block, None, None]
        y, shuffled = sample.y[block, None], after.mean(axis=2)
        spread = family.variance(shuffled)
        # A rise in loss is linear in the outcome, with this slope.
        slope = 2 * (before[:, None] - shuffled) / (1 if family.has_classes else spread)
        predicted[block], variance[block] = before, (slope**2 * spread).sum(axis=-1)
        return family.loss(y[:, None], after) - family.loss(y, before[:, None])[:, :, None]

    found = replaced(forest.replacer, job, rises, bench.threads)
    variance *= dispersion(family, sample, predicted)
    gain = mean_rise(found, donors, sample)
    # A few rows with no event show a small, steady gain and almost no spread, hence the floor.
    floor = np.average(variance, axis=0, weights=sample.weights) / len(sample)
    # What a forest fits of the noise gives a sum over pairs of rows, one fitted and one predicted.
    # Each pair occurs twice, and a spread over rows counts it once, so the variance is doubled.
    p = Estimate(gain.value, np.sqrt(2 * np.maximum(gain.se**2, floor)), gain.df).p_above_zero
    return np.where(variance.any(axis=0) & (donors.unexplained >= LEAST_UNEXPLAINED), p, 1.0)
