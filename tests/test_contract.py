"""`dossier score` holds a table to the model's contract: the same predictions, flags, or exit 2."""

import json
import zipfile
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import expit

from modeldossier.cli import main
from modeldossier.config.schema import Config
from modeldossier.contract.learn import usual_range
from modeldossier.steps.analysis import Analysis
from modeldossier.steps.prepare import read_data

pytestmark = pytest.mark.xdist_group("contract")
ROWS = 600


@cache
def loans():
    """The true values. `written` gives them as the training file has them."""
    random = np.random.default_rng(3)
    table = pd.DataFrame(
        {
            "loan": [f"L{n:04}" for n in range(ROWS)],
            "branch": random.integers(1, 5, ROWS),
            "grade": random.choice(["Prime", "Near prime", "Sub"], ROWS),
            "rate": random.uniform(5, 25, ROWS).round(1),
            "age": random.integers(18, 80, ROWS),
            "income": random.normal(42_000, 9_000, ROWS).round(),
            "arrears": random.lognormal(6, 1, ROWS).round() * (random.random(ROWS) < 0.3),
        }
    )
    eta = 0.5 * (table.branch - 2.5) + (table.grade == "Sub") + 0.1 * (table.rate - 15)
    eta += (45 - table.age) / 25 + (42_000 - table.income) / 12_000 + table.arrears / 1000
    return table.assign(y=(eta + random.logistic(size=ROWS) > 1).astype(int))


def written(**changes):
    table = loans()
    forms = {
        "branch": table.branch.map("{:02}".format),
        "rate": table.rate.map("{}%".format).str.replace(".", ","),
        "income": table.income.map("{:,.0f}".format).str.replace(",", "."),
        "arrears": table.arrears.astype(int),
    }
    return table.assign(**forms | changes)


def plain(**changes):
    return loans().assign(**{"rate": loans().rate / 100} | changes)


def fit(folder, frame, name="train.tsv", saved=None, **settings):
    frame.to_csv(folder / name, index=False, **{"sep": "\t"} | (saved or {}))
    config = Config(data=folder / name, target="y", glm={"penalty": 1e-4, "folds": 3}, **settings)
    model = Analysis(read_data(config), config).model_file
    (folder / "model.json").write_text(json.dumps(model, allow_nan=False))
    return folder / "model.json"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("model"), written(), id="loan", table={"decimal": "comma"})


@pytest.fixture(scope="module")
def expected(model):
    """By the formula, from the true values."""
    found, table = json.loads(model.read_text()), plain(branch=written().branch)
    eta = found["intercept"][0]
    for entry in found["predictors"]:
        column, levels = table[entry["name"]], entry.get("levels")
        eta += column.map(levels).str[0] if levels else column * entry["coefficient"][0]
    assert np.std(eta) > 1
    return expit(eta.to_numpy(float))


@pytest.fixture
def score(model, tmp_path, capsys):
    def score(table, *options, name="new.csv", output="out.csv", exit=0, model=model, **saved):
        path = tmp_path / name
        if isinstance(table, str):
            path.write_text(table)
        elif path.suffix == ".parquet":
            table.to_parquet(path)
        elif path.suffix == ".xlsx":
            table.to_excel(path, index=False)
        elif table is not None:
            table.to_csv(path, index=False, **saved)
        (tmp_path / output).unlink(missing_ok=True)
        code = main(["score", str(model), str(path), "--output", str(tmp_path / output), *options])
        score.said = capsys.readouterr().err
        assert code == exit, score.said
        assert (tmp_path / output).exists() == (not exit)
        if not exit and output.endswith(".csv"):
            text = {"flags": str, "loan": str}
            return pd.read_csv(tmp_path / output, dtype=text).fillna({"flags": ""})

    return score


