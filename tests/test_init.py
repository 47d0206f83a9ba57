"""The starter config: it runs as it is, and points out what needs a look."""

import re

import numpy as np
import pandas as pd
import pytest

from modeldossier.commands.init import starter_config
from modeldossier.config.load import dump_config, load_config
from modeldossier.errors import InputError
from modeldossier.steps.analysis import Analysis
from modeldossier.steps.prepare import read_data
from simulations.analyses import public_table

N = 400
ROWS = np.arange(N)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def started(path, target):
    text = starter_config(path, target)
    (path.parent / "elsewhere").mkdir(exist_ok=True)
    (path.parent / "elsewhere/c.yaml").write_text(text, encoding="utf-8")
    config = load_config(path.parent / "elsewhere/c.yaml")
    return text, config, Analysis(read_data(config), config).study


@pytest.fixture
def start(tmp_path):
    def start(columns, target="y"):
        pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
        return started(tmp_path / "t.csv", target)

    return start


def test_the_starter_config_runs_and_points_out_what_needs_a_look(tmp_path, rng):
    claims = rng.poisson(0.3, N)
    columns = {
        "policy_id": rng.permutation(N),
        "start": pd.date_range("2020-01-01", periods=N),
        "lab": [*rng.random(N - 1), "<0.1"],
        "ratio": [*rng.random(N - 1), np.inf],
        "branch_code": rng.integers(100, 112, N),
        "claimed": claims > 0,
        "exposure": rng.uniform(0.1, 1, N),
        "claims": claims,
    }
    pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
    text, config, study = started(tmp_path / "t.csv", "claims")
    assert (config.family, config.exposure) == ("poisson", "exposure")
    assert set(config.exclude) == {"policy_id", "start", "lab", "ratio"}
    assert study.names == ["branch_code", "claimed"]
    assert "# - claimed  # a likely leak" in text
    text = re.sub(r"test_fraction: 0 .*\n.*replace that line with: ", "", text)
    (tmp_path / "on.yaml").write_text(text.replace("  # - ", "  - "))
    edited = load_config(tmp_path / "on.yaml")
    assert (edited.factors, edited.split.time) == (("branch_code",), "start")
    assert "claimed" in edited.exclude
    with pytest.raises(InputError, match="Did you mean 'claims'"):
        starter_config(tmp_path / "t.csv", "Claims")


def test_awkward_names_stay_text_in_the_starter_config(tmp_path, rng):
    names = ["a: b # c", "{{< env HOME >}}", "null", "x\u2028seed: 2", "'\"\\", "*a", "名前", "010"]
    columns = {name: [f"k{n}" for n in ROWS] for name in names}
    columns |= {"x": rng.normal(size=N), "- y": np.where(ROWS % 3, "b", "a\nseed: 2")}
    pd.DataFrame(columns).to_parquet(tmp_path / "a #b.parquet")
    _, config, _ = started(tmp_path / "a #b.parquet", "- y")
    assert (config.exclude, config.positive, config.seed) == (tuple(names), "a\nseed: 2", 1)


def test_the_starter_config_finds_the_sheet_with_the_target(tmp_path, rng):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for sheet, names in {"Key": ["name", "meaning"], "2024": ["x", "y"]}.items():
            frame = pd.DataFrame(rng.normal(size=(40, 2)), columns=names)
            frame.to_excel(book, sheet_name=sheet, index=False)
    assert started(tmp_path / "t.xlsx", "y")[1].table.sheet == "2024"


def test_codes_and_wild_values_are_named_and_settled(start, rng):
    x, score = rng.normal(size=N).round(2), rng.normal(620, 70, N).round()
    x[7], score[:30], score[30:45], score[50] = 31415.9, -999, -998, 777777.7
    grade = np.where(ROWS % 20, rng.integers(1, 7, N), 9)
    y = np.where(ROWS % 50 == 3, -9999, rng.normal(size=N))
    text, config, study = start({"x: a": x, "score": score, "grade": grade, "y": y})
    assert '"x: a" has 31415.9 in 1 row (the first is row 8)' in text
    assert "# grade: {special: [9]}" in text
    notes = config.predictors
    assert (list(notes), notes["score"].special) == (["y", "x: a", "score"], (-999, -998))
    assert len(study.every_row) == N - 8
    values = study.every_row.values
    assert np.isnan(values).sum(axis=0).tolist() == [1, 1, 0]
    assert not [value for value in ("31415", "77777") if value in dump_config(config)]


@pytest.mark.parametrize("event", ["Y", "TRUE", "1", "no"])
def test_a_target_that_is_a_flag_or_blank_gets_its_line(event, start, rng):
    _, config, study = start({"x": rng.normal(size=N), "y": np.where(ROWS % 4, "", event)})
    assert (config.family, study.classes[-1]) == ("binomial", event)
    assert (len(study.every_row), study.every_row.y.sum()) == (
        N,
        100,
    )


