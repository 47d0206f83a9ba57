"""The permutation kernel against brute force, and what each kind of shuffle should find."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor
from small_tables import FAMILIES, run, table

from modeldossier.importance.bench import Bench
from modeldossier.importance.donors import Donors, random_donors
from modeldossier.importance.impurity import Impurity
from modeldossier.importance.measure import ranks
from modeldossier.importance.shuffling import mean_rise, shuffle
from modeldossier.models.replacement import Replacement, replaced
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.sampling import random_folds
from simulations import designs, importance_trials
from simulations.analyses import analyse
from simulations.repeating import repeat


def slow_tree(forest, tree, codes):
    """One tree's predictions, a row and a node at a time."""
    start = dict(
        zip(forest.stand.ranks.factors.tolist(), forest.stand.ranks.starts.tolist(), strict=False)
    )
    leaves = []
    for row in codes.tolist():
        node = 0
        while tree.nodes[node, 2]:
            column, threshold, right = tree.nodes[node].tolist()
            code = tree.order[start[column] + row[column]] if column in start else row[column]
            node = right if code > threshold else node + 1
        leaves.append(node)
    return tree.value[leaves]


def slow_forest(forest, sample):
    codes = forest.stand.ranks.codes(sample.values)
    rates = np.mean([slow_tree(forest, tree, codes) for tree in forest.stand.trees], axis=0)
    return forest.floored(rates) * sample.multiplier


def borrowed(sample, members, lenders):
    values = sample.values.copy()
    values[:, members] = sample.values[lenders][:, members]
    return replace(sample, values=values)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_kernel_equals_brute_force_on_the_same_shuffles(family):
    analysis = run(table(family), family, forest={"trees": 10, "min_leaf": 2})
    study, glm, forest = analysis.study, analysis.glm, analysis.forest
    test, sets = study.test, [[0, 2], [1], [3]]
    donors = random_donors(test, 3, np.random.default_rng(1))
    for model, predict in (
        (glm, glm.predict),
        (forest, lambda s: slow_forest(forest, s)),
    ):
        before = study.family.loss(test.y, predict(test))
        lenders = donors.index[:, 0].T
        weights = test.weights * test.weights[lenders]
        expected = [
            np.average(
                [
                    study.family.loss(test.y, predict(borrowed(test, s, d))) - before
                    for d in lenders
                ],
                weights=weights,
            )
            for s in sets
        ]
        found, baseline = shuffle(model, test, sets, donors, threads=2)
        assert np.abs(expected).max() > 0.01
        assert found.value == pytest.approx(expected, abs=1e-9)
        assert baseline == pytest.approx(np.average(before, weights=test.weights), abs=1e-12)


def test_out_of_bag_replacement_uses_only_trees_that_never_saw_the_row():
    found = run(table(), forest={"trees": 40, "min_leaf": 2})
    study, forest = found.study, found.forest
    train, rows = study.train, np.arange(len(study.train))
    donors = np.random.default_rng(2).integers(len(rows), size=(len(rows), 2, 12))
    found = replaced(
        forest.replacer, Replacement(train, [[0], [3]], donors, rows), lambda _, __, a: a
    )
    unseen = np.array([tree.unseen(rows) for tree in forest.stand.trees])
    assert 0.3 < unseen.mean() < 0.43
    for index, column in enumerate((0, 3)):
        codes = forest.stand.ranks.codes(borrowed(train, [column], donors[:, index, 11]).values)
        each = np.array([slow_tree(forest, tree, codes)[:, 0] for tree in forest.stand.trees])
        assert found[:, index, 11, 0] == pytest.approx(np.average(each, 0, unseen), abs=1e-9)


def test_our_trees_predict_as_scikit_learn_fitted_them(monkeypatch):
    learners, fit = [], DecisionTreeRegressor.fit

    def recording(self, columns, *rest, **options):
        learners.append((fit(self, columns, *rest, **options), columns))
        return self

    monkeypatch.setattr(DecisionTreeRegressor, "fit", recording)
    found = run(table("binomial"), "binomial", forest={"trees": 10, "min_leaf": 3})
    study, forest = found.study, found.forest
    for tree, (learner, columns) in zip(forest.stand.trees, learners, strict=True):
        bag = study.train.take(~tree.unseen(np.arange(len(study.train))))
        ours = replace(forest, stand=replace(forest.stand, trees=(tree,))).rates(bag)[:, 0]
        assert ours == pytest.approx(learner.predict(columns), abs=1e-12)


