"""`rule_beta` and `rule_priority`, on designs whose answers are known."""

import json
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from modeldossier.config.rules import RuleOptions
from modeldossier.errors import InputError
from modeldossier.importance.tables import importance_table, measures_table
from modeldossier.importance.tree_rules.fitting import TreeRuleFitter, fit_rules
from modeldossier.importance.tree_rules.priority import contrasts, priorities
from modeldossier.steps.measure import check_rule_classes, measure_tree_rules
from modeldossier.tables import read_csv, write_csv
from simulations.analyses import analyse

pytestmark = pytest.mark.xdist_group("rules")
FOREST = {"trees": 15, "min_leaf": 10}


class Ruled:
    def __init__(self, frame, rules=None, threads=1, **settings):
        self.analysis = analyse(frame, **({"forest": FOREST} | settings))
        self.study, self.options = self.analysis.study, RuleOptions(**rules or {})
        forest = self.analysis.forest
        self.fitted = fit_rules(self.study, forest, self.options, seed=1, threads=threads)
        self.rankings, self.tables, self.disclosures = self.results()
        self.beta = self.tables["rule_beta"].set_index("variable")
        self.per_sd = self.beta["beta_mean_per_sd"]
        self.priority = pd.Series(self.rankings[-1].values, self.rankings[-1].names)

    def results(self, **changes):
        rules, models = self.options.model_copy(update=changes), self.analysis.challengers
        config = self.analysis.config.model_copy(update={"rules": rules})
        cutoffs, fitted = check_rule_classes(self.study, config), {"forest": self.fitted}
        found = measure_tree_rules(self.study, None, models, fitted, cutoffs, config)
        return found.rankings, found.tables, found.disclosures

    def table(self, **changes):
        return self.results(**changes)[1]["rule_beta"]

    def disclosed(self, code):
        return [disclosure for disclosure in self.disclosures if disclosure.code == code]


def normal(rows, names="abcd"):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=list(names)), rng


def linear(rows=4000):
    x, rng = normal(rows)
    return x.assign(y=2 * x.a + x.b + 0.5 * x.c + rng.normal(size=rows))


def mixed(rows=2000):
    """A number with blanks, a factor with an effect, and noise of both kinds."""
    x, rng = normal(rows, "ad")
    x["kind"] = rng.choice(["p", "q", "r"], rows, p=[0.5, 0.3, 0.2])
    x["many"] = [f"level {code}" for code in rng.integers(40, size=rows)]
    x["y"] = x.a + x.kind.map({"p": 0, "q": 2, "r": 1}) + rng.normal(size=rows)
    x["w"] = rng.uniform(0.5, 2, rows)
    return x.assign(a=x.a.mask(rng.random(rows) < 0.1))


@cache
def plain():
    return Ruled(linear())


@cache
def weighted():
    return Ruled(mixed(), weights="w")


@cache
def three_classes():
    x, rng = normal(2500, "abd")
    pull = np.column_stack([1.5 * x.a, 1.5 * x.b, 0 * x.a]) + rng.gumbel(size=(len(x), 3))
    return Ruled(x.assign(y=np.array(["one", "two", "none"])[pull.argmax(axis=1)]))


def test_the_slopes_2_1_and_a_half_are_recovered():
    beta = plain().beta
    assert list(beta.index) == list("abcd")
    assert beta["beta_mean"][:3].tolist() == pytest.approx([2, 1, 0.5], abs=0.1)
    assert not beta["beta_mean"]["d"] > 0.25


@pytest.mark.parametrize("c", [1e-8, 1000])
def test_a_change_of_unit_divides_the_raw_slope_and_moves_nothing_else(c):
    before, after = plain(), Ruled(linear().assign(a=lambda x: c * x.a))
    expected = before.beta["beta_mean"] / [c, 1, 1, 1]
    pd.testing.assert_series_equal(after.beta["beta_mean"], expected, rtol=1e-9, atol=0)
    free = ["beta_mean_per_sd", "n_rules", "selected", "cutoff", "rank"]
    pd.testing.assert_frame_equal(after.beta[free], before.beta[free], rtol=1e-9)
    pd.testing.assert_series_equal(after.priority, before.priority, rtol=1e-9)
    assert after.beta["selected_raw"]["a"] == (c < 1)


