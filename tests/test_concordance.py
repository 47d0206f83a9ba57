"""Harrell's concordance, against R and against a count of every pair."""

import numpy as np
import pytest

from modeldossier.concordance import concordance
from simulations.analyses import public_table


def test_concordance_and_its_error_are_rs_with_ties_weights_and_clusters():
    table = public_table("survival", "gbsg")
    month, status = np.ceil(table["rfstime"] / 30).to_numpy(), table["status"].to_numpy()
    score = (table["nodes"].clip(upper=20) + 3 * table["grade"] - 4 * table["hormon"]).to_numpy()
    # concordance(Surv(month, status) ~ score, reverse = TRUE)
    value, influence = concordance(month, status, score, np.ones(len(table)))
    assert (value, np.linalg.norm(influence)) == pytest.approx((0.6708002982, 0.0154861337))
    # The same with weights = 1 + pid %% 3, cluster = pid %/% 10
    pid = table["pid"].to_numpy().astype(int)
    value, influence = concordance(month, status, score, 1.0 + pid % 3)
    error = np.linalg.norm(np.bincount(pid // 10, influence))
    assert (value, error) == pytest.approx((0.6666585787, 0.0180077685))


@pytest.mark.parametrize("distinct", [1, 2, 7, 1000])
def test_concordance_counts_every_pair_whose_order_is_known(distinct):
    rng = np.random.default_rng(distinct)
    time, score = rng.integers(0, 9, 80), rng.integers(0, distinct, 80)
    event, weights = rng.random(80) < 0.6, rng.random(80)
    outlasted = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = np.outer(weights * event, weights) * outlasted
    right = (1 + np.sign(score[:, None] - score)) / 2
    assert concordance(time, event, score, weights)[0] == pytest.approx(
        np.average(right, weights=pairs)
    )


def test_there_is_no_concordance_without_a_pair():
    time, ones = np.array([1.0, 2, 2]), np.ones(3)
    assert concordance(time, time == 2, time, ones) is None
