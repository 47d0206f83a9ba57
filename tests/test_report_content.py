"""What the report says, read from the filled Quarto source."""

import re

import numpy as np
import pandas as pd
import pytest
from analysis import Analysis
from report_inputs import PROVENANCE, through_csv

from modeldossier.config.report import ReportOptions
from modeldossier.report.figures.draw import draw_figures
from modeldossier.report.figures.importance import rule_beta
from modeldossier.report.results import Results
from modeldossier.report.source import fill

pytestmark = pytest.mark.xdist_group("report_content")

SMALL = {"glm": {"folds": 3}, "forest": {"trees": 15}, "permutation": {"repeats": 2}}
CORE = SMALL | {"evidence": "core"}
SECTIONS = [
    *("Purpose and limitations", "Data and split", "Disclosures", "Model and tuning"),
    *("Performance", "Importance", "Effects", "Sensitivity", "Audit appendix"),
]


def table(predictors=3, rows=400, signal=1.0):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(rows, predictors - 1))).add_prefix("x")
    frame["area"] = random.choice(["north", "south", "east"], rows)
    score = signal * (2 * frame["x0"] + (frame["area"] == "east")) + random.normal(size=rows)
    return frame.assign(y=score)


def counts():
    frame = table()
    years = np.linspace(0.5, 2, len(frame))
    claims = np.random.default_rng(2).poisson(years * np.exp(frame["y"] / 4))
    return frame.assign(y=claims, years=years)


