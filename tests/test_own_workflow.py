"""Own models through the real command: the seal, reruns and a third party's replay."""

import json
import shutil
import sys

import pytest
from runs import dossier, stages, write_analysis

from modeldossier.cli import main
from modeldossier.seal.files import hash_file

SCRIPT = """
import json, pathlib
import numpy as np

def predict(rows):
    pathlib.Path(MARK).touch()
    slope = json.loads(pathlib.Path("slope.json").read_text())
    return 1 / (1 + np.exp(-slope * rows["debt"]))
"""
MODELS = {"mine": {"python": "f.py:predict", "files": ["slope.json"], "fitted_on": "other_data"}}


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "f.py").write_text(f"{SCRIPT}\nMARK = {str(folder / 'ran')!r}")
    (folder / "slope.json").write_text("1.5")
    dossier("run", write_analysis(folder, models=MODELS), "--cores", 1, cwd=folder)
    shutil.copytree(folder / "results" / "latest", folder / "sent" / "to" / "dossier")
    (folder / "ran").unlink()
    return folder


def test_a_models_files_are_hashed_and_stay_out_of_the_dossier(sealed):
    sent = sealed / "sent" / "to" / "dossier"
    manifest = json.loads((sent / "manifest.json").read_bytes())
    hashes = {entry["name"]: entry["sha256"] for entry in manifest["attachments"].values()}
    assert hashes == {name: hash_file(sealed / name) for name in ("f.py", "slope.json")}
    assert "lightgbm" in manifest["environment"]["packages"]
    for file in filter(lambda path: path.is_file(), sent.rglob("*")):
        assert file.name not in hashes and str(sealed).encode() not in file.read_bytes()


def test_a_replay_runs_a_function_only_when_asked_and_names_the_files_that_it_lacks(sealed, capsys):
    verify = ["verify", str(sealed / "sent/to/dossier"), "--data", str(sealed / "loans.csv")]
    assert main(verify) == 0
    assert main([*verify, "--replay", "--files", str(sealed)]) == 2
    assert "add --run-code" in capsys.readouterr().err
    assert main([*verify, "--replay", "--run-code", "--files", str(sealed / "f.py")]) == 2
    assert "slope.json (models.mine.files.slope.json)" in capsys.readouterr().err
    assert not (sealed / "ran").exists()


@pytest.mark.slow
def test_a_third_party_replays_and_a_changed_file_is_measured_again(sealed):
    given = ["--data", "loans.csv", "--files", ".", "--run-code"]
    replayed = dossier("verify", "sent/to/dossier", "--replay", *given, cwd=sealed)
    assert "Replay: identical." in replayed.stdout
    performance = sealed / "results" / "latest" / "tables" / "performance.csv"
    before = performance.read_text()
    (sealed / "slope.json").write_text("1.2")
    again = stages(dossier("run", "loans.yaml", cwd=sealed))
    assert "Checking your own models" in again and "Reading and splitting the table" not in again
    changed = set(performance.read_text().splitlines()) - set(before.splitlines())
    assert {line.partition(",")[0] for line in changed} == {"mine"}


def test_a_missing_library_gives_the_line_to_install_before_any_work(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    config = write_analysis(tmp_path, models={"net": {"onnx": "net.onnx", "fitted_on": "train"}})
    assert main(["run", str(config), "--out", str(tmp_path / "results")]) == 2
    assert "pip install 'modeldossier[onnx]'" in capsys.readouterr().err
    assert not (tmp_path / "results" / "private" / "inputs").exists()
