"""A report whose subject is the user's own model is about that model, and says so."""

import re

import numpy as np
import pytest
from own_subjects import QUICK, card_risk, loans, write_card
from report_inputs import PROVENANCE, through_csv

from modeldossier.config.report import ReportOptions
from modeldossier.report.contents import Contents
from modeldossier.report.source import fill
from simulations.analyses import analyse

pytestmark = pytest.mark.xdist_group("subject")

FAULTS = {"base": 0.25, "noise": 0.4}
FILE = {"models.card.table": {"name": "card.csv", "sha256": "d" * 64}}


def report(found, folder):
    """The Quarto source, with the users' text decoded and each paragraph on one line."""
    contents = Contents(through_csv(found.tables, folder), found.evaluation.labels)
    source = fill(contents, PROVENANCE | {"attachments": FILE}, ReportOptions()).qmd
    text = re.sub("QX([0-9a-f]+)XQ", lambda token: bytes.fromhex(token[1]).decode(), source)
    return " ".join(text.split())


def exceptions(found):
    return found.tables["disclosures"].query("severity == 'serious'").set_index("code")["text"]


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    card = write_card(tmp_path_factory.mktemp("card") / "card.csv", **FAULTS)
    table = loans(income=0.7).assign(
        day=lambda t: np.datetime64("2020-01-01") + np.arange(len(t)) // 3
    )
    models = {"card": {"table": card, "fitted_on": "other_data"}}
    signs = {"debt": {"expected_sign": "positive"}, "noise": {"expected_sign": "negative"}}
    return table, analyse(table, models=models, subject="card", predictors=signs, **QUICK)


def test_the_subjects_level_opens_the_report_and_is_an_exception(reviewed):
    table, found = reviewed
    test = table.iloc[found.study.test.rows - 1]
    ratio = (test["y"] == "bad").sum() / card_risk(test, **FAULTS).sum()
    said = f"actual outcomes are {ratio:.3g} times what the card model expects"
    assert said in found.tables["findings"]["text"][0]
    assert said in exceptions(found)["miscalibrated"]


def test_page_one_gives_what_the_subject_relies_on_and_what_it_misses(reviewed, tmp_path):
    page = report(reviewed[1], tmp_path).partition("# Purpose")[0]
    assert "card.csv (SHA-256 dddddddd…), which reads 4 columns" in page
    assert re.search(
        r"misses signal in income.*relies on noise in a way that the data do not", page
    )
    assert "| debt | ×0.400 to ×2.50 |" in page
    assert "| income | [Not in the model]{.muted} | – |" in page
    assert page.index("| noise |") < page.index("| income |")


def test_the_glm_is_a_challenger_and_follows_the_subjects_sections(reviewed, tmp_path):
    text = report(reviewed[1], tmp_path)
    assert "of record" not in text
    assert not any("of record" in table.to_csv() for table in reviewed[1].tables.values())
    marks = ("card model's own rating table", "# The challengers", "The GLM's numeric")
    places = [text.index(mark) for mark in marks]
    assert places == sorted(places)


def test_the_diagnostics_are_the_subjects(reviewed):
    table, found = reviewed
    risk = card_risk(table, **FAULTS)
    levels = found.tables["levels"].query("predictor == 'home'")
    assert levels["expected"].sum() == pytest.approx(risk.sum())
    one_way = found.tables["one_way"].query("model == 'card' and predictor == 'home'")
    assert one_way["expected"].sum() == pytest.approx(risk.sum())
    residuals = found.tables["residuals"]
    mean = np.average(residuals["predicted"], weights=residuals["rows"])
    assert mean == pytest.approx(risk[found.study.test.rows - 1].mean())
    strength = found.tables["periods"].groupby("predictor")["strength"].mean()
    assert set(strength.index) == {"debt", "noise", "home", "region"}
    assert abs(strength["noise"]) < 0.3 < 0.6 < strength["debt"]


def test_an_expected_sign_is_held_against_the_subject(reviewed):
    assert re.fullmatch(
        "noise was expected .* the card model gives a trend that rises as it grows.",
        exceptions(reviewed[1])["sign_contradicted"],
    )


def test_a_column_fitted_on_all_rows_is_neither_explained_nor_called_held_out(tmp_path):
    table = loans(900).assign(pd=card_risk)
    models = {"vendor": {"column": "pd", "fitted_on": "all_rows"}}
    found = analyse(table, models=models, subject="vendor", evidence="core", **QUICK)
    text = report(found, tmp_path)
    assert "can't say what drives it" in text
    assert "These are not the ranks of the vendor model" in text
    assert "Held-out performance" not in text
    assert "held-out rows" not in text.partition("# Purpose")[0]
    assert list(exceptions(found).index) == ["in_sample"]


def test_a_model_that_is_not_the_subject_raises_no_exception(tmp_path):
    table = loans(900).assign(pd=lambda t: card_risk(t) / 2)
    models = {"vendor": {"column": "pd", "fitted_on": "other_data"}}
    found = analyse(table, models=models, evidence="core", **QUICK)
    assert exceptions(found).empty
    assert "what the vendor model expects" in found.disclosed("miscalibrated")
    assert "GLM (model of record)" in report(found, tmp_path)


@pytest.mark.parametrize(
    ("predicted", "code"), [("debt + 0.5", "miscalibrated"), ("2 * debt", "miscalibrated_slope")]
)
def test_an_outcome_with_no_ratio_can_be_miscalibrated_too(predicted, code):
    table = loans(900).eval(f"y = debt + income\nguess = {predicted}").drop(columns="income")
    models = {"mine": {"column": "guess", "fitted_on": "other_data"}}
    settings = QUICK | {"positive": None, "evidence": "core"}
    found = analyse(table, models=models, subject="mine", **settings)
    assert [name for name in exceptions(found).index if "calibrated" in name] == [code]
