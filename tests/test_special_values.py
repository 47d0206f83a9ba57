"""A column's own `missing`, `special` and `range`, from the fit to scoring and refresh."""

import re

import numpy as np
import pandas as pd
import pytest
from report_edits import MODELS
from report_inputs import PROVENANCE, through_csv

from modeldossier.config.load import dump_config, load_config, read_resolved
from modeldossier.config.refresh import RefreshOptions
from modeldossier.config.report import ReportOptions
from modeldossier.errors import InputError
from modeldossier.evaluation.curves import curves_table
from modeldossier.models.glm.scoring import score_table, used_predictors
from modeldossier.refresh.bins import Population, bins_table
from modeldossier.refresh.drift import drift_table
from modeldossier.refresh.impact import Gauge
from modeldossier.refresh.watched import Watched
from modeldossier.report.contents import Contents
from modeldossier.report.figures.effects import curves
from modeldossier.report.source import fill
from modeldossier.workflow.job import restrict
from simulations.analyses import analyse

ROWS = 800
SIDE = {"split": {"column": "side"}}
EXACT = SIDE | {"glm": {"penalty": 0, "folds": 3}, "evidence": "core"}
BUREAU = {"score": {"special": [-999, -998]}}


def loans(no_file=-999, thin_file=-998):
    """The outcome falls by 0.01 a point. No file adds 2, and a thin one takes off 1."""
    rng = np.random.default_rng(0)
    score, kind = rng.normal(620, 70, ROWS).round(), rng.choice(4, ROWS, p=[0.7, 0.1, 0.1, 0.1])
    x = rng.normal(size=ROWS)
    y = np.choose(kind, [-0.01 * (score - 620), 2, -1, 0.5]) + 0.3 * x + rng.normal(0, 0.3, ROWS)
    score = np.choose(kind, [score, no_file, thin_file, np.nan])
    side = np.where(np.arange(ROWS) % 4, "train", "test")
    return pd.DataFrame({"score": score, "x": x, "y": y, "side": side})


def effects(found):
    return found.coefficients["effects"].set_index(["predictor", "level"])["coefficient"]


@pytest.fixture(scope="module")
def found():
    return analyse(loans(), predictors=BUREAU, **EXACT)


def test_the_coefficients_are_those_of_least_squares_on_columns_built_by_hand(found):
    train = loans().query("side == 'train'")
    amounts = train["score"].where(train["score"] > 0)
    flags = [train["score"].isna(), train["score"] == -999, train["score"] == -998]
    design = np.column_stack([amounts.fillna(amounts.mean()), *flags, train["x"], train["x"] ** 0])
    expected = np.linalg.lstsq(design, train["y"], rcond=None)[0][:-1]
    assert effects(found).to_numpy() == pytest.approx(expected, abs=1e-7)
    assert list(effects(found)["score"].index) == [
        "",
        "(missing)",
        "(special -999)",
        "(special -998)",
    ]
    assert expected == pytest.approx([-0.01, 0.5, 2, -1, 0.3], rel=0.2)
    assert set(found.tables["checks"]["status"]) == {"pass"}
    rows = int(flags[1].sum())
    assert f"-999 ({rows} training rows, " in found.disclosed("special_values")
    assert not found.disclosed("extrapolation")


def test_no_result_depends_on_which_numbers_serve_as_the_codes():
    """If a code were used as an amount anywhere, some table would change with it."""
    settings = SIDE | {"glm": {"folds": 3}, "rules": {"trees": 10}}
    first = analyse(loans(), predictors=BUREAU, **settings).tables
    codes = {"score": {"special": [9999999, 620.5]}}
    second = analyse(loans(9999999, 620.5), predictors=codes, **settings).tables
    assert {"verdicts", "curves", "rule_beta"} <= first.keys()
    for name, table in first.items():
        other = second[name].replace({"9999999": "-999", r"620\.5": "-998"}, regex=True)
        other = other.replace({key: {9999999: -999, 620.5: -998} for key in ("upper", "at")})
        pd.testing.assert_frame_equal(table, other, check_categorical=False, obj=name)
    assert set(first["importance"]["predictor"]) == {"score", "x"}


