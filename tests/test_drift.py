"""Frozen bins and the PSI. A hand-written model stands in for a fit."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from modeldossier.config.refresh import RefreshOptions
from modeldossier.reading.read import typed_table
from modeldossier.refresh.bins import Population, bins_table
from modeldossier.refresh.drift import drift_table, psi, same_population_p
from modeldossier.refresh.impact import Gauge
from modeldossier.refresh.watched import Watched
from modeldossier.study.units import by_label
from modeldossier.tables import read_csv, write_csv


def model_of(table, slope):
    def describe(name, column):
        if column.dtype.kind == "f":
            return {"name": name, "kind": "numeric", "coefficient": [slope], "fill": 0.0}
        counts = column.value_counts()
        levels = {level: [0.0] for level in counts.index[counts >= 10]}
        return {"name": name, "kind": "factor", "levels": levels, "other": [0.0]}

    predictors = [describe(*pair) | {"missing": [0.0]} for pair in table.items()]
    about = {
        "format": 1,
        "family": "gaussian",
        "tweedie_power": None,
        "intercept": [0.0],
        "exposure": None,
        "contract": {},
        "target": "y",
    }
    return about | {"predictors": predictors}


def rows_of(values, unit=None):
    frame = typed_table(pd.DataFrame({"x": values, "unit": unit})).frame
    return Population(frame[["x"]], by_label(frame["unit"]))


def bins_of(values):
    rows = rows_of(values)
    return bins_table(Watched(model_of(rows.frame, 1.0)), rows).query("of == 'predictor'")


def drift_of(old, new, *, slope=1.0, unit=None, **tables):
    before, after = rows_of(old, unit), rows_of(new, unit)
    model = model_of(before.frame, slope)
    tables["bins"] = bins_table(Watched(model), before)
    limits = {"level": 0.01, "min_level_rows": 10}
    table = drift_table(
        tables, Gauge(Watched(model), {}, 1.0, 0), {"new": after}, RefreshOptions(), **limits
    )
    return table.set_index("predictor").loc["x"]


def repeated(**counts):
    return np.repeat(list(counts), list(counts.values()))


def test_half_and_half_to_a_quarter_is_the_textbook_psi():
    found = drift_of(repeated(a=500, b=500), repeated(a=100, b=300))
    assert found["psi"] == pytest.approx(0.274653, abs=1e-6)
    assert (found["status"], found["review"], found["smoothed"]) == ("shifted", True, 0)


def test_the_test_of_two_samples_is_scipys():
    old, new = np.array([40, 25, 0, 35]), np.array([20, 30, 0, 10])
    expected = chi2_contingency([old[old > 0], new[old > 0]], lambda_="log-likelihood").pvalue
    assert same_population_p(old, new) == pytest.approx(expected)


def test_an_absent_level_gives_a_finite_psi_and_says_that_it_was_smoothed():
    found = drift_of(repeated(a=800, b=200), repeated(a=500))
    assert found["psi"] == pytest.approx(0.2 * np.log(1 / 0.8) + 0.199 * np.log(0.2 / 0.001))
    assert found["smoothed"] == 1


def test_a_tiny_bin_that_a_small_sample_misses_adds_nothing():
    assert psi(np.array([9999, 1]), np.array([40, 0])) < 1e-7


@pytest.mark.parametrize("rare", [1.0, 0.0])
def test_a_flag_that_goes_from_three_per_cent_to_all_is_shifted(rare):
    found = drift_of(np.repeat([rare, 1 - rare], [30, 970]), np.full(1000, rare))
    assert found["psi"] > 3
    assert found["status"] == "shifted"


def test_a_blank_column_is_shifted_even_if_it_was_mostly_blank():
    old = np.where(np.arange(2000) < 1980, np.nan, np.arange(2000) % 2)
    found = drift_of(old, np.full(2000, np.nan), slope=0.0)
    assert found["psi"] < 0.1
    assert (found["status"], found["review"], found["missing"]) == ("shifted", True, 1)


def test_a_new_level_shows_among_hundreds_of_rare_ones():
    old = [f"town {number % 400}" for number in range(2000)] + ["capital"] * 200
    new = [*old[:1800], *["new town"] * 200, *old[2000:]]
    found = drift_of(old, new)
    assert found["psi"] == 0
    assert found["status"] == "shifted"
    assert "the level new town holds 9.1% (200 rows)" in found["detail"]


def test_a_high_psi_on_few_rows_is_watched_and_asks_for_no_review():
    found = drift_of(repeated(a=500, b=500), repeated(a=4, b=12))
    assert found["psi"] > 0.25
    assert (found["status"], found["review"]) == ("watch", False)


def test_a_moderate_shift_asks_for_a_review_only_if_either_model_relies_on_the_predictor():
    old, new = np.repeat([0.0, 1], [1000, 1000]), np.repeat([0.0, 1], [640, 1360])
    forest = pd.DataFrame([{"measure": "permutation", "model": "forest", "predictor": "x"}])
    assert drift_of(old, new)["review"]
    assert drift_of(old, new, slope=0.0, importance=forest.assign(low=0.1))["review"]
    unused = drift_of(old, new, slope=0.0, importance=forest.assign(low=-0.1))
    assert (unused["status"], unused["review"]) == ("watch", False)


def test_copies_of_one_customer_are_no_more_evidence_than_the_customer():
    old, new = repeated(a=500, b=500), repeated(a=250, b=750)
    assert drift_of(old, new)["review"]
    assert not drift_of(old, new, unit=np.arange(1000) // 50)["review"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(size=1001),
        lambda random: random.integers(18, 90, 1001).astype(float),
        lambda random: random.lognormal(size=1001).round(1) * (random.random(1001) < 0.3),
        lambda random: 1.7e9 + random.integers(0, 500, 1001),
        lambda random: 1e-12 * random.normal(size=1001),
    ],
)
def test_no_edge_is_a_rows_value_and_the_counts_survive_the_file(draw, tmp_path):
    values = draw(np.random.default_rng(0))
    write_csv(bins_of(values), tmp_path / "bins.csv")
    ranges = read_csv(tmp_path / "bins.csv").query("kind == 'range'")
    assert len(ranges) >= 4
    assert not np.isin(ranges["upper"], values).any()
    assert ranges["rows"].cumsum().tolist() == [(values <= edge).sum() for edge in ranges["upper"]]


def test_bins_do_not_name_a_rare_level():
    bins = bins_of(repeated(a=50, b=30, secret=2, private=1))
    assert bins["level"].tolist() == ["a", "b", "", ""]
    assert bins["rows"].tolist() == [50, 30, 3, 0]