def test_a_released_region_is_the_unseen_rows_that_meet_the_other_conditions():
    study, forest = weighted().study, weighted().analysis.forest
    unseen, rules, _ = TreeRuleFitter(study, forest, RuleOptions(), 1).of_tree(0)
    tree, codes = next(forest.stand.views(forest.stand.ranks.codes(study.train.values)))
    parents = {}
    for node in np.flatnonzero(tree.nodes[:, 2]):
        parents |= {node + 1: (node, False), tree.nodes[node, 2]: (node, True)}
    assert len(rules) > 10
    for rule in rules:
        release = unseen.release(rule)
        for released, member in zip(rule.predictors, release.members, strict=True):
            node, expected = rule.branch, tree.unseen(np.arange(len(codes)))
            while node:
                node, right = parents[node]
                predictor, threshold, _ = tree.nodes[node]
                if predictor != released:
                    expected &= (codes[:, predictor] > threshold) == right
            assert np.array_equal(release.rows[member], np.flatnonzero(expected))


@pytest.mark.parametrize("pooled", [False, True])
def test_a_contrast_is_the_t_statistic(pooled):
    study = plain().study
    rules = TreeRuleFitter(study, plain().analysis.forest, RuleOptions(), 1)
    unseen, found, _ = rules.of_tree(0)
    release = unseen.release(found[0])
    y = study.train.y[release.rows, 0]
    expected = []
    for let_in in release.let_in:
        if pooled:  # the score test: root n times the correlation with the side
            both = let_in | release.inside
            expected.append(np.sqrt(both.sum()) * stats.pearsonr(y[both], 1.0 * let_in[both])[0])
        else:
            expected.append(stats.ttest_ind(y[release.inside], y[let_in], equal_var=False)[0])
    assert contrasts(release, rules.moments, pooled=pooled) == pytest.approx(np.abs(expected))


def test_priority_weights_rules_by_size_and_winsorizes_over_trees():
    rows = [(tree, 0, 1.0, t) for tree, t in enumerate([0, 2, 2, 2, 2, 2, 2, 2, 100])]
    rows += [(9, 0, 3.0, 2.0), (9, 0, 1.0, 6.0), (9, 0, 5.0, np.nan), (0, 1, 1.0, 9.0)]
    found = priorities(pd.DataFrame(rows, columns=["tree", "predictor", "size", "t"]), 3)
    np.testing.assert_allclose(found, [(8 * 2 + 2 * 3) / 10, np.nan, np.nan])


def test_a_factor_has_its_true_gap_and_many_levels_of_noise_earn_nothing():
    found = weighted()
    assert found.beta["beta_mean"][["kind", "a"]].tolist() == pytest.approx([2, 1], rel=0.1)
    assert found.per_sd["kind"] == pytest.approx(np.sqrt(1.4 - 0.8**2), rel=0.1)
    assert found.per_sd["many"] < 1.25 * found.per_sd["d"] < 0.3
    assert found.priority[["many", "d"]].tolist() == pytest.approx([0.8, 0.8], abs=0.25)
    assert found.priority[["a", "kind"]].min() > 2.5
    assert found.disclosed("rule_missing")[0].predictors == ("a",)


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        ({"kind": lambda x: x.kind.map({"p": "z", "q": "a", "r": "m"})}, {}),
        ({}, {"reference": {"kind": "r"}}),
        ({"w": lambda x: 100 * x.w}, {}),
        ({"y": lambda x: x.y + 1000}, {}),
    ],
)
def test_names_references_and_the_scale_of_weights_change_nothing(change, settings):
    other = Ruled(mixed().assign(**change), weights="w", **settings)
    pd.testing.assert_frame_equal(other.beta, weighted().beta, rtol=1e-8)
    pd.testing.assert_series_equal(other.priority, weighted().priority, rtol=1e-8)


