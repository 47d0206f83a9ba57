"""Own models predict what their own libraries do, and shuffle as brute force does."""

from dataclasses import replace

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from own_cases import INPUTS, audit, loans, notes, predictions
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from modeldossier.errors import InputError
from modeldossier.models.own.engine import Engine
from modeldossier.models.replacement import Replacement

OLD = loans(seed=1)
NEW = loans().iloc[:, ::-1].copy()
NEW.loc[:14, "area"] = "harbour"
NEW.loc[15:17, "area"] = "CITY"
# None of what this study makes of the columns may reach the model.
STUDY = {
    "factors": ["grade"],
    "exclude": ["owner"],
    "predictors": {"score": {"missing": ["-4"]}, "age at entry": {"range": [21, 70]}},
}
LEVELS = {"area": ["town", "farm", "city"], "grade": [30, 10, 20]}


def typed(frame, ordered=False):
    known = {name: frame[name].where(frame[name].isin(LEVELS[name])) for name in LEVELS}
    coded = {name: pd.Categorical(known[name], LEVELS[name], ordered) for name in LEVELS}
    return frame[INPUTS].assign(**coded)


def fit_lightgbm(path, rows, outcome, init_score=None, **settings):
    settings = {"objective": "binary", "verbose": -1, "min_data_per_group": 5} | settings
    data = lightgbm.Dataset(rows, outcome, init_score=init_score, params=settings)
    booster = lightgbm.train(settings | {"num_threads": 1, "num_leaves": 12}, data, 15)
    booster.save_model(path / "model.txt")
    return booster, {"lightgbm": path / "model.txt"}


def assert_equal(run, expected, tolerance=1e-9):
    found = predictions(run)
    np.testing.assert_allclose(found, np.reshape(expected, found.shape), rtol=tolerance, atol=0)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"zero_as_missing": True, "sigmoid": 1.7},
        {"use_missing": False},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6},
        {"objective": "multiclass", "num_class": 3},
        {"linear_tree": True},
    ],
)
def test_lightgbm_predicts_and_shuffles_as_the_library_does(tmp_path, monkeypatch, settings):
    target = "kind" if "num_class" in settings else "y"
    outcome = pd.factorize(OLD[target], sort=True)[0]
    booster, model = fit_lightgbm(tmp_path, typed(OLD), outcome, **settings)
    run = audit(NEW, model, target, **STUDY)
    assert_equal(run, booster.predict(typed(NEW)))

    test, names, own = run.study.test, run.study.names, run.own_models[0]
    sets = [["score"], ["area", "age at entry"], ["grade"], ["noise"]]
    donors = np.random.default_rng(0).integers(len(test), size=(len(test), len(sets), 3))
    if "linear_tree" not in settings:
        monkeypatch.delattr(Engine, "replacer")
    job = Replacement(test, [list(map(names.index, each)) for each in sets], donors)
    after = own.replacer(job)(slice(5, len(test)))[1]
    rows = typed(NEW).iloc[test.rows - 1]
    for index, each in enumerate(sets):
        lent = {name: rows[name].array[donors[:, index, 2]] for name in each if name in rows}
        expected = booster.predict(rows.assign(**lent)).reshape(len(rows), -1)
        np.testing.assert_allclose(after[:, index, 2], expected[5:], rtol=1e-10)


def test_what_importance_cannot_cover_is_disclosed(tmp_path):
    booster, model = fit_lightgbm(tmp_path, typed(OLD, ordered=True), OLD["y"])
    run = audit(NEW, model, **STUDY)
    assert_equal(run, booster.predict(typed(NEW, ordered=True)))
    assert notes(run)["uncovered_inputs"].predictors == ("owner",)
    assert set(notes(run)["unread_predictors"].predictors) == {"noise", "years"}
    assert "does not know in 18 rows" in notes(run)["own_model"].text

    test, j = run.study.test, run.study.names.index("area")
    values = test.values.copy()
    values[:, j] = run.study.plain.blocks[j].inputs[0].levels.index("city")
    expected = booster.predict(
        typed(NEW.assign(area=NEW["area"].where(NEW["area"] == "CITY", "city")), True)
    )
    found = run.own_models[0].predict(replace(test, values=values))
    np.testing.assert_allclose(found[:, 0], expected[test.rows - 1], rtol=1e-9)


