"""With `test_fraction: 0`, no held-out figure comes from a model that saw its rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from report_inputs import through_csv
from runs import dossier, write_analysis, write_table
from sklearn.metrics import roc_auc_score
from test_refit_script import run_r, write_dossier
from test_report_content import document

from modeldossier.commands.init import starter_config
from modeldossier.errors import DossierError, InputError
from modeldossier.evaluation.held_out import forecast
from modeldossier.findings.checks import run_checks
from modeldossier.importance.bench import Bench
from modeldossier.models.by_fold import held_parts
from modeldossier.study import outer_folds
from simulations.analyses import analyse

NONE = {"test_fraction": 0}
QUICK = {"split": NONE, "evidence": "core", "forest": {"trees": 10}, "glm": {"folds": 3}}


@pytest.fixture(autouse=True)
def two_rounds_of_five(monkeypatch):
    monkeypatch.setattr(outer_folds, "_PLANS", ((10_000, 5, 2),))


def run(frame, **settings):
    return analyse(frame, **QUICK | settings)


def table(rows=120, predictors=3, effect=1.0):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, predictors))).add_prefix("x")
    return frame.assign(y=effect * frame["x0"] + rng.normal(size=rows))


def events(frame):
    return frame.assign(y=1 * (frame["y"] > 0.3))


@pytest.mark.parametrize("shapes", ["linear", pytest.param("auto", marks=pytest.mark.slow)])
def test_a_rows_own_outcome_never_reaches_its_prediction(shapes):
    frame, glm = table(), {"folds": 3, "shapes": shapes}
    moved = frame.assign(y=frame["y"].mask(frame.index == 7, 6.0))
    before, after = (run(each, glm=glm).evaluation.forecasts for each in (frame, moved))
    for model in ("glm", "forest", "null"):
        change = np.abs(after[model].values - before[model].values)
        assert not change[:, 7].any()
        assert (change > 0).mean() > 0.5


def test_a_fold_is_learned_just_as_if_it_were_the_test_rows():
    frame = events(table(150))
    frame["kind"] = np.resize(list("aaaabbbbcabababd"), len(frame))
    frame.loc[::9, "x1"], frame["fold"] = np.nan, frame.index % 4
    settings = {
        "glm": {"fold_column": "fold"},
        "predictors": {"x0": {"spline": 3}, "x2": {"bands": 3}},
        "min_level_rows": 1,
    }
    whole = run(frame, **settings)
    rows, _ = held_parts(whole.study, whole.glm)[1][2]
    sides = np.where(frame.index.isin(rows), "test", "train")
    split = run(frame.assign(side=sides), split={"column": "side"}, **settings)
    assert split.glm.selected.any()
    for model in ("glm", "forest"):
        found = whole.evaluation.forecasts[model].values[1, rows]
        assert found == pytest.approx(split.evaluation.predictions[model], abs=1e-7)


def test_models_that_memorize_noise_show_nothing_in_any_held_out_table():
    frame = events(table(150, 25, effect=0)).assign(side=np.resize(["a", "b"], 150))
    settings = {"glm": {"folds": 3, "penalty": 0.002}, "forest": {"trees": 20, "min_leaf": 1}}
    found = run(frame, subgroups=["side"], **settings)
    for model in (found.glm, found.forest):
        assert roc_auc_score(frame["y"], model.predict(found.study.train)[:, 0]) > 0.72
    tables = found.tables
    scores = tables["performance"].query("model != 'null'")
    assert (scores.query("metric == 'auc'")["low"] < 0.5).all()
    assert (scores.query("metric == 'deviance_explained'")["value"] < 0).all()
    assert scores.query("metric == 'actual_over_expected' and subgroup == ''").empty
    assert (tables["calibration"].groupby("model")["actual"].last() < 0.7).all()
    assert tables["importance"].query("measure == 'permutation'")["low"].max() < 0


def test_the_folds_intercepts_put_no_rows_in_order():
    found = run(table(effect=0), glm={"folds": 3, "penalty": 10})
    raw = found.evaluation.forecasts["glm"].values[0, :, 0]
    assert np.corrcoef(raw, found.study.test.y[:, 0])[0, 1] < -0.05
    assert found.evaluation.overall("gini").at["glm", "value"] == 0
    assert len(found.evaluation.tables["calibration"].query("model == 'glm'")) == 1


def test_the_auc_comes_from_pairs_within_a_fold():
    found = run(events(table(effect=0.4)))
    y, predicted = found.study.test.y[:, 0], found.evaluation.forecasts["glm"].values[..., 0]
    aucs, pairs = [], []
    for repeat, parts in enumerate(held_parts(found.study, found.glm)):
        for rows, _ in parts:
            aucs.append(roc_auc_score(y[rows], predicted[repeat, rows]))
            pairs.append(y[rows].var() * len(rows))
    reported = found.evaluation.overall("auc").at["glm", "value"]
    assert reported == pytest.approx(np.average(aucs, weights=pairs)) and reported > 0.5


def test_each_row_is_shuffled_in_the_model_that_never_saw_it():
    found = run(table())
    bench, test = Bench(found.study, found.config), found.study.test
    lenders = bench.donors.index[:, 0]
    for model in (found.glm, found.forest):
        before, rises = forecast(found.study, model).values, []
        for repeat, parts in enumerate(held_parts(found.study, model)):
            for rows, own in parts:
                for lender in lenders[rows].T:
                    part = test.take(rows)
                    part.values[:, 0] = test.values[lender, 0]
                    squares = [(part.y - p) ** 2 for p in (own.predict(part), before[repeat, rows])]
                    rises += list(np.subtract(*squares))
        assert found.measure("permutation", model.name)["x0"] == pytest.approx(np.mean(rises))


def test_units_stay_whole_and_events_are_spread():
    frame = table(200).assign(unit=np.arange(200) // 4)
    frame["y"] = 1 * (frame.index % 20 == 0)
    folds = run(frame, split=NONE | {"group": "unit"}).study.outer_folds
    assert not np.ptp(folds.reshape(2, 50, 4), axis=2).any()
    assert all(np.bincount(each, frame["y"]).tolist() == [2] * 5 for each in folds)
    assert (folds[0] != folds[1]).any()


def test_a_fold_model_that_saw_its_rows_fails_a_check():
    found = run(table())
    leaky = replace(found.glm, by_fold=((found.glm,) * 5,) * 2)
    with pytest.raises(DossierError, match="fold_training_rows"):
        run_checks(found.study, leaky, found.published, found.model_file, found.evaluation, {})


def test_the_results_do_not_depend_on_the_cores_or_on_a_final_fit():
    one, other = run(events(table())), run(events(table()), threads=3, final_fit="all_rows")
    for name, each in one.tables.items():
        pd.testing.assert_frame_equal(each, other.tables[name], check_exact=True)


def test_a_frozen_model_is_judged_on_every_row_with_no_widening():
    frame = events(table())
    frame["p"] = 1 / (1 + np.exp(-frame["x0"]))
    found = run(frame, models={"old": {"column": "p", "fitted_on": "other_data"}}).evaluation
    assert found.overall("auc").at["old", "value"] == pytest.approx(
        roc_auc_score(frame["y"], frame["p"])
    )
    assert list(found.overall("actual_over_expected").index) == ["old"]
    seen = run(frame, models={"old": {"column": "p", "fitted_on": "train"}}).evaluation
    assert seen.in_sample == {"old"}


def test_censored_noise_is_not_predicted():
    frame = table(150, 10, effect=0).assign(t=np.random.default_rng(1).exponential(size=150))
    found = run(events(frame), follow_up="t", forest={"trees": 20, "min_leaf": 1})
    assert not any(found.evaluation.better_than_mean.values())
    assert found.disclosed("small_sample")


def test_the_report_counts_each_row_once_and_speaks_of_no_test_rows(tmp_path):
    frame = table(150).assign(e=0.5, y=lambda f: np.round(np.exp(f["y"] / 2)))
    frame.loc[::9, "x1"] = np.nan
    found = run(frame, exposure="e", evidence="full", permutation={"max_rows": 100})
    facts = found.tables["summary"].set_index("key")["fact"]
    assert facts[["rows", "rows_train", "rows_test"]].tolist() == ["150", "150", "0"]
    assert float(facts["actual_train"]) + float(facts["actual_test"]) == frame["y"].sum()
    assert set(found.tables["split"]["sample"]) == {"train"}
    assert found.tables["sensitivity"]["test_loss"].isna().all()
    text = document(through_csv(found.tables, tmp_path))
    assert "2 rounds of 5-fold nested cross-validation" in text
    assert not re.findall(r"(?i).*\btest\s(?:row|set|loss|point|pred).*", text)


@pytest.mark.parametrize("other", [{"column": "a"}, {"time": "a"}, {"key": ["a"]}])
def test_a_key_that_holds_rows_out_is_refused(other):
    with pytest.raises(ValidationError, match=f"holds no row out, but `{next(iter(other))}`"):
        run(table(), split=NONE | other)


def test_too_few_rows_or_events_are_refused():
    with pytest.raises(InputError, match="Too few rows: 17, where at least 18"):
        _ = run(table(17)).study
    with pytest.raises(InputError, match="in 5 of 120 rows, where at least 6"):
        _ = run(table().assign(y=1 * (np.arange(120) < 5))).study


@pytest.mark.parametrize(
    ("rows", "share", "proposed"), [(900, 0.5, "0 "), (3000, 0.1, "0 "), (3000, 0.3, "0.25")]
)
def test_init_proposes_it_for_few_rows_or_few_events(tmp_path, rows, share, proposed):
    frame = table(rows)
    frame.assign(y=1 * (frame["y"].rank(pct=True) <= share)).to_csv(tmp_path / "t.csv", index=False)
    assert f"test_fraction: {proposed}" in starter_config(tmp_path / "t.csv", "y")


def test_r_finds_the_same_model_on_all_rows(tmp_path):
    write_dossier(tmp_path / "d", events(table()), target="y", split=NONE)
    done = run_r(tmp_path / "d")
    assert (done.returncode, done.stdout.count("agrees")) == (0, 3), done.stdout + done.stderr


@pytest.mark.slow
def test_the_command_runs_scores_replays_and_refreshes(tmp_path):
    config = write_analysis(tmp_path, split=NONE, predictors={"age": {"spline": 3}})
    dossier("run", config, cwd=tmp_path)
    first = (tmp_path / "results/latest").resolve()
    dossier("score", first, "loans.csv", "--output", "scores.csv", cwd=tmp_path)
    dossier("verify", first, "--replay", "--data", "loans.csv", cwd=tmp_path)
    old = pd.read_csv(tmp_path / "loans.csv")
    write_table(tmp_path / "loans.csv", seed=1)
    new = pd.read_csv(tmp_path / "loans.csv")
    new["customer"] += "n"
    pd.concat([old, new]).to_csv(tmp_path / "loans.csv", index=False)
    dossier("refresh", config, cwd=tmp_path)
    frozen = pd.read_csv(tmp_path / "results/latest/tables/frozen_performance.csv")
    before = pd.read_csv(first / "tables/performance.csv").query("model == 'glm'")
    now = frozen.set_index("metric").loc["auc"]
    assert now["rows"] == 240
    assert now["before"] == before.set_index("metric").at["auc", "value"]
