"""`dossier score --reasons` names the predictors whose SHAP values push each row furthest."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import modeldossier
from modeldossier.cli import main
from modeldossier.commands.score import score_frame
from modeldossier.contract.reasons import Reasons
from modeldossier.errors import InputError
from modeldossier.importance.shap.exact import of_glm
from modeldossier.seeds import stream
from simulations.analyses import analyse

FIXTURES = Path(__file__).parent / "fixtures"
REASONS = ["reason_1", "reason_2", "reason_3", "reason_4"]


def claims(rows=600):
    rng = stream(0, "reasons")
    frame = pd.DataFrame({"age": rng.normal(size=rows), "=area": rng.choice(list("nsw"), rows)})
    frame = frame.assign(power=frame["age"] + rng.normal(size=rows), years=rng.uniform(1, 2, rows))
    eta = 0.4 * frame["age"] * (1 + (frame["=area"] == "s")) - 0.3 * frame["power"]
    frame.loc[rng.random(rows) < 0.1, "power"] = np.nan
    return frame.assign(y=rng.poisson(frame["years"] * np.exp(eta)))


def saved(run, folder):
    (folder / "model.json").write_text(json.dumps(run.model_file))
    return folder


@pytest.fixture(scope="module")
def run():
    pairs, shapes = [["age", "=area"], ["age", "power"]], {"age": {"bands": 4}}
    settings = {"family": "poisson", "exposure": "years", "glm": {"penalty": 0.001}}
    return analyse(claims(), interactions=pairs, predictors=shapes, **settings)


@pytest.mark.parametrize("lowering", [False, True])
def test_reasons_are_the_largest_shap_values_of_one_sign(run, tmp_path, lowering):
    study, rows = run.study, claims().iloc[run.study.test.rows - 1]
    shares = of_glm(run.glm, study.test, study.train)[..., 0]
    assert Reasons.asked(run.model_file, tmp_path, 1, False).shares(rows) == pytest.approx(shares)
    scores, _ = score_frame(saved(run, tmp_path), rows, {}, (), (), reasons=4, lowering=lowering)
    assert scores.columns.tolist() == ["prediction", "row", "flags", *REASONS]
    for found, push in zip(
        scores[REASONS].to_numpy(), -shares if lowering else shares, strict=True
    ):
        names = [study.names[j] for j in np.argsort(-push) if push[j] > 0]
        assert found.tolist() == names + [""] * (4 - len(names))


def test_the_file_is_safe_text_and_a_row_with_no_prediction_has_no_reasons(run, tmp_path, capsys):
    rows = claims().assign(reason_1="mine")
    rows.loc[0, ["years", "age"]] = -1, 2.0
    rows.to_csv(tmp_path / "new.csv", index=False)
    files = [str(tmp_path / name) for name in ("model.json", "new.csv")]
    options = ["--output", str(tmp_path / "out.csv"), "--reasons", "2", "--keep", "reason_1"]
    saved(run, tmp_path)
    assert not main(["score", *files, *options])
    scores = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)
    assert scores.columns.tolist()[2:] == ["reason_1_kept", "flags", "reason_1", "reason_2"]
    assert set(scores["reason_1"]) == {"", "age", "'=area", "power"}
    assert scores.loc[0, ["prediction", "reason_1"]].tolist() == ["", ""]
    assert "most raise each row's prediction" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_an_earlier_dossier_takes_the_averages_from_its_tables(version):
    dossier = modeldossier.open_dossier(FIXTURES / version / "dossier")
    debt, _, home = dossier.model["predictors"]
    # Of its 168 training rows, 66 rent, which is the reference, and 51 have each other level.
    rent = -51 * (home["levels"]["own"][0] + home["levels"]["other"][0]) / 168
    level = debt["fill"] + rent / debt["coefficient"][0]
    rows = pd.DataFrame({"debt": [level + 0.001, level - 0.001, np.nan, -1], "age": 0.5})
    scores = dossier.score(rows.assign(home=["rent", "rent", "rent", "own"]), reasons=2)
    expected = [["debt", "home"], ["home", "debt"], ["home", ""], ["", ""]]
    assert scores[REASONS[:2]].to_numpy().tolist() == expected


def test_the_averages_do_not_give_an_outlier_away():
    frame = claims().assign(y=lambda f: f["age"] + f["years"])
    frame.loc[analyse(frame).study.train.rows[0] - 1, "years"] = 1e4
    model = analyse(frame, glm={"penalty": 0}, predictors={"years": {"range": [0, 1e4]}}).model_file
    years = model["predictors"][-1]
    assert years["fill"] < 2 and years["coefficient"][0]
    part = model["about"]["averages"]["years"]["part"]
    assert part == pytest.approx([years["fill"] * years["coefficient"][0]])


def test_what_has_no_reasons_is_refused(run, tmp_path):
    old = json.loads((FIXTURES / "format-2" / "dossier" / "model.json").read_bytes())
    for model, count, lowering, message in (
        (run.model_file | {"family": "multinomial"}, 2, False, "multinomial"),
        (old, 2, False, "Name its whole dossier"),
        (run.model_file, -1, False, "whole number"),
        (run.model_file, 0, True, "add --reasons"),
    ):
        with pytest.raises(InputError, match=message):
            Reasons.asked(model, tmp_path, count, lowering)
