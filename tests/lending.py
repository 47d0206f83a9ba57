"""A small loan book with a bank's own score, grades and groups, for the tests of decisions."""

import re

import numpy as np
import pandas as pd
from report_inputs import PROVENANCE, through_csv

from modeldossier.config.report import ReportOptions
from modeldossier.report.contents import Contents
from modeldossier.report.figures.draw import draw_figures
from modeldossier.report.source import fill
from simulations.analyses import analyse

SMALL = {
    "evidence": "core",
    "glm": {"folds": 3, "penalty": 0.001},
    "forest": {"trees": 10, "min_leaf": 10},
    "permutation": {"repeats": 1},
}
BANK = {"bank": {"column": "pd", "fitted_on": "other_data"}}
GRADES = ["AAA", "AA", "A", "BBB", "B"]


def book(rows=2400):
    """The bank's score has ties, and halves the risk of grade B. Debt differs by sex."""
    random = np.random.default_rng(0)
    sex = random.choice(["m", "f", None], rows, p=[0.6, 0.35, 0.05])
    debt, noise = random.normal(size=rows) + (sex == "f"), random.normal(size=rows)
    risk = 1 / (1 + np.exp(2 - debt))
    grade = pd.cut(risk, [0, 0.05, 0.1, 0.2, 0.4, 1], labels=GRADES).astype(str)
    score = np.where(grade == "B", 0.5, 1) * risk * np.exp(0.2 * random.normal(size=rows))
    columns = {"debt": debt, "noise": noise, "sex": sex, "grade": grade}
    frame = pd.DataFrame(columns | {"pd": score.round(2).clip(0.01)})
    return frame.assign(y=np.where(random.random(rows) < risk, "yes", "no"))


def small(frame, **settings):
    return analyse(frame, **SMALL | settings)


def held_rows(run, frame):
    """The test rows, with each model's prediction under its name."""
    predictions = {name: made[:, 0] for name, made in run.evaluation.predictions.items()}
    return frame.iloc[run.study.test.rows - 1].assign(**predictions)


def section(run, folder, heading):
    """One section of the report as plain text, once its figures have been drawn."""
    contents = Contents(through_csv(run.tables, folder), run.evaluation.labels)
    source = fill(contents, PROVENANCE, ReportOptions())
    own = {f: view for f, view in source.figures.items() if view[0].startswith(heading.lower())}
    draw_figures(contents, own, folder)
    text = re.sub("QX([0-9a-f]+)XQ", lambda hex: bytes.fromhex(hex[1]).decode(), source.qmd)
    return " ".join(text.partition(f"\n# {heading} ")[2].partition("\n# ")[0].split())