@pytest.mark.parametrize(
    ("table", "saved"),
    [
        (written, {"sep": "\t"}),
        (written, {"sep": ";"}),
        (written, {"name": "new.xlsx"}),
        (plain, {}),
        (plain, {"sep": "\t"}),
        (plain, {"sep": ";", "decimal": ","}),
        (plain, {"name": "new.parquet"}),
        (lambda: plain(grade=loans().grade.str.lower()), {}),
        (lambda: plain(grade=loans().grade.str.upper().str.replace(" ", "\xa0")), {}),
        (lambda: plain(income=loans().income.map("${:,.0f}".format)), {}),
        (lambda: plain(rate=loans().rate.map("{}%".format)), {}),
    ],
)
def test_every_form_of_the_same_rows_gets_the_same_predictions_alone_or_in_a_batch(
    score, expected, table, saved
):
    scores = score(table(), **saved)
    assert list(scores) == ["prediction", "loan", "flags"]
    assert scores.loan.tolist() == loans().loan.tolist()
    assert not scores["flags"].any()
    np.testing.assert_allclose(scores.prediction, expected, rtol=1e-12)
    for row in range(3):
        alone = score(table()[row : row + 1], **saved)
        np.testing.assert_allclose(alone.prediction, expected[row], rtol=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rate": lambda t: t.rate * 100}, "lost its per cent sign, in 600 of 600 rows"),
        ({"income": lambda t: t.income / 1000}, "outside its usual range"),
        ({"age": lambda t: t.age * 12}, "outside its usual range"),
        ({"age": lambda t: t.age.map("{}%".format)}, "has a per cent sign"),
        ({"arrears": lambda t: t.arrears / 1000}, "other than zero are typically 0.38"),
        ({"arrears": lambda t: t.arrears * 100}, "other than zero are typically"),
        ({"grade": lambda t: t.grade.str[0]}, "does not list in 600 of 600 rows, such as"),
        ({"age": None}, "missing in 600 of 600 rows"),
        ({"age": lambda t: t.age.map("{} years".format)}, "years' is not a number"),
    ],
)
def test_a_column_that_does_not_fit_as_a_whole_is_refused_unless_allowed(score, change, message):
    [name], table = change, plain().assign(**change)
    score(table, exit=2)
    assert f"Column {name!r} does not fit" in score.said
    assert message in score.said
    assert f"--allow {name}" in score.said
    assert score(table, "--allow", name)["flags"].str.contains(name).mean() > 0.25


def test_a_lost_per_cent_sign_is_refused_in_one_row_as_it_is_in_a_batch(score):
    score(loans()[:1], exit=2)
    assert "lost its per cent sign" in score.said


def test_an_honest_segment_or_shift_is_scored(score):
    table = plain()
    for part in (
        table[table.age > 70],
        table[table.arrears == 0],
        table[table.grade == "Sub"],
        table.nlargest(30, "arrears"),
        table.assign(income=table.income * 1.2, rate=table.rate + 0.03),
    ):
        assert (score(part)["flags"] != "").mean() < 0.02


@pytest.mark.parametrize(
    ("name", "value", "scored_as", "flag"),
    [
        ("age", -45, -45, "age is outside its usual range"),
        ("income", 900_000, 900_000, "income is outside its usual range"),
        ("age", "old", None, "age is not a number, scored as missing"),
        ("age", "inf", None, "age is infinite, scored as missing"),
        ("age", None, None, "age is missing, which was rare in training"),
        ("age", "41,5", 41.5, "age has a decimal comma"),
        ("grade", "Junk", "reference", "grade has a rare or unseen level"),
    ],
)
def test_one_odd_row_is_scored_flagged_and_counted(
    score, model, expected, name, value, scored_as, flag
):
    entry = next(p for p in json.loads(model.read_text())["predictors"] if p["name"] == name)
    table, like = (plain().astype({name: object}) for _ in range(2))
    table.loc[7, name] = value
    like.loc[7, name] = entry.get(scored_as or "fill", scored_as)
    table["age"] = table["age"].map(lambda age: f"{age}.0" if isinstance(age, int) else age)
    scores = score(table)
    assert "in 1 row" in score.said
    assert "See row 8." in score.said
    assert scores["flags"][7].startswith(flag)
    assert not scores["flags"].drop(7).any()
    np.testing.assert_allclose(scores.prediction.drop(7), np.delete(expected, 7), rtol=1e-12)
    assert scores.prediction[7] == pytest.approx(score(like).prediction[7], rel=1e-12)
    assert scores.prediction[7] == score(table[7:8]).prediction[0]


