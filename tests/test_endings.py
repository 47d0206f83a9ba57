"""A follow-up time or a second outcome among the predictors is an open exception."""

import numpy as np
import pandas as pd
import pytest

from simulations.analyses import analyse, public_table


def said(table, **settings):
    frame = public_table(*table.split()) if isinstance(table, str) else table
    codes = ("follow_up_ignored", "second_outcome", "unequal_follow_up")
    notes = analyse(frame, **settings).screened.disclosures
    return {note.code: note for note in notes if note.code in codes}


@pytest.mark.parametrize(
    ("table", "settings", "time"),
    [
        ("survival gbsg", {"target": "status", "family": "binomial"}, "rfstime"),
        ("survival cancer", {"target": "status"}, "time"),
        ("survival pbc", {"target": "status"}, "time"),
        ("survival nwtco", {"target": "rel"}, "edrel"),
        ("survival mgus2", {"target": "death"}, "futime"),
        ("carData Rossi", {"target": "arrest"}, "week"),
        ("survival veteran", {"target": "time"}, "time"),
        ("survival rotterdam", {"target": "dtime", "family": "gamma"}, "dtime"),
    ],
)
def test_a_time_beside_a_status_is_an_open_exception_that_names_the_mend(table, settings, time):
    note = said(table, **settings)["follow_up_ignored"]
    assert note.severity == "serious"
    assert "`family: cox`" in note.text
    assert f"`follow_up: {time}`" in note.text


@pytest.mark.parametrize(
    ("table", "target"),
    [
        ("modeldata credit_data", "Status"),
        ("ISLR Default", "default"),
        ("modeldata attrition", "Attrition"),
        ("survival gbsg", "hormon"),
        ("survival pbc", "protime"),
    ],
)
def test_a_loans_term_a_balance_and_years_of_service_are_fair_predictors(table, target):
    assert not said(table, target=target)


@pytest.mark.parametrize("time", ["years", "months_in_force", "time_at_risk"])
def test_a_time_that_is_named_by_its_unit_is_found_although_it_barely_predicts(time):
    lung = public_table("survival", "cancer").query("inst not in (1, 12)")
    lung[time] = lung.pop("time") / 365.25
    assert said(lung, target="status")["follow_up_ignored"].predictors == (time,)


def test_the_config_can_say_that_a_tenure_is_known_from_the_start():
    assert said("modeldata wa_churn", target="churn")["follow_up_ignored"].predictors == ("tenure",)
    assert not said("modeldata wa_churn", target="churn", keep=["tenure"])


def test_leaving_the_time_out_is_a_caution_only_where_follow_up_is_uneven():
    note = said("survival gbsg", target="status", exclude=["rfstime"])["unequal_follow_up"]
    assert note.severity == "caution"
    assert not said("carData Rossi", target="arrest", exclude=["week"])


def test_a_second_outcome_is_found_by_its_values_under_any_family():
    table = public_table("survival", "rotterdam").rename(columns={"rtime": "a", "recur": "b"})
    cox = {"target": "death", "follow_up": "dtime"}
    assert said(table, **cox)["second_outcome"].predictors == ("a", "b")
    assert said(table, target="death")["second_outcome"].predictors == ("a", "b")
    assert said(table, **cox, exclude=["a"])["second_outcome"].predictors == ("b",)
    assert not said(table, **cox, exclude=["a", "b"])


def test_the_follow_up_time_in_another_unit_is_found():
    rng = np.random.default_rng(0)
    days = rng.exponential(900, 300).round()
    table = pd.DataFrame({"t": days, "v": (days / 365).round(1), "x": rng.normal(size=300)})
    found = said(table.assign(y=rng.integers(0, 2, 300)), follow_up="t")
    assert found["second_outcome"].predictors == ("v",)
