"""A refresh of a Cox model: new rows have short follow-up, and the old rows' follow-up grows."""

import numpy as np
import pandas as pd
import pytest

from modeldossier.refresh.refit import Edition, refit_tables
from simulations.refresh_trials import Baseline
from simulations.survival_trials import book, extract

pytestmark = pytest.mark.xdist_group("survival_refresh")
OLD = book(np.random.default_rng(0), 3000, 0, 3)
SETTINGS = {"follow_up": "time", "glm": {"folds": 3}}


@pytest.fixture(scope="module")
def baseline():
    return Baseline(extract(OLD, 3), "cox", horizons=[2], **SETTINGS)


def later(years, rows=1500, **change):
    new = book(np.random.default_rng(1), rows, 3, 3 + years, **change)
    return extract(pd.concat([OLD, new]), 3 + years)


def reviews(found, table, column):
    return found.tables[table].query("review")[column].tolist()


@pytest.mark.parametrize("shuffled", [False, True])
def test_longer_follow_up_and_new_events_in_old_rows_are_no_cause_for_review(baseline, shuffled):
    found = baseline.judge(later(1).sample(frac=1, random_state=0) if shuffled else later(1))
    assert (found.status, found.rows["new"], found.rows["corrected"]) == ("no_action", 1500, 0)
    assert baseline.overlap.followed == (extract(OLD, 3)["y"] == 0).sum()
    figures = found.tables["frozen_performance"].set_index("metric")
    # No new row reaches the horizon, and yet the level is judged.
    assert set(figures.index) == {"c_index", "gini", "gap"}
    assert figures.at["gap", "low"] < 0 < figures.at["gap", "high"]
    assert "Its concordance is" in found.reasons[-1]


def test_a_table_in_which_only_the_follow_up_has_grown_is_not_a_stalled_feed(baseline):
    table = extract(OLD, 3)
    grown = table.assign(time=table["time"] + 0.01 * (table["y"] == 0))
    assert baseline.judge(grown, before=table).status == "no_action"
    assert reviews(baseline.judge(grown, before=grown), "feed", "check") == ["stale"]


def test_a_higher_hazard_is_measured_within_each_rows_own_follow_up(baseline):
    found = baseline.judge(later(1, level=np.log(1.6)))
    gap = found.tables["frozen_performance"].set_index("metric").loc["gap"]
    assert gap["review"]
    assert gap["low"] < 0.6 < gap["high"]


def test_a_reversed_effect_and_the_fall_in_concordance_ask_for_a_review(baseline):
    found = baseline.judge(later(1, slopes=(0.7, 0.4, 0)))
    assert reviews(found, "frozen_effects", "predictor") == ["x2"]
    assert "gini" in reviews(found, "frozen_performance", "metric")


def test_events_that_move_or_vanish_ask_for_a_review(baseline):
    table = later(1)
    for wrong in (table.assign(time=12 * table["time"]), table.assign(y=1 - table["y"])):
        found = baseline.judge(wrong)
        assert found.status == "review"


def test_rows_of_a_few_days_with_no_event_are_said_to_be_too_brief(baseline):
    table = later(0.002, rows=60)
    found = baseline.judge(table[(np.arange(len(table)) < len(OLD)) | (table["y"] == 0)])
    assert found.status == "no_action"
    assert any("followed too briefly" in reason for reason in found.reasons)


def test_the_baseline_hazard_is_the_truth_and_holds_no_ones_time(baseline):
    hazard = baseline.tables["baseline_hazard"]
    errors = np.sqrt((np.diff(hazard["share"], prepend=0) ** 2 / hazard["events"]).cumsum())
    assert ((hazard["share"] - hazard["follow_up"] / 2).abs() < 3 * errors).all()
    assert hazard["events"].min() >= 5
    assert not hazard["follow_up"].isin(extract(OLD, 3)["time"]).any()


def test_a_refit_with_another_horizon_is_compared_at_the_baselines(baseline):
    def edition(made):
        run = made.run
        ranks = pd.DataFrame(
            columns=["measure", "model", "class", "predictor", "group", "rank_low", "rank_high"]
        )
        return Edition(made.model, made.tables | run.coefficients | {"importance": ranks})

    refit = Baseline(extract(OLD, 3), "cox", horizons=[0.5], **SETTINGS)
    tables = refit_tables({"baseline": edition(baseline)}, edition(refit), extract(OLD, 3))
    assert tables["refit_predictions"]["share_moved"].item() == 0