def test_a_booster_without_names_or_levels_needs_them_from_the_config(tmp_path):
    def coded(frame):
        return np.column_stack([frame["score"], typed(frame)["area"].cat.codes.replace(-1, np.nan)])

    booster, model = fit_lightgbm(tmp_path, coded(OLD), OLD["y"])
    with pytest.raises(InputError, match=r"`models.own`: It has no names for its 2 inputs"):
        predictions(audit(NEW, model))
    model["inputs"] = ["score", "area"]
    with pytest.raises(InputError, match=r"takes 'area' as a number.*'harbour' in row 1\b"):
        predictions(audit(NEW, model))
    model["categories"] = {"area": LEVELS["area"]}
    assert_equal(audit(NEW, model), booster.predict(coded(NEW)))


@pytest.mark.parametrize(
    ("frame", "target", "message"),
    [
        (NEW.rename(columns={"score": "scores"}), "y", "reads 'score'.*Did you mean 'scores'"),
        (NEW.assign(area=NEW["area"].str[:1]), "y", "knows 'area' by the levels town, farm"),
        (NEW, "claims", "objective is binary, which is not one for a Poisson"),
        (NEW.assign(y=1 - NEW["y"]), "y", 'seems to predict the other class. Set `event: "0"`'),
    ],
)
def test_a_booster_that_does_not_fit_the_table_is_refused(tmp_path, frame, target, message):
    model = fit_lightgbm(tmp_path, typed(OLD), OLD["y"])[1]
    with pytest.raises(InputError, match=message):
        predictions(audit(frame, model, target, family="poisson" if target == "claims" else None))


def test_the_order_of_classes_is_the_configs_or_else_checked(tmp_path):
    order = ["low", "mid", "high"]
    outcome = OLD["kind"].map(order.index)
    booster, model = fit_lightgbm(
        tmp_path, typed(OLD), outcome, objective="multiclass", num_class=3
    )
    with pytest.raises(InputError, match="far better in another order"):
        predictions(audit(NEW, model, "kind"))
    run = audit(NEW, model | {"classes": order}, "kind")
    assert_equal(run, booster.predict(typed(NEW))[:, list(map(order.index, run.study.classes))])


def test_boosters_take_the_exposure_as_they_were_fitted_with_it(tmp_path):
    study = {"target": "claims", "exposure": "years", "family": "poisson"}
    margin = np.log(OLD["years"])
    booster, model = fit_lightgbm(tmp_path, typed(OLD), OLD["claims"], margin, objective="poisson")
    assert_equal(audit(NEW, model, **study), booster.predict(typed(NEW)) * NEW["years"])

    booster, model = fit_lightgbm(tmp_path, typed(OLD), OLD["claims"], objective="poisson")
    with pytest.raises(InputError, match="`includes_exposure: true` if totals"):
        predictions(audit(NEW, model, **study))

    fitted = xgboost.XGBRegressor(
        objective="count:poisson", n_estimators=10, enable_categorical=True, n_jobs=1
    ).fit(typed(OLD), OLD["claims"], base_margin=margin)
    fitted.save_model(tmp_path / "model.ubj")
    model = {"xgboost": tmp_path / "model.ubj"}
    with pytest.raises(InputError, match="base_margin: true"):
        predictions(audit(NEW, model, **study))
    expected = fitted.predict(typed(NEW), base_margin=np.log(NEW["years"]))
    assert_equal(audit(NEW, model | {"base_margin": True}, **study), expected, 1e-6)


@pytest.mark.parametrize("encode", [typed, lambda frame: pd.get_dummies(typed(frame))])
@pytest.mark.parametrize("target", ["y", "kind"])
def test_xgboost_predicts_as_the_library_does_at_its_best_round(tmp_path, encode, target):
    outcome = pd.factorize(OLD[target], sort=True)[0]
    fitted = xgboost.XGBClassifier(enable_categorical=True, early_stopping_rounds=3, n_jobs=1)
    rows = encode(OLD)
    fitted.fit(rows[:400], outcome[:400], eval_set=[(rows[400:], outcome[400:])], verbose=False)
    fitted.save_model(tmp_path / "model.json")
    run = audit(NEW, {"xgboost": tmp_path / "model.json"}, target, **STUDY)
    assert_equal(run, fitted.predict_proba(encode(NEW))[:, int(target == "y") :], 1e-6)

    own = run.own_models[0]
    frame = own.frame(run.study.test)
    total = np.sum(list(own.engine.contributions(frame).values()), axis=0)
    np.testing.assert_allclose(own.family.mean(total), own.predict(run.study.test), atol=1e-5)


