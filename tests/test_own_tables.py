"""Rating tables, scorecards and columns of predictions as own models."""

import numpy as np
import pandas as pd
import pytest
from own_cases import audit, loans, notes, predictions

from modeldossier.errors import InputError
from modeldossier.models.glm.scoring import score_table
from modeldossier.seal.files import write_json
from modeldossier.tables import write_csv
from simulations.analyses import analyse

FRAME = loans()
AGE, CITY = FRAME["age at entry"], FRAME["area"] == "city"
TARIFF = """Predictor,Level,Lower,Upper,Relativity,Comment
area,Town,,,1,
,CITY,,,1.8,raised in May
,all other,,,0.9,
,,,,1.1,no address

age at entry,old,60,,0.8,
,young,,30,2.25,
,,30,60,1,
grade,20.0,,,1.5,
,10,,,1,
,30,,,1,
Base,,,,0.25,
"""
RELATIVITY = (
    0.25
    * FRAME["area"].map({"town": 1, "city": 1.8, "farm": 0.9}).fillna(1.1)
    * np.select([AGE < 30, AGE < 60], [2.25, 1], 0.8)
    * np.where(FRAME["grade"] == 20, 1.5, 1)
).to_numpy()
CHANCE = RELATIVITY / (1 + RELATIVITY)
CLAIMS = {"target": "claims", "family": "poisson", "exposure": "years"}


def table(tmp_path, text):
    (tmp_path / "tariff.csv").write_text(text, encoding="utf-8")
    return {"table": tmp_path / "tariff.csv"}


@pytest.mark.parametrize("form", ["plain", "continental", "workbook"])
def test_a_tariff_as_a_person_types_it_gives_the_product_of_its_lines(tmp_path, form):
    continental = TARIFF.replace(",", ";").replace("20.0", "20").replace(".", ",")
    model = table(tmp_path, continental if form == "continental" else TARIFF)
    if form == "workbook":
        with pd.ExcelWriter(tmp_path / "tariff.xlsx") as book:
            FRAME.head().to_excel(book, sheet_name="Other")
            pd.read_csv(model["table"]).to_excel(book, sheet_name="Rates", index=False, startrow=2)
        model = {"table": tmp_path / "tariff.xlsx", "sheet": "Rates"}
    found = predictions(audit(FRAME, model, **CLAIMS))[:, 0]
    np.testing.assert_allclose(found, RELATIVITY * FRAME["years"], rtol=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",,30,60,", ",,30,59,", "gap: no line is for age at entry from 59 to 60"),
        (
            ",,30,60,",
            ",,29,60,",
            "Rows 6 and 7 .* overlap: both are for age at entry from 29 to 30",
        ),
        (",10,,,1,", ",30,,,2,", "overlap: both are for grade = '30'"),
        (",10,,,1,", ",20,,,2,", "overlap: both are for grade = '20"),
        (
            ",young,,30",
            ",young,21,30",
            r"no line for age at entry in \d+ rows .* the value '(18|19|20)'",
        ),
        (",all other,", ",farms,", "the value 'farm'.*Did you mean 'farms'"),
        (",,,,1.1,no address", "", r"with a missing value. Add a line whose level is \(missing\)"),
        (",CITY,,,1.8", ",CITY,,,", r"Row 2 of the rating table \(area, CITY\) has no figure"),
        (",CITY,,,1.8", ",CITY,,,high", "relativity.*'high'"),
        ("Base,,,,0.25,", "", r"needs a line named \(base\)"),
        ("grade,", "grades,", "reads 'grades'.*Did you mean 'grade'"),
        ("Base,", "noise,,,,1.2,\nBase,", "give it under `slope`"),
        ("Relativity", "Points", "points need their scale"),
    ],
)
def test_a_faulty_tariff_is_refused_with_the_place(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"`models.own`: .*{message}"):
        predictions(audit(FRAME, table(tmp_path, TARIFF.replace(old, new))))


