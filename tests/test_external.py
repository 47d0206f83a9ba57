"""Validation on further tables: how they are read, what is refused, and what is reported."""

import json
import re
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from report_inputs import PROVENANCE, through_csv
from runs import dossier, write_analysis, write_table
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from modeldossier.config.schema import Config
from modeldossier.contract.scores import score_rows
from modeldossier.errors import InputError
from modeldossier.report.contents import Contents
from modeldossier.report.figures.draw import draw_figures
from modeldossier.report.source import fill
from modeldossier.report.views import performance, validation
from modeldossier.validation.overlap import find_overlap
from simulations.analyses import Inspected, analyse

pytestmark = pytest.mark.xdist_group("external")

CORE = {"glm": {"folds": 3}, "forest": {"trees": 10}, "permutation": {"repeats": 2}}
CORE["evidence"] = "core"


def people(rows, seed, shift=0.0, older=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.normal(60 + older, 10, rows).round(3),
            "income": random.lognormal(10, 0.4, rows).round(),
            "ward": random.choice(["North", "South", "East"], rows),
        }
    )
    frame["smokes"] = 1 * (frame.index % 4 == 0)
    eta = 0.1 * (frame.age - 60) + (frame.ward == "East") - 1 + shift
    return frame.assign(y=np.where(random.random(rows) < expit(eta), "yes", "no"))


@pytest.fixture(scope="module")
def developed():
    analysis = analyse(people(1200, 0), positive="yes", final_fit="all_rows", **CORE)
    assert analysis.tables
    return analysis


def validated(developed, frame, folder, name="B", sep=",", **options):
    """The same fits, with this external table."""
    frame.to_csv(folder / "b.csv", index=False, sep=sep)
    given = developed.config.model_dump(exclude_unset=True)
    config = Config(**given, external={name: {"data": folder / "b.csv", **options}})
    again = Inspected(developed.table, config)
    afresh = ("config", "externals", "validation", "tables")
    vars(again).update({k: v for k, v in vars(developed).items() if k not in afresh})
    return again


def figures(analysis, table="performance", model="glm", sample="B"):
    rows = analysis.tables[table].query("model == @model and sample == @sample")
    return rows.set_index("metric")[["value", "low", "high"]]


def notes(analysis):
    return analysis.tables["disclosures"].drop_duplicates("code").set_index("code")


def test_the_published_model_is_validated_and_nothing_else_changes(developed, tmp_path):
    other = people(500, 1)
    other.loc[:30, "ward"], other.loc[40:60, "age"] = "West", np.nan
    found = validated(developed, other, tmp_path)
    scores = score_rows(developed.model_file, other, developed.config.table).table["prediction"]
    event, scores = other.y == "yes", scores.to_numpy()
    assert figures(found).at["auc", "value"] == pytest.approx(roc_auc_score(event, scores))
    ratio = figures(found, "recalibration").at["observed_over_expected", "value"]
    assert ratio == pytest.approx(event.sum() / scores.sum(), rel=1e-12)
    assert "auc" in figures(found, model="forest").index
    pd.testing.assert_frame_equal(figures(found, sample="test"), figures(developed, sample="test"))
    mix = (
        found.tables["cohort"]
        .query("sample == 'B'")
        .drop_duplicates("variable")
        .set_index("variable")
    )
    assert (mix.at["ward", "outside"], mix.at["age", "missing"]) == (31, 21)
    wards = found.tables["cohort"].query("sample == 'B' and variable == 'ward'")
    counts = other.ward.replace("West", "(other)").value_counts().to_dict()
    assert dict(zip(wards["level"], wards["rows"], strict=True)) == counts
    assert "serious" not in set(notes(found).filter(like="external", axis=0)["severity"])


