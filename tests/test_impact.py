"""How far a predictor's change moves the frozen model's predictions, and what is ignored."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from test_fixture import KEPT

from modeldossier.contract.model_file import open_model
from modeldossier.models.glm.scoring import own_entries, score_table
from modeldossier.refresh.bins import bin_of
from modeldossier.refresh.profile import profiles_of
from modeldossier.refresh.refit import WHOLE, Edition, refit_tables
from modeldossier.refresh.restoring import restored
from modeldossier.refresh.watched import Watched
from modeldossier.tables import read_tables
from simulations.refresh_trials import Baseline

pytestmark = pytest.mark.xdist_group("impact")
GLM = {"penalty": 1e-3, "folds": 3}
SHAPED = {"predictors": {"x": {"bands": [-1, 0, 1]}, "size": {"spline": 3}}}


def book(seed, rows=4000, rare=0.01, months=range(1, 13)):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "size": rng.lognormal(0, 0.7, rows)})
    frame["x"] = frame["x"].mask(rng.random(rows) < 0.03)
    frame["arrears"] = rng.lognormal(6, 0.4, rows).round() * (rng.random(rows) < 0.02)
    frame["job"] = rng.choice(["clerk", "cook", "diver"], rows, p=[0.6, 0.4 - rare, rare])
    frame["month"] = rng.choice(months, rows).astype(float)
    eta = frame["x"].fillna(0) + 0.5 * frame["size"] + frame["arrears"] / 300
    eta += 4 * (frame["job"] == "diver") + 0.2 * frame["month"]
    return frame.assign(y=eta + rng.normal(size=rows))


@cache
def baseline():
    return Baseline(book(0), "gaussian", glm=GLM)


def row_of(found, name):
    return found.tables["drift"].set_index("predictor").loc[name]


def true_move(base, old, new):
    return (score_table(base.model, new) - score_table(base.model, old))["prediction"]


@pytest.mark.parametrize("name", ["x", "arrears", "job"])
def test_a_column_comes_back_with_the_baselines_counts_and_its_own_rows_do_not_move(name):
    base, rng = baseline(), np.random.default_rng(0)
    bins = profiles_of(Watched(base.model), base.tables)[name]
    same, other = (base.read(table)[name] for table in (book(0), book(1, rare=0.2)))
    assert restored(bins, same, rng).astype(object).equals(same.astype(object))
    counts = np.bincount(bin_of(bins, restored(bins, other, rng)), minlength=len(bins))
    held = np.bincount(bin_of(bins, other), minlength=len(bins)) > 0
    assert counts[held].tolist() == pytest.approx(bins["rows"][held].tolist(), abs=2)


def test_a_shift_has_the_impact_that_algebra_gives():
    base, old = baseline(), book(0)
    new = old.assign(x=old["x"] + 0.5)
    move, found = true_move(base, old, new) / old["y"].std(), row_of(base.judge(new), "x")
    assert found["impact"] == pytest.approx(np.sqrt((move**2).mean()), rel=0.05)
    assert found["mean_change"] == pytest.approx(move.mean(), rel=0.05)
    assert found["share_moved"] == pytest.approx(0.97, abs=0.02)


def test_a_rare_level_that_grows_asks_for_a_review_though_its_psi_is_stable():
    base, new = baseline(), book(1, rare=0.035)
    found, effect = base.judge(new), own_entries(base.model)["job"]["levels"]["diver"][0]
    gained = (new["job"] == "diver").mean() - (book(0)["job"] == "diver").mean()
    job = row_of(found, "job")
    assert (job["psi"] < 0.05, job["ground"], found.status) == (True, "impact", "review")
    assert job["impact"] == pytest.approx(np.sqrt(gained) * effect / new["y"].std(), rel=0.05)
    assert job["mean_change"] == pytest.approx(gained * effect / new["y"].std(), rel=0.1)


def test_a_tail_that_stretches_within_the_top_bin_asks_for_a_review():
    new = book(1)
    found = baseline().judge(new.assign(size=new["size"].mask(new["size"] > 3.2, 2 * new["size"])))
    assert row_of(found, "size")["psi"] < 0.02
    assert found.reasons[0].startswith("size has shifted")
    assert "it raises the average prediction by" in found.reasons[0]


@pytest.mark.parametrize("factor", [1000, 12, 0.001])
def test_a_column_of_mostly_zeros_that_changes_unit_asks_for_a_review(factor):
    new = book(1)
    found = baseline().judge(new.assign(arrears=new["arrears"] * factor))
    assert (row_of(found, "arrears")["review"], found.status) == (True, "review")


def test_a_baseline_without_a_profile_sees_that_too_and_says_what_it_cannot():
    old, new = baseline().without_profile(), book(1)
    found = old.judge(new.assign(arrears=new["arrears"] * 1000))
    assert row_of(found, "arrears")["psi"] < 0.01
    assert row_of(found, "arrears")["ground"] == "impact"
    calm = old.judge(new)
    assert calm.status == "no_action"
    assert "sealed without a profile" in calm.reasons[-1]


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_an_old_dossiers_bins_are_closed_where_no_training_row_can_have_been(kept):
    tables = read_tables(kept / "dossier/tables")
    debt = profiles_of(Watched(open_model(kept / "dossier/model.json")), tables)["debt"]
    mean, sd = tables["scaling"].set_index("predictor").loc["debt", ["mean", "sd"]]
    assert debt["upper"].iloc[[0, -3]].tolist() == pytest.approx(
        mean + sd * 168**0.5 * np.r_[-1, 1]
    )
    counts = np.bincount(bin_of(debt, pd.read_csv(kept / "loans.csv")["debt"]), minlength=len(debt))
    assert counts.tolist() == debt["rows"].tolist()


def test_one_wild_value_asks_for_nothing():
    new = book(1)
    new.loc[5, "size"] = 1e9
    size = row_of(baseline().judge(new.assign(y=new["y"].mask(new.index == 5))), "size")
    assert not size["review"]
    assert np.isnan(size["mean_change"])  # It would give the value away.


def test_bands_splines_and_interactions_are_measured_through_their_scores():
    def table(seed):
        frame = book(seed)
        return frame.assign(y=frame["y"] + 2 * (frame["job"] == "cook") * (frame["x"] > 0))

    base, old = (
        Baseline(table(0), "gaussian", glm=GLM, interactions=[["x", "job"]], **SHAPED),
        table(0),
    )
    assert base.judge(table(1)).status == "no_action"
    new = old.assign(x=old["x"] + 0.5)
    found, move = base.judge(new), true_move(base, old, new) / old["y"].std()
    assert row_of(found, "x")["impact"] == pytest.approx(np.sqrt((move**2).mean()), rel=0.1)
    assert not row_of(found, "job")["review"]

    ranks = pd.DataFrame(columns=["measure", "model", "class", "predictor", "group"])
    ranks = {"importance": ranks.assign(rank_low=1, rank_high=1)}
    plain, shaped = (Edition(b.model, b.run.coefficients | ranks) for b in (baseline(), base))
    refit = refit_tables({"baseline": plain}, shaped, base.read(old))
    whole = refit["refit_coefficients"].query("level == @WHOLE").set_index("predictor")
    slope = own_entries(plain.model)["size"]["coefficient"][0]
    assert whole.loc["size", "before"] == pytest.approx(slope * old["size"].std(), abs=0.005)
    assert (len(whole), WHOLE in set(refit["refit_coefficients"]["level"])) == (3, True)
    assert "kind" not in set(refit["refit_changes"]["change"])


@pytest.mark.parametrize("factors", [[], ["month"]])
def test_an_ignored_calendar_moves_neither_itself_nor_the_score(factors):
    base = Baseline(book(0), "gaussian", glm=GLM, factors=factors, refresh={"ignore": ["month"]})
    december = book(1, months=[12])
    watched, found = baseline().judge(december), base.judge(december)
    assert row_of(watched, "month")["review"]
    assert row_of(watched, "(score)")["review"]
    assert (found.status, row_of(found, "month")["status"]) == ("no_action", "ignored")
    assert "Drift in month was not judged, as the config asks." in found.reasons
    assert base.judge(december.assign(x=december["x"] + 1)).status == "review"
    assert row_of(base.judge(december.assign(month=None)), "month")["review"]