def test_a_scorecards_points_become_probabilities_on_its_own_scale(tmp_path):
    text = "predictor,level,lower,upper,points\nowner,yes,,,260\nowner,no,,,240\n"
    text += "score,-4,,,300\nscore,NA,,,220\nscore,,-inf,0,280\nscore,,0,+inf,230\n"
    model = table(tmp_path, text) | {"scorecard": {"base_score": 500, "base_odds": 2}}
    score = FRAME["score"]
    points = np.select([score == -4, score.isna(), score < 0], [300, 220, 280], 230)
    points += np.where(FRAME["owner"], 260, 240)
    expected = 1 / (1 + 2 * 2 ** ((points - 500) / 20))
    run = audit(FRAME, model, predictors={"score": {"missing": ["-4"]}})
    np.testing.assert_allclose(predictions(run)[:, 0], expected, rtol=1e-12)
    column = {"column": "points", "scorecard": model["scorecard"]}
    found = predictions(audit(FRAME.assign(points=points), column))
    np.testing.assert_allclose(found[:, 0], expected, rtol=1e-12)


SHAPES = {
    "predictors": {
        "age at entry": {"spline": 4, "range": [20, 75]},
        "score": {"bands": [-0.5, 0.5], "special": [-4], "missing": ["0"]},
        "years": {"transform": "log"},
    },
    "factors": ["grade"],
    "interactions": [["area", "age at entry"], ["noise", "years"], ["grade", "owner"]],
    "glm": {"penalty": 0.001},
}


@pytest.mark.parametrize(
    ("target", "family"),
    [
        ("y", None),
        ("claims", "poisson"),
        pytest.param("claims", "gaussian", marks=pytest.mark.slow),
        pytest.param("kind", None, marks=pytest.mark.slow),
    ],
)
def test_a_dossiers_table_and_model_are_read_back_exactly(tmp_path, target, family):
    old, new = (
        frame.drop(columns=list({"y", "claims", "kind"} - {target})).replace({"farm": "=farm"})
        for frame in (loans(seed=1), FRAME)
    )
    new.loc[:9, "area"], new.loc[10:19, "years"] = "harbour", 0.0
    first = analyse(old, target=target, family=family, **SHAPES)
    write_csv(first.rates["rating_table"], tmp_path / "rating_table.csv")
    write_json(first.model_file, tmp_path / "model.json")
    study = {"family": family, "factors": ["grade"], "predictors": {"score": {"missing": ["0"]}}}
    models = [{"table": tmp_path / "rating_table.csv"}, {"dossier": tmp_path}]
    if target == "y":
        points = first.rates["rating_table"].drop(columns=["relativity", "slope"])
        write_csv(points, tmp_path / "points.csv")
        models.append({"table": tmp_path / "points.csv", "scorecard": {}})
    for model in models:
        run = audit(new, model, target, **study)
        expected = score_table(first.model_file, run.table.frame)
        np.testing.assert_allclose(predictions(run), expected, rtol=1e-9, atol=1e-12)


def test_a_miscalibrated_column_is_reported_as_it_is_and_is_no_predictor():
    frame = FRAME.assign(vendor=np.where(FRAME["y"], 0.5, 0.2) / 1.34)
    run = audit(frame, {"column": "vendor"}, evidence="core", subgroups=["owner"])
    test = frame.iloc[run.study.test.rows - 1]
    ratio = run.evaluation.overall("actual_over_expected").at["own", "value"]
    assert ratio == pytest.approx(test["y"].sum() / test["vendor"].sum(), rel=1e-12)
    assert "vendor" not in run.study.names and not run.disclosed("likely_leak")
    measures = run.tables["measures"].query("model == 'own'")
    assert set(measures["status"]) == {"not_computed"} and measures["reason"].all()
    for name in ("performance", "calibration", "one_way"):
        assert "own" in set(run.tables[name]["model"])


def test_a_model_fitted_on_all_rows_has_no_held_out_figure(tmp_path):
    run = audit(FRAME, table(tmp_path, TARIFF) | {"fitted_on": "all_rows"}, evidence="core")
    for name in ("performance", "calibration", "one_way", "importance"):
        rows = run.tables[name]
        assert set(rows.loc[rows["model"] == "own", "sample"]) == {"in_sample"}
        assert "in_sample" not in set(rows.loc[rows["model"] == "glm", "sample"])
    importance = run.measure("permutation", "own")
    assert importance["age at entry"] > 0 and importance["score"] == 0


