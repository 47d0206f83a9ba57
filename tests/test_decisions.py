"""Cut-offs, swap sets, ROC and KS, and the back-test of grades."""

from dataclasses import replace

import numpy as np
import pytest
from lending import BANK, GRADES, book, held_rows, section, small
from scipy import stats

from modeldossier.errors import InputError
from modeldossier.evaluation.shares import Share, share_of
from simulations.comparison_trials import plain_sample

DECISION = {"cutoffs": [0.2, 0.1], "grades": "grade"}


@pytest.fixture(scope="module")
def run():
    return small(book(), models=BANK, subject="bank", decision=DECISION)


@pytest.fixture(scope="module")
def held(run):
    return held_rows(run, book()).assign(bad=lambda rows: rows["y"] == "yes")


def test_a_share_has_wilsons_interval_and_the_jeffreys_test():
    # prop.test(3, 40, correct = FALSE)$conf.int; pbeta(0.04, 3.5, 37.5)
    assert Share(3 / 40, 40).interval == pytest.approx((0.0258360257745882, 0.1986423352431054))
    assert Share(3 / 40, 40).jeffreys_p(0.04) == pytest.approx(0.130413613821433)


@pytest.mark.parametrize("events", [0, 12])
def test_a_borrowers_repeated_rows_count_about_once(events):
    bad = np.arange(100).repeat(6) < events
    sample, every = plain_sample(bad, cluster=np.arange(100).repeat(6)), np.ones(600, dtype=bool)
    assert 95 < share_of(sample, bad, every, batched=False).rows <= 100
    assert share_of(plain_sample(bad), bad, every, batched=False).rows == 600


def test_counted_rows_count_in_full_and_uneven_weights_do_not():
    bad, sizes, every = np.array([1, 0, 0]), np.array([10, 490, 500]), np.ones(3, dtype=bool)
    weighted = plain_sample(bad, 1.0 * sizes)
    assert share_of(replace(weighted, counts=sizes), bad, every, batched=True) == Share(
        pytest.approx(0.01), 1000
    )
    assert share_of(weighted, bad, every, batched=False).rows == pytest.approx(
        1e6 / (sizes @ sizes)
    )


def test_a_prediction_at_the_cutoff_is_declined(run, held):
    table = run.decisions["cutoffs"].query("basis == 'same_cutoff'")
    assert (held["pd"] == 0.1).sum() > 5 and len(table) == 6
    for row in table.itertuples():
        approved = held["pd" if row.model == "bank" else row.model] < row.cutoff
        assert (row.approved, row.approval_rate) == pytest.approx((approved.sum(), approved.mean()))
        assert row.bad_rate == pytest.approx(held["bad"][approved].mean())


def test_at_the_same_approval_rate_the_swap_sets_are_equal_in_size(run, held):
    where = "model == 'glm' and cutoff == 0.2 and basis == 'same_approval_rate'"
    before = held["pd"] < 0.2
    after = held["glm"].rank() <= before.sum()
    swaps = run.decisions["swaps"].query(where).set_index("swap")
    for swap, rows in (("in", after & ~before), ("out", before & ~after)):
        assert swaps.loc[swap, "rows"] == rows.sum() == (after ^ before).sum() / 2
        assert swaps.loc[swap, "bad_rate"] == pytest.approx(held["bad"][rows].mean())
    change = held["bad"][after].mean() - held["bad"][before].mean()
    assert run.decisions["cutoffs"].query(where)["difference"].item() == pytest.approx(change)


def test_ks_is_exact_and_the_roc_curve_has_no_step_for_a_few_rows(run, held):
    from sklearn.metrics import roc_curve

    for model, ks in run.decisions["ks"].set_index("model")["ks"].items():
        bad, good = held[model][held["bad"]], held[model][~held["bad"]]
        assert ks == pytest.approx(stats.ks_2samp(bad, good).statistic)
    curve = run.decisions["roc"].query("model == 'glm'")
    # 20 steps make 21 points, and each of the four cut-offs may displace one.
    assert len(curve) >= 17 and (curve["declined"].diff() * len(held)).min() > 4.5
    exact = np.column_stack(roc_curve(held["bad"], held["glm"], drop_intermediate=False)[:2])
    for point in curve[["good_declined", "bad_declined"]].to_numpy():
        assert np.abs(exact - point).sum(axis=1).min() < 1e-12


