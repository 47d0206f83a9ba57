"""Riley's criteria for the size of a sample."""

import re

import numpy as np
import pandas as pd
import pytest

from modeldossier.findings.sample_size import binary_needs, censored_needs, continuous_needs
from simulations.analyses import analyse

QUICK = {"evidence": "core", "forest": {"trees": 10}, "glm": {"folds": 3}}


# From pmsampsize 0.1.0, as in pmsampsize(type="b", csrsquared=0.288, parameters=24,
# prevalence=0.174)["sample_size"]. Each criterion decides at least one case.
@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        (binary_needs(24, 0.288, 0.174), 662),
        (binary_needs(30, 0.1, 0.1), 2548),
        (binary_needs(2, 0.2, 0.5), 385),
        (binary_needs(30, 0.6, 0.5), 503),
        # type="s", rate=0.065, timepoint=2, meanfup=2.07; and rate=0.2, timepoint=2, meanfup=3.
        (censored_needs(30, 0.051, 0.065 * 2.07, 0.065 * 2), 5143),
        (censored_needs(20, 0.6, 0.2 * 3, 0.2 * 2), 299),
        # type="c", intercept=1.9, sd=0.6; and intercept=26.7, sd=8.7.
        (continuous_needs(25, 0.2), 918),
        (continuous_needs(20, 0.7), 254),
        (continuous_needs(60, 0.5), 747),
    ],
)
def test_the_rows_needed_are_those_of_pmsampsize(needs, expected):
    assert max(needs.values()) == expected


def test_the_rows_needed_for_a_censored_risk_just_give_a_margin_of_five_points():
    rate, follow_up, horizon = 0.2, 3, 4
    rows = max(censored_needs(1, 0.3, rate * follow_up, rate * horizon).values())

    def margin(rows):
        ends = rate + np.array([-1.96, 1.96]) * np.sqrt(rate / (rows * follow_up))
        return np.abs(np.exp(-ends * horizon) - np.exp(-rate * horizon)).max()

    assert margin(rows) <= 0.05 < margin(rows - 1)


def table(rows, predictors, effect):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, predictors))).add_prefix("x")
    return frame.assign(y=1 * (effect * frame["x0"] > rng.logistic(size=rows)))


def test_an_overfitted_model_gets_no_credit_for_its_own_r2():
    run = analyse(table(200, 30, 0), **QUICK | {"glm": {"folds": 3, "penalty": 0.001}})
    needed = max(binary_needs(30, 0.15 * 0.75, 0.5).values())
    said = run.disclosed("small_sample")
    assert (
        "R² of 0.11, which is the customary 15%" in said and f"are {run.study.train.size}." in said
    )
    stated = int(re.search(r"at least ([\d,]+)", said)[1].replace(",", ""))
    assert stated == pytest.approx(needed, rel=0.02)


def test_a_strong_model_is_judged_by_its_held_out_r2():
    run = analyse(table(300, 20, 3), **QUICK)
    deviance = run.evaluation.overall("deviance")["value"]
    r2 = 1 - np.exp(deviance["glm"] - deviance["null"])
    assert f"R² of {r2:.2g}, from the GLM's deviance on the test" in run.disclosed("small_sample")


def test_a_large_table_is_not_flagged_for_a_weak_signal():
    assert not analyse(table(3000, 10, 0.1), **QUICK).disclosed("small_sample")
