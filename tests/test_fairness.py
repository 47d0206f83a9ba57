"""Figures by group, the adverse impact ratio, and the predictors that stand in for a group."""

import re

import numpy as np
import pandas as pd
import pytest
from lending import book, held_rows, section, small
from scipy import stats
from scipy.special import logit

from modeldossier.errors import InputError
from modeldossier.evaluation.shares import Share, difference_of, ratio_of

FAIRNESS = {"columns": ["sex"], "cutoff": 0.2}
APART = {"exclude": ["pd", "grade"]}


@pytest.fixture(scope="module")
def run():
    return small(book(), fairness=FAIRNESS, **APART)


def figures(run, model="glm"):
    table = run.fairness["fairness"]
    return table[table["model"] == model].set_index(["group", "metric"])["value"]


def test_the_groups_figures_are_those_of_their_rows(run):
    held = held_rows(run, book()).fillna({"sex": "(missing)"})
    held = held.assign(bad=held["y"] == "yes", approved=held["glm"] < 0.2)
    found, men = figures(run), held[held["sex"] == "m"]
    assert run.study.names == ["debt", "noise"] and ("m", "adverse_impact_ratio") not in found
    for group in ("f", "(missing)"):
        rows = held[held["sex"] == group]
        expected = {
            "actual": rows["bad"].mean(),
            "predicted": rows["glm"].mean(),
            "actual_over_expected": rows["bad"].sum() / rows["glm"].sum(),
            "adverse_impact_ratio": rows["approved"].mean() / men["approved"].mean(),
            "favourable_ratio": (~rows["bad"]).mean() / (~men["bad"]).mean(),
            "good_declined_rate": 1 - rows["approved"][~rows["bad"]].mean(),
        }
        assert found[group][list(expected)].to_dict() == pytest.approx(expected)


def test_the_difference_of_two_shares_is_newcombes():
    # Newcombe (1998), method 10, by hand from prop.test(56, 70) and prop.test(48, 80).
    found = difference_of(Share(56 / 70, 70), Share(48 / 80, 80))
    assert found == pytest.approx((0.2, 0.0524, 0.3339), abs=5e-5)


@pytest.mark.parametrize(
    ("rows", "rate", "base"), [(15, 0.6, 0.8), (40, 0.9, 0.95), (30, 0.1, 0.3)]
)
def test_the_ratios_interval_covers_by_enumeration(rows, rate, base):
    covered = 0.0
    for count in range(rows + 1):
        others = np.arange(1, 101)
        ends = np.array([ratio_of(Share(count / rows, rows), Share(k / 100, 100)) for k in others])
        holds = (ends[:, 1] <= rate / base) & (rate / base <= ends[:, 2])
        covered += stats.binom.pmf(count, rows, rate) * stats.binom.pmf(others, 100, base) @ holds
    assert 0.935 < covered < 0.975


def test_the_predictor_that_differs_by_group_is_found_and_makes_the_gap(run):
    proxies = run.fairness["proxies"].query("group == 'f'").set_index("predictor")
    # Two normal groups that lie one SD apart.
    assert proxies.loc["debt", "low"] < stats.norm.cdf(0.5**0.5) < proxies.loc["debt", "high"]
    assert proxies.loc["noise", "low"] < 0.5 < proxies.loc["noise", "high"]
    assert proxies.loc["", "low"] > 0.65
    means = held_rows(run, book()).assign(eta=lambda f: logit(f["glm"])).groupby("sex")
    gap = means[["eta", "debt", "noise"]].mean().pipe(lambda m: m.loc["f"] - m.loc["m"])
    slopes = run.coefficients["effects"].set_index("predictor")["coefficient"]
    found = run.fairness["fairness_gaps"].query("group == 'f'").set_index("predictor")["gap"]
    assert found.to_dict() == pytest.approx({"": gap["eta"], **(slopes * gap[slopes.index])})


def test_a_predictor_tells_the_groups_apart_as_well_in_any_unit(run):
    other = small(book().eval("debt = 12 * debt"), fairness=FAIRNESS, **APART)
    assert other.fairness["proxies"]["auc"].tolist() == pytest.approx(
        run.fairness["proxies"]["auc"].tolist()
    )