def test_each_prediction_joins_back_and_what_was_left_out_is_said(score, expected):
    table = plain().drop(columns="y")
    first, second = table[:3], table[3:6].assign(loan=["L0003", "L0000", "Total"])
    scores = score(first.to_csv(index=False) + second.to_csv(index=False), "--keep", "grade")
    assert list(scores) == ["prediction", "loan", "row", "grade", "flags"]
    assert scores.row.tolist() == [1, 2, 3, 5, 6, 7]
    assert scores.loan.tolist()[-1] == "Total"
    np.testing.assert_allclose(scores.prediction, expected[:6], rtol=1e-12)
    assert "Left out: 1 row (row 4). Each repeats the column names." in score.said
    assert list(score(table.drop(columns="loan"))) == ["prediction", "row", "flags"]
    assert "no column loan" in score.said


def test_names_in_other_capitals_are_matched_and_empty_rows_refuse_no_column(score, expected):
    table = plain()[:3].rename(columns=str.upper).reindex(range(40))
    scores = score(table, "--keep", "GRADE")
    assert list(scores) == ["prediction", "LOAN", "GRADE", "flags"]
    np.testing.assert_allclose(scores.prediction[:3], expected[:3], rtol=1e-12)
    assert scores["flags"][3:].str.startswith("Every predictor is missing").sum() == 37
    score(table.assign(Age=30), exit=2)
    assert "lacks 'age'" in score.said


def test_kept_columns_are_copied_as_they_are_and_take_no_name_of_ours(score, tmp_path):
    table = written(prediction="old", flags="N/A")[:2]
    score(table, *("--keep", "prediction", "--keep", "flags", "--keep", "branch"), sep="\t")
    header, first, _ = (tmp_path / "out.csv").read_text().splitlines()
    assert header == "prediction,loan,prediction_kept,flags_kept,branch,flags"
    assert first.endswith(f",L0000,old,N/A,{table.branch[0]},")
    score(table, "--keep", "Grade", exit=2)
    assert "Did you mean 'grade'?" in score.said


