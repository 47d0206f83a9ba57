"""Paired differences between models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from modeldossier.evaluation.comparison import differences, with_tails
from modeldossier.families.catalogue import family_named
from simulations.analyses import analyse
from simulations.comparison_trials import loans, paired_coverage, plain_sample
from simulations.repeating import repeat

BINOMIAL = family_named("binomial")
CORE = {"evidence": "core", "glm": {"folds": 3}, "forest": {"trees": 10, "min_leaf": 10}}


def compared(sample, one, other, family=BINOMIAL):
    return differences(family, (0, 0), sample, one, other, family.null(sample))


def test_the_difference_in_auc_is_delongs_with_ties():
    i = np.arange(1, 91)
    y = i * 37 % 11 < 3
    a, b = (i * 7 % 10 + 3 * y + 1) / 20, (i * 5 % 7 + i * 7 % 10 // 3 + y + 1) / 20
    found = compared(plain_sample(y), a[:, None], b[:, None])
    # pROC: roc.test(roc(y, a), roc(y, b), method = "delong"); the SE is the difference over Z.
    proc = 0.14109848484848, 0.01244155716548, 0.26975541253149, 0.06564249583045, 0.03159485839302
    assert with_tails(found["auc"], [], 90) == pytest.approx(proc, abs=1e-12)
    assert with_tails(found["gini"], [], 90)[3:] == pytest.approx((2 * proc[3], proc[4]))


def test_a_difference_of_mean_losses_is_a_paired_t_test():
    from scipy.stats import ttest_rel

    sample, a, b = loans(np.random.default_rng(0), "plain", 200)
    test = ttest_rel(((sample.y - a) ** 2)[:, 0], ((sample.y - b) ** 2)[:, 0])
    _, low, high, _, p = with_tails(compared(sample, a, b)["brier"], [], 200)
    assert (low, high, p) == pytest.approx((*test.confidence_interval(), test.pvalue))


def test_copies_of_a_row_in_its_cluster_add_no_evidence():
    sample, a, b = loans(np.random.default_rng(0), "weights", 300)
    twice = np.arange(300).repeat(2)
    once, copied = compared(sample, a, b), compared(sample.take(twice), a[twice], b[twice])
    for metric, estimate in once.items():
        assert (copied[metric].low, copied[metric].high) == pytest.approx(
            (estimate.low, estimate.high)
        )
    apart = replace(sample.take(twice), cluster=np.arange(600))
    assert compared(apart, a[twice], b[twice])["auc"].se < 0.75 * once["auc"].se


def test_models_that_rank_alike_have_no_interval_for_the_auc():
    sample, a, _ = loans(np.random.default_rng(0), "plain", 200)
    difference, *rest = with_tails(compared(sample, a, a / 2)["auc"], [], 200)
    assert difference == 0 and np.isnan(rest).all()


@pytest.mark.parametrize("case", ["borrowers: 1500", "lognormal costs: 600"])
@pytest.mark.slow
def test_the_intervals_cover(case):
    held = repeat(paired_coverage, 300, case).astype(float).mean().dropna()
    assert len(held) >= 5 and held.min() >= 0.91


def test_the_table_is_the_difference_of_the_performance_table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 2)), columns=["a", "b"])
    frame["y"] = random.gamma(4, np.exp(0.4 * frame["a"]))
    tables = analyse(frame, family="gamma", **CORE).evaluation.tables
    scores = tables["performance"].set_index(["model", "metric"])["value"]
    table = tables["comparison"]
    assert len(table) == 2 * len(scores["glm"])
    for row in table.itertuples():
        gap = scores[row.model, row.metric] - scores[row.against, row.metric]
        assert row.difference == pytest.approx(gap) and row.low < gap < row.high
