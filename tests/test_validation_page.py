"""The two reviews in docs/validation.md, run as they are printed."""

import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from runs import dossier

from modeldossier import open_dossier, status
from modeldossier.config.load import load_config

PAGE = (Path(__file__).parents[1] / "docs" / "validation.md").read_text(encoding="utf-8")
NAMES = ("loans", "mortgages")
# None of this bears on the subjects' own figures.
LIGHTER = """
  formats: [html]
evidence: core
forest: {trees: 10, min_leaf: 20}
glm: {folds: 3}
permutation: {repeats: 2}
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, flags=re.DOTALL)


@pytest.fixture
def folder(tmp_path):
    with chdir(tmp_path):
        for script in blocks("python"):
            exec(script, {})
    (tmp_path / "scorecard.csv").write_text(*blocks("csv"))
    for name, text in zip(NAMES, blocks("yaml"), strict=True):
        (tmp_path / f"{name}.yaml").write_text(text.rstrip() + LIGHTER)
    return tmp_path


def test_the_scripts_make_every_file_that_the_configs_name(folder):
    for name in NAMES:
        config = load_config(folder / f"{name}.yaml")
        assert all(path.is_file() for path in (config.data, *config.files().values()))
        assert {config.target, config.id} <= set(pd.read_csv(config.data))


@pytest.mark.slow
def test_the_commands_give_the_figures_on_the_page(folder):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    for line in "".join(blocks("sh")).splitlines():
        program, *words = shlex.split(line)
        if program == "cp":
            shutil.copyfile(*(folder / word for word in words))
        else:
            dossier(*words, cwd=folder, expect=3 * (words == ["refresh", "mortgages.yaml"]))
    page, out = " ".join(PAGE.split()), folder / "results"
    models = status(out)["models"]
    assert [model["subject"] for model in models] == ["scorecard", "underwriting"]
    loans, mortgages = (open_dossier(out / model["approved"]["path"]).tables for model in models)
    for row in (
        loans["performance"].query("model == 'scorecard' and metric == 'actual_over_expected'"),
        mortgages["fairness"].query("model == 'underwriting' and metric == 'adverse_impact_ratio'"),
    ):
        assert "{value:.2f} ({low:.2f} to {high:.2f})".format(**row.iloc[0]) in page
    assert [found["code"] for found in models[0]["exceptions"]] == ["sign_contradicted"]
    assert pd.read_csv(folder / "scores.csv")["reason_1"].mode()[0] == "int_rate"