def test_importance_is_the_mean_rise_in_loss():
    ones = np.ones(2)
    sample = Sample(np.empty((2, 0)), ones, ones, ones, ones, np.arange(2), ones, np.arange(2))
    rises = np.tile(np.array([0.15, 0.14, 0.13, 0.18]) - 0.12, (2, 1, 1))
    donors = Donors(np.tile([[[1]], [[0]]], 4), ones[:, None], ones[:1])
    assert mean_rise(rises, donors, sample).value == pytest.approx([0.03])


def test_impurity_is_each_predictors_share_of_the_weighted_falls():
    # A balanced 2x2x2 design: splitting on each predictor removes exactly its own variance.
    bits = (np.arange(4000)[:, None] >> np.arange(3)) & 1
    frame = pd.DataFrame(bits, columns=["w", "r1", "r2"])
    frame["y"] = 2 * bits @ np.sqrt([50, 30, 20])
    found = analyse(frame, forest={"trees": 100, "candidates": 3})
    forest = found.forest
    assert found.impurity.rankings[0].values == pytest.approx([0.5, 0.3, 0.2], abs=0.02)
    exact = replace(forest, stand=replace(forest.stand, impurity=np.array([50.0, 30.0, 20.0])))
    (ranking,) = Impurity().compute(exact, Bench(found.study, found.config)).rankings
    assert ranking.values.tolist() == [0.5, 0.3, 0.2]


def test_corrected_impurity_sums_each_splits_out_of_bag_covariance():
    found = run(table(), forest={"trees": 10})
    train, stand = found.study.train, found.forest.stand
    y, weights, total = train.y[:, 0], train.weights, 0.0
    expected = np.zeros(len(found.study.names))
    for tree, codes in stand.views(stand.ranks.codes(train.values)):
        waiting = [(0, np.flatnonzero(tree.unseen(np.arange(len(y)))))]
        total += weights[waiting[0][1]].sum()
        while waiting:
            node, rows = waiting.pop()
            predictor, threshold, right = tree.nodes[node]
            if right and len(rows) > 1:
                child = np.where(codes[rows, predictor] > threshold, right, node + 1)
                covariance = np.cov(tree.value[child, 0], y[rows], aweights=weights[rows])[0, 1]
                expected[predictor] += covariance * weights[rows].sum()
                waiting += [(side, rows[child == side]) for side in (node + 1, right)]
    measured = found.measure("impurity_corrected", "forest")[found.study.names]
    assert measured.to_numpy() == pytest.approx(expected / total / train.outcome_sd**2)


def test_strong_predictors_do_not_push_a_factors_corrected_impurity_down():
    runs = repeat(importance_trials.many_levels, 20)
    assert abs(runs["noise factor"].mean()) < 3 * runs["noise factor"].sem()
    # A tree of finite depth finds only part of any effect, and must learn a factor's order too.
    assert runs["real factor, over its true share"].mean() > 2 / 3


def test_a_true_flag_beats_a_noise_factor_of_40_levels_once_corrected():
    rng = np.random.default_rng(0)
    columns = {"flag": 1.0 * (rng.random(2000) < 0.5), "noise": designs.factor(rng, 40, 2000)}
    frame = designs.with_outcome(rng, columns, 0.4 * columns["flag"], "gaussian")
    found = analyse(frame, forest={"trees": 60, "min_leaf": 5, "candidates": 2})
    assert found.measure("impurity", "forest", "rank")["noise"] == 1
    for key in (
        ("permutation", "glm"),
        ("permutation", "forest"),
        ("impurity_corrected", "forest"),
    ):
        assert found.measure(*key, "rank")["flag"] == 1
    assert "noise (40 values" in found.disclosed("impurity_inflated")