def test_an_exposure_is_found_by_its_values_and_a_rating_factor_is_not_taken_for_one(start, rng):
    part, size = rng.uniform(0.05, 1.4, 3000).clip(max=1).round(2), rng.lognormal(size=3000)
    columns = {"v1": rng.uniform(18, 80, 3000), "v2": part, "y": rng.poisson(0.4 * part)}
    _, config, study = start(columns)
    assert (config.family, config.exposure, study.names) == ("poisson", "v2", ["v1"])
    text, config, _ = start(columns | {"v2": size, "y": rng.poisson(0.4 * size)})
    assert (config.exposure, "# exposure: v2  # the outcome grows" in text) == (None, True)
    text, _, _ = start(columns | {"y": rng.poisson(0.4, 3000)})
    assert "# exposure: COLUMN" in text


def test_an_exposure_with_zeros_is_named_and_the_config_still_runs(start):
    text, config, _ = start(public_table("MASS", "ships"), "incidents")
    assert (config.family, config.exposure) == ("poisson", None)
    assert "# exposure: service" in text
    assert "remove the 6 rows with none" in text


@pytest.mark.parametrize(
    ("table", "target", "outcome", "excluded"),
    [
        ("survival gbsg", "status", ("status", "rfstime", "1"), set()),
        ("survival veteran", "time", ("status", "time", "1"), set()),
        ("survival rotterdam", "death", ("death", "dtime", "1"), {"rtime", "recur"}),
        ("survival rotterdam", "recur", ("recur", "rtime", "1"), {"dtime", "death"}),
        ("wooldridge recid", "cens", ("cens", "durat", "0"), {"follow", "ldurat"}),
        ("survival pbc", "status", ("status", None, None), {"time"}),
        ("modeldata credit_data", "Status", ("Status", None, "bad"), set()),
    ],
)
def test_follow_up_gets_a_cox_model_but_not_a_clotting_time_or_a_loan_term(
    table, target, outcome, excluded, start
):
    text, config, study = start(public_table(*table.split()), target)
    assert (config.target, config.follow_up, config.positive) == outcome
    assert set(config.exclude) - {"id", "pid"} == excluded
    assert ("family: cox" in text) == (table != "modeldata credit_data")
    assert not [note for note in study.disclosures if note.severity == "serious"]


def test_a_follow_up_time_that_ends_on_one_day_needs_no_name(start, rng):
    until = rng.exponential(900, N).round()
    columns = {"v1": rng.normal(size=N), "v2": until.clip(max=365), "y": 1 * (until < 365)}
    assert start(columns)[1].follow_up == "v2"


def test_mixed_spellings_are_named_and_capitals_that_may_be_meant_are_kept(start, rng):
    sex, gene = rng.choice(["Male", "male", "Female"], N), rng.choice(["AA", "Aa", "aa"], N)
    text, config, study = start({"sex": sex, "gene": gene, "y": rng.normal(size=N)})
    assert config.table.capitals == {"gene": "keep"}
    assert "    # sex: keep  # labels that differ only in capitals" in text
    assert [len(block.inputs[0].levels) for block in study.plain.blocks] == [2, 3]
    text, config, _ = start({"sex": sex, "y": rng.normal(size=N)})
    assert (config.table.capitals, "# sex: keep" in text) == ({}, True)


def test_a_table_that_no_run_could_use_is_refused_at_once(start, rng):
    with pytest.raises(InputError, match="Too few events"):
        start({"x": rng.normal(size=N), "y": 1 * (ROWS < 3)})


def test_a_table_of_counts_is_known_by_its_values(start):
    frame = public_table("datasets", "Titanic").rename(columns={"Freq": "Anzahl"})
    _, config, study = start(frame.reset_index(names="rownames"), "Survived")
    assert (config.counts, study.names) == ("Anzahl", ["Class", "Sex", "Age"])
    assert study.every_row.size == 2201
    text, config, _ = start(public_table("datasets", "morley"), "Expt")
    assert config.counts is None and "# counts: Speed" in text


def test_events_out_of_trials_are_proposed(start):
    doses = {"dose": [1, 2, 3, 4, 5, 6], "total": [20] * 5 + [21], "y": [1, 4, 9, 13, 18, 20]}
    _, config, study = start(doses)
    assert (config.trials, config.family, study.names) == ("total", "binomial", ["dose"])
    text, config, _ = start({name: values * 5 for name, values in doses.items()})
    assert config.trials is None and "# trials: total" in text