def test_both_models_give_each_code_its_own_point_beside_the_curve(found):
    curve = curves_table(found.study, [found.glm, found.forest], [0], seed=1)
    assert curve["x"].dropna().between(450, 800).all()
    points = curve[curve["x"].isna()].set_index("level")
    assert list(points.index) == ["(special -999)", "(special -998)"]
    assert points["glm"].to_numpy() == pytest.approx([2, -1], abs=0.15)
    assert points["forest"].to_numpy() == pytest.approx([2, -1], abs=0.5)


def test_page_one_and_the_effects_give_each_code_its_effect(tmp_path):
    found = analyse(loans(), predictors=BUREAU, **EXACT | {"evidence": "full"})
    contents = Contents(through_csv(found.tables, tmp_path), MODELS)
    source = fill(contents, PROVENANCE, ReportOptions())
    text = re.sub("QX([0-9a-f]+)XQ", lambda hex: bytes.fromhex(hex[1]).decode(), source.qmd)
    cell = re.search(r"\| score \| (\S+) per SD; (\S+) if -999; (\S+) if -998; 1 more \|", text)
    sizes = [float(size.replace("−", "-")) for size in cell.groups()[1:]]
    assert sizes == pytest.approx(effects(found)["score"].iloc[2:].tolist(), abs=0.01)
    assert "| score: (special -998) |" in text
    panel = curves(contents, source.figures["curves"][1]).axes[0]
    assert [label.get_text() for label in panel.texts] == ["-999", "-998"]
    assert 400 < panel.get_xlim()[0] < panel.get_xticks().max() < 800


def test_a_sign_limit_holds_the_slope_and_leaves_the_codes_free():
    glm = {"limits": {"score": "positive"}, "folds": 3}
    notes = {"score": BUREAU["score"] | {"expected_sign": "positive"}}
    found = analyse(loans(), predictors=notes, evidence="core", glm=glm, **SIDE)
    score = effects(found)["score"]
    assert (score[""], round(score["(special -999)"]), round(score["(special -998)"])) == (0, 2, -1)
    assert not found.disclosed("sign_contradicted")


def test_codes_that_two_columns_share_do_not_correlate_them():
    frame = loans()
    frame["other"] = frame["score"].where(frame["score"] < 0, frame["x"].to_numpy()[::-1])
    notes = BUREAU | {"other": BUREAU["score"]}
    assert frame["score"].corr(frame["other"]) > 0.99
    assert analyse(frame, predictors=notes, **SIDE).study.correlation.groups == ()


def test_model_json_scores_codes_gaps_and_values_outside_the_range():
    found = analyse(loans(), predictors={"score": BUREAU["score"] | {"range": [300, 900]}}, **EXACT)
    model, effect = found.model_file, effects(found)["score"]
    fill = model["predictors"][0]["fill"]
    scores = [fill, 300, 900, -999, -998, np.nan, 299, 901, -997]
    predicted = score_table(model, pd.DataFrame({"score": scores, "x": 0.0}))["prediction"]
    expected = [effect[""] * (300 - fill), effect[""] * (900 - fill), *effect.iloc[2:]]
    expected += [effect["(missing)"]] * 4
    assert (predicted[1:] - predicted[0]).to_numpy() == pytest.approx(expected)


def test_a_predictor_whose_only_effect_is_that_of_a_code_is_in_use(found):
    score = found.model_file["predictors"][0] | {"coefficient": [0.0], "missing": [0.0]}
    assert used_predictors(found.model_file | {"predictors": [score]}) == {"score"}


def test_a_code_with_too_few_rows_counts_as_missing_and_that_is_disclosed():
    rare, blank = loans(), loans()
    rare.loc[1:3, "score"], blank.loc[1:3, "score"] = -997, np.nan
    found = analyse(rare, predictors={"score": {"special": [-999, -998, -997]}}, **EXACT)
    plain = analyse(blank, predictors=BUREAU, **EXACT)
    assert found.glm.original == pytest.approx(plain.glm.original)
    assert found.forest.predict(found.study.train) == pytest.approx(
        plain.forest.predict(plain.study.train)
    )
    assert "-997 (3 training rows, 0 test rows)" in found.disclosed("pooled_special_values")
    entry = found.model_file["predictors"][0]
    assert entry["special"]["-997"] == entry["missing"]