def test_a_chance_of_zero_does_not_make_the_gap_endless(tmp_path):
    (tmp_path / "card.csv").write_text(
        "predictor,level,lower,upper,coefficient\n(base),,,,0\ndebt,,,-1,0\ndebt,,-1,,0.5\n"
    )
    models = {"card": {"table": tmp_path / "card.csv", "scale": "mean", "fitted_on": "other_data"}}
    found = small(book(), fairness=FAIRNESS, models=models, subject="card", **APART)
    rows = book().iloc[found.study.test.rows - 1]
    odds = ((rows["debt"] < -1) * logit(1e-6)).groupby(rows["sex"]).mean()
    gap = found.fairness["fairness_gaps"].set_index(["group", "predictor"]).at[("f", ""), "gap"]
    assert gap == pytest.approx(odds["f"] - odds["m"])


def test_a_thin_group_is_withheld_with_the_next_and_a_lone_label_is_not_named():
    frame = book(800)
    frame.loc[:7, "sex"], frame.loc[8, "sex"] = "x", "Zebediah"
    frame["part"] = np.where((frame.index >= 5) & (frame.index < 300), "test", "train")
    run = small(frame, fairness=FAIRNESS, split={"column": "part"}, **APART)
    shown = figures(run).dropna().index.unique("group")
    assert set(shown) == {"f", "m"}
    assert "Zebediah" not in "".join(table.to_csv() for table in run.fairness.values())
    assert "withheld_groups" in run.fairness["disclosures"]["code"].tolist()


def test_a_number_is_banded_and_a_count_is_compared_per_unit_of_exposure(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(18, 80, 900), "x": random.normal(size=900)})
    frame["years"] = random.uniform(0.2, 1, 900)
    frame["y"] = random.poisson(frame["years"] * np.exp(0.4 * frame["x"]))
    fairness = {"columns": ["age"], "bands": {"age": [25, 62]}, "reference": {"age": "70"}}
    run = small(frame, family="poisson", exposure="years", fairness=fairness)
    old = held_rows(run, frame).query("age >= 62").sum()
    assert figures(run)["62 or more"].to_dict() == pytest.approx(
        {"actual": old.y / old.years, "predicted": old.glm / old.years}
        | {"actual_over_expected": old.y / old.glm}
    )
    assert "age: 62 or more (reference)" in section(run, tmp_path, "Fairness")
    unasked = small(frame, family="poisson", fairness={"columns": ["age"]}).segments
    assert len(unasked.groups[0].labels) == 4 and unasked.disclosures[0].code == "fairness_bands"


def test_an_own_model_that_reads_the_group_is_an_open_exception(tmp_path):
    table = tmp_path / "card.csv"
    table.write_text("predictor,level,coefficient\n(base),,-2\nsex,f,0.8\nsex,m,0\n")
    models = {"card": {"table": table, "fitted_on": "other_data"}}
    run = small(book(400).dropna(), models=models, fairness=FAIRNESS, **APART)
    said = run.fairness["disclosures"].query("severity == 'serious'")
    assert said["code"].tolist() == ["reads_group"] and "sex" not in run.study.names


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fairness": FAIRNESS | {"reference": {"sex": "w"}}}, "no group of 'sex'"),
        ({"fairness": FAIRNESS, "keep": ["sex"]}, "must then stay out"),
        ({"fairness": FAIRNESS, "target": "debt"}, "`fairness.cutoff` is for an outcome with two"),
        ({"fairness": {"columns": ["y"]}}, "names the target"),
    ],
)
def test_groups_that_cannot_be_compared_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        _ = small(book(200), **settings).segments


def test_the_report_names_its_reference_and_draws_no_conclusion(run, tmp_path):
    text = section(run, tmp_path, "Fairness")
    assert "sex: m (reference)" in text and "The favourable outcome is y = no." in text
    assert not re.search(r"complian|discriminat|\b(un)?fair\b", text)
