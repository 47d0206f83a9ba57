"""Calibration, net benefit, the cohort, the flow of rows and the ratios, against R or algebra."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, logit

from modeldossier.sample import Sample
from modeldossier.validation import recalibration
from modeldossier.validation.net_benefit import net_benefit, thresholds
from modeldossier.validation.recalibration import Observed
from simulations.analyses import analyse, public_table

SMALL = {"glm": {"folds": 3}, "forest": {"trees": 10}, "permutation": {"repeats": 2}}


def sample_of(y, cluster=None, time=None, weights=None):
    rows = np.arange(len(y))
    return Sample(
        values=np.empty((len(y), 0)),
        y=np.asarray(y, dtype=float)[:, None],
        weights=np.ones(len(y)) if weights is None else weights,
        offset=np.zeros(len(y)),
        exposure=np.ones(len(y)),
        cluster=rows if cluster is None else np.asarray(cluster),
        stratum=np.asarray(y, dtype=int),
        rows=rows,
        follow_up=None if time is None else np.asarray(time, dtype=float),
    )


@pytest.fixture(scope="module")
def gbsg():
    g = public_table("survival", "gbsg")
    lp = -0.9 + 0.012 * g["size"] + 0.3 * np.log(g.nodes) - 0.1 * np.log1p(g.pgr) + 0.1 * g.grade
    return g.assign(lp=lp)


def test_a_binomial_slope_and_intercept_are_rs(gbsg):
    observed = Observed.of(sample_of(gbsg.status, cluster=gbsg.age))
    risk = expit(gbsg.lp.to_numpy())
    # rms::val.prob(plogis(lp), status)["Slope"], and
    # sandwich::vcovCL(glm(status ~ lp, binomial), age)
    slope = recalibration.slope(observed, observed.link(risk))
    assert slope.value == pytest.approx(1.5348618557, rel=1e-8)
    # R corrects by the number of clusters, and we by their effective number.
    clusters, effective = gbsg.age.nunique(), slope.df + 1
    ours = np.sqrt(effective / (effective - 1) * (clusters - 1) / clusters)
    assert slope.se == pytest.approx(0.16819835514 * ours, rel=1e-5)
    # glm(status ~ 1, binomial, offset = lp)
    intercept = recalibration.in_the_large(observed, risk)["intercept"]
    assert intercept.value == pytest.approx(0.05583390525, rel=1e-7)
    assert intercept.se == pytest.approx(0.08672843686 * ours, rel=1e-5)


def test_a_censored_slope_and_observed_risk_are_rs(gbsg):
    observed = Observed.of(sample_of(gbsg.status, time=gbsg.rfstime), 1826)
    risk = -np.expm1(-np.exp(gbsg.lp.to_numpy()))
    # coxph(Surv(pmin(rfstime, 1826), status * (rfstime <= 1826)) ~ lp, gbsg, robust = TRUE)
    slope = recalibration.slope(observed, observed.link(risk))
    assert slope.value == pytest.approx(1.2750411390, rel=1e-7)
    assert slope.se == pytest.approx(0.126023024 * np.sqrt(686 / 685), rel=1e-5)
    # summary(survfit(Surv(rfstime, status) ~ 1, gbsg), times = 1826), whose error is Greenwood's
    found = recalibration.in_the_large(observed, risk)
    assert found["observed"].value == pytest.approx(0.50835512971, rel=1e-9)
    assert found["observed"].se == pytest.approx(0.02300398798 * np.sqrt(686 / 685), rel=1e-6)
    assert np.exp(found["log_ratio"].value) == pytest.approx(0.50835512971 / 0.52133853731)
    shifted = -np.expm1(-np.exp(gbsg.lp + found["intercept"].value))
    assert shifted.mean() == pytest.approx(0.50835512971)


def test_the_smooth_curve_is_a_logistic_fit_of_a_restricted_cubic_spline(gbsg):
    observed, lp = Observed.of(sample_of(gbsg.status)), gbsg.lp.to_numpy()
    units, at = np.arange(len(lp)), np.array([-0.8, 0.0, 0.6])
    curve = recalibration.smooth_curve(observed, expit(lp), units, expit(at))
    k = recalibration.safe_quantiles(lp, units, [0.05, 0.35, 0.65, 0.95])

    def basis(x):  # The truncated powers of Hastie, Tibshirani and Friedman, equation 5.4.
        d = [
            (np.maximum(x - t, 0) ** 3 - np.maximum(x - k[-1], 0) ** 3) / (k[-1] - t)
            for t in k[:-1]
        ]
        return np.column_stack([x**0, x, d[0] - d[2], d[1] - d[2]])

    fit = sm.Logit(gbsg.status.to_numpy(), basis(lp)).fit(disp=0, cov_type="HC0")
    assert curve.value == pytest.approx(basis(at) @ fit.params, abs=1e-7)
    variance = np.diag(basis(at) @ fit.cov_params() @ basis(at).T) * 686 / 685
    assert curve.se == pytest.approx(np.sqrt(variance), rel=1e-5)


def test_censoring_does_not_bend_the_curve_or_the_net_benefit_of_true_risks():
    random = np.random.default_rng(0)
    hazard = np.exp(random.normal(-1, 0.8, 20_000))
    end, lost = random.exponential(1 / hazard), random.uniform(0, 1.5, len(hazard))
    observed = Observed.of(sample_of(end <= lost, time=np.minimum(end, lost)), 1.0)
    risk, at = -np.expm1(-hazard), np.array([0.15, 0.3, 0.6])
    curve = recalibration.smooth_curve(observed, risk, np.arange(len(risk)), at)
    assert (np.abs(curve.value - logit(at)) < 3 * curve.se).all() and (curve.se < 0.06).all()
    truth = [np.mean((risk >= t) * (risk - (1 - risk) * t / (1 - t))) for t in at]
    assert net_benefit(observed.known, risk, at) == pytest.approx(truth, abs=0.015)


def test_risks_that_part_the_outcomes_or_do_not_vary_have_no_slope():
    y = np.repeat([0, 1], 30)
    observed = Observed.of(sample_of(y))
    assert recalibration.slope(observed, np.linspace(-2, 2, 60)) is None
    assert recalibration.slope(observed, np.full(60, 0.4)) is None
    assert (
        recalibration.smooth_curve(
            observed, np.linspace(0.1, 0.9, 60), np.arange(60), np.array([0.5])
        )
        is None
    )


def test_net_benefit_counts_true_and_false_positives_by_weight(gbsg):
    y, risk, weights = (
        gbsg.status.to_numpy(),
        expit(gbsg.lp.to_numpy()).round(2),
        gbsg.grade.to_numpy(),
    )
    cuts = thresholds(y.mean())
    expected = [
        np.average((risk >= t) * (y - (1 - y) * t / (1 - t)), weights=weights) for t in cuts
    ]
    known = Observed.of(sample_of(y, weights=1.0 * weights)).known
    assert net_benefit(known, risk, cuts) == pytest.approx(expected)
    assert thresholds(0.004)[[0, -1]].tolist() == [0.001, 0.099]


@pytest.mark.parametrize("favourable", ["0", "1"])
def test_a_decision_curve_and_another_table_never_have_a_few_rows_between_them(favourable):
    random = np.random.default_rng(0)
    x = random.normal(size=1000)
    frame = pd.DataFrame({"x": x, "y": 1 * (random.random(1000) < expit(1.5 * x))})
    decision = {"cutoffs": [0.335], "favourable": favourable}
    analysis = analyse(frame, decision=decision, glm={"folds": 3}, evidence="core")
    tables = analysis.validation.added_to(analysis.evaluation.tables | analysis.decisions)
    for model, predicted in analysis.evaluation.predictions.items():
        if model not in analysis.evaluation.labels:
            continue
        curve, bins, roc = (
            tables[name][tables[name]["model"] == model]
            for name in ("decision_curve", "calibration", "roc")
        )
        risk, declined = np.sort(predicted[:, 0]), np.round(250 * roc["declined"])
        own = np.unique(np.searchsorted(risk, curve["threshold"]))
        others = [*own, *bins["rows"].cumsum(), np.searchsorted(risk, 0.335)]
        others += list(declined if favourable == "1" else 250 - declined)
        assert len(own) > 12
        assert not np.isin(np.abs(own[:, None] - others), [1, 2, 3, 4]).any()


def test_calibration_bins_give_way_to_a_cut_off_that_is_one_row_from_their_edge():
    score = np.tile((np.arange(200) + 0.5) / 200, 2)
    frame = pd.DataFrame({"score": score, "x": np.random.default_rng(1).normal(size=400)})
    frame["y"] = 1 * (np.random.default_rng(0).random(400) < score)
    frame["side"] = np.repeat(["train", "test"], 200)
    settings = {"evidence": "core", "split": {"column": "side"}, "subject": "old"}
    settings["models"] = {"old": {"column": "score", "fitted_on": "other_data"}}
    tables = analyse(frame, decision={"cutoffs": [0.4, 0.905]}, **SMALL | settings).tables
    cutoffs, bins, lift = (
        tables[name].query("model == 'old'") for name in ("cutoffs", "calibration", "performance")
    )
    assert cutoffs["approved"].tolist() == [80, 181] and cutoffs["bad_rate"].notna().all()
    assert bins["actual"].isna().tolist() == [False] * 8 + [True] * 2
    assert tables["residuals"]["residual"].isna().tolist() == [False] * 8 + [True] * 2
    assert lift.query("metric == 'lift'")["value"].isna().tolist() == [True]
    assert "withheld_bins" in set(tables["disclosures"]["code"])


@pytest.fixture(scope="module")
def patients():
    random, rows = np.random.default_rng(0), 900
    frame = pd.DataFrame(
        {
            "age": random.normal(60, 12, rows).round(),
            "size": random.uniform(5, 60, rows).round(1),
            "marker": random.lognormal(3, 1, rows).round(1) + 1,
            "weight": random.normal(75, 10, rows).round(),
            "grade": random.choice(["I", "II", "III"], rows, p=[0.2, 0.5, 0.3]),
            "treated": random.integers(2, size=rows),
            "site": random.choice(["a", "b", "pilot"], rows, p=[0.5, 0.4, 0.1]),
            "w": np.where(np.arange(rows) % 50 == 0, 0, 1),
        }
    )
    eta = 0.03 * (frame.age - 60) + (frame["size"] > 40) + 0.5 * (frame.grade == "III") - 0.5
    frame["y"] = np.where(random.random(rows) < expit(eta), "dead", "alive")
    frame.loc[frame.index % 40 == 0, "y"] = None
    shapes = {"size": {"bands": [20, 40]}, "marker": {"transform": "log"}}
    return frame, analyse(
        frame,
        positive="dead",
        weights="w",
        rows={"site": {"other_than": ["pilot"]}},
        exclude=["site"],
        predictors=shapes | {"weight": {"spline": [60, 75, 90]}},
        interactions=[["grade", "treated"]],
        report={"clinical": True},
        **SMALL,
    )


def tables_of(analysis):
    return analysis.validation.added_to({})


def test_the_flow_gives_each_reason_once_and_adds_up(patients):
    frame, analysis = patients
    flow = tables_of(analysis)["flow"].set_index("step")
    chosen = frame[frame.site != "pilot"]
    known = chosen.dropna(subset="y")
    used = known[known.w > 0]
    assert flow["rows"].to_dict() == {
        "read": 900,
        "not_selected": 900 - len(chosen),
        "no_outcome": len(chosen) - len(known),
        "zero_weights": len(known) - len(used),
        "used": len(used),
        "train": len(analysis.study.train),
        "test": len(used) - len(analysis.study.train),
    }
    assert flow.at["used", "events"] == (used.y == "dead").sum()


def test_the_ratios_are_those_of_a_plain_logistic_fit_whatever_the_terms(patients):
    frame, analysis = patients
    train = frame.iloc[analysis.study.train.rows - 1].assign(y=lambda f: 1 * (f.y == "dead"))
    formula = (
        "y ~ age + I(size < 20) + I(size >= 40) + np.log2(marker)"
        " + C(grade, Treatment('II')) * treated"
        " + cr(weight, knots=[75], lower_bound=60, upper_bound=90, constraints='center')"
    )
    fit = smf.logit(formula, train).fit(disp=0)
    ours = tables_of(analysis)["ratios"].set_index(["predictor", "level"])
    theirs = np.column_stack([fit.params, fit.conf_int()])
    theirs = dict(zip(fit.params.index, theirs, strict=True))
    for key, term, times in [
        (("age", "per 10"), "age", 10),
        (("size", "under 20"), "I(size < 20)[T.True]", 1),
        (("size", "40 or more"), "I(size >= 40)[T.True]", 1),
        (("marker", "per doubling"), "np.log2(marker)", 1),
        (("grade", "III"), "C(grade, Treatment('II'))[T.III]", 1),
        (("treated", "1"), "treated", 1),
    ]:
        found = ours.loc[key, ["ratio", "low", "high"]].to_numpy(float)
        assert found == pytest.approx(np.exp(times * theirs[term]), rel=1e-5), key
    assert ours.at[("treated", "1"), "held"] == "grade at II"
    for level, row in ours.loc["weight"].iterrows():
        pair = train.iloc[[0, 0]].assign(weight=[float(level), float(row.reference)])
        change = np.subtract(*fit.predict(pair, which="linear"))
        assert row.ratio == pytest.approx(np.exp(change), rel=1e-5)


def test_the_cohort_is_described_by_sample_and_by_outcome(patients):
    frame, analysis = patients
    cohort = tables_of(analysis)["cohort"].set_index(["sample", "outcome", "variable", "level"])
    train, test = (
        frame.iloc[part.rows - 1] for part in (analysis.study.train, analysis.study.test)
    )
    dead = train[train.y == "dead"]
    for key, rows in {("train", ""): train, ("test", ""): test, ("train", "dead"): dead}.items():
        assert cohort.at[(*key, "grade", "III"), "rows"] == (rows.grade == "III").sum()
        assert cohort.at[(*key, "treated", "1"), "share"] == pytest.approx(rows.treated.mean())
        for name, share in {"q1": 0.25, "median": 0.5, "q3": 0.75}.items():
            # For privacy it may be a few places from the exact quartile.
            below = (rows["size"] < cohort.at[(*key, "size", ""), name]).sum()
            assert abs(below - share * len(rows)) <= 4


def test_a_special_value_is_not_counted_as_missing_and_does_not_give_a_gap_away():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": random.normal(5, 1, 300), "y": random.integers(2, size=300)})
    frame.loc[:39, "dose"], frame.loc[40, "dose"] = -9, np.nan
    frame["side"] = np.where(frame.index < 220, "train", "test")
    settings = {"evidence": "core", "report": {"clinical": True}, "split": {"column": "side"}}
    analysis = analyse(frame, predictors={"dose": {"special": [-9]}}, **SMALL | settings)
    dose = tables_of(analysis)["cohort"].query("variable == 'dose' and sample == 'train'")
    whole, events = (dose[dose["outcome"] == label] for label in ("", "1"))
    assert whole["rows"].tolist() == [179, 40] and whole["missing"].tolist() == [1, 1]
    assert events["rows"].isna().tolist() == [False, True] and events["missing"].isna().all()


def test_a_level_of_a_few_units_has_no_count_by_outcome():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=300), "y": random.integers(2, size=300)})
    frame["rare"] = 1 * (frame.index < 4)
    frame["ward"] = np.where(frame.index < 2, None, np.where(frame.index % 3, "north", "south"))
    frame["side"] = np.where(frame.index < 220, "train", "test")
    settings = SMALL | {
        "evidence": "core",
        "report": {"clinical": True},
        "split": {"column": "side"},
    }
    analysis = analyse(frame, **settings)
    rare = tables_of(analysis)["cohort"].query("variable == 'rare' and sample == 'train'")
    assert rare["rows"].isna().tolist() == [False, True, True]
    # levels.csv counts the two rows without a ward under north, so north alone would give theirs.
    wards = tables_of(analysis)["cohort"].query("variable == 'ward' and outcome == '1'")
    assert wards["rows"].isna().tolist() == [True, False] and wards["missing"].isna().all()
    assert "withheld_cohort" in [note.code for note in analysis.validation.disclosures]
