"""A Cox model's metrics, curves and test of proportional hazards, against R and the truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import CORE, COX, analysed, trial

from modeldossier.censoring import kaplan_meier
from modeldossier.evaluation.censored_metrics import horizon_metrics, observed_risk
from modeldossier.evaluation.proportional_hazards import proportional_hazards_table
from modeldossier.evaluation.risk_groups import time_grid
from modeldossier.models.glm.published import on_all_rows
from simulations.analyses import analyse
from simulations.survival_trials import cohort, coverage, outcomes


def gbsg():
    table = trial()
    grade = table["grade"].str[1].astype(int)
    risk = (table["nodes"].clip(upper=20) + 3 * grade - 4 * table["hormon"] + 5) / 64
    return outcomes(table["month"].to_numpy(), table["status"].to_numpy()), risk.to_numpy()


def codes(found):
    return found.disclosures["disclosures"].set_index("code")


def test_the_metrics_at_a_horizon_are_those_of_risk_regression():
    # Score(list(risk), Hist(month, status) ~ 1, gbsg, times = 24.5, summary = "ipa")
    sample, risk = gbsg()
    found = horizon_metrics(sample, risk, 24.5)
    values = [found[metric].value for metric in ("brier", "brier_gain", "auc")]
    assert values == pytest.approx([0.168751682, 0.0922459487, 0.709720076])
    # Its errors are asymptotic, and ours the exact derivatives in each row's weight.
    errors = [found["brier"].se, found["auc"].se]
    assert errors == pytest.approx([0.00858982924, 0.0234298766], rel=2e-3)
    assert found["actual_over_expected"].value == pytest.approx((1 - 0.753179335) / risk.mean())


def test_a_weight_of_two_counts_as_two_rows_of_one_cluster():
    sample, risk = gbsg()
    times = 1 + np.arange(len(sample)) % 2
    rows = np.arange(len(sample)).repeat(times)
    weighted = horizon_metrics(replace(sample, weights=times / 7), risk, 36)
    for metric, twice in horizon_metrics(sample.take(rows), risk[rows], 36).items():
        assert (weighted[metric].value, weighted[metric].se) == pytest.approx(
            (twice.value, twice.se)
        )


def test_nothing_is_said_of_a_horizon_that_nobody_was_followed_to():
    sample, risk = gbsg()
    assert horizon_metrics(sample, risk, 200) == {}
    assert np.isnan(observed_risk(sample, 200)).all()


def test_the_intervals_cover_the_truth_with_weights_and_clusters():
    # With 150 runs, a true coverage of 95% falls below 88% less than once in a thousand.
    assert min(coverage(150, 400, clustered=True).values()) >= 0.88


def test_proportional_hazards_are_tested_as_by_cox_zph():
    # cox.zph(coxph(Surv(month, status) ~ age + nodes + pgr + hormon + grade, gbsg))
    found = analysed()
    table = proportional_hazards_table(on_all_rows(found.study), found.glm).set_index("predictor")
    wanted = [9.911901094, 1.133657175, 4.276350893, 0.200137148, 10.592916593, 22.459548729]
    assert table["chi_square"].tolist() == pytest.approx(wanted, rel=1e-6)
    assert table["df"].tolist() == [1, 1, 1, 1, 2, 6]
    assert table.loc["age", "p"] == pytest.approx(0.001642134034, rel=1e-5)
    assert table.loc["age", "p_adjusted"] == 5 * table.loc["age", ["p", "p_robust"]].max()


def test_an_effect_that_fades_is_disclosed_and_a_steady_one_is_not():
    rng = np.random.default_rng(1)
    table = cohort(rng, 900).assign(drug=rng.integers(0, 2, 900))
    # The drug keeps off most early events, and does nothing later.
    spared = (table["drug"] == 1) & (table["time"] < 0.6) & (rng.random(900) < 0.8)
    found = analyse(table[~spared], follow_up="time", horizons=[1], **CORE)
    said = codes(found).loc["not_proportional"]
    assert "for drug (rises), by a test that allows for 4 predictors" in said["text"]
    assert "not_proportional" not in codes(analyse(table, follow_up="time", **CORE)).index


def test_the_curves_are_kaplan_meiers_and_no_step_is_a_few_peoples():
    found = analysed()
    curves, test = found.evaluation.tables["kaplan_meier"], found.study.test
    order = np.argsort(found.evaluation.predictions["glm"][:, 0])
    for group, curve in curves.dropna(subset="survival").groupby("bin"):
        start = curves[(curves["bin"] < group) & (curves["follow_up"] == 0)]["rows"].sum()
        rows = test.take(order[start : start + curve["rows"].iloc[0]])
        exact = kaplan_meier(rows.follow_up, rows.y[:, 0], rows.weights).at(curve["follow_up"])
        assert curve["survival"].tolist() == pytest.approx(exact)
        assert curve["at_risk"].tolist() == [
            (rows.follow_up >= t).sum() for t in curve["follow_up"]
        ]
        left = -np.diff(curve["at_risk"].to_numpy(int), append=0)
        assert ((left == 0) | (left >= 5)).all()
    assert curves["bin"].max() == 3
    assert curves["survival"].isna().any()


@pytest.mark.parametrize(
    ("horizons", "end", "grid"),
    [
        ([1826], 2300, [365, 730, 1096, 1461, 1826, 2191]),
        ([731, 1826], 1900, [365, 731, 1096, 1461, 1826]),
        ([5], 7.2, [1, 2, 3, 4, 5, 6, 7]),
        ([1], 30, [4, 8, 12, 16, 20, 24, 28]),
    ],
)
def test_the_grid_has_round_steps(horizons, end, grid):
    assert time_grid(horizons, end, 8).tolist() == grid


def test_the_tables_agree_at_the_last_horizon_and_cover_the_subgroups():
    tables, key = analysed().evaluation.tables, ["model", "subgroup", "level", "metric"]
    both = pd.merge(tables["performance"], tables["horizons"].query("horizon == 60"), on=key)
    assert set(both["level"]) == {"", "0", "1"}
    assert set(both["metric"]) == {"auc", "brier", "actual_over_expected"}
    assert both["value_x"].tolist() == pytest.approx(both["value_y"].tolist())
    bins = tables["calibration"].query("model == 'glm' and horizon == 12")
    expected = tables["horizons"].query("model == 'glm' and metric == 'expected'")["value"].iloc[0]
    assert np.average(bins["predicted"], weights=bins["rows"]) == pytest.approx(expected)


def test_a_horizon_with_few_at_risk_and_a_later_period_with_more_risk_are_disclosed():
    assert (
        "At the horizon 78,"
        in codes(analyse(trial(), **COX | {"horizons": [78]}, **CORE)).loc["few_at_horizon", "text"]
    )
    rng = np.random.default_rng(2)
    parts = [cohort(rng, 600).assign(side="train"), cohort(rng, 400, level=0.6).assign(side="test")]
    found = analyse(
        pd.concat(parts), follow_up="time", horizons=[1], split={"column": "side"}, **CORE
    )
    assert codes(found).loc["miscalibrated", "severity"] == "serious"
