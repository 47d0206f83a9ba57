"""Each route to SHAP values agrees with the `shap` package."""

import json
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import xgboost

from modeldossier.importance.bench import Bench
from modeldossier.importance.shap import exact, sampled
from modeldossier.importance.shap.measure import Shap, engine_shares
from modeldossier.models.glm.model import Glm
from modeldossier.models.link import on_link
from modeldossier.seeds import stream
from modeldossier.tables import write_csv
from simulations.analyses import analyse
from simulations.challenge_trials import formula

pytestmark = pytest.mark.filterwarnings("ignore:LightGBM binary classifier")
SHAPED = {"interactions": [["a", "area"], ["a", "b"]], "glm": {"penalty": 0.001}}


def table(rows=120):
    """`b` goes with `a` and has gaps. There are 90 training rows."""
    rng = stream(0, "shap")
    frame = pd.DataFrame({"a": rng.normal(size=rows), "area": rng.choice(["n", "s", "w"], rows)})
    frame["b"] = frame["a"] + rng.normal(size=rows)
    eta = frame["a"] * (1 + (frame["area"] == "s") + frame["b"] / 2) - frame["b"]
    frame.loc[rng.random(rows) < 0.2, "b"] = np.nan
    return frame.assign(y=1 * (rng.logistic(size=rows) < eta))


def by_package(model, rows, background):
    """(rows, predictors, K), from every coalition and every background row."""

    def linear(values):
        copies = replace(rows.take(np.zeros(len(values), dtype=int)), values=values)
        if isinstance(model, Glm):
            return model.eta(copies)
        return on_link(model.family, model.predict(copies), model.probability_floor)

    # With three predictors, the kernel method tries every coalition, and so is exact.
    found = shap.KernelExplainer(linear, background.values).shap_values(
        rows.values, l1_reg=0, silent=True
    )
    return found.reshape(*rows.values.shape, -1)


def ranking(model, run):
    (found,) = Shap().compute(model, Bench(run.study, run.config)).rankings
    return found


@pytest.fixture(scope="module")
def shaped():
    return analyse(table(), predictors={"a": {"spline": 3}}, **SHAPED)


def test_the_glms_are_exact_with_curves_interactions_and_gaps(shaped):
    study, glm = shaped.study, shaped.glm
    assert len(glm.active_blocks) == 5
    expected = by_package(glm, study.test, study.train)
    assert exact.of_glm(glm, study.test, study.train) == pytest.approx(expected, abs=1e-9)
    assert ranking(glm, shaped).values == pytest.approx(np.abs(expected).mean(axis=(0, 2)))


def test_weights_count_as_repeated_background_rows():
    frame = table().assign(w=lambda f: 1 + (f["a"] > 0))
    run = analyse(frame, weights="w", **SHAPED)
    train, test = run.study.train, run.study.test
    repeated = train.take(np.arange(len(train)).repeat(1 + (train.values[:, 0] > 0)))
    expected = np.abs(by_package(run.glm, test, repeated))[..., 0]
    assert ranking(run.glm, run).values == pytest.approx(np.average(expected, 0, test.weights))


def test_several_classes_are_centred_and_averaged():
    run = analyse(table().assign(y=lambda f: np.where(f["a"] > 0.5, "top", f["y"])), **SHAPED)
    shares = by_package(run.glm, run.study.test, run.study.train)
    centred = shares - shares.mean(axis=2, keepdims=True)
    assert ranking(run.glm, run).values == pytest.approx(np.abs(centred).mean(axis=(0, 2)))


@pytest.mark.parametrize("kind", ["table", "dossier"])
def test_a_tables_and_an_earlier_dossiers_are_exact_with_interactions(shaped, tmp_path, kind):
    write_csv(shaped.rates["rating_table"], tmp_path / "card.csv")
    (tmp_path / "model.json").write_text(json.dumps(shaped.model_file))
    path = tmp_path / "card.csv" if kind == "table" else tmp_path
    run = analyse(table(), models={"card": {kind: path, "fitted_on": "train"}})
    (model,) = run.own_models
    rows, shares, background = engine_shares(model, Bench(run.study, run.config))
    assert background == 90
    assert shares == pytest.approx(by_package(shaped.glm, rows, run.study.train), abs=1e-8)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_boosters_are_those_of_the_tree_explainer(tmp_path, library):
    """Its columns are in another order than the table's, and it does not read `area`."""
    frame, file = table(), tmp_path / "model.json"
    seen = frame[["b", "a"]]
    if library == "lightgbm":
        settings = {"objective": "binary", "min_data_in_leaf": 5, "num_threads": 1, "verbose": -1}
        booster = lightgbm.train(settings, lightgbm.Dataset(seen, frame["y"]), 10)
    else:
        settings = {"objective": "binary:logistic", "nthread": 1}
        booster = xgboost.train(settings, xgboost.DMatrix(seen, frame["y"]), 10)
    booster.save_model(file)
    run = analyse(frame, models={"own": {library: file, "fitted_on": "all_rows"}})
    b, a = shap.TreeExplainer(booster).shap_values(seen.iloc[run.study.test.rows - 1]).T
    shares = engine_shares(run.own_models[0], Bench(run.study, run.config))[1][..., 0]
    assert shares == pytest.approx(np.column_stack([a, 0 * a, b]), abs=1e-6)
    found = ranking(run.own_models[0], run)
    assert found.values == pytest.approx([np.abs(a).mean(), 0, np.abs(b).mean()], abs=1e-6)
    assert "TreeSHAP" in found.measure.limit


def three_way(x):
    return x["a"] + x["a"] * np.nan_to_num(x["b"]) * (x["area"] == "s")


@pytest.mark.parametrize("kind", ["forest", "function"])
def test_sampled_ones_are_within_their_error_of_the_exact_ones(shaped, kind):
    study = shaped.study
    model = shaped.forest if kind == "forest" else formula(study, three_way)
    expected = by_package(model, study.test, study.train)
    drawn = sampled.draws(model, study.test, study.train, [0, 1, 2], stream(0, kind), count=1000)
    error = drawn.std(axis=1) / np.sqrt(1000)
    assert (np.abs(drawn.mean(axis=1) - expected) <= 4.5 * error + 1e-9).all()
    # With the usual 32 draws, what noise adds to the mean size is within what the interval allows.
    repeats = [sampled.sizes(part) for part in np.split(drawn[:, :992], 31, axis=1)]
    sizes, corrections = np.mean(repeats, axis=2).transpose(1, 0, 2)
    bias = sizes.mean(axis=0) - np.abs(expected).mean(axis=(0, 2))
    assert (np.abs(bias) < 1.96 * corrections.mean(axis=0) + 3 * sizes.std(axis=0) / 31**0.5).all()


def test_the_forests_are_sampled_only_when_asked_for(shaped):
    assert [each.model for each in shaped.shap.rankings] == ["glm"]
    asked = analyse(table(), forest={"trees": 10, "shap": True}).shap
    assert [each.model for each in asked.rankings] == ["glm", "forest"]
    assert "sampled" in asked.rankings[1].measure.limit


def test_one_outlier_among_the_test_rows_cannot_be_had_from_the_mean(shaped):
    frame = table()
    frame.loc[shaped.study.test.rows[0] - 1, "b"] = 300.0
    found = ranking((run := analyse(frame, glm={"penalty": 0.001})).glm, run)
    assert run.study.test.values[0, 2] == 300
    assert found.withheld.tolist() == [False, False, True] and np.isnan(found.estimate.low[2])
