"""The Cox family: its likelihood, what it refuses, and what its models and verdicts find."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from modeldossier.concordance import concordance
from modeldossier.errors import InputError
from modeldossier.families.risk_sets import RiskSets
from modeldossier.importance.bench import Bench
from modeldossier.importance.catalogue import MEASURES
from modeldossier.importance.own_value import out_of_bag_test
from modeldossier.models.glm import fits
from modeldossier.models.glm.objective import Objective
from modeldossier.study.uneven_censoring import predicts_censoring
from simulations import survival_designs as designs
from simulations.analyses import analyse, public_table
from simulations.censored_trials import censored_noise, censored_power, forest_risks

pytestmark = pytest.mark.xdist_group("cox")


def rng(seed=0):
    return np.random.default_rng(seed)


def trial():
    return public_table("survival", "gbsg").drop(columns="pid")


def run(frame=None, **settings):
    given = {"target": "status", "follow_up": "rfstime", "glm": {"folds": 3}}
    return analyse(trial() if frame is None else frame, **given | settings)


@cache
def whole():
    return run(horizons=[1826, 730])


def codes(analysis):
    return {(note.code, *note.predictors) for note in analysis.study.disclosures}


def efron(time, event, weights, eta):
    """Minus the log of the partial likelihood, one risk set at a time."""
    total, hazard = -(weights * event) @ eta, weights * np.exp(eta)
    for moment in np.unique(time[event == 1]):
        tied = (time == moment) & (event == 1)
        for gone in np.arange(tied.sum()) / tied.sum():
            at_risk = hazard[time >= moment].sum() - gone * hazard[tied].sum()
            total += weights[tied].mean() * np.log(at_risk)
    return total


@pytest.fixture
def tied():
    own = rng()
    return own.integers(0, 6, 40) * 1.0, own.integers(0, 2, 40), own.uniform(0.2, 3, 40)


def test_the_likelihood_and_its_residuals_are_those_of_brute_force(tied):
    (_, event, weights), eta = tied, rng(1).normal(size=40)
    sets, relative = RiskSets.of(*tied), np.exp(eta)
    assert sets.misfit(relative) == pytest.approx(efron(*tied, eta), rel=1e-12)
    slope = approx_fprime(eta, lambda each: efron(*tied, each), 1e-6)
    np.testing.assert_allclose(weights * (sets.expected(relative) - event), slope, atol=1e-5)
    excess = sets.misfit(relative) - sets.least_misfit
    assert weights @ sets.deviances(relative) == pytest.approx(2 * excess, rel=1e-12)


def test_a_row_of_weight_zero_is_as_good_as_absent(tied):
    (time, event, weights), kept = tied, np.arange(40) % 3 > 0
    eta = rng(1).normal(size=40)
    expected = efron(time[kept], event[kept], weights[kept], eta[kept])
    assert RiskSets.of(time, event, weights * kept).misfit(np.exp(eta)) == pytest.approx(expected)


def test_the_hessian_is_the_slope_of_the_gradient():
    study = analyse(designs.many_ties(rng(), 80)[0], follow_up="time").study
    rows = replace(study.train, weights=rng().uniform(0.2, 3, len(study.train)))
    objective = Objective.of(study.family, rows.values[:, :3], rows)
    point = np.array([0.3, 0.8, -0.5, 0.2])

    def gradient(each):
        return objective.gradient(objective.fitted(each[:, None]))[:, 0]

    hessian = objective.hessian(objective.fitted(point[:, None]), np.arange(4))
    np.testing.assert_allclose(hessian[1:], approx_fprime(point, gradient, 1e-7)[1:], atol=1e-6)


def test_on_all_of_gbsg_the_unpenalized_fit_is_that_of_lifelines():
    analysis = run(final_fit="all_rows")
    fit, rows = analysis.unpenalized, analysis.published.study.train
    found = pd.DataFrame(np.hstack([fit.glm.original, fit.se])[1:], analysis.study.names)
    expected = {
        "grade": [0.280289, 0.106055],
        "nodes": [0.049894, 0.007409],
        "pgr": [-0.002238, 0.000576],
        "hormon": [-0.337203, 0.128962],
    }
    np.testing.assert_allclose(found.loc[list(expected)], list(expected.values()), atol=1e-6)
    score = fit.glm.predict(rows)[:, 0]
    harrell = concordance(rows.follow_up, rows.y[:, 0], score, rows.weights)[0]
    assert harrell == pytest.approx(0.687928, abs=1e-6)
    assert np.isnan(fit.se[0, 0])


def test_the_follow_up_is_no_predictor_and_the_split_keeps_the_share_of_events():
    study = whole().study
    assert "rfstime" not in study.names
    assert study.family.horizons == (730, 1826)
    assert study.test.y.sum() == pytest.approx(299 / 4, abs=1)


def test_no_prediction_reads_the_row_s_own_outcome():
    test = whole().study.test
    other = replace(test, y=1 - test.y, follow_up=test.follow_up[::-1])
    for model in (whole().glm, whole().forest):
        np.testing.assert_array_equal(model.risks(other), model.risks(test))
        assert (np.diff(model.risks(test), axis=1) > 0).all()


def test_only_the_order_of_the_times_matters():
    frame = trial()
    other = run(frame.assign(rfstime=frame.rfstime**2 / 7), horizons=[730.1**2 / 7, 1826.1**2 / 7])
    for ours, theirs in ((whole().glm, other.glm), (whole().forest, other.forest)):
        np.testing.assert_allclose(ours.risks(whole().study.test), theirs.risks(other.study.test))


def test_every_measure_is_computed_and_every_check_passes():
    tables = whole().tables
    assert set(tables["checks"]["status"]) == {"pass"}
    nodes = tables["importance"].query("predictor == 'nodes'")
    assert set(nodes["measure"]) == {each.name for each in MEASURES} - {"permutation_grouped"}
    assert (nodes["value"] > 0).all()
    assert tables["verdicts"].set_index("predictor").loc["nodes", "verdict"] == "supported"


def test_one_way_totals_are_events_over_the_time_followed():
    train = whole().study.train
    table = whole().tables["one_way"].query("predictor == 'hormon' and sample == 'train'")
    treated = train.values[:, whole().study.names.index("hormon")] == 1
    assert table["exposure"].iloc[1] == train.follow_up[treated].sum()
    assert table["actual"].iloc[1] == train.y[treated].sum()
    assert table["expected"].sum() == pytest.approx(train.y.sum())


def test_no_table_holds_a_row_s_own_time():
    frame = trial().assign(rfstime=lambda t: t.rfstime + rng().random(len(t)))
    for name, table in run(frame, evidence="core").tables.items():
        assert not table.select_dtypes("number").isin(set(frame["rfstime"])).any(axis=None), name


def test_the_default_horizon_is_round_and_disclosed():
    study = run().study
    assert study.family.horizons == (1000,)
    assert ("horizon_inferred",) in {(note.code,) for note in study.disclosures}


def test_counts_give_the_fit_of_the_rows_written_out():
    frame = trial().assign(
        n=1 + np.arange(686) % 3, side=["train", "train", "test"][::-1] * 228 + ["train"] * 2
    )
    written = frame.loc[frame.index.repeat(frame["n"])].drop(columns="n").reset_index(drop=True)
    split = {"column": "side", "infer": False}
    ours, theirs = run(frame, counts="n", split=split), run(written, split=split)
    np.testing.assert_allclose(ours.unpenalized.glm.original, theirs.unpenalized.glm.original)
    np.testing.assert_allclose(ours.unpenalized.se, theirs.unpenalized.se)


@pytest.mark.parametrize(
    "coding, settings",
    [
        ({0: 1, 1: 2}, {}),
        ({0: "no", 1: "yes"}, {}),
        ({0: "living", 1: "dead"}, {"positive": "dead"}),
        ({0: 1, 1: 0}, {"positive": "0"}),
        ({0: None, 1: "relapse"}, {"blank_target": "well"}),
    ],
)
def test_the_event_may_be_coded_in_any_way(coding, settings):
    frame = trial().assign(status=lambda t: t.status.map(coding))
    np.testing.assert_array_equal(run(frame, **settings).split.outcomes.y[:, 0], trial().status)


def changed(column, value, rows=slice(3)):
    frame = trial()
    return frame.assign(**{column: frame[column].mask(frame.index.isin(frame.index[rows]), value)})


EVERY = slice(None)


@pytest.mark.parametrize(
    "frame, settings, cause",
    [
        (changed("rfstime", -5), {}, "must be finite and not negative, but is not in 3 rows"),
        (changed("status", 0, EVERY), {}, "there are no events"),
        (changed("status", 1, EVERY), {}, "If 2 would be the event, there are no events"),
        (None, {"horizons": [365, 3000]}, "3000, which is past the last follow-up.* is 2659"),
        (None, {"horizons": [5]}, "no training row has its event by then"),
        (changed("status", 2), {}, "competing risks"),
        (None, {"target": "rfstime", "follow_up": "status"}, "The time belongs under `follow_up`"),
        (changed("rfstime", 365, EVERY), {}, "the same in every row"),
        (changed("rfstime", np.nan, trial().status == 0), {}, "without the event needs a time too"),
        (trial().assign(rfstime=pd.date_range("2020", periods=686)), {}, "holds dates"),
        (trial().replace({"status": {0: "living", 1: "dead"}}), {}, "Add `positive`"),
        (trial().rename(columns={"status": "CNSR"}), {"target": "CNSR"}, "Add `positive`"),
        (None, {"family": "cox", "follow_up": None}, "needs `follow_up`"),
        (None, {"family": "binomial"}, "`follow_up` is for the time to an event"),
        (None, {"follow_up": None, "horizons": [9]}, "`horizons` is for the time to an event"),
        (None, {"exposure": "age"}, "`exposure` has no meaning"),
        (None, {"cap": 1}, "`cap` has no meaning"),
        (None, {"per": "age"}, "`per` has no meaning"),
        (None, {"trials": "age"}, "`trials` has no meaning"),
        (None, {"weights": "rfstime"}, "both `follow_up` and `weights`"),
        (None, {"split": {"time": "rfstime"}}, "both `follow_up` and `split.time`"),
        (trial().assign(n=5000), {"counts": "n"}, "too many to write out"),
    ],
)
def test_what_can_t_be_modelled_is_refused_with_its_cause(frame, settings, cause):
    with pytest.raises(InputError, match=cause):
        _ = run(frame, **settings).split


def test_rows_with_no_time_are_dropped_and_those_with_a_time_of_zero_are_kept():
    frame = changed("rfstime", np.nan)
    frame.loc[3:6, "rfstime"] = 0
    analysis = run(frame)
    assert len(analysis.split.outcomes) == 683
    assert {("missing_follow_up",), ("zero_follow_up",)} <= codes(analysis)


def test_a_table_with_no_censoring_is_fitted():
    frame = trial().query("status == 1")
    fit = run(frame, positive="1", final_fit="all_rows").unpenalized
    from statsmodels.duration.hazard_regression import PHReg

    expected = PHReg(frame.rfstime, frame.iloc[:, :8], ties="efron").fit().params
    np.testing.assert_allclose(fit.glm.original[1:, 0], expected, atol=1e-7)


def test_a_flag_with_no_events_leaves_no_unpenalized_fit():
    frame = trial().assign(flag=lambda t: 1.0 * ((t.status == 0) & (t.index % 10 == 0)))
    assert "separated on flag" in run(frame).unpenalized


def test_columns_that_restate_the_time_or_the_event_are_leaks():
    frame = trial().assign(
        months=lambda t: (t.rfstime / 30.4).round(1),
        other_event=lambda t: np.minimum(t.rfstime, rng().integers(1, 4000, len(t))),
        cause=lambda t: np.where(t.status == 1, rng().choice(["a", "b"], len(t)), None),
    )
    leaks = {found[1] for found in codes(run(frame)) if found[0] == "likely_leak"}
    assert leaks == {"months", "other_event", "cause"}


def test_rows_too_new_to_have_had_an_event_are_no_leak():
    own = rng()
    entry, is_new = own.uniform(0, 1, 2000), np.arange(2000) < 900
    followed = np.where(is_new, 0.002, 1) * (1.001 - entry)
    columns = {"entry": entry, "is_new": 1.0 * is_new, "x": own.normal(size=2000)}
    frame = designs.observed(columns, designs.event_times(own, np.zeros(2000)), followed)
    assert "likely_leak" not in {found[0] for found in codes(analyse(frame, follow_up="time"))}
    assert ("likely_leak", "is_new") in codes(analyse(frame.drop(columns="time")))


def test_a_table_of_intervals_is_an_open_exception():
    frame = public_table("survival", "cgd")
    assert ("intervals",) in codes(analyse(frame, target="status", follow_up="tstop"))


def test_the_date_on_which_follow_up_ended_does_not_decide_the_split():
    frame = designs.correlated_noise(rng(), 2000)[0]
    start = pd.Timestamp("2015") + pd.to_timedelta(rng().integers(0, 200, 2000), "D")
    ended = start + pd.to_timedelta((1000 * frame["time"]).round(), "D")
    assert analyse(frame.assign(ended=ended), follow_up="time").study.dependence.time is None


def test_rows_that_are_alike_and_censored_together_are_not_copies():
    frame = public_table("carData", "Rossi").iloc[:, :10]
    assert not analyse(frame, target="arrest", follow_up="week").study.dependence.copies
    assert run(pd.concat([trial(), trial().iloc[:150]], ignore_index=True)).study.dependence.copies


def test_a_predictor_of_censoring_is_named_and_gets_no_credit_from_the_forest():
    frame = designs.dependent_censoring(rng(), 1000)[0]
    analysis = analyse(frame, follow_up="time")
    named = np.array(analysis.study.names)[predicts_censoring(analysis.study, analysis.study.train)]
    assert set(named) == {"x1", "x2"}
    assert out_of_bag_test(analysis.forest, Bench(analysis.study, analysis.config))[1] == 1


def test_the_path_for_large_tables_chooses_much_the_same_penalty(monkeypatch):
    shapes = {"nodes": {"bands": 4, "monotone": "increasing"}, "age": {"spline": 4}}
    exact = run(predictors=shapes).glm
    monkeypatch.setattr(fits, "MOST_CELLS", 0)
    rough = run(predictors=shapes).glm
    assert not rough.variants["internal"].cv.is_plain
    assert rough.strength == pytest.approx(exact.strength, rel=0.1)


def test_the_search_finds_a_bent_hazard():
    frame = designs.bent_hazard(rng(), 1200)[0][["x1", "x2", "x3", "x4", "y", "time"]]
    analysis = analyse(frame, follow_up="time", glm={"shapes": "auto"}, interactions="auto")
    kinds = {block.name: block.kind for block in analysis.study.coding.blocks}
    assert kinds["x2"] == "curve"
    assert kinds["x3 × x4"] == "interaction"


def test_the_forest_s_risks_are_near_the_true_ones():
    found = forest_risks(rng())
    assert found["concordance, forest"] > found["concordance, truth"] - 0.03
    assert found["error of a risk, forest"] < 0.75 * found["error of a risk, glm"]
    assert abs(found["forest's mean risk less the truth"]) < 0.03
    assert found["slope of the true risk on the forest's"] == pytest.approx(1, abs=0.15)


def test_a_strong_effect_is_supported_although_some_rows_defy_it():
    analysis = analyse(public_table("survival", "veteran"), target="status", follow_up="time")
    assert analysis.own_value.line[analysis.study.names.index("karno")] < 0.005


@pytest.mark.slow
def test_noise_is_seldom_credited_and_a_real_effect_is_found():
    false = [
        censored_noise(rng(seed), design)["noise supported or shared"]
        for design in ("heavy_censoring", "many_ties", "dependent_censoring")
        for seed in range(40)
    ]
    assert sum(false) <= 12
    assert sum(censored_power(rng(seed))["real effect supported"] for seed in range(40)) >= 32
