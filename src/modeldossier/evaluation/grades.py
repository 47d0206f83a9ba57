"""Back-test each rating grade: are there more bad outcomes than the model predicts for it?"""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from modeldossier.evaluation.applicants import Applicants
from modeldossier.evaluation.cells import shown_cells
from modeldossier.evaluation.performance import Evaluation
from modeldossier.intervals import holm
from modeldossier.study.segments import Segments

_LETTER_GRADE = re.compile(r"([A-K])(\1{1,2}|a{0,2})(\d*)([+-]?)")
_COLUMNS = [
    *("model", "column", "grade", "rows", "bad", "effective_rows", "predicted", "actual"),
    *("low", "high", "p"),
]


def grades_table(applicants: Applicants, evaluation: Evaluation, grades: Segments) -> pd.DataFrame:
    """Each model's grades, and then its row for all of them, whose `grade` is empty."""
    study, test = applicants.study, applicants.study.test
    code, count = grades.of(test), len(grades.labels)
    shown = shown_cells(study, test, code, count)
    risks = {model: applicants.risk(evaluation.predictions[model]) for model in evaluation.labels}
    order = _by_risk(grades, code, next(iter(risks.values())), test.weights)
    parts = [(grades.labels[grade], code == grade, shown[grade]) for grade in order]
    parts.append(("", applicants.everyone, applicants.may_show(applicants.everyone)))
    shares = [applicants.share(applicants.bad, inside) for _, inside, _ in parts]
    tables = []
    for model, risk in risks.items():
        rows = []
        for (label, inside, is_shown), actual in zip(parts, shares, strict=True):
            predicted = float(np.average(risk[inside], weights=test.weights[inside]))
            # Over all rows, a cross-validated model is right by construction.
            is_tested = label or not evaluation.forecasts[model].is_refitted
            p = actual.jeffreys_p(predicted) if is_tested else np.nan
            bad = applicants.count(inside & applicants.bad)
            figures = np.array([bad, actual.rows, predicted, *actual.figures, p])
            known = figures if is_shown else np.full(len(figures), np.nan)
            rows.append((model, grades.column, label, applicants.count(inside), *known))
        table = pd.DataFrame(rows, columns=_COLUMNS)
        tested = table["p"][table["grade"] != ""].dropna()
        tables.append(table.assign(p_adjusted=pd.Series(holm(tested.to_numpy()), tested.index)))
    return pd.concat(tables, ignore_index=True)


def _by_risk(
    grades: Segments, code: np.ndarray, risk: np.ndarray, weights: np.ndarray
) -> list[int]:
    """The grades that occur, from the safest. Rare and missing ones come last."""
    present = np.unique(code).tolist()
    named = [grade for grade in present if grade < grades.real]
    if grades.is_ordered or len(named) < 2:
        return present
    mean = {g: round(np.average(risk, weights=weights * (code == g)), 12) for g in named}
    order = sorted(named, key=mean.__getitem__)
    # Chance would swap neighbours on a fine scale, so a scale that its names show is kept.
    if scale := _as_scale({grade: grades.labels[grade] for grade in named}):
        sizes, place = np.bincount(code, weights)[scale], np.arange(len(scale))
        trend = (sizes * (place - np.average(place, weights=sizes))) @ [mean[g] for g in scale]
        order = scale[::-1] if trend < -1e-9 * sizes.sum() else scale
    return [*order, *present[len(named) :]]


def _as_scale(labels: Mapping[int, str]) -> list[int]:
    """By name, for grades such as 1 to 10, A1 to G5, AA+ or Baa2. They come in natural order."""
    if len({re.sub(r"[\d.]+", "", label) for label in labels.values()}) == 1:
        return list(labels)
    keys = {}
    for grade, label in labels.items():
        if not (found := _LETTER_GRADE.fullmatch(label)):
            return []
        letter, more, number, sign = found.groups()
        keys[grade] = letter, -len(more), int(number or 0), ("+", "", "-").index(sign)
    # Initials, as of high and good, are no scale.
    is_scale = min(keys.values())[0] == "A"
    return sorted(keys, key=keys.__getitem__) if is_scale else []
