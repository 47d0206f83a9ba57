"""The real workflow, on a tiny analysis. Tests that change anything work in a copy of one run."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from planted import (
    PUBLIC_WORD,
    SECRET_WORDS,
    holding_numbers,
    holding_words,
    planted_table,
    readable,
    secret_numbers,
)
from runs import (
    SNAKEMAKE,
    contents,
    dossier,
    finish,
    stages,
    start,
    unpacked,
    write_analysis,
    write_config,
    write_table,
)

import modeldossier
from modeldossier.locations import ROOT

pytestmark = pytest.mark.xdist_group("workflow")
AWKWARD = """it's {a} "folder" $HOME é"""
EVERY_FORMAT = {"report": {"formats": ["html", "pdf", "docx"]}}
PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first") / AWKWARD
    write_analysis(folder, **EVERY_FORMAT)
    planted_table().to_csv(folder / "loans.csv", index=False)
    secret = {"DATABASE_URL": f"postgresql://me:{PASSWORD}@localhost/loans"}
    return folder, dossier("run", "loans.yaml", "--cores", 2, cwd=folder, variables=secret)


@pytest.fixture
def again(first, tmp_path):
    """A copy of the first run's folder, to run in again."""
    return shutil.copytree(first[0], tmp_path / AWKWARD, symlinks=True)


def run(folder, **options):
    return dossier("run", "loans.yaml", cwd=folder, **options)


def latest(folder):
    return (folder / "results" / "latest").resolve()


def test_a_run_shows_its_stages_then_the_findings_and_the_report(first):
    folder, done = first
    opened = modeldossier.open_dossier(latest(folder))
    assert stages(done)[0] == "Reading and splitting the table"
    assert len(stages(done)) == len(done.stderr.splitlines())
    assert opened.tables["findings"]["text"][0] in done.stdout
    assert "Report: results/latest/report.html\n" in done.stdout
    assert opened.id in (opened.path / "report.html").read_text()
    assert sorted(path.name for path in folder.iterdir()) == ["loans.csv", "loans.yaml", "results"]


def test_no_file_of_a_run_or_a_refresh_holds_a_planted_name_value_password_or_path(first, again):
    table = pd.concat([planted_table(), planted_table(month=1)])
    table.to_csv(again / "loans.csv", index=False)
    refreshing = start("refresh", "loans.yaml", cwd=again)
    assert "Refresh:" in refreshing.communicate()[0]
    assert (latest(again) / "refresh.json").exists()
    words = [*SECRET_WORDS, PASSWORD, first[0].parent, again.parent, f"{Path.home()}/", ROOT]
    for made in (latest(first[0]), latest(again)):
        texts = readable(made)
        assert not holding_words(texts, map(str, words))
        assert not holding_numbers(texts, secret_numbers(table))
        assert not [name for name, data in unpacked(made).items() if data.startswith(b"\x80")]
        # The same search finds a common level, and a mean, in each kind of file that has them.
        documents = {"tables.xlsx", "report.html", "report.pdf", "report.docx"}
        found = holding_words(texts, [PUBLIC_WORD])
        assert documents | {"model.json", "tables/levels.csv", "report.html: figures"} <= found
        assert any(name.startswith("figures/") for name in found)
        scaling = modeldossier.open_dossier(made).tables["scaling"].set_index("predictor")
        found = holding_numbers(texts, [scaling["mean"][PUBLIC_WORD]])
        assert documents | {"model.json", "tables/scaling.csv"} <= found


def test_touching_the_table_runs_no_job(again):
    (again / "loans.csv").touch()
    assert stages(run(again)) == []


def test_snakemake_itself_reads_the_config_as_the_command_does(again):
    before = latest(again)
    done = dossier("--configfile", "loans.yaml", command=SNAKEMAKE, cwd=again)
    assert "Nothing to be done" in done.stderr
    assert latest(again) == before


def test_the_id_does_not_depend_on_the_folder_or_the_number_of_jobs(first, again):
    (again / "results").rename(again / "elsewhere")
    changes = {"name": "loans", "out": "elsewhere", "stability": {"jobs": 3}}
    config = write_config(again / "other.yaml", **changes, **EVERY_FORMAT)
    assert modeldossier.run(config).id == latest(first[0]).name


