"""A refresh judges the baseline's subject, and notices when that is no longer the same model."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
import yaml
from own_subjects import QUICK, card_risk, loans, write_card
from runs import dossier

from modeldossier import open_dossier
from modeldossier.config.schema import Config
from modeldossier.refresh.assessment import assess
from modeldossier.refresh.drift import largest_psi
from modeldossier.refresh.exceptions import new_exceptions
from modeldossier.refresh.overlap import Standing, find_overlap
from modeldossier.refresh.own_models import Models, as_fitted
from modeldossier.refresh.refit import Edition
from modeldossier.refresh.subject import subject_findings, watch, without_lost_columns
from simulations.analyses import analyse

pytestmark = pytest.mark.xdist_group("refresh_subject")

CARD = {"table": "card.csv", "fitted_on": "other_data"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    card = write_card(tmp_path_factory.mktemp("card") / "card.csv")
    models = {"card": CARD | {"table": card}}
    return lambda table: analyse(table, models=models, subject="card", evidence="core", **QUICK)


@pytest.fixture(scope="module")
def baseline(run):
    return run(loans())


def judged(baseline, now, *, at_hand=True):
    frame, study = now.table.frame, now.study
    masks = (frame.index.isin(sample.rows) for sample in (study.train, study.test))
    standing = Standing(study.units, study.selected, *masks, {})
    file, lost = without_lost_columns(baseline.model_file, frame)
    subject = watch(file, now.own_models[0] if at_hand else None, frame, now.table, study.classes)
    overlap = find_overlap(baseline.hashes, frame, True, standing)
    edition = Edition(baseline.model_file, baseline.tables)
    return assess(frame, standing, edition, now.config, overlap, watched=subject), subject, lost


def grown(**how):
    return pd.concat([loans(), loans(2000, 1, 2400, **how)], ignore_index=True)


def test_the_subject_is_set_against_its_own_earlier_figures(run, baseline):
    table = grown()
    found = judged(baseline, run(table))[0]
    new = table[2400:]
    brier = found.tables["frozen_performance"].set_index("metric").loc["brier"]
    assert brier["value"] == pytest.approx((((new["y"] == "bad") - card_risk(new)) ** 2).mean())
    before = baseline.evaluation.overall("brier")["value"]
    assert brier["before"] == before["card"] != before["glm"]
    assert set(found.tables["frozen_effects"]["predictor"]) == {"debt", "home", "region"}
    assert found.status == "no_action"


def test_drift_covers_an_input_that_is_no_predictor(run, baseline):
    drift = judged(baseline, run(grown(south=0.95)))[0].tables["drift"].set_index("predictor")
    assert drift.at["region", "review"]
    # 45% of the rows have moved to odds that are 1.5 times as high.
    assert drift.at["region", "impact"] == pytest.approx(np.log(1.5) * np.sqrt(0.45), abs=0.02)
    assert drift.at["(score)", "psi"] > 0.1
    assert np.isnan(drift.at["income", "impact"])


def test_no_other_model_is_judged_in_the_subjects_place(run, baseline):
    found = judged(baseline, run(grown()), at_hand=False)[0]
    assert found.tables["frozen_performance"].empty
    assert set(found.tables["drift"]["of"]) == {"predictor"}


def models(sha="a", subject="card", **named):
    named = named or {"card": CARD}
    files = {f"models.{name}.table": {"name": "card.csv", "sha256": sha * 64} for name in named}
    return Models({"models": named, "subject": subject}, files)


def test_a_model_is_known_by_its_hash_and_its_settings_and_not_by_its_name():
    assert models(renamed=CARD | {"fitted_on": "all_rows"}).same_as(models(), "card") == "renamed"
    assert models("b").same_as(models(), "card") is None
    assert models(card=CARD | {"event": "good"}).same_as(models(), "card") is None


def test_an_earlier_dossier_is_the_same_model_when_its_rows_are_told_by_other_files():
    def earlier(*keys):
        options = {"dossier": ["model.json"], "earlier_rows": dict.fromkeys(keys, "file")}
        names = ["dossier.0", *(f"earlier_rows.{key}" for key in keys)]
        files = {f"models.old.{name}": {"sha256": name} for name in names}
        return Models({"models": {"old": options}}, files)

    assert earlier("split_0", "hashes_0").same_as(earlier("split_0"), "old") == "old"


def test_a_new_exception_is_told_and_a_clear_one_asks_for_a_review(run, baseline):
    def found(old, new, level=0.0075):
        return new_exceptions(old.tables, new.tables, ("card", "card"), level)

    table = loans()
    table["y"] = table["y"].mask(table["income"] > table["income"].quantile(0.93), "bad")
    now = run(table)
    assert found(baseline, baseline) == found(now, now) == []
    assert any(review and "in income" in text for _, review, text in found(baseline, now))
    unclear = found(baseline, now, level=-1)
    assert len(unclear) == len(found(baseline, now))
    assert not any(review for _, review, _ in unclear)


def test_a_table_has_not_moved_from_itself_where_a_range_makes_values_missing():
    limit = float(loans()["income"].quantile(0.8))
    run = analyse(loans(), predictors={"income": {"range": [None, limit]}}, **QUICK)
    assert largest_psi(run.bins["bins"], run.model_file, run.table.frame) == pytest.approx(0)


def test_another_file_another_subject_and_a_lost_column_each_ask_for_a_review(run, baseline):
    def asked(new, *arguments):
        found = subject_findings(models(), new, *arguments)
        return {check: text for check, review, text in found if review}

    now = run(loans().drop(columns="income"))
    _, subject, lost = judged(baseline, now)
    assert not asked(models(), subject, [])
    assert "no longer has income" in asked(models(), subject, lost)["column_lost"]
    assert "from card to glm" in asked(models(subject="glm"), subject, [])["subject"]
    absent = judged(baseline, now, at_hand=False)[1]
    assert "began aaaaaaaa, and now begins bb" in asked(models("b"), absent, [])["subject_changed"]


@pytest.mark.parametrize(
    ("split", "data", "file", "fitted_on"),
    [
        ("drawn at random", "grown", "a", "some_rows"),
        ("drawn at random", "same", "a", "train"),
        ("drawn at random", "grown", "b", "train"),
        ("drawn by a seeded hash of id", "grown", "a", "train"),
    ],
)
def test_training_rows_that_may_now_be_test_rows_are_not_held_out(
    split, data, file, fitted_on, tmp_path, monkeypatch
):
    config = Config(data="t.csv", target="y", models={"card": CARD | {"fitted_on": "train"}})
    manifest = {"data": {"sha256": "same"}, "attachments": models().attachments}
    monkeypatch.setattr("modeldossier.refresh.own_models.read_manifest", lambda _: manifest)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config.model_dump(mode="json")))
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "summary.csv").write_text(f"key,fact\nsplit,{split}\n")
    inputs = {"data": {"sha256": data}, **models(file).attachments}
    assert as_fitted(config, inputs, tmp_path).models["card"].fitted_on == fitted_on


@pytest.mark.slow
def test_a_subject_through_sign_off_refresh_a_changed_file_and_replay(tmp_path):
    def command(*words, expect=0):
        return dossier(*words, expect=expect, cwd=tmp_path).stdout

    settings = QUICK | {"data": "loans.csv", "target": "y", "evidence": "core", "subject": "card"}
    settings |= {"models": {"card": CARD | {"fitted_on": "train"}}, "report": {"formats": ["html"]}}
    settings |= {"id": None, "exclude": ["id", "region"]}
    (tmp_path / "loans.yaml").write_text(yaml.safe_dump(settings))
    write_card(tmp_path / "card.csv")
    loans().to_csv(tmp_path / "loans.csv", index=False)
    command("run", "loans.yaml")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    command("sign", "results/latest", "--key", "key", "--role", "validator")

    grown().to_csv(tmp_path / "loans.csv", index=False)
    said = command("refresh", "loans.yaml")
    assert "Its subject is the card model" in said
    assert "the test rows have been drawn again" in said
    second = open_dossier(tmp_path / "results" / "latest")
    assert "in_sample" in set(second.tables["disclosures"]["code"])
    command("verify", second.path, "--replay", "--data", "loans.csv")

    write_card(tmp_path / "card.csv", base=0.5)
    assert "The model card has changed" in command("refresh", "loans.yaml", expect=3)
    trend = open_dossier(tmp_path / "results" / "latest").tables["trend"]
    assert trend["subject"].tolist() == ["card", "card"]
    assert trend["gini"].isna().tolist() == [False, True]
    (model,) = json.loads(command("status", "--json"))["models"]
    assert (model["subject"], model["last_refresh"]["result"]) == ("card", "review")
