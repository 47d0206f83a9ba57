"""Which predictors stand in for a group, and how much of the gap in predictions each makes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from modeldossier.config.analysis import ForestOptions
from modeldossier.evaluation.bins import prediction_bins
from modeldossier.evaluation.cells import shown_cells
from modeldossier.evaluation.metrics import FEWEST_IN_CLASS, metric_rows, metrics
from modeldossier.evaluation.one_way import Cut
from modeldossier.families.binomial import Binomial
from modeldossier.models.forest.growing import Nursery
from modeldossier.models.forest.model import Forest
from modeldossier.models.link import on_link
from modeldossier.models.model import Model
from modeldossier.models.replacement import Replacement, replaced
from modeldossier.privacy import unit_counts
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.sampling import random_share
from modeldossier.study.segments import Segments
from modeldossier.study.study import Study

MOST_ROWS = 10_000
"""Of each group."""
_HELD_OUT, _FEWEST_UNITS = 1 / 3, 4 * FEWEST_IN_CLASS
_TREES, _LEAF, _PRIOR_ROWS = 100, 10, 10
_DONORS, _MOST_VALUES = 10, 12
_GROUP = Binomial()


def proxies_table(
    study: Study, columns: Sequence[Segments], cuts: Sequence[Cut], seed: int, threads: int
) -> pd.DataFrame:
    """How well each group is told from the reference. An empty `predictor` is all together."""
    every, rows = study.every_row, []
    # A unit has one group in all its rows, so it must not be on both sides, even in a panel.
    every = replace(every, cluster=study.units_of(every))
    for groups in columns:
        code, rng = groups.of(every), stream(seed, "proxies")
        enough = unit_counts(code, every.cluster, len(groups.labels)) >= _FEWEST_UNITS
        for group in np.flatnonzero(enough & enough[groups.reference]).tolist():
            if group == groups.reference:
                continue
            places = _some_of(code, (group, groups.reference), rng)
            pair = _as_outcome(every.take(places), code[places] == group)
            keys = groups.column, groups.labels[group], groups.labels[groups.reference]
            rows += [(*keys, *found) for found in _separation(study, pair, cuts, rng, threads)]
    columns_ = ["column", "group", "reference", "predictor", "auc", "low", "high"]
    return pd.DataFrame(rows, columns=columns_)


def _some_of(code: np.ndarray, groups: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """The positions of these groups' rows, or of `MOST_ROWS` of a larger one."""
    drawn = [rng.permutation(np.flatnonzero(code == group))[:MOST_ROWS] for group in groups]
    return np.sort(np.concatenate(drawn))


def _as_outcome(rows: Sample, inside: np.ndarray) -> Sample:
    return replace(
        rows,
        y=inside[:, None].astype(float),
        stratum=inside.astype(int),
        offset=np.zeros(len(rows)),
        shift=None,
        follow_up=None,
        crossed=None,
    )


def _separation(
    study: Study, pair: Sample, cuts: Sequence[Cut], rng: np.random.Generator, threads: int
) -> Iterator[tuple[str, float, float, float]]:
    is_held = random_share(pair.cluster, pair.stratum, _HELD_OUT, rng)
    learn, held = pair.take(~is_held), pair.take(is_held)
    if not (np.ptp(learn.y) and np.ptp(held.y)):
        return
    stand = Nursery(_GROUP, study.plain, learn, ForestOptions()).grow(_TREES, _LEAF, rng, threads)
    scores = {"": Forest("", "", _GROUP, stand, leaf_was_chosen=False).rates(held, threads)}
    weights, mean = learn.weights / learn.weights.mean(), learn.mean_rate[0]
    for j, cut in enumerate(cuts):
        cell = _cells(cut, pair.values[:, j])
        inside, total = (
            np.bincount(cell[~is_held], w, cell.max() + 1)
            for w in (weights * learn.y[:, 0], weights)
        )
        share = (inside + _PRIOR_ROWS * mean) / (total + _PRIOR_ROWS)
        scores[study.names[j]] = share[cell[is_held], None]
    for name, score in scores.items():
        auc = metrics(_GROUP, held, score, _GROUP.null(held))["auc"]
        yield name, *metric_rows({"auc": auc})[0][1:]


def _cells(cut: Cut, column: np.ndarray) -> np.ndarray:
    """Amounts go by their order, since the round edges of bands depend on the unit."""
    cell = cut.cell(column)
    if (is_amount := cell < cut.levels.count("")).any():
        amounts = column[is_amount]
        values, bins = np.unique(amounts, return_inverse=True)
        if len(values) > _MOST_VALUES:
            bins = prediction_bins(bins, np.ones(len(amounts)), _MOST_VALUES)
        cell[is_amount] = len(cut.levels) + bins
    return cell


def gaps_table(
    study: Study, model: Model, columns: Sequence[Segments], seed: int, threads: int
) -> pd.DataFrame:
    """Each group's mean linear predictor less the reference's, and each predictor's part in that.

    The part is what the gap loses when every row is given the same values of the predictor. For a
    model that adds up its effects, this is Oaxaca and Blinder's decomposition. An empty
    `predictor` is the whole gap.
    """
    rows = []
    for groups in columns if model.can_vary and not study.family.per_class else ():
        code, rng = groups.of(study.test), stream(seed, "gaps")
        shown = shown_cells(study, study.test, code, len(groups.labels))
        if not shown[groups.reference]:
            continue
        places = _some_of(code, np.flatnonzero(shown).tolist(), rng)
        sample, code = study.test.take(places).at_unit_exposure, code[places]
        parts = _parts(model, sample, rng, threads)
        means = {
            group: np.average(parts, axis=0, weights=weights)
            for group in np.flatnonzero(shown).tolist()
            for weights in [study.test.rate_weights[places] * (code == group)]
        }
        # The mean of a predictor with an outlier is withheld, and its part would give that.
        hidden = [False, *(block.inputs[0].fill is not None for block in study.plain.blocks)]
        base = means.pop(groups.reference)
        for group, mean in means.items():
            # What a predictor that the model does not use leaves is rounding.
            gaps = (mean - base) * (np.abs(mean - base) > 1e-12 * np.abs(parts).max()) + 0.0
            gaps[np.array(hidden) & (not study.every_total)] = np.nan
            keys = model.name, groups.column, groups.labels[group]
            rows += [(*keys, *pair) for pair in zip(["", *study.names], gaps, strict=True)]
    return pd.DataFrame(rows, columns=["model", "column", "group", "predictor", "gap"])


def _parts(model: Model, sample: Sample, rng: np.random.Generator, threads: int) -> np.ndarray:
    """(rows, 1 + predictors): the linear predictor, and what it loses with each one replaced."""
    family, sets = model.family, [[j] for j in range(sample.values.shape[1])]
    donors = np.tile(rng.integers(len(sample), size=_DONORS), (len(sample), 1, 1))

    def reduce(_: slice, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        whole, moved = (on_link(family, each, model.probability_floor) for each in (before, after))
        return np.hstack([whole, whole - moved[..., 0].mean(axis=2)])

    return replaced(model.replacer, Replacement(sample, sets, donors), reduce, threads)