def test_the_output_has_the_format_of_its_name_and_text_stays_text(score, expected, tmp_path):
    ids = ["=1+1", "007", 'a,"b"\nc', "@x", "12345678901234567890"]
    table = plain()[:5].assign(loan=ids)
    score(table, output="out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_row=2))
    assert [(row[1].value, row[1].data_type) for row in rows] == [(text, "s") for text in ids]
    np.testing.assert_allclose([row[0].value for row in rows], expected[:5], rtol=1e-12)
    score(table, output="out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").loan.tolist() == ids
    for output, sep in (("o.tsv", "\t"), ("o.csv.gz", ","), ("o.csv.zip", ","), ("o.csv.xz", ",")):
        score(table, output=output)
        found = pd.read_csv(tmp_path / output, sep=sep, dtype={"loan": str}).loan.tolist()
        assert found == ["'=1+1", *ids[1:3], "'@x", ids[4]]
    assert zipfile.ZipFile(tmp_path / "o.csv.zip").namelist() == ["o.csv"]
    for output in ("out.xls", "out.json", "out.parquet.gz"):
        score(table, output=output, exit=2)


def test_typed_ids_and_kept_cells_are_written_out_in_full(score, tmp_path):
    kept = {
        "when": pd.Timestamp("2024-01-31"),
        "wait": pd.Timedelta(minutes=90),
        "band": pd.Categorical(["=a", None]),
    }
    table = plain()[:2].assign(loan=[123456789012.0, 7.5], **kept)
    score(table, *(f"--keep={name}" for name in kept), name="new.parquet")
    lines = [line.split(",", 1)[1] for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert lines[1:] == ["123456789012,2024-01-31,5400,'=a,", "7.5,2024-01-31,5400,,"]


def test_a_row_of_labels_in_the_training_file_costs_no_other_file_its_first_row(score, tmp_path):
    table = plain()[["age", "income", "y"]]
    labelled = pd.concat([pd.DataFrame([["Age", "Pay", "Bad"]], columns=table.columns), table])
    model = fit(tmp_path, labelled, table={"first_row": 3})
    own = score(None, name="train.tsv", model=model)
    assert len(own) == ROWS
    assert own.equals(score(table, model=model))


def test_a_predictor_with_no_heading_is_found_by_its_place(score, tmp_path):
    model = fit(tmp_path, plain()[["age", "grade", "y"]].rename(columns={"age": ""}))
    assert score(None, name="train.tsv", model=model).prediction.corr(loans().age) < -0.5


def test_new_labels_are_no_refusal_where_most_labels_were_rare_in_training(score, tmp_path):
    trade = [f"t{n % 3 if n < 120 else n % 60}" for n in range(400)]
    table = pd.DataFrame({"trade": trade, "y": np.random.default_rng(0).normal(size=400)})
    model = fit(tmp_path, table, keep=["trade"])
    assert score(table.assign(trade=table.trade + "x"), model=model)["flags"].all()


def test_the_models_own_layout_and_missing_values_are_used_where_they_fit(score, tmp_path):
    random = np.random.default_rng(0)
    town = random.choice(["Zürich", "Bern", "unknown"], 200)
    x = np.where(random.random(200) < 0.2, 99, random.integers(0, 20, 200))
    table = pd.DataFrame({"town": town, "x": x, "y": (town == "Zürich") + random.normal(x % 99)})
    saved, settings = {"sep": "~", "encoding": "cp1252"}, {"town": "unknown", "x": "99"}
    model = fit(
        tmp_path,
        table,
        saved=saved,
        table={"delimiter": "~", "encoding": "cp1252"},
        predictors={name: {"missing": [value]} for name, value in settings.items()},
    )
    own = score(None, name="train.tsv", model=model)
    clean = score(table.replace({"town": {"unknown": None}, "x": {99: None}}), model=model)
    assert own.equals(clean)
    assert (own["flags"] != "").tolist() == ((town == "unknown") & (x == 99)).tolist()
    assert own.prediction.corr(table.y) > 0.95


def test_where_capitals_and_zeros_told_levels_apart_they_still_do(score, tmp_path):
    random = np.random.default_rng(0)
    gene, code = (["AA"] * 99 + ["aa"] * 99 + ["Aa"] * 2, ["010", "020"] * 99 + ["10"] * 2)
    table = pd.DataFrame({"gene": gene, "code": code, "y": random.normal(size=200)})
    model = fit(tmp_path, table, table={"capitals": {"gene": "keep"}})
    assert "Aa" not in model.read_text()
    flags = score(None, name="train.tsv", model=model)["flags"]
    assert not flags[:198].any()
    assert flags[198:].str.count("rare or unseen").tolist() == [2, 2]


def test_special_values_ranges_next_year_and_exposure(score, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "bureau": np.where(np.arange(400) % 8, random.integers(400, 800, 400), -999),
            "year": random.integers(2015, 2021, 400),
            "years": random.uniform(0.05, 0.1, 400),
        }
    )
    table["y"] = random.poisson(table.years * 50 * np.exp((table.year - 2018) / 10))
    known = {"bureau": {"special": [-999], "range": [300, 850]}}
    model = fit(tmp_path, table, exposure="years", predictors=known)
    new = pd.DataFrame({"bureau": [-999, 900, 600, 600], "year": 2018, "years": [1, 1, 0, -1]})
    scores = score(new, model=model)
    assert scores["flags"].tolist() == [
        "",
        "bureau is outside the range that the config allows (300 to 850), scored as missing",
        "",
        "years is missing, negative or infinite, so there is no prediction",
    ]
    assert scores.prediction[0] == pytest.approx(50, rel=0.2)
    assert scores.prediction[2] == 0
    assert np.isnan(scores.prediction[3])
    assert not score(table.assign(bureau=-999), model=model)["flags"].any()
    assert score(table.assign(year=2025), model=model)["flags"].str.startswith("year").all()
    score(table.assign(years=table.years * 365), model=model, exit=2)


@pytest.mark.parametrize("rows", [30, 300, 30_000])
def test_the_usual_range_holds_fresh_rows_and_tells_nothing_of_the_extreme_ones(rows):
    random, units = np.random.default_rng(rows), np.arange(rows)
    for draw in (random.normal, random.lognormal, random.uniform, random.exponential):
        values, fresh = draw(size=rows), draw(size=20_000)
        low, high = usual_range(values, units)
        assert ((fresh < low) | (fresh > high)).mean() < 1 / rows**0.5 / 4
        assert not np.isin([low, high], values).any()
        values[np.argsort(values)[-2:]] *= 1000
        assert usual_range(values, units) == (low, high)
    # One unit's many rows count once.
    repeated = np.r_[values, [1e9] * 20], np.r_[units, [values.argmax()] * 20]
    assert usual_range(*repeated)[1] < 2 * high


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=3), "format 3"),
        (lambda m: m.update(floor=0.01), "the field 'floor'"),
        (lambda m: m.update(family="ordinal"), "the family 'ordinal'"),
        (lambda m: m.update(link="probit"), "the link 'probit'"),
        (lambda m: m["predictors"][0].update(kind="bands"), "the kind 'bands'"),
        (lambda m: m["predictors"][3].update(transform="log"), "'transform' of 'age'"),
        (lambda m: m["contract"]["columns"]["age"].update(cap=70), "contract.columns.age.cap"),
        (lambda m: m.pop("exposure"), "lacks the field 'exposure'"),
        (lambda m: m["predictors"][3].pop("fill"), "not a whole model.json"),
        (lambda m: m.update(about={"filed": "2024"}), None),
    ],
)
def test_what_this_version_does_not_know_is_refused(score, model, tmp_path, change, message):
    changed = json.loads(model.read_text())
    change(changed)
    (tmp_path / "changed.json").write_text(json.dumps(changed))
    score(plain()[:1], model=tmp_path / "changed.json", exit=2 if message else 0)
    assert (message or "") in score.said


