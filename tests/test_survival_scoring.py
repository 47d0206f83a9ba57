"""A Cox model from model.json alone: its scores, its exports, and its refit in R."""

import json

import numpy as np
import pytest
import sqlalchemy
from cohorts import COX, analysed, trial
from rated_tables import saved
from test_export import assert_match, queried
from test_refit_script import run_r, write_dossier

from modeldossier.commands.score import score_frame
from modeldossier.errors import InputError

RISKS = ["prediction", "risk_12", "risk_24.5", "risk_60"]


@pytest.fixture
def dossier(tmp_path):
    return saved(analysed(), tmp_path)


def new_rows():
    return trial().drop(columns=["month", "status"])


def test_a_score_is_the_risk_by_each_horizon_and_needs_no_outcome(dossier):
    scores, test = score_frame(dossier, new_rows(), {}, (), ())[0], analysed().study.test
    assert list(scores)[:4] == RISKS
    assert scores["prediction"].equals(scores["risk_60"])
    np.testing.assert_allclose(scores[RISKS[1:]].iloc[test.rows - 1], analysed().glm.risks(test))


@pytest.mark.parametrize("timing", [None, [0.5, 1], [-1, 0.5, 1]])
def test_a_model_without_its_whole_baseline_is_refused(dossier, timing):
    model = json.loads((dossier / "model.json").read_bytes())
    (dossier / "model.json").write_text(json.dumps(model | {"timing": timing}))
    with pytest.raises(InputError, match="not a whole"):
        score_frame(dossier, new_rows(), {}, (), ())


def test_the_query_gives_the_same_risks(dossier, tmp_path):
    database = sqlalchemy.create_engine(f"sqlite:///{tmp_path / 'a.db'}")
    wanted = score_frame(dossier, new_rows(), {}, (), ())[0][RISKS]
    assert_match(queried(dossier, new_rows(), database, tmp_path), wanted)


def test_the_rating_tables_base_is_a_cumulative_hazard_with_no_interval():
    found = analysed()
    base, means = found.rates["rating_table"].iloc[0], found.study.train.values.mean(axis=0)
    row = found.study.train.take(np.array([0]))
    row.values[0, :4], row.values[0, 4] = (
        means[:4],
        found.study.plain.blocks[4].inputs[0].levels.index("g2"),
    )
    assert base["relativity"] == pytest.approx(found.glm.predict(row)[0, 0])
    assert base[["refit", "low", "high"]].isna().all()


def test_r_agrees_with_the_fit_and_the_baseline_and_notices_a_change(tmp_path):
    rng, table, folder = np.random.default_rng(0), trial().iloc[::2], tmp_path / "d"
    table = table.assign(w=rng.uniform(0.5, 2, len(table)), m=rng.uniform(0.5, 2, len(table)))
    table["month"] -= table["month"].min()
    glm = {"folds": 3, "alpha": 0.5, "unpenalized": ["hormon"], "limits": {"age": "positive"}}
    model = write_dossier(folder, table, **COX, weights="w", offset={"multiplier": "m"}, glm=glm)
    result = run_r(folder)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "lambda.min" in result.stdout or "lacks Efron's rule" in result.stdout
    model["timing"][0] *= 1.01
    model["predictors"][1]["coefficient"][0] *= 1.01
    (folder / "model.json").write_text(json.dumps(model))
    result = run_r(folder)
    assert (result.returncode, result.stdout.count("MISMATCH")) == (1, 2)