def test_a_column_of_nothing_but_codes_contrasts_them():
    frame = loans().dropna().query("score < 0")
    found = analyse(frame, predictors=BUREAU, **EXACT)
    assert effects(found)["score"].to_dict() == {"(special -998)": pytest.approx(-3, abs=0.2)}
    assert "has no ordinary value" in found.disclosed("special_values")
    assert set(found.tables["checks"]["status"]) == {"pass"}


def test_a_value_outside_the_range_gives_the_fit_of_a_blank_and_is_counted(found):
    frame = loans()
    gaps = frame.index[frame["score"].isna()][:7]
    frame.loc[gaps, "score"] = 7000 + gaps
    ranged = analyse(frame, predictors={"score": BUREAU["score"] | {"range": [0, 900]}}, **EXACT)
    assert ranged.glm.original == pytest.approx(found.glm.original)
    assert "0 to 900, in 7 rows" in ranged.disclosed("outside_range")


def test_99_can_mean_missing_in_one_column_only():
    frame = loans().assign(children=np.arange(ROWS) % 5, age=np.arange(ROWS) % 83 + 17)
    frame = frame.drop(columns="score").replace({"children": {4: 99}})
    found = analyse(frame, predictors={"children": {"missing": ["99"]}}, **EXACT)
    blank = analyse(frame.replace({"children": {99: np.nan}}), **EXACT)
    assert found.glm.original == pytest.approx(blank.glm.original)
    assert found.study.train.values[:, found.study.names.index("age")].max() == 99


def test_drift_counts_each_code_in_a_bin_of_its_own(found):
    old, model = loans()[["score", "x"]], found.model_file
    bins = bins_table(Watched(model), Population(old, np.arange(ROWS)))
    own = bins[bins["predictor"] == "score"]
    assert own["rows"].iloc[:2].tolist() == [(old["score"] == code).sum() for code in (-999, -998)]
    assert own["upper"].iloc[2] > 450
    new = {"table": Population(old.replace(-998, -999), np.arange(ROWS))}
    gauge = Gauge(Watched(model), {}, 1.0, 0)
    drift = drift_table({"bins": bins}, gauge, new, RefreshOptions(), level=0.05, min_level_rows=10)
    score = drift.set_index("predictor").loc["score"]
    assert score["review"]
    assert "has the special value -999" in score["detail"]


@pytest.mark.parametrize(
    ("notes", "message"),
    [
        ({"side": {"special": [1]}}, "is for numbers, but 'side' is not read as numbers"),
        ({"score": {"range": [0, 1]}}, "lie outside its `range`, which is 0 to 1"),
        ({"scor": {"special": [-999]}}, "Did you mean 'score'"),
        ({"y": {"special": [-999]}}, "can't have `special` values"),
    ],
)
def test_settings_that_do_not_fit_the_table_are_refused(notes, message):
    with pytest.raises(InputError, match=message):
        _ = analyse(loans(), predictors=notes).study


def config_with(tmp_path, settings):
    path = tmp_path / "c.yaml"
    path.write_text(f"data: t.csv\ntarget: y\npredictors:\n  a: {settings}\n")
    return load_config(path)


@pytest.mark.parametrize(
    "settings",
    [
        *("{range: [850, 300]}", "{range: [1, 1]}", "{range: 5}", "{range: [null, null]}"),
        *("{special: [none]}", "{special: [1, 1.0]}", "{special: [99], missing: [99.0]}"),
    ],
)
def test_impossible_settings_are_refused_with_their_line(settings, tmp_path):
    with pytest.raises(InputError, match=r"line 4: `predictors\.a"):
        config_with(tmp_path, settings)


def test_the_settings_survive_the_sealed_config_and_reach_only_the_rules_that_ask(tmp_path):
    config = config_with(tmp_path, "{special: -999, missing: [0, n/a], range: [null, 1e7]}")
    (tmp_path / "sealed.yaml").write_text(dump_config(config))
    note = read_resolved(tmp_path / "sealed.yaml").predictors["a"]
    assert (note.special, note.missing, note.range) == ((-999,), ("0", "n/a"), (None, 1e7))
    assert vars(restrict(config, ["predictors.*.special"]).predictors["a"]) == {"special": (-999,)}