@pytest.mark.parametrize(
    ("values", "model", "study", "message"),
    [
        (100 * CHANCE, {}, {}, "is no probability in 600 rows.*`scale: percent`"),
        (np.log(RELATIVITY), {}, {}, "`scale: link`"),
        (np.where(CITY, np.nan, CHANCE), {}, {}, "must be filled in.*`rows: "),
        (1 - CHANCE, {}, {}, "other class"),
        (1.0 * (CHANCE > 0.4), {}, {}, "seem to be classes"),
        (RELATIVITY, {}, CLAIMS, "`includes_exposure: false` for rates"),
        (RELATIVITY - 0.3, {"includes_exposure": False}, CLAIMS, "is below 0"),
        (CHANCE, {}, {"offset": {"linear": "noise"}}, "`add_offset: true`"),
        (CHANCE, {}, {"target": "kind"}, "gives 1 prediction for each row"),
    ],
)
def test_a_column_whose_meaning_is_in_doubt_is_refused(values, model, study, message):
    with pytest.raises(InputError, match=message):
        predictions(audit(FRAME.assign(p=values), {"column": "p"} | model, **study))


@pytest.mark.parametrize(
    ("values", "model", "study", "expected"),
    [
        (100 * CHANCE, {"scale": "percent"}, {}, CHANCE),
        (-np.log(RELATIVITY), {"scale": "link", "event": "0"}, {}, CHANCE),
        (RELATIVITY, {"includes_exposure": True}, CLAIMS, RELATIVITY),
        (RELATIVITY, {"includes_exposure": False}, CLAIMS, RELATIVITY * FRAME["years"]),
        (
            RELATIVITY,
            {"includes_exposure": True},
            CLAIMS | {"family": "tweedie"},
            RELATIVITY / FRAME["years"],
        ),
        (
            CHANCE,
            {"add_offset": True},
            {"offset": {"multiplier": "years"}},
            1 / (1 + 1 / (RELATIVITY * FRAME["years"])),
        ),
    ],
)
def test_the_config_settles_what_a_column_means(values, model, study, expected):
    run = audit(FRAME.assign(p=values), {"column": "p"} | model, **study)
    np.testing.assert_allclose(predictions(run)[:, 0], expected, rtol=1e-12)


def test_a_rate_of_zero_with_a_claim_gets_a_disclosed_floor():
    frame = FRAME.assign(p=np.where(CITY, 0, RELATIVITY))
    run = audit(frame, {"column": "p", "includes_exposure": False}, **CLAIMS)
    wrong = (CITY & (FRAME["claims"] > 0)).sum()
    assert f"zero in {CITY.sum()} rows, of which {wrong} had" in notes(run)["own_floor"].text
    assert predictions(run).min() > 0


def test_no_disclosure_calls_the_rows_of_an_in_sample_model_held_out():
    model = {"column": "p", "includes_exposure": False, "fitted_on": "all_rows"}
    run = audit(FRAME.assign(p=5 * RELATIVITY), model, evidence="core", **CLAIMS)
    assert "On the rows that it may have been fitted on, actual" in run.disclosed("miscalibrated")


def test_a_models_output_among_the_predictors_is_pointed_to_models():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 5)), columns=list("abcde"))
    risk = frame.sum(axis=1) / 2 - 2
    frame["y"] = 1 * (risk + rng.logistic(size=2000) > 0)

    def flagged(values, **settings):
        found = analyse(frame.assign(x=values), **settings).study.disclosures
        return [note.predictors for note in found if note.code == "likely_score"]

    chance = 1 / (1 + np.exp(-risk)) / 1.34
    assert flagged(chance) == flagged((600 - 29 * risk).round()) == [("x",)]
    assert flagged(100 * chance) == [("x",)]
    share = 1 / (1 + np.exp(-frame["y"] - rng.normal(size=2000)))
    assert flagged(share) == flagged(chance, keep=["x"]) == []


def test_an_earned_premium_among_the_predictors_is_pointed_to_models():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 4, size=(12_000, 4)), columns=list("abcd"))
    rate, years = 0.05 * 1.15 ** frame.sum(axis=1), rng.uniform(0.1, 1, len(frame))
    frame = frame.assign(years=years, y=rng.poisson(rate * years), x=(900 * rate * years).round(2))
    frame["miles"] = (years * rng.gamma(4, 3000, len(frame))).round()
    found = analyse(frame, family="poisson", exposure="years").screened.disclosures
    assert [note.predictors for note in found if note.code == "likely_score"] == [("x",)]
