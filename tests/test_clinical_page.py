"""The example in docs/clinical.md, run as it is printed, against R."""

import re
from contextlib import chdir
from pathlib import Path

import pytest

from modeldossier.config.load import load_config
from modeldossier.report.numbers import estimate
from modeldossier.steps.analysis import Analysis
from modeldossier.steps.prepare import read_data

PAGE = (Path(__file__).parents[1] / "docs" / "clinical.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, flags=re.DOTALL)[1]


def test_the_rotterdam_model_has_rs_figures_in_gbsg_and_the_page_gives_them(tmp_path):
    with chdir(tmp_path):
        exec(block("python"), {})
    # The forest plays no part in these figures.
    (tmp_path / "breast.yaml").write_text(block("yaml") + "forest: {trees: 10, min_leaf: 50}\n")
    config = load_config(tmp_path / "breast.yaml")
    validation = Analysis(read_data(config), config).validation
    tables = validation.added_to({})

    def of_glm(name):
        return tables[name].query("model == 'glm' and sample == 'GBSG'")

    found = of_glm("performance").query("subgroup == ''").set_index("metric")
    found = found.combine_first(of_glm("recalibration").set_index("metric"))
    # With p from `dossier score`: concordance(Surv(days, event) ~ p, reverse = TRUE),
    # riskRegression::Score(list(p), times = 1825.5), survfit, and coxph on log(-log(1 - p)).
    in_r = {"c_index": 0.651724, "auc": 0.6856354, "brier": 0.2244596}
    in_r |= {"observed_over_expected": 1.041437, "slope": 1.095584}
    for metric, value in in_r.items():
        row = found.loc[metric]
        assert row.value == pytest.approx(value, rel=1e-5)
        assert estimate(row.value, row.low, row.high, 3 if value < 1 else 2) in PAGE
    benefit = of_glm("decision_curve").set_index("threshold")["net_benefit"]
    assert benefit[0.23] == pytest.approx(0.3615002)
    # coxph(Surv(days, event) ~ size + relevel(cut(nodes, c(-1, 0, 3, 99)), 2) + grade)
    assert tables["ratios"][["ratio", "low", "high"]].to_numpy().tolist() == [
        pytest.approx(row, rel=1e-5)
        for row in (
            [1.4672890, 1.291679, 1.6667745],
            [1.9416703, 1.623659, 2.3219674],
            [0.6976892, 0.601911, 0.8087078],
            [2.0193921, 1.752193, 2.3273379],
            [1.4546623, 1.264943, 1.6728359],
        )
    ]
    # Both tables number their patients from 1, and that makes none of them the same patient.
    assert tables["flow"].query("step == 'used'")["rows"].tolist() == [2982, 686]
    assert not [note for note in validation.disclosures if note.severity == "serious"]