def test_weights_decide_whose_slope_is_found():
    x, rng = normal(3000, "ab")
    heavy = rng.random(len(x)) < 0.5
    x = x.assign(y=np.where(heavy, 3, 1) * x.a + x.b, w=np.where(heavy, 9, 1))
    assert Ruled(x, weights="w").beta["beta_mean"]["a"] == pytest.approx(2.8, abs=0.1)


@pytest.mark.parametrize("family", ["binomial", "poisson", "gamma", "tweedie"])
def test_each_family_has_its_slope_on_the_link_scale_and_exposure_is_no_effect(family):
    x, rng = normal(10_000, "ad")
    rate, years, settings = np.exp(0.6 * x.a), np.exp(0.5 * x.d), {"family": family}
    if family in ("poisson", "tweedie"):
        x["years"], settings["exposure"] = years, "years"
    counts = rng.poisson(rate * years)
    x["y"] = {
        "binomial": 1.0 * (rng.random(len(x)) < rate / (1 + rate)),
        "poisson": counts,
        "gamma": rng.gamma(2, 500 * rate),
        "tweedie": rng.gamma(counts, 500),
    }[family]
    found = Ruled(x, forest={"trees": 10, "min_leaf": 50}, **settings)
    assert found.beta["beta_mean"]["a"] == pytest.approx(0.6, abs=0.06)
    assert found.per_sd["d"] < 0.2
    assert found.priority["a"] > 3 * found.priority["d"]


def test_cross_validation_keeps_its_zeros_and_depends_on_no_thread():
    one, two = (Ruled(mixed(), {"cv": True}, threads, weights="w") for threads in (1, 2))
    pd.testing.assert_frame_equal(one.fitted.slopes, two.fitted.slopes, check_exact=True)
    pd.testing.assert_series_equal(one.priority, two.priority, check_exact=True)
    slopes = one.fitted.slopes.query("variable == 'a'")["beta"]
    assert (slopes == 0).any()
    assert one.beta["n_rules"]["a"] == slopes.count() == weighted().beta["n_rules"]["a"]
    assert one.beta["beta_mean"]["a"] == pytest.approx(slopes.abs().sum() / slopes.count())
    assert one.per_sd["many"] < 0.02


def test_the_rows_of_a_group_share_a_fold():
    # Copies across folds would make noise look predictive, and lambda.min would keep it.
    x = normal(400, "aby")[0].assign(unit=lambda x: [f"u{row}" for row in x.index])
    copies = x.loc[np.tile(x.index, 10)].reset_index(drop=True)
    found = Ruled(copies, {"cv": True, "penalty": "min", "min_rows": 200}, split={"group": "unit"})
    assert (found.fitted.slopes["beta"].dropna() == 0).mean() > 0.5


def test_a_long_tailed_noise_predictor_does_not_outrank_a_true_one():
    x, rng = normal(4000, "ab")
    x["tail"] = rng.lognormal(0, 1.5, len(x))
    x["y"] = np.where(x.a + 0.6 * x.b + rng.logistic(size=len(x)) > 1, "yes", "no")
    assert list(Ruled(x).beta.index) == ["a", "b", "tail"]


def test_a_separating_predictor_is_not_computed_and_says_why():
    x, _ = normal(1500, "ab")
    found = Ruled(x.assign(y=np.where(x.a > 0, "yes", "no")))
    assert np.isnan(found.per_sd["a"])
    assert "separation" in found.beta["reason"]["a"]
    assert "a" in found.disclosed("rule_separation")[0].predictors
    assert found.priority["a"] > 5


def test_a_selection_among_pure_noise_is_disclosed_as_such():
    found = Ruled(normal(2000, "abcdy")[0])
    assert set(found.disclosed("rule_noise")[0].predictors) == set(
        found.beta.query("selected").index
    )
    assert not plain().disclosed("rule_noise")


def test_too_few_rows_give_a_reason_and_no_value():
    found = Ruled(linear(28), forest={"trees": 10})
    measures = measures_table(found.rankings, "", "test")
    assert measures["status"].tolist() == ["not_computed"] * 2
    assert found.beta["beta_mean"].isna().all()
    assert all(measures["reason"]) and all(found.beta["reason"])