def test_two_cutoffs_do_not_give_away_the_rows_between_them(run, held):
    low, high = np.sort(held["glm"])[[300, 302]]
    again = small(book(), models=BANK, decision=DECISION | {"cutoffs": [low, high]})
    vars(again).update(evaluation=replace(run.evaluation, labels={"glm": "GLM"}))
    table = again.decisions["cutoffs"]
    assert table["approved"].tolist() == [300, 302]
    assert table["bad_rate"].isna().tolist() == [False, True]


def test_grades_rise_in_risk_and_the_understated_one_fails(run, held):
    table = run.decisions["grades"].query("model == 'bank'").set_index("grade")
    assert table.index.tolist() == [*GRADES, ""] and "grade" not in run.study.names
    for grade, rows in [*held.groupby("grade"), ("", held)]:
        bad = rows["bad"].sum()
        p = stats.beta.cdf(rows["pd"].mean(), bad + 0.5, len(rows) - bad + 0.5)
        assert table.loc[grade, ["rows", "bad", "p"]].tolist() == pytest.approx([len(rows), bad, p])
    assert table.index[table["p_adjusted"] < 0.05].tolist() == ["B"]
    stated = small(book(), decision=DECISION | {"order": GRADES[::-1]}).segments.grades
    assert stated.is_ordered and stated.labels == tuple(GRADES[::-1])
    assert "grade" in small(book(), decision=DECISION, keep=["grade"]).study.names


@pytest.mark.parametrize(
    ("scale", "kept"),
    [
        ("AAA AA+ AA AA- A BBB BB B", True),
        ("Aaa Aa1 Aa2 A1 Baa1 Ba1 B1 Caa", True),
        ("12 11 10 9 8 7 6 5", True),
        ("prime good fair weak poor bad worse worst", False),
    ],
)
def test_a_scale_keeps_its_order_where_chance_swaps_two_neighbours(scale, kept):
    frame, scale = book(800), scale.split()
    place = np.arange(800) % 8
    swapped = [0, 2, 1, 3, 4, 5, 6, 7]
    frame = frame.assign(grade=np.array(scale)[place], pd=0.05 + np.array(swapped)[place] / 20)
    run = small(frame, models=BANK, subject="bank", decision={"grades": "grade"})
    found = run.decisions["grades"].query("model == 'bank'")["grade"].tolist()[:-1]
    assert found == (scale if kept else [scale[index] for index in swapped])


def test_modelling_the_good_outcome_gives_the_same_decisions(run):
    frame = book().assign(pd=lambda rows: 1 - rows["pd"])
    # The tie changes sides with the event, so these cut-offs lie between the score's values.
    decision = {"cutoffs": [0.905], "grades": "grade", "favourable": "no"}
    turned = small(frame, positive="no", models=BANK, subject="bank", decision=decision)
    held = held_rows(turned, frame)
    row = turned.decisions["cutoffs"].query("model == 'bank' and basis == 'same_cutoff'").iloc[0]
    assert row["bad_rate"] == pytest.approx((held["y"][held["pd"] > 0.905] == "yes").mean())
    worst = turned.decisions["grades"].query("model == 'bank' and grade == 'B'").iloc[0]
    assert worst["predicted"] == pytest.approx(1 - held["pd"][held["grade"] == "B"].mean())


@pytest.mark.parametrize(
    ("outcome", "decision", "message"),
    [
        (lambda f: f["debt"] + f["noise"] ** 2, {}, "two classes, but the family is gaussian"),
        (lambda f: f["y"].map({"yes": "bad", "no": "good"}), {}, "Set `positive` to 'bad'"),
        (lambda f: f["y"], {"favourable": "paid"}, "the outcomes are 'no' and 'yes'"),
        (lambda f: f["y"], {"order": GRADES[1:]}, "`decision.order` lacks AAA"),
        (lambda f: f["y"], {"grades": "debt"}, "which has 200 values"),
        (lambda f: f["y"], {"grades": "grad"}, "Did you mean 'grade'"),
    ],
)
def test_what_cannot_be_decided_is_refused(outcome, decision, message):
    with pytest.raises(InputError, match=message):
        _ = small(book(200).assign(y=outcome), decision=DECISION | decision).segments


def test_the_report_states_its_rules(run, tmp_path):
    text = section(run, tmp_path, "Decisions")
    assert "y = yes is below the cut-off, and declined if it is at the cut-off or above it" in text
    assert "only for the applicants who were accepted" in text
    assert (tmp_path / "roc.svg").exists() and (tmp_path / "grades.svg").exists()