def fit_booster(library, path, rows, outcome):
    if library == "lightgbm":
        booster, model = fit_lightgbm(path, rows, outcome)
        return booster.predict, model
    fitted = xgboost.XGBClassifier(n_estimators=8, n_jobs=1).fit(rows, outcome)
    fitted.save_model(path / "model.json")
    return lambda new: fitted.predict_proba(new)[:, 1], {"xgboost": path / "model.json"}


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_blank_gets_the_code_that_it_had_in_the_fit(tmp_path, library):
    def coded(frame):
        return frame[INPUTS].assign(area=typed(frame)["area"].cat.codes)

    predict, model = fit_booster(library, tmp_path, coded(OLD), OLD["y"])
    model["categories"] = {"area": LEVELS["area"]}
    if library == "xgboost":
        with pytest.raises(InputError, match="`missing_code: -1`"):
            predictions(audit(NEW, model))
        model["missing_code"] = -1
    assert_equal(audit(NEW, model), predict(coded(NEW))[:, None], 1e-6)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_table_may_lack_a_level_that_has_a_column_of_ones_and_zeros(tmp_path, library):
    rows = pd.get_dummies(OLD[INPUTS], dummy_na=True)
    predict, model = fit_booster(library, tmp_path, rows, OLD["y"])
    new = loans().query("area != 'farm'")
    flags = pd.get_dummies(new[INPUTS], dummy_na=True).reindex(columns=rows.columns, fill_value=0)
    assert_equal(audit(new, model), predict(flags)[:, None], 1e-6)
    with pytest.raises(InputError, match="no input for 'rural'"):
        predictions(audit(loans().replace("farm", "rural"), model))
    model = fit_booster(library, tmp_path, rows.assign(area_size=OLD["noise"]), OLD["y"])[1]
    with pytest.raises(InputError, match="'area_size', which is not a column"):
        predictions(audit(loans(), model))


def pipeline(frame):
    steps = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["area", "grade"]),
        (SimpleImputer(), ["score", "age at entry"]),
    )
    outcome = np.where(OLD["y"], "bad", "good")
    return make_pipeline(steps, LogisticRegression(solver="newton-cholesky")).fit(frame, outcome)


@pytest.mark.parametrize("zipmap", [True, False])
def test_an_onnx_pipeline_predicts_as_scikit_learn_does(tmp_path, zipmap):
    def plain(frame):
        types = {"score": "f4", "age at entry": "f4", "area": object}
        return frame[INPUTS[:4]].fillna({"area": ""}).astype(types)

    fitted = pipeline(plain(OLD))
    graph = to_onnx(fitted, plain(OLD)[:1], options={"zipmap": zipmap})
    (tmp_path / "model.onnx").write_bytes(graph.SerializeToString())
    frame = NEW.assign(y=np.where(NEW["y"], "bad", "good"))
    run = audit(frame, {"onnx": tmp_path / "model.onnx"}, positive="bad", **STUDY)
    np.testing.assert_allclose(
        predictions(run)[:, 0], fitted.predict_proba(plain(NEW))[:, 0], atol=1e-6
    )


SCRIPT = """
import joblib
import numpy as np

MODEL = joblib.load("saved/model.joblib")

def predict(rows):
    print("called")
    assert "y" not in rows and rows["grade"].dtype == "int64" and rows["owner"].dtype == bool
    if rows["noise"].iloc[0] == 77:
        return 1 / (1 + np.exp(rows["years"] - rows["years"].mean()))
    if rows["noise"].iloc[0] == 88:
        open(ELSEWHERE).close()
    return MODEL.predict_proba(rows)[:, 0]
"""


def test_a_function_sees_the_columns_as_pandas_reads_them_and_only_sealed_files(tmp_path):
    fitted, saved = pipeline(OLD[INPUTS]), tmp_path / "saved" / "model.joblib"
    saved.parent.mkdir()
    joblib.dump(fitted, saved)
    (tmp_path / "f.py").write_text(f"{SCRIPT}\nELSEWHERE = {str(saved)!r}")
    model = {"python": f"{tmp_path}/f.py:predict", "files": [saved]}
    run = audit(NEW, model, evidence="core", glm={"penalty": 0.01}, **STUDY)
    assert_equal(run, fitted.predict_proba(NEW)[:, 0])
    assert set(run.own_models[0].used) == set(INPUTS) - {"owner"}
    assert run.measure("permutation", "own")["noise"] == 0
    with pytest.raises(InputError, match="another prediction when it is called with other rows"):
        predictions(audit(NEW.assign(noise=77), model))
    with pytest.raises(InputError, match=r"opens .*model\.joblib, which is not sealed"):
        predictions(audit(NEW.assign(noise=88), model))


def test_no_pickle_is_loaded_whatever_its_name(tmp_path):
    joblib.dump({}, tmp_path / "model.txt")
    with pytest.raises(InputError, match=r"is a pickle.*python:"):
        predictions(audit(NEW, {"lightgbm": tmp_path / "model.txt"}))
    with pytest.raises(ValueError, match="loads no pickle"):
        audit(NEW, {"xgboost": "model.joblib"})