def test_a_few_amounts_in_thousands_are_flagged_in_a_column_of_mostly_zeros(score):
    few = plain(arrears=loans().arrears / 1000)[:12]
    flagged = score(few)["flags"].str.contains("arrears is far smaller")
    assert flagged.tolist() == (few.arrears > 0).tolist() and flagged.any()
    assert not score(plain())["flags"].str.contains("far smaller").any()


def test_true_and_false_are_one_and_zero_where_training_had_numbers(score, tmp_path):
    table = plain(old=1 * (loans().age > 50)).drop(columns="age")
    own = fit(tmp_path, table, id="loan")
    numbers = score(table, model=own)
    for name in ("new.csv", "new.parquet"):
        assert score(table.assign(old=table.old == 1), model=own, name=name).equals(numbers)


def test_a_refusal_says_where_to_set_a_key_and_that_section_alone_is_enough(score, tmp_path):
    table = plain(note="café")
    score(table, exit=2, encoding="cp1252")
    assert "`table.encoding`" in score.said and "--config" in score.said
    (tmp_path / "read.yaml").write_text("table: {encoding: cp1252}")
    found = score(table, "--config", str(tmp_path / "read.yaml"), encoding="cp1252")
    assert found.equals(score(table))


def test_one_high_rate_written_as_a_fraction_has_not_lost_its_sign(score, tmp_path):
    rates = np.random.default_rng(0).lognormal(-0.5, 1.3, ROWS).round(2)
    own = fit(tmp_path, plain(rate=[f"{rate}%" for rate in rates], y=1 * (rates > 1) ^ loans().y))
    assert not score(plain(rate=0.09)[:1], model=own)["flags"][0]
    score(plain(rate=rates), model=own, exit=2)
