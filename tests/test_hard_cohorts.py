"""Small, skewed and unevenly followed cohorts, on which a figure or a sentence could mislead."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from modeldossier.evaluation.held_out import Forecast, forecast, null_forecast
from modeldossier.evaluation.performance import COLUMNS, NULL, Evaluation, performance_table
from modeldossier.evaluation.proportional_hazards import proportional_hazards_table
from modeldossier.findings.standing import standings
from modeldossier.study import outer_folds
from simulations.analyses import analyse
from simulations.survival_trials import cohort

CORE = {"evidence": "core", "forest": {"trees": 10}, "glm": {"folds": 3}}


@pytest.fixture(scope="module")
def validated(tmp_path_factory):
    """One external row's risk rounds to 1, and there x3 decides how long a row is followed."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("external") / "other.csv"
    other = cohort(rng, 300)
    other.loc[0, ["x1", "time", "y"]] = 9, 0.05, 1
    end = np.where(other["x3"] > 0, 0.5, 3)
    other = other.assign(y=other["y"] * (other["time"] <= end), time=other["time"].clip(upper=end))
    other.to_csv(path, index=False)
    settings = {"follow_up": "time", "horizons": [0.01, 1.5], "external": {"Other": str(path)}}
    return analyse(cohort(rng, 600), **settings, **CORE), other


def test_a_cox_slope_is_of_the_linear_predictor_even_where_the_risk_rounds_to_one(validated):
    found, other = validated
    eta = other[list(found.study.names)].to_numpy() @ found.glm.original[1:]
    event = other["y"] * (other["time"] <= 1.5)
    wanted = PHReg(other["time"].to_numpy(), eta, event.to_numpy(), ties="efron").fit().params[0]
    rows = "model == 'glm' and sample == 'Other' and horizon == 1.5 and metric == 'slope'"
    assert found.tables["recalibration"].query(rows)["value"].item() == pytest.approx(wanted, 1e-5)


def test_uneven_censoring_in_an_external_table_is_disclosed(validated):
    codes = validated[0].tables["disclosures"].set_index("code")["text"]
    assert (
        "In Other, how long a row is followed depends on x3." in codes["external_uneven_censoring"]
    )
    assert "uneven_censoring" not in codes


def test_steady_hazards_are_seldom_said_to_drift_where_events_are_few():
    rng, tables = np.random.default_rng(0), []
    for _ in range(8):
        frame = cohort(rng, 80, slopes=(0.7, *[0] * 19))
        run = analyse(frame, follow_up="time", split={"test_fraction": 0})
        tables.append(proportional_hazards_table(run.study, None).iloc[-1])
    assert min(overall["p"] for overall in tables) < 0.01
    assert min(overall["p_adjusted"] for overall in tables) > 0.01


@pytest.mark.parametrize(("is_refitted", "standing"), [(True, "orders"), (False, "none")])
def test_an_interval_that_is_widened_for_refitting_is_not_widened_again(is_refitted, standing):
    """MASS::birthwt's figures: an AUC of 0.69, from 0.56, and a gain in deviance that is unsure."""
    figures = [("gini", 0.38, 0.12, 0.58), ("deviance_explained", 0.05, -0.05, 0.15)]
    table = pd.DataFrame([("glm", "test", "", "", *row) for row in figures], columns=COLUMNS)
    own = Forecast(np.empty(0), np.empty(0), is_refitted)
    found = Evaluation({"glm": "GLM"}, {}, {"glm": own}, 0, {"performance": table}, {}, {})
    record = SimpleNamespace(name="glm", selected=np.ones(1))
    assert standings(found, record, [], SimpleNamespace(passed=frozenset())) == {"glm": standing}


def test_with_no_hold_out_an_empty_model_has_the_figures_of_its_offset(monkeypatch):
    monkeypatch.setattr(outer_folds, "_PLANS", ((10_000, 4, 1),))
    frame = cohort(np.random.default_rng(0), 120, slopes=(1, 0))
    settings = {"offset": {"linear": "x1"}, "split": {"test_fraction": 0}}
    run = analyse(frame, follow_up="time", **settings, **CORE)
    empty = replace(run.glm, scaled=0 * run.glm.scaled, by_fold=())
    empty = replace(empty, by_fold=((empty,) * 4,))
    forecasts = {"glm": forecast(run.study, empty), NULL: null_forecast(run.study)}
    table = performance_table(run.study, [empty], forecasts, np.arange(120), {})[0]
    ours, null = table.query("metric == 'c_index'")[["value", "low", "high"]].to_numpy()
    assert ours == pytest.approx(null, abs=1e-3)
    assert null[1] > 0.5