def test_a_table_that_is_written_another_way_gives_the_same_figures(developed, tmp_path):
    other = people(300, 1)
    expected = figures(validated(developed, other, tmp_path))
    written = other.assign(ward=other.ward.str.upper(), y=other.y == "yes", note="x")
    written["age"] = written.age.astype(str).str.replace(".", ",")
    found = validated(
        developed, written.rename(columns={"age": "AGE"}).iloc[:, ::-1], tmp_path, sep=";"
    )
    pd.testing.assert_frame_equal(figures(found), expected)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda f: f.drop(columns="age"), "lacks 'age'"),
        (lambda f: f.drop(columns="y"), "lacks 'y'"),
        (lambda f: f.assign(income=f.income / 1000), "'income' does not fit"),
        (lambda f: f.assign(ward=f.ward.str[0]), "'ward' does not fit"),
        (lambda f: f.assign(ward=f.ward.replace("East", "E")), "no row has 'East'"),
        (lambda f: f.assign(smokes=f.smokes + 1), "'smokes' does not fit"),
        (lambda f: f.assign(y=1 + (f.y == "yes")), "'y' must be one of"),
        (lambda f: f.assign(y="no"), "'y' has 1 distinct value"),
        (lambda f: f[:12], "has 12 usable rows"),
        (lambda f: people(1200, 0)[:400], "not external"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_by_name(developed, tmp_path, change, said):
    with pytest.raises(InputError, match=f"external table 'B'.*{said}"):
        _ = validated(developed, change(people(300, 1)), tmp_path).validation


def test_a_column_that_has_really_moved_can_be_allowed(developed, tmp_path):
    other = people(300, 1).assign(income=lambda f: f.income * 20)
    found = validated(developed, other, tmp_path, allow=["income"])
    assert "income does not fit" in notes(found).at["external_allowed", "text"]


def test_an_allowed_column_does_not_bring_a_rows_text_into_the_dossier(developed, tmp_path):
    frame = people(200, 1).astype({"age": str})
    frame.loc[:19, "age"] = "ask Zebediah"
    with pytest.raises(InputError, match="Zebediah"):
        _ = validated(developed, frame, tmp_path).externals
    (external,) = validated(developed, frame, tmp_path, allow=["age"]).externals
    said = " ".join(note.text for note in external.disclosures)
    assert "age does not fit the model" in said and "Zebediah" not in said


def test_development_rows_are_left_out_even_with_another_outcome(developed, tmp_path):
    other, seen = people(300, 1), people(1200, 0)[:50]
    expected = figures(validated(developed, other, tmp_path))
    found = validated(developed, pd.concat([other, seen.assign(y="yes")]), tmp_path)
    flow = found.tables["flow"].query("sample == 'B'").set_index("step")["rows"]
    assert flow.to_dict() == {"read": 350, "in_development": 50, "used": 300}
    pd.testing.assert_frame_equal(figures(found), expected)


def test_rows_that_are_alike_by_chance_are_kept_although_both_tables_number_from_one():
    def coarse(rows, seed):
        frame = people(rows, seed).assign(id=np.arange(rows) + 1.0)
        return frame.assign(age=frame.age.round(), income=frame.income.round(-4))

    columns = ["age", "income", "ward"], ["y"], ["id"]
    for seed in range(1, 6):
        overlap = find_overlap(coarse(1500, 0), coarse(800, seed), *columns)
        assert not overlap.repeated.any() and overlap.alike > 300
    mixed = pd.concat([coarse(800, 1).assign(id=lambda f: f.id + 5000), coarse(1500, 0)[:100]])
    assert np.flatnonzero(find_overlap(coarse(1500, 0), mixed, *columns).repeated).tolist() == [
        *range(800, 900)
    ]


def test_an_extract_is_recognized_although_its_values_are_coarse():
    frame = people(1500, 0).assign(age=lambda f: f.age.round())
    assert find_overlap(frame, frame[::3], ["age", "ward"], ["y"], []).repeated.all()


def test_repeated_units_do_not_narrow_the_intervals(developed, tmp_path):
    other = people(250, 1).assign(patient_id=lambda f: "p" + f.index.astype(str))
    once = figures(validated(developed, other, tmp_path), "recalibration")
    visits = pd.concat([other.assign(income=other.income + visit) for visit in range(4)])
    found = figures(validated(developed, visits, tmp_path), "recalibration")
    widths = [(rows.high - rows.low)[["intercept", "slope"]].tolist() for rows in (found, once)]
    assert widths[0] == pytest.approx(widths[1], rel=0.01)


def test_poor_calibration_with_good_order_is_reported_as_that(developed, tmp_path):
    name = "007"
    found = validated(developed, people(800, 1, shift=1.2, older=5), tmp_path, name)
    said = notes(found)
    assert said.at["external_calibration", "severity"] == "serious"
    text = said.at["external_calibration", "text"]
    assert "puts the rows in order (AUC 0.7" in text and "predicts too little" in text
    assert (
        "external_discrimination" not in said.index
        and "age" in said.at["external_case_mix", "text"]
    )
    contents = Contents(through_csv(found.tables, tmp_path / "tables"), found.evaluation.labels)
    source = fill(contents, PROVENANCE, found.config.report)
    text = re.sub("QX([0-9a-f]+)XQ", lambda hex: bytes.fromhex(hex[1]).decode(), source.qmd)
    page_one = text.partition("# Purpose")[0]
    assert "External validation in 007" in page_one and "poorly calibrated" in page_one
    own = {file: view for file, view in source.figures.items() if "validation" in view[0]}
    draw_figures(contents, own, tmp_path)
    assert sorted(own) == ["external_1_curves_1", "risk_curves_1"]


def test_an_external_table_has_its_own_subgroups_and_the_training_rows_lines(tmp_path):
    developed = analyse(people(400, 0), subgroups=["ward"], **CORE)
    other = people(240, 1)
    other.loc[1, "smokes"] = 9
    found = validated(developed, other, tmp_path)
    contents = Contents(through_csv(found.tables, tmp_path / "tables"), found.evaluation.labels)
    assert sum(part.rows for part in performance.subgroups(contents).rows) == 100
    assert sum(part["rows"]["value"] for part in validation.subgroups(contents, "B")) == 240
    smokes = found.tables["cohort"].query("sample == 'B' and variable == 'smokes'")
    assert smokes[["level", "rows", "outside"]].to_numpy().tolist() == [["1", 60, 1]]


def test_a_horizon_past_the_external_follow_up_is_left_out_with_a_message(tmp_path):
    def followed(seed, longest):
        frame = people(400, seed)
        end = np.random.default_rng(seed + 9).exponential(4 * np.exp((60 - frame.age) / 20))
        return frame.assign(years=end.clip(max=longest), y=1 * (end < longest))

    developed = analyse(followed(0, 8), follow_up="years", horizons=[1, 5], **CORE)
    other = followed(1, 2)
    found = validated(developed, other, tmp_path).validation
    tables = found.added_to({})
    for name in ("recalibration", "decision_curve", "external_horizons"):
        assert set(tables[name].query("sample == 'B'")["horizon"]) == {1}
    assert "c_index" in set(tables["performance"]["metric"])
    assert "brier" not in set(tables["performance"]["metric"])
    (said,) = (note.text for note in found.disclosures if note.code == "external_horizon")
    assert "units of B were followed until time 5" in said
    with pytest.raises(InputError, match="'years' does not fit"):
        _ = validated(developed, other.assign(years=other.years * 365), tmp_path).externals


def test_a_name_that_the_tables_use_for_development_rows_is_refused():
    with pytest.raises(ValueError, match="choose another"):
        Config(data="a.csv", target="y", external={"Test": "b.csv"})


def test_the_specification_applies_to_an_external_table_of_counts(tmp_path):
    def policies(seed, times):
        frame, random = people(900, seed), np.random.default_rng(seed + 9)
        frame["years"] = random.uniform(-0.1, 2, len(frame)).clip(0).round(2)
        return frame.assign(y=random.poisson(times * frame.years * np.exp((frame.age - 60) / 20)))

    developed = analyse(
        policies(0, 1),
        family="poisson",
        exposure="years",
        cap=3,
        rows={"years": {"above": 0}},
        **CORE,
    )
    other = policies(1, 2)
    found, used = validated(developed, other, tmp_path), other[other.years > 0]
    expected = score_rows(developed.model_file, used, developed.config.table).table["prediction"]
    ratio = figures(found).at["actual_over_expected", "value"]
    assert ratio == pytest.approx(used.y.clip(upper=3).sum() / expected.to_numpy().sum())
    assert notes(found).at["external_calibration", "severity"] == "serious"


@pytest.mark.slow
def test_an_external_table_is_sealed_found_by_a_replay_and_read_again_by_a_refresh(tmp_path):
    config = write_analysis(tmp_path, external={"B": "b.csv"})
    write_table(tmp_path / "b.csv", seed=1)
    dossier("run", config, cwd=tmp_path)
    latest = tmp_path / "results" / "latest"
    sealed = json.loads((latest / "manifest.json").read_bytes())["attachments"]["external.B"]
    assert sealed["sha256"] == sha256((tmp_path / "b.csv").read_bytes()).hexdigest()
    replayed = dossier("verify", latest, "--replay", "--data", "loans.csv", cwd=tmp_path)
    assert "identical" in replayed.stdout
    write_table(tmp_path / "b.csv", seed=2, rows=300)
    dossier("refresh", config, cwd=tmp_path)
    flow = pd.read_csv(latest / "tables" / "flow.csv").query("sample == 'B' and step == 'read'")
    assert flow["rows"].tolist() == [300]
