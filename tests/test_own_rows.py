"""Rows that an own model was fitted on never count as held out."""

import numpy as np
import pandas as pd
import pytest
from own_cases import audit, loans, notes, predictions

from modeldossier import open_dossier
from modeldossier.config.load import load_config
from modeldossier.config.schema import Config
from modeldossier.config.table import TableOptions
from modeldossier.contract.scores import score_rows
from modeldossier.findings.split_tables import split_tables
from modeldossier.locations import ROOT
from modeldossier.seal.files import hash_file, write_json
from modeldossier.steps.analysis import Analysis
from modeldossier.steps.prepare import read_data
from modeldossier.tables import write_csv
from modeldossier.workflow.own_inputs import with_dossier_files
from simulations.analyses import analyse

FRAME = loans().drop(columns=["claims", "kind"])
SCORED = FRAME.assign(p=np.where(FRAME["area"] == "city", 0.5, 0.3))
TRAINED = {"column": "p", "fitted_on": "train"}
QUICK = {"glm": {"penalty": 0.01}}


def test_training_rows_that_the_user_cannot_have_known_raise_an_exception(tmp_path):
    assert notes(audit(SCORED, TRAINED))["training_rows_unknown"].severity == "serious"
    marked = SCORED.assign(side=np.where(SCORED.index % 4, "train", "test"))
    assert "training_rows_unknown" not in notes(audit(marked, TRAINED, split={"column": "side"}))

    write_csv(split_tables(analyse(FRAME).study)["split"], tmp_path / "split.csv")
    same = audit(SCORED, TRAINED | {"split": tmp_path / "split.csv"})
    assert (
        same.own_models[0].is_held_out and "No test row was found" in notes(same)["fitted_on"].text
    )
    other = audit(SCORED, TRAINED | {"split": tmp_path / "split.csv"}, seed=2)
    seen = np.isin(other.study.test.rows, same.study.train.rows).sum()
    assert f"fitted on {seen} of the 150 test rows" in notes(other)["fitted_on_test_rows"].text
    assert not other.own_models[0].is_held_out


def test_with_no_hold_out_the_training_rows_are_all_rows():
    assert not audit(SCORED, TRAINED, split={"test_fraction": 0}).own_models[0].is_held_out


@pytest.mark.parametrize("shared", [0, 300])
def test_an_earlier_dossiers_hashes_show_which_test_rows_it_was_fitted_on(tmp_path, shared):
    old = pd.concat([loans(seed=1)[FRAME.columns], FRAME.head(shared)], ignore_index=True)
    first = analyse(old, **QUICK)
    write_json(first.model_file, tmp_path / "model.json")
    write_csv(split_tables(first.study)["split"], tmp_path / "split.csv")
    (tmp_path / "rows.npz").write_bytes(first.hashes.as_file())
    files = {"split_0": tmp_path / "split.csv", "hashes_0": tmp_path / "rows.npz"}
    run = audit(FRAME, {"dossier": tmp_path, "earlier_rows": files})
    seen = np.isin(run.study.test.rows + 600, first.study.train.rows).sum()
    assert run.own_models[0].is_held_out == (not shared) == (not seen)
    assert not shared or f"fitted on {seen} of" in notes(run)["fitted_on_test_rows"].text


@pytest.mark.parametrize("kept", ["format-1", "format-2"])
@pytest.mark.filterwarnings("ignore:age is outside")
def test_an_old_dossier_predicts_as_it_scores_and_its_split_is_checked(kept):
    folder = ROOT / "tests" / "fixtures" / kept
    dossier, own = folder / "dossier", {"dossier": folder / "dossier", "fitted_on": "other_data"}
    config = load_config(folder / "loans.yaml")
    config = Config(**dict(config) | {"models": {"old": own}, "seed": 5})
    config = with_dossier_files(config, hash_file(folder / "loans.csv"))
    run = Analysis(read_data(config), config)
    scores = open_dossier(dossier).score(folder / "loans.csv")
    np.testing.assert_allclose(predictions(run)[:, 0], scores["prediction"], rtol=1e-12)
    assert "fitted_on_test_rows" in notes(run)


def test_a_premium_is_the_frequency_times_the_severity(tmp_path):
    frame = loans().drop(columns=["y", "kind"])
    frame["cost"] = frame["claims"] * np.random.default_rng(0).gamma(2, 50 + 50 * frame["owner"])
    studies = {
        "claims": {"exposure": "years", "exclude": ["cost"], "family": "poisson"},
        "cost": {"per": "claims", "exclude": ["years"], "rows": {"claims": {"above": 0}}},
    }
    cost = 1.0
    for target, study in studies.items():
        model = analyse(frame, target=target, **study, **QUICK).model_file
        write_json(model, tmp_path / target / "model.json")
        cost *= score_rows(model, frame, TableOptions()).table["prediction"].to_numpy()
    product = {"dossier": [tmp_path / target for target in studies]}
    run = audit(frame, product, "cost", family="tweedie", exposure="years")
    np.testing.assert_allclose(predictions(run)[:, 0], cost / frame["years"], rtol=1e-9)
