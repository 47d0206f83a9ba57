"""The exported SQL and workbook give what `dossier score` gives."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import sqlalchemy
from cohorts import analysed, trial
from rated_tables import AGE, EDGES, odd_rows, policies, rated, saved

import modeldossier
from modeldossier.cli import main
from modeldossier.commands.score import score_frame
from modeldossier.models.glm.scoring import risk_shares

pytestmark = pytest.mark.xdist_group("export")

FIXTURES = Path(__file__).parent / "fixtures"
FAMILIES = ["poisson", "binomial", "gaussian", "multinomial"]
TABLE = 'new "policies"; --.x'


@pytest.fixture(scope="module")
def dossiers(tmp_path_factory):
    return {family: saved(rated(family), tmp_path_factory.mktemp(family)) for family in FAMILIES}


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    url = request.getfixturevalue(request.param).replace("postgresql:", "postgresql+psycopg:")
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)


def scored(dossier, rows):
    model = json.loads((dossier / "model.json").read_bytes())
    names = [entry["name"] for entry in model["predictors"] if "inputs" not in entry]
    names += [*filter(None, [model["exposure"]]), *model.get("offset", {}).values()]
    scores = score_frame(dossier, rows, {}, (), names)[0]
    return scores[
        model["classes"]
        if model["link"] == "softmax"
        else list(risk_shares(model) or ["prediction"])
    ]


def queried(dossier, rows, database, folder, types=None):
    options = ["--dialect", database.name, "--table", TABLE, "--output", str(folder / "q.sql")]
    assert main(["export", str(dossier), "--to", "sql", *options]) == 0
    with database.begin() as connection:
        rows.to_sql(TABLE, connection, if_exists="replace", index_label="place", dtype=types)
        query = (folder / "q.sql").read_text(encoding="utf-8")
        result = connection.exec_driver_sql(query, execution_options={"no_parameters": True})
        return pd.DataFrame(result.all(), columns=list(result.keys())).sort_values("place")


def assert_match(found, wanted):
    assert wanted.notna().all(axis=1).mean() > 0.5
    np.testing.assert_allclose(found[wanted.columns].astype(float), wanted, rtol=1e-9, atol=1e-100)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_sql_matches_score_on_odd_names_and_values(dossiers, family, database, tmp_path):
    beside = policies(6, seed=2).assign(**{AGE: np.nextafter.outer(EDGES, [0, 99]).ravel()})
    rows = pd.concat([odd_rows(), beside, policies(100, seed=3)], ignore_index=True)
    found = queried(dossiers[family], rows, database, tmp_path)
    assert_match(found, scored(dossiers[family], rows))


def test_the_type_of_a_column_changes_nothing(dossiers, database, tmp_path):
    rows = policies(60, seed=4).round(2)
    rows.loc[:9, AGE] = 40.1
    wanted = scored(dossiers["poisson"], rows)
    types = {AGE: sqlalchemy.REAL, "power": sqlalchemy.NUMERIC(8, 2), "e": sqlalchemy.NUMERIC(8, 2)}
    for code in (int, float):
        coded = rows.astype({"code": code})
        assert_match(queried(dossiers["poisson"], coded, database, tmp_path, types), wanted)
    text = rows.astype(str).fillna("").assign(**{AGE: rows[AGE].astype(str).fillna("NA")})
    assert_match(queried(dossiers["poisson"], text, database, tmp_path), wanted)


def test_a_number_in_disguise_is_never_scored(dossiers, database, tmp_path):
    rows = policies(2).assign(flat=["101.5", "1,010.5"])
    if database.name == "sqlite":
        found = queried(dossiers["poisson"], rows, database, tmp_path)
        assert found["prediction"].isna().tolist() == [False, True]
    else:
        with pytest.raises(sqlalchemy.exc.DataError, match=r"1,010\.5"):
            queried(dossiers["poisson"], rows, database, tmp_path)


@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_the_sql_of_an_earlier_dossier_matches_score(version, database, tmp_path):
    dossier, rows = FIXTURES / version / "dossier", pd.read_csv(FIXTURES / version / "loans.csv")
    assert_match(queried(dossier, rows, database, tmp_path), scored(dossier, rows))


def test_a_model_with_a_thousand_predictors_fits_within_the_limits(dossiers, database, tmp_path):
    model = json.loads((dossiers["gaussian"] / "model.json").read_bytes())
    line = next(entry for entry in model["predictors"] if entry["kind"] == "numeric")
    lines = [line | {"name": f"x{j}", "coefficient": [j + 1.0]} for j in range(1100)]
    model |= {"predictors": lines, "contract": {}, "offset": None}
    (tmp_path / "model.json").write_text(json.dumps(model))
    rows = pd.DataFrame(
        np.random.default_rng(0).integers(9, size=(2, 1100), dtype="i2")
    ).add_prefix("x")
    wanted = model["intercept"][0] + rows @ np.arange(1, 1101)
    assert_match(queried(tmp_path, rows, database, tmp_path), wanted.to_frame("prediction"))


def typed_in(dossier, rows, folder):
    """A copy of the workbook for each row, with that row's values typed into the calculator."""
    folder.mkdir()
    assert main(["export", str(dossier), "--to", "xlsx", "--output", str(folder / "a.xlsx")]) == 0
    book, paths = openpyxl.load_workbook(folder / "a.xlsx"), []
    for number, row in enumerate(rows.to_dict("records")):
        for name, cell in book["Calculator"].iter_rows(min_row=2, max_col=2):
            if name.value in row:
                assert name.data_type == "s"
                value = row[name.value]
                cell.value = None if pd.isna(value) or value == np.inf else value
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
        paths.append(folder / f"{folder.name}-{number}.xlsx")
        book.save(paths[-1])
    return paths


