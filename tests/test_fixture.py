"""Dossiers sealed by earlier versions, which make_fixture.py made, still verify and score."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from modeldossier.cli import main

FIXTURES = Path(__file__).with_name("fixtures")
FIRST = FIXTURES / "format-1"
KEPT = sorted({FIRST, *(path.parent for path in FIXTURES.glob("*/dossier"))})


def score(dossier, table, output):
    return main(["score", str(dossier), str(table), "--output", str(output)])


def by_hand(kept):
    """The logistic formula, from the published coefficients and not from model.json."""
    terms = pd.read_csv(kept / "dossier/tables/coefficients.csv").query("variant == 'prescaled'")
    table = pd.read_csv(kept / "loans.csv").assign(**{"(intercept)": 1})
    logit = sum(
        term.coefficient
        * (table[term.predictor] if pd.isna(term.level) else table[term.predictor] == term.level)
        for term in terms.itertuples()
    )
    return 1 / (1 + np.exp(-logit))


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="OpenSSH is not installed")
@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_an_old_dossier_verifies_with_its_signature_and_its_table(kept):
    options = ["--signers", kept / "allowed_signers", "--data", kept / "loans.csv"]
    assert main(["verify", str(kept / "dossier"), *map(str, options)]) == 0


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_an_old_dossier_scores_as_its_coefficients_say(kept, tmp_path):
    assert score(kept / "dossier", kept / "loans.csv", tmp_path / "scores.csv") == 0
    scores = pd.read_csv(tmp_path / "scores.csv")
    np.testing.assert_allclose(scores["prediction"], by_hand(kept), rtol=1e-12)


def test_one_row_scores_from_a_lone_model_as_it_does_in_a_batch(tmp_path):
    model = shutil.copy(FIRST / "dossier" / "model.json", tmp_path)
    pd.read_csv(FIRST / "loans.csv")[["home", "age", "debt"]][:1].to_parquet(tmp_path / "a.parquet")
    assert score(model, tmp_path / "a.parquet", tmp_path / "scores.parquet") == 0
    scores = pd.read_parquet(tmp_path / "scores.parquet")
    np.testing.assert_allclose(scores["prediction"], by_hand(FIRST)[:1], rtol=1e-12)


def test_scoring_keeps_every_row_and_counts_what_it_filled_in(tmp_path, capsys):
    (tmp_path / "new.csv").write_text("debt,age,home\n1,0,boat\n,,\n0,1,own\n")
    assert score(FIRST / "dossier", tmp_path / "new.csv", tmp_path / "scores.csv") == 0
    assert len(pd.read_csv(tmp_path / "scores.csv").dropna()) == 3
    said = capsys.readouterr().err
    assert "debt is missing in 1 row" in said
    assert "unseen level in 1 row" in said


def test_scoring_overwrites_no_input_and_refuses_an_edited_model(tmp_path):
    kept = shutil.copytree(FIRST, tmp_path / "kept")
    dossier, table = kept / "dossier", kept / "loans.csv"
    assert score(dossier, table, table) == 2
    assert score(dossier, table, dossier / "tables" / "scores.csv") == 2
    assert table.read_bytes() == (FIRST / "loans.csv").read_bytes()
    with (dossier / "model.json").open("a") as model:
        model.write(" ")
    assert score(dossier, table, tmp_path / "scores.csv") == 1


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_an_old_dossier_serves_as_a_baseline_without_hashes_and_sees_a_blank_column(kept, tmp_path):
    config, out = shutil.copy(kept / "loans.yaml", tmp_path), tmp_path / "out"
    table = pd.read_csv(kept / "loans.csv")
    table.assign(age=None).to_csv(tmp_path / "loans.csv", index=False)
    assert main(["refresh", config, "--out", str(out), "--baseline", str(kept / "dossier")]) == 3
    drift = pd.read_csv(out / "latest/tables/drift.csv", index_col="predictor")
    assert (drift["status"]["age"], drift["psi"]["debt"], drift["psi"]["home"]) == ("shifted", 0, 0)
    assert (
        "overlap with the baseline's rows is unknown" in (out / "latest/refresh.json").read_text()
    )
    assert "age was dropped" in (out / "latest/tables/disclosures.csv").read_text()