ANALYSES = {
    "core": lambda: Analysis(table(), **CORE),
    "noise": lambda: Analysis(table(signal=0), **SMALL),
    "wide": lambda: Analysis(table(300), **CORE),
    "poisson": lambda: Analysis(counts(), family="poisson", exposure="years", **SMALL),
    "multinomial": lambda: Analysis(
        table().assign(y=lambda f: pd.qcut(f["y"], 3, ["a", "b", "c"]).astype(str)), **SMALL
    ),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return {
        name: through_csv(analysis().tables, tmp_path_factory.mktemp(name))
        for name, analysis in ANALYSES.items()
    }


def document(tables, refresh=None, **options):
    source = fill(Results(tables, refresh), PROVENANCE, ReportOptions(**options))
    return re.sub("QX([0-9a-f]+)XQ", lambda hex: bytes.fromhex(hex[1]).decode(), source.qmd)


def page_one(tables, **options):
    return document(tables, **options).partition("\n# ")[0]


def cells(text, first):
    """The first table row that starts with this cell."""
    line = next(line for line in text.splitlines() if line.startswith(f"| {first} |"))
    return [cell.strip() for cell in line.strip("|").split("|")]


@pytest.mark.parametrize("name", ANALYSES)
def test_no_section_or_table_is_empty_or_ragged(made, name):
    text = document(made[name])
    assert re.findall(r"^# (.*?) \{", text, flags=re.MULTILINE) == SECTIONS
    assert not re.findall(r"^(#+) .*\n\s*(?:# |\1 )", text, flags=re.MULTILINE)
    for rows in re.findall(r"```\{=table\}\n(.*?)```", text, flags=re.DOTALL):
        lines = rows.strip().splitlines()
        assert len(lines) > 2, rows
        assert len({line.count("|") for line in lines}) == 1, rows
    assert not re.findall(r"(?i)\bnan\b|complian", text)


@pytest.mark.parametrize("name", ANALYSES)
def test_every_figure_can_be_drawn_without_a_warning(made, name, tmp_path, recwarn):
    results = Results(made[name])
    wanted = fill(results, PROVENANCE, ReportOptions()).figures
    recwarn.clear()
    draw_figures(results, wanted, tmp_path)
    assert len(list(tmp_path.glob("*.svg"))) == len(wanted) >= 3
    assert [str(warning.message) for warning in recwarn] == []


def test_page_one_shows_the_tables_own_numbers(made):
    tables, page = made["poisson"], page_one(made["poisson"])
    effect = tables["effects"].set_index("predictor").loc["x0", "per_sd"]
    assert cells(page, "x0")[1] == f"×{np.exp(effect):.2f} per SD"
    scores = tables["performance"].query("model == 'glm' and metric == 'deviance_explained'")
    value, low, high = scores[["value", "low", "high"]].iloc[0]
    assert cells(page, "GLM (model of record)")[1] == f"{value:.1%} ({low:.1%} to {high:.1%})"


def test_multinomial_fits_are_compared_against_the_same_class(made):
    tables = made["multinomial"]
    slopes = tables["coefficients"].query("predictor == 'x0'").set_index(["variant", "class"])
    penalized, free = slopes["coefficient"]["prescaled"], slopes["coefficient"]["unpenalized"]
    row = cells(document(tables), "x0 (c)")
    assert float(row[1]) == pytest.approx(penalized["c"] - penalized["a"], rel=0.005)
    assert float(row[3]) == pytest.approx(free["c"] - free.get("a", 0), rel=0.005)


def test_a_model_no_better_than_the_mean_offers_no_ranking(made):
    assert "No ranking is offered" in page_one(made["noise"])
    assert "| x0 |" not in page_one(made["noise"])
    assert "| x0 |" in page_one(made["core"])


def test_what_the_authors_left_out_is_shown_as_not_provided(made):
    assert page_one(made["core"]).count("Not provided") == 3
    assert "Not provided" not in page_one(made["core"], owner="A", version="1", purpose="B")


def test_300_predictors_give_a_body_of_leaders_that_points_to_the_rest(made):
    text = document(made["wide"])
    assert len(set(re.findall(r"^\| (x\d+) \|", text, flags=re.MULTILINE))) <= 30
    assert "of 300 predictors; tables/importance.csv has them all" in text


def test_serious_disclosures_are_merged_on_page_one_and_a_response_does_not_close_them(made):
    leak = {"code": "leak", "topic": "data", "severity": "serious", "predictors": "[]"}
    leaks = pd.DataFrame([leak | {"text": f"Column {n} leaks."} for n in range(3)])
    tables = made["core"] | {"disclosures": pd.concat([leaks, made["core"]["disclosures"]])}
    responses = {"leak": "Known in time.", "gone": "Old."}
    page = page_one(tables, responses=responses)
    assert "Column 0 leaks. *There are 2 more of this kind.* *The authors have responded.*" in page
    text = document(tables, responses=responses)
    assert "Column 2 leaks." in text
    assert "**leak**: Known in time." in text
    assert "**gone** *(no disclosure or predictor" in text


def test_a_new_measure_needs_no_change_to_the_report(made):
    tables = dict(made["core"])
    for name in ("measures", "importance"):
        copy = tables[name].query("measure == 'impurity'").assign(measure="novel")
        copy = copy.assign(title="Novelty") if name == "measures" else copy
        tables[name] = pd.concat([tables[name], copy])
    text = document(tables)
    assert "| Forest: Novelty |" in text
    assert "| Novelty (forest) |" in text


def test_a_measure_that_was_not_computed_has_its_reason_and_no_ranks(made):
    text = document(made["poisson"])
    assert "Not computed: Grouped permutation (GLM, forest).** No predictors are" in text
    assert "GLM: Grouped permutation" not in text


def test_tied_ranks_are_marked(made):
    grid = document(made["core"]).partition("rank under each measure")[2]
    selection = cells(grid, "Predictor").index("GLM: Selection")
    assert cells(grid, "x0")[selection].startswith("[1=]")


def test_page_one_gives_a_factors_range_over_all_its_levels(made):
    effects = pd.DataFrame({"level": ["a", "b", "c"], "coefficient": [0.0, 0.25, 1.5]})
    effects = effects.assign(predictor="area", is_reference=False)
    page = page_one(made["core"] | {"effects": effects})
    assert cells(page, "area")[1].startswith("Levels: 0 to +1.50 against")


@pytest.mark.parametrize(("scale", "bars"), [("per_sd", [0.8, 0.1]), ("raw", [4.0, 9.0])])
def test_the_rule_chart_has_a_panel_per_class_on_the_scale_of_its_cutoff(made, scale, bars):
    slopes = {"variable": ["x0", "x1"], "beta_mean": [4.0, 9.0], "beta_mean_per_sd": [0.8, 0.1]}
    rules = pd.concat(
        pd.DataFrame(slopes | {"class": name, "cutoff": cutoff, "selected": [True, False]})
        for name, cutoff in (("a", 0.3), ("b", 0.5))
    )
    facts = pd.DataFrame({"key": ["scale"], "fact": [scale]})
    results = Results(made["core"] | {"rule_beta": rules, "rule_provenance": facts})
    _, arguments = fill(results, PROVENANCE, ReportOptions()).figures["rule_beta"]
    panels = rule_beta(results, **arguments).axes
    assert [panel.lines[-1].get_xdata()[0] for panel in panels] == [0.3, 0.5]
    assert [bar[1, 0] for bar in panels[0].collections[-1].get_segments()] == bars
