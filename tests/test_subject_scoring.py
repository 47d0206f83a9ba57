"""Scoring gives the subject's predictions or refuses, and gives a challenger's only by name."""

import numpy as np
import pandas as pd
import pytest
from own_subjects import QUICK, card_risk, loans, write_card

from modeldossier.commands.export import export_model
from modeldossier.commands.score import score_frame
from modeldossier.errors import InputError
from modeldossier.models.glm.scoring import score_table
from modeldossier.seal.files import write_json
from simulations.analyses import analyse

pytestmark = pytest.mark.xdist_group("subject_scoring")


def saved(folder, table, subject, **settings):
    models = {"mine": subject | {"fitted_on": "other_data"}}
    found = analyse(table, models=models, subject="mine", **QUICK | settings)
    write_json(found.model_file, folder / "model.json")
    return found


def score(folder, table, name=None, **options):
    return score_frame(folder, table, {}, (), (), name, **options)[0]


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    saved(folder, loans(600), {"table": write_card(folder / "card.csv")})
    return folder


def test_a_rating_table_is_scored_from_the_dossier_and_needs_only_its_own_columns(card):
    new = loans(200, seed=5)
    scores = score(card, new[["region", "home", "debt", "id"]])
    assert scores["prediction"].to_numpy() == pytest.approx(card_risk(new), abs=1e-12)
    assert "the mine model" in scores.attrs["notes"][0]
    assert not np.allclose(score(card, new, "glm")["prediction"], card_risk(new), atol=0.01)


def test_a_row_with_no_line_is_flagged_and_not_scored(card):
    new = loans(200, seed=5)
    new.loc[3, "region"] = "overseas"
    scores = score(card, new)
    assert scores["prediction"].isna().tolist() == [row == 3 for row in range(200)]
    assert "region has no line in the rating table" in scores.at[3, "flags"]


def test_the_reasons_are_the_subjects(card):
    new = loans(200, seed=5)
    new.loc[0, ["debt", "home", "region"]] = -1, "rent", "south"
    reasons = score(card, new, reasons=3).loc[0, ["reason_1", "reason_2", "reason_3"]]
    assert reasons.tolist() == ["home", "region", ""]


def test_a_rate_takes_its_exposure_and_its_offset(tmp_path):
    table = loans(600).assign(years=np.linspace(0.2, 1, 600), bonus=np.tile([0.5, 1, 2], 200))
    risk = card_risk(table)
    expected = risk / (1 - risk) * table["years"] * table["bonus"]
    table["y"] = np.random.default_rng(0).poisson(expected)
    study = {"family": "poisson", "positive": None, "exposure": "years"}
    subject = {"table": write_card(tmp_path / "card.csv")}
    saved(tmp_path, table, subject, offset={"multiplier": "bonus"}, **study)
    assert score(tmp_path, table)["prediction"].to_numpy() == pytest.approx(expected)


def test_an_earlier_dossier_is_scored_as_it_was(tmp_path):
    earlier = analyse(loans(600, seed=9), **QUICK).model_file
    write_json(earlier, tmp_path / "earlier" / "model.json")
    saved(tmp_path, loans(600), {"dossier": tmp_path / "earlier"})
    new = loans(200, seed=5)
    expected = score_table(earlier, new.astype({"home": "category"}))["prediction"]
    pd.testing.assert_series_equal(score(tmp_path, new)["prediction"], expected)


def test_what_the_dossier_does_not_hold_is_refused(tmp_path, card):
    table = loans(600).assign(pd=card_risk)
    saved(tmp_path, table, {"column": "pd"})
    with pytest.raises(InputError, match=r"does not hold.*--model glm"):
        score(tmp_path, table)
    with pytest.raises(InputError, match="Name mine or glm"):
        score(tmp_path, table, "forest")
    with pytest.raises(InputError, match="--model glm"):
        export_model(card, "xlsx", tmp_path / "card.xlsx")
    export_model(card, "xlsx", tmp_path / "glm.xlsx", name="glm")
    assert [file.name for file in tmp_path.glob("*.xlsx")] == ["glm.xlsx"]
