"""The challenge finds each kind of planted fault, lays it to the right predictor, and no more."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lending import section

from modeldossier.findings.own_calibration import calibration_faults
from modeldossier.importance.challenge.challenge import challenge
from modeldossier.seeds import stream
from simulations import challenge_trials as trials
from simulations.analyses import analyse
from simulations.challenge_trials import challenged, columns, formula, truth, with_outcome
from simulations.repeating import repeat


def shapes(found):
    return {name: fault.shape for name, fault in found[0].items()}


def plus(part):
    return lambda x: truth(x) + part(x)


@pytest.mark.parametrize(
    ("true", "model", "expected"),
    [
        (plus(lambda x: 0.4 * x["e"]), truth, {"e": "line"}),
        (plus(lambda x: 0.3 * x["d"] ** 2), truth, {"d": "curve"}),
        (plus(lambda x: 1.5 * (x["e"] > 0.4)), truth, {"e": "step"}),
        (plus(lambda x: 1.0 * (x["twelve"] == "L3")), truth, {"twelve": "levels"}),
        (plus(lambda x: 0.4 * x["b"] * x["e"]), truth, {"b": "interaction", "e": "interaction"}),
        (truth, plus(lambda x: 0.4 * x["c"]), {"c": "no effect"}),
        (plus(lambda x: 0.3 * x["e"]), plus(lambda x: -0.3 * x["e"]), {"e": "reversed"}),
        (plus(lambda x: 0.3 * x["e"]), plus(lambda x: -0.01 * x["e"]), {"e": "line"}),
        (plus(lambda x: 0.3 * x["e"]), plus(lambda x: 0.7 * x["e"]), {"e": "too strong"}),
        (plus(lambda x: 0.7 * x["e"]), plus(lambda x: 0.3 * x["e"]), {"e": "too weak"}),
    ],
)
def test_a_fault_is_named_and_laid_to_its_predictor_alone(true, model, expected):
    assert shapes(challenged(stream(0, "fault"), "gaussian", true, model)) == expected


def test_a_large_curve_in_counts_is_not_hidden_by_its_own_errors():
    found = challenged(stream(0, "counts"), "poisson", plus(lambda x: 0.35 * x["d"] ** 2), truth)
    assert shapes(found) == {"d": "curve"}


def test_a_correct_model_is_seldom_faulted():
    # At a true rate of 5%, five or more of 20 would happen three times in a thousand.
    assert repeat(trials.correct_model, 20, "few_rows")["any false finding"].sum() < 5


@pytest.mark.parametrize("design", ["binomial", "multinomial", "poisson"])
def test_a_wrong_level_and_slope_are_reported_once(design):
    faults, overall = challenged(stream(0, "slope"), design, model=lambda x: 0.8 + 2 * truth(x))
    assert not faults and {"level", "slope"} <= overall


def test_of_two_predictors_the_noise_is_blamed_and_not_the_true_one():
    found = challenged(
        stream(0, "two"), "gaussian", lambda x: 0.5 * x["a"], lambda x: 0.5 * x["a"] + 0.4 * x["b"]
    )
    assert shapes(found) == {"b": "no effect"}


def test_a_fault_in_each_of_a_models_predictors_is_found():
    def true(x):
        return 0.5 * x["d"] + 0.3 * x["d"] ** 2

    found = challenged(stream(0, "both"), "gaussian", true, lambda x: 0.5 * x["d"] + 0.4 * x["e"])
    assert shapes(found) == {"d": "curve", "e": "no effect"}


def test_support_size_and_slope_are_those_of_a_plain_fit_in_any_unit():
    rng = stream(0, "support")
    x = columns(rng)
    frame, _ = with_outcome(rng, x, 0.5 * x["a"] + 0.2 * x["e"], "gaussian")
    own = np.column_stack([0.5 * x["a"], 0.6 * x["e"]])
    apart, together = (sm.OLS(frame["y"], sm.add_constant(d)).fit() for d in (own, own.sum(axis=1)))
    for unit in (1, 1e9):
        study = analyse(frame.assign(y=unit * frame["y"])).study
        found = challenge(
            study, formula(study, lambda x, u=unit: u * (0.5 * x["a"] + 0.6 * x["e"]))
        )
        fault = found.findings[study.names.index("e")]
        assert fault.support.value == pytest.approx(apart.params.iloc[2], rel=1e-5)
        assert fault.support.se == pytest.approx(apart.HC3_se.iloc[2], rel=0.03)
        assert found.overall[1].estimate.value == pytest.approx(together.params.iloc[1], rel=1e-5)
        moved = (apart.fittedvalues - together.fittedvalues).std()
        assert fault.size / unit == pytest.approx(moved, rel=0.02)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """A table that relies on noise and leaves out `left`, which has a proxy and a near twin."""
    rng, rows = stream(0, "audited"), 4000
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["left", "other"])
    frame["proxy"] = 0.7 * frame["left"] + 0.7 * rng.normal(size=rows)
    frame["twin"] = frame["left"] + 0.001 * rng.normal(size=rows)
    frame["area"], frame["sign"] = rng.choice(["n", "s"], rows), rng.choice(["leo", "ram"], rows)
    eta = 1.0 * (frame["area"] == "s")
    frame["y"] = 1 * (rng.logistic(size=rows) < eta + 0.7 * frame["left"])
    frame["score"] = 1 / (1 + np.exp(-eta - 1.2 * (frame["sign"] == "leo")))
    table = tmp_path_factory.mktemp("challenge") / "card.csv"
    table.write_text(
        "predictor,level,lower,upper,coefficient\n(base),,,,0\n"
        "area,n,,,0\narea,s,,,1\nsign,leo,,,1.2\nsign,ram,,,0\n"
    )
    models = {
        "card": {"table": table, "fitted_on": "other_data"},
        "fitted": {"table": table, "fitted_on": "train"},
        "seen": {"table": table, "fitted_on": "all_rows"},
        "bare": {"column": "score", "fitted_on": "other_data"},
    }
    return analyse(frame, models=models, subject="card", evidence="core")


def test_a_proxy_is_cleared_and_twins_are_named_together(audited):
    card = audited.challenged.tables["challenge"].query("model == 'card'").set_index("predictor")
    (kept,) = card.index[card["finding"] == "missed"]
    (twin,) = {"left", "twin"} - {kept}
    assert card.loc[kept, "or_else"] == f'["{twin}"]'
    assert card.loc[["proxy", twin], "explained_by"].tolist() == [kept, kept]
    assert card.loc["sign", "finding"] == "unsupported"
    assert ((card["p"] <= 0.05) == (card["finding"] != "none")).all()


def test_only_rows_and_models_that_can_show_a_reliance_on_noise_do(audited):
    sign = audited.challenged.tables["challenge"].query("predictor == 'sign'").set_index("model")
    assert sign["finding"].to_dict() == {
        "card": "unsupported",
        "fitted": "unsupported",
        "seen": "missed",
        "bare": "missed",
    }
    assert sign["rows"].tolist() == [4000, audited.study.test.size, 4000, 4000]
    assert "seen" not in set(audited.challenged.tables["challenge_overall"]["model"])


def test_only_the_subjects_faults_are_open_exceptions(audited):
    serious = [note for note in audited.challenged.disclosures if note.severity == "serious"]
    assert [note.code for note in serious] == ["missed", "unsupported"]
    assert all(note.text.startswith("The card model") for note in serious)
    assert "column of predictions" in audited.disclosed("challenge_limited")


def test_a_trivial_miss_in_a_large_table_is_only_noted():
    rng, rows = stream(0, "large"), 60_000
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    frame = frame.assign(y=frame["a"] + 0.035 * frame["b"] + rng.normal(size=rows), own=frame["a"])
    models = {"own": {"column": "own", "fitted_on": "other_data"}}
    found = analyse(frame, models=models, subject="own").challenged
    b = found.tables["challenge"].set_index("predictor").loc["b"]
    assert b["finding"] == "missed" and b["size"] == pytest.approx(0.035 / np.sqrt(2), abs=0.009)
    assert {note.severity for note in found.disclosures} == {"note"}


def test_a_model_of_noise_alone_is_not_excused_by_a_slope_of_zero():
    found = challenged(stream(0, "noise"), "gaussian", lambda x: 0 * x["e"], lambda x: 0.4 * x["e"])
    assert shapes(found) == {"e": "no effect"}
    assert found[0]["e"].size == pytest.approx(0.4, abs=0.07)


def test_a_long_tail_without_its_largest_costs_is_no_wrong_level():
    # A Pareto tail's own quantiles. The mean is 1, but these rows' is only 0.83.
    costs = (np.linspace(0.002, 1, 1000) ** (-1 / 1.5) - 1) / 2
    x = stream(0, "tail").normal(size=len(costs))
    study = analyse(pd.DataFrame({"x": x, "y": (costs + 1e-3) * np.exp(x)}), family="gamma").study
    right, a_third = (
        challenge(study, formula(study, lambda x, s=shift: x["x"] + s)).overall[0]
        for shift in (0, -np.log(3))
    )
    assert right.estimate.value < -0.15 and right.p > 0.05 > a_third.p


def test_a_large_bend_is_an_open_exception():
    rng, rows = stream(0, "bend"), 3000
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    own = frame.sum(axis=1) / 2
    frame = frame.assign(own=own, y=own + 0.3 * (own**2 - 1) + rng.normal(size=rows))
    run = analyse(frame, models={"own": {"column": "own", "fitted_on": "other_data"}})
    overall = run.challenged.tables["challenge_overall"]
    size = overall.set_index("aspect").at["bend", "value"]
    assert size == pytest.approx(0.3 * np.sqrt(2), abs=0.06)
    notes = calibration_faults(run.study, run.own_models[0], run.evaluation, overall)
    assert "miscalibrated_shape" in [note.code for note in notes if note.severity == "serious"]


@pytest.mark.slow
def test_a_slope_that_other_sections_would_fault_is_not_called_right(audited, tmp_path):
    own = "model == 'card'"
    overall = audited.tables["challenge_overall"].query(own).assign(is_wrong=False)
    overall[["value", "low", "high"]] = [[-0.2, np.nan, np.nan], [0.7, 0.5, 0.9], [np.nan] * 3]
    tables = audited.tables | {"challenge_overall": overall}
    run = SimpleNamespace(tables=tables, evaluation=audited.evaluation)
    text = section(run, tmp_path, "Challenge")
    assert "slope is in doubt, at 0.700 (0.500 to 0.900)" in text
    assert "too long to give its level an interval" in text and "may be too" not in text