def test_corrected_impurity_finds_what_plain_impurity_buries():
    auc = repeat(importance_trials.li_2019, 8).mean()
    # The published means are 0.75 and 0.12, and one run has an SD of about 0.11.
    assert auc["AUC, corrected"] > 0.75 - 3 * 0.11 / np.sqrt(8)
    assert auc["AUC, plain"] < 0.2


@pytest.mark.slow
def test_corrected_impurity_centres_on_zero_whatever_the_levels():
    # One run's value is skewed, so a mean of few runs is not close enough to normal.
    runs = repeat(importance_trials.strobl_2007, 150)
    corrected = runs.filter(like="impurity_corrected")
    assert (corrected.mean().abs() < 3 * corrected.sem()).all()
    assert runs["impurity, factor20"].mean() > 4 * runs["impurity, factor2"].mean()


def test_conditioning_removes_a_correlated_null_predictors_importance():
    assert repeat(importance_trials.strobl_2008, 3)["share of x4 removed"].mean() > 0.9


def test_noise_intervals_seldom_lie_above_zero():
    runs = repeat(importance_trials.noise_intervals, 12, "gaussian")
    assert runs.astype(float).stack().mean() <= 0.05


def test_intervals_reflect_which_rows_were_sampled():
    found = analyse(designs.graded(np.random.default_rng(0), "gaussian", 40_000))
    rng, estimates = np.random.default_rng(1), []
    for rows in np.arange(10_000).reshape(100, 100):
        part = found.study.test.take(rows)
        estimates.append(shuffle(found.glm, part, [[0]], random_donors(part, 10, rng))[0])
    spread = np.std([e.value for e in estimates])
    assert np.mean([e.se for e in estimates]) == pytest.approx(spread, rel=0.25)


def test_a_group_matters_where_none_of_its_members_does():
    rng = np.random.default_rng(0)
    common = rng.normal(size=800)
    columns = {name: common + 0.05 * rng.normal(size=800) for name in "abc"}
    frame = designs.with_outcome(rng, columns | designs.normal(rng, 2, 800), common, "gaussian")
    found = analyse(frame, groups={"mine": ["a", "x1"]})
    dropped = found.measure("drop_column", "glm")
    assert dropped[["a", "b", "c", "mine"]].abs().max() < 0.02
    assert dropped["a + b + c"] == pytest.approx(1, abs=0.25)
    assert found.measure("permutation_grouped", "glm")["a + b + c"] == pytest.approx(2, abs=0.6)


def test_drop_column_equals_least_squares_refits_on_the_same_folds():
    frame = designs.graded(np.random.default_rng(0), "gaussian", 300)[["x1", "x2", "x3", "y"]]
    found = analyse(frame.assign(w=1 + np.arange(300) % 3), weights="w", glm={"penalty": 0})
    train = found.study.train
    folds, root = random_folds(train, 5, stream(1, "drop_column")), np.sqrt(train.weights)[:, None]

    def loss(columns):
        design, errors = np.c_[np.ones(len(train)), train.values[:, columns]], np.empty(len(train))
        for held in (folds == fold for fold in range(5)):
            slopes = np.linalg.lstsq((design * root)[~held], (train.y * root)[~held])[0]
            errors[held] = (train.y - design @ slopes)[held, 0]
        return np.average(errors**2, weights=train.weights)

    expected = loss([0, 2]) - loss([0, 1, 2])
    assert found.measure("drop_column", "glm")["x2"] == pytest.approx(expected, abs=1e-6)
    assert found.measure("path_entry", "glm", "rank")["x1"] == 1


def test_a_measure_that_cannot_be_computed_gives_its_reason_and_no_zeros():
    found = analyse(designs.graded(np.random.default_rng(0), "gaussian", 200), glm={"alpha": 0})
    measures = found.tables["measures"].set_index("measure")
    for name, reason in (("path_entry", "ridge"), ("permutation_grouped", "group")):
        assert (measures.loc[[name], "status"] == "not_computed").all()
        assert measures.loc[[name], "reason"].str.contains(reason).all()
        assert name not in set(found.tables["importance"]["measure"])


def test_zeros_tie_and_negative_values_rank_last():
    assert ranks(np.array([0, 2, -1, 0, 2 + 1e-13])).tolist() == [3, 1, 5, 3, 1]