def test_the_limits_hold_and_are_disclosed():
    found = Ruled(linear(), {"trees": 6, "rules_per_tree": 3, "max_rows": 2000, "min_rows": 25})
    slopes = found.fitted.slopes
    assert slopes.groupby("tree")["branch"].nunique().tolist() == [3] * 6
    assert slopes["rows"].min() >= 25
    text = found.disclosed("rule_sample")[0].text
    assert "6 of the 15 trees, 18 of the" in text
    assert "2,000 of the 3,000 training rows" in text


def test_memory_does_not_grow_with_rules_times_rows():
    # With one predictor, every rule's released region is all of the out-of-bag rows.
    analysis = analyse(linear(30_000)[["a", "y"]], forest={"trees": 10, "min_leaf": 20})
    study, forest, peaks = analysis.study, analysis.forest, []
    for rules in (5, 5, 200):
        tracemalloc.start()
        options = RuleOptions(trees=1, rules_per_tree=rules, min_rows=10)
        slopes = fit_rules(study, forest, options, seed=1).slopes
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert slopes["rows"].sum() > 1_500_000
    assert peaks[2] - peaks[1] < 200_000


def test_the_default_cutoff_is_the_mean_and_a_number_replaces_it():
    table = plain().table()
    assert table["cutoff"][0] == pytest.approx(table["beta_mean_per_sd"].mean())
    assert table["cutoff_raw"][0] == pytest.approx(table["beta_mean"].mean())
    assert table["selected"].tolist() == [True, True, False, False]
    assert plain().table(cutoff=0.4)["selected"].tolist() == [True, True, True, False]


def test_the_raw_scale_selects_and_sorts_by_beta_mean():
    table = Ruled(linear().assign(a=lambda x: 1000 * x.a)).table(scale="raw", cutoff=0.75)
    assert table["beta_mean"].dropna().is_monotonic_decreasing
    assert table.query("selected")["variable"].tolist() == ["b"]


def test_each_class_has_its_own_slopes_and_cutoff_in_one_order():
    table = three_classes().table(cutoff={"two": 9.0})
    parts = {name: part.set_index("variable") for name, part in table.groupby("class")}
    assert len({tuple(part.index) for part in parts.values()}) == 1
    assert [parts[name]["rank"].idxmin() for name in ("one", "two")] == ["a", "b"]
    assert parts["two"]["cutoff"]["a"] == 9
    assert parts["one"]["cutoff"]["a"] == pytest.approx(parts["one"]["beta_mean_per_sd"].mean())
    importance = importance_table(three_classes().rankings).query("measure == 'rule_beta'")
    assert set(importance["class"]) == {"", "none", "one", "two"}
    facts = dict(three_classes().results(cutoff={"two": 9.0})[1]["rule_provenance"].to_numpy())
    assert json.loads(facts["cutoff_default"]) == {"none": "yes", "one": "yes", "two": "no"}


def test_which_class_keeps_one_class_and_refuses_an_unknown_one():
    assert set(three_classes().table(which_class="two")["class"]) == {"two"}
    with pytest.raises(InputError, match="Did you mean 'two'"):
        three_classes().table(which_class="twoo")
    with pytest.raises(InputError, match=r"`rules\.cutoff` names 'six'"):
        three_classes().table(cutoff={"six": 1.0})
    with pytest.raises(InputError, match="has none"):
        plain().table(cutoff={"six": 1.0})
    assert "rule_class_ignored" in [said.code for said in plain().results(which_class="two")[2]]


def test_a_binary_outcome_reports_its_event_with_the_sign_of_that_class(tmp_path):
    frame = linear(1500).rename(columns={"a": "007"})
    found = Ruled(frame.assign(y=np.where(frame.y > 0, "good", "bad")), positive="bad")
    assert set(found.beta["class"]) == {"bad"}
    assert (found.fitted.slopes.query("variable == '007'")["beta"].dropna() < 0).all()
    assert set(found.table(which_class="good")["class"]) == {"good"}
    write_csv(found.table()[:1], tmp_path / "rule_beta.csv")
    assert read_csv(tmp_path / "rule_beta.csv")["variable"].tolist() == ["007"]
