"""Double lift, and who gains and loses when one model replaces another."""

import numpy as np
import pandas as pd
import pytest
from lending import BANK, book, held_rows, section, small


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x, region = random.normal(size=1600), random.choice(["north", "south"], 1600)
    frame = pd.DataFrame({"x": x, "region": region, "years": random.uniform(0.2, 1, 1600)})
    claims = random.poisson(frame["years"] * np.exp(0.5 * x + 0.5 * (region == "north")))
    old = np.exp(0.3 * x)
    return frame.assign(y=claims, old=old, dearer=1.05 * old)


@pytest.fixture(scope="module")
def run(frame):
    own = {"fitted_on": "other_data", "includes_exposure": False}
    models = {name: {"column": name, **own} for name in ("old", "dearer")}
    return small(frame, family="poisson", exposure="years", models=models)


def test_dislocation_by_size_and_level_is_that_of_the_rows(run, frame):
    held = held_rows(run, frame)
    factor = held["old"].sum() / held["glm"].sum()
    table = run.replacement["dislocation"].query("model == 'glm' and against == 'old'")
    for basis, new in (("as_is", held["glm"]), ("rebalanced", factor * held["glm"])):
        own, change = table[table["basis"] == basis], new / held["old"] - 1
        bands = own.query("predictor == '' and level == ''")
        assert bands["rows"].sum() == len(held) and bands["exposure"].count() > 5
        assert own["rising"].isna().equals(own["exposure"].isna())
        for band in bands.dropna(subset="exposure").itertuples():
            inside = change.between(band.lower, band.upper, "left")
            assert band.exposure == pytest.approx(held["years"][inside].sum())
        north, row = held["region"] == "north", own.query("level == 'north'").iloc[0]
        assert row["change"] == pytest.approx(new[north].sum() / held["old"][north].sum() - 1)
        assert row["rising"] == pytest.approx((change[north] >= 0.05).mean())


def test_a_flat_rise_moves_everyone_alike_and_rebalancing_undoes_it(run):
    table = run.replacement["dislocation"].query("model == 'dearer' and predictor == ''")
    filled = table.query("level == '' and rows > 0")
    assert filled[["basis", "lower"]].values.tolist() == [["as_is", 0.05], ["rebalanced", -0.02]]


def test_double_lift_sorts_by_the_ratio_and_follows_the_better_model(run, frame):
    held = held_rows(run, frame).assign(ratio=lambda f: f["glm"] / f["old"]).sort_values("ratio")
    bins = run.replacement["double_lift"].query("model == 'glm'")
    top, totals = (
        bins.iloc[-1],
        held.tail(bins["rows"].iloc[-1])[["y", "glm", "old", "years"]].sum(),
    )
    assert top[["actual", "predicted", "predicted_against"]].tolist() == pytest.approx(
        (totals[:3] / totals["years"]).tolist()
    )
    assert top["predicted_against"] < top["low"] < top["predicted"] < top["high"]


def test_the_section_marks_a_lead_only_where_it_is_held_out(run, tmp_path):
    assert ", worse]" in section(run, tmp_path, "Comparison")
    seen = {"bank": BANK["bank"] | {"fitted_on": "all_rows"}}
    frame = book(600).assign(pd=lambda f: np.where(f["y"] == "yes", 0.8, 0.1))
    flattered = small(frame, models=seen)
    text = section(flattered, tmp_path, "Comparison")
    assert "reliably" not in flattered.tables["findings"]["text"][0]
    assert "Bank model, not held out" in text and ", better]" not in text


def test_a_plain_run_has_the_table_of_differences_alone():
    tables = small(book(300)).tables
    assert len(tables["comparison"]) and not {"dislocation", "ks", "fairness"} & set(tables)
