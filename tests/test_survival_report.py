"""What the report says of a Cox model, also where the rows can show very little."""

import re

import numpy as np
from cohorts import CORE, analysed
from report_inputs import PROVENANCE, through_csv

from modeldossier.report.contents import Contents
from modeldossier.report.figures.draw import draw_figures
from modeldossier.report.source import fill
from simulations.analyses import analyse
from simulations.survival_trials import cohort


def written(found, folder):
    """The report as plain text, once this family's own figures have been drawn."""
    contents = Contents(through_csv(found.tables, folder), found.evaluation.labels)
    source = fill(contents, PROVENANCE, found.config.report)
    own = {file: view for file, view in source.figures.items() if view[0].startswith("survival")}
    draw_figures(contents, own, folder)
    text = re.sub("QX([0-9a-f]+)XQ", lambda hex: bytes.fromhex(hex[1]).decode(), source.qmd)
    return " ".join(text.split())


def test_the_report_speaks_of_hazards_and_follow_up_and_not_of_odds(tmp_path):
    text = written(analysed(), tmp_path)
    page_one = text.partition("# Purpose")[0]
    concordance = analysed().evaluation.overall("c_index").at["glm", "value"]
    assert f"the concordance is {concordance:.3f}" in page_one
    for words in ("hazard ratio", "follow-up time month", "Median follow-up", "Brier score at 60"):
        assert words in page_one
    assert not re.findall("higher odds|log link|mean outcome|mean predicted status", text)
    assert "Are the hazards proportional?" in text
    assert "Still followed" in (tmp_path / "risk_groups.svg").read_text()
    assert "At 24.5" in (tmp_path / "calibration.svg").read_text()


def test_an_empty_model_and_a_horizon_that_no_test_row_reaches_are_said_plainly(tmp_path):
    table = cohort(np.random.default_rng(0), 200)
    table["side"] = np.where((table["time"] < 1) & (table.index % 3 == 0), "test", "train")
    settings = CORE | {"glm": {"folds": 3, "penalty": 10}, "split": {"column": "side"}}
    found = analyse(table, follow_up="time", horizons=[2], **settings)
    page_one = written(found, tmp_path).partition("# Purpose")[0]
    assert "the concordance is 0.500 for the GLM" in page_one
    assert "No test row was followed until the horizon 2" in page_one
    assert "it predicts one risk for every row" in page_one