def test_report_settings_refit_nothing_and_latest_follows_the_config_back(again):
    before, sealed = latest(again), contents(latest(again))
    write_config(again / "loans.yaml", report={"formats": ["html"], "title": "Another title"})
    assert len(stages(run(again))) == 2
    assert "Another title" in (latest(again) / "report.html").read_text()
    write_config(again / "loans.yaml", **EVERY_FORMAT)
    run(again)
    assert (latest(again), contents(before)) == (before, sealed)


def test_new_data_with_an_old_date_is_recomputed_once_by_two_runs_at_once(again):
    before = latest(again)
    write_config(again / "loans.yaml")
    write_table(again / "loans.csv", seed=1, rows=200)
    os.utime(again / "loans.csv", (0, 0))
    both = [start("run", "loans.yaml", cwd=again) for _ in range(2)]
    waited, worked = sorted(map(finish, both), key=stages)
    assert "Waiting for another run" in waited.stderr
    assert (stages(waited), waited.stdout) == ([], worked.stdout)
    assert len(modeldossier.open_dossier(latest(again)).tables["split"]) == 200
    assert len(modeldossier.open_dossier(before).tables["split"]) == len(planted_table())


def test_a_replay_on_one_core_in_another_folder_is_identical_after_the_source_is_gone(again):
    (again / "loans.csv").write_text("overwritten")
    later = {"SOURCE_DATE_EPOCH": "1800000000"}
    done = dossier("verify", latest(again), "--replay", "--cores", 1, variables=later)
    assert "Replay: identical. All" in done.stdout


def test_a_replay_of_a_lone_dossier_asks_for_the_table(first, tmp_path):
    copy = shutil.copytree(latest(first[0]), tmp_path / "copy")
    assert "'loans.csv' with --data" in dossier("verify", copy, "--replay", expect=2).stderr


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"data": "absent.csv"}, "absent.csv"),
        ({"target": "defalt"}, "default"),
        ({"forest": {"tress": 50}}, "trees"),
        ({"data": "one class.csv"}, "default"),
        ({"data": "{few}.csv"}, "rows"),
    ],
)
def test_bad_input_is_a_line_or_two_and_leaves_earlier_results_whole(again, change, named):
    before = contents(again / "results" / "history"), latest(again)
    table = pd.read_csv(again / "loans.csv")
    table.assign(default="yes").to_csv(again / "one class.csv", index=False)
    table.head(6).to_csv(again / "{few}.csv", index=False)
    write_config(again / "loans.yaml", **change)
    done = run(again, expect=2)
    message = done.stderr.splitlines()[len(stages(done)) :]
    assert 1 <= len(message) <= 2
    assert named in " ".join(message)
    assert (contents(again / "results" / "history"), latest(again)) == before


@pytest.mark.parametrize("own", ["private/work/notes.txt", "latest/notes.txt"])
def test_a_folder_of_the_users_own_is_never_taken_over(tmp_path, own):
    (tmp_path / own).parent.mkdir(parents=True)
    (tmp_path / own).write_text("mine")
    with pytest.raises(modeldossier.InputError, match="--out"):
        modeldossier.run(write_analysis(tmp_path), out=tmp_path)
    assert (tmp_path / own).read_text() == "mine"


def test_code_that_is_edited_during_a_run_seals_nothing(tmp_path):
    for part in ("src", "rules", "profiles", "reports"):
        shutil.copytree(ROOT / part, tmp_path / part)
    shutil.copy(ROOT / "Snakefile", tmp_path)
    copied = {"PYTHONPATH": str(tmp_path / "src")}
    running = start("run", write_analysis(tmp_path), cwd=tmp_path, variables=copied)
    running.stderr.readline()
    (tmp_path / "src" / "modeldossier" / "added.py").touch()
    assert "code changed during the run" in finish(running, expect=1).stderr
    assert not latest(tmp_path).exists()


@pytest.mark.slow
def test_two_analyses_at_once_each_get_their_own_report(tmp_path):
    titles = ("First portfolio", "Second portfolio")
    started = []
    for title in titles:
        config = write_analysis(tmp_path / title, report={"formats": ["html"], "title": title})
        started.append(start("run", config, "--out", tmp_path / title / "out", cwd=tmp_path))
    for title, run in zip(titles, started, strict=True):
        finish(run)
        page = (tmp_path / title / "out/latest/report.html").read_text(encoding="utf-8")
        assert [name for name in titles if name in page] == [title]