def results(path):
    sheet = openpyxl.load_workbook(path, data_only=True)["Calculator"]
    cells = sheet.iter_rows(max_col=2, values_only=True)
    return {name: np.nan if value == "#N/A" else value for name, value in cells}


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_the_workbook_recalculated_in_libreoffice_matches_score(dossiers, tmp_path):
    odd = odd_rows()
    cases = [(dossiers["poisson"], odd[:17])]
    cases += [(dossiers[family], odd[2:3]) for family in FAMILIES[1:]]
    for folder in (FIXTURES / "format-1", FIXTURES / "format-2"):
        cases.append((folder / "dossier", pd.read_csv(folder / "loans.csv")[:1]))
    (tmp_path / "cox").mkdir()
    cases.append((saved(analysed(), tmp_path / "cox"), trial()[:1]))
    books = [typed_in(*case, tmp_path / f"case{number}") for number, case in enumerate(cases)]
    untouched, out = tmp_path / "case1" / "a.xlsx", tmp_path / "out"
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    files = [untouched, *(path for paths in books for path in paths)]
    subprocess.run(
        [*command, "--convert-to", "xlsx", "--outdir", out, *files], check=True, capture_output=True
    )
    for case, paths in zip(cases, books, strict=True):
        assert_match(pd.DataFrame([results(out / path.name) for path in paths]), scored(*case))
    # As it is written, it rates the base risk, at 600 points for 50 to 1 and 20 more to double.
    shown = results(out / "a.xlsx")
    base = pd.DataFrame([{name: shown[name] for name in odd}])
    chance = scored(dossiers["binomial"], base)["prediction"][0]
    assert shown["prediction"] == pytest.approx(chance, rel=1e-9)
    assert shown["points"] == pytest.approx(600 + 20 * np.log2((1 - chance) / chance / 50))


def test_the_api_writes_what_the_command_writes(tmp_path):
    dossier = FIXTURES / "format-2" / "dossier"
    for to, more in {
        "sql": {"dialect": "postgresql", "table": "t", "schema": "s"},
        "xlsx": {},
    }.items():
        first, second = tmp_path / f"a.{to}", tmp_path / f"b.{to}"
        modeldossier.open_dossier(dossier).export(first, to=to, **more)
        flags = [f"--{key}={value}" for key, value in more.items()]
        assert main(["export", str(dossier), "--to", to, "--output", str(second), *flags]) == 0
        assert first.read_bytes() == second.read_bytes()
    assert (tmp_path / "a.sql").read_text().endswith('FROM "s"."t" AS source\n')


@pytest.mark.parametrize(
    ("words", "mend"),
    [
        ("--to sql --table t --output q.sql", "needs a --dialect"),
        ("--to sql --dialect sqlite --output q.sql", "needs --table"),
        ("--to xlsx --output rates.csv", "End its name in .xlsx"),
        ("--to xlsx --table t --output rates.xlsx", "are for --to sql"),
        ("--to xlsx --output dossier/rates.xlsx", "would break its seal"),
        ("--to xlsx --output absent/rates.xlsx", "a folder that exists"),
    ],
)
def test_a_wrong_request_names_its_mend(words, mend, tmp_path, monkeypatch, capsys):
    shutil.copytree(FIXTURES / "format-2" / "dossier", tmp_path / "dossier")
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.rglob("*"))
    assert main(["export", "dossier", *words.split()]) == 2
    assert mend in capsys.readouterr().err
    assert set(tmp_path.rglob("*")) == before
