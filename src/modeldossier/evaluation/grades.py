"""Back-test each rating grade: are there more bad outcomes than the model predicts for it?"""

import numpy as np
import pandas as pd

from modeldossier.evaluation.applicants import Applicants
from modeldossier.evaluation.cells import shown_cells
from modeldossier.evaluation.performance import Evaluation
from modeldossier.intervals import holm
from modeldossier.study.segments import Segments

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
    order = np.unique(code).tolist()
    if not grades.is_ordered:
        # Names such as AAA, AA and A sort in no useful way, so the subject's predictions decide.
        risk, weights = next(iter(risks.values())), test.weights
        mean = {g: round(np.average(risk, weights=weights * (code == g)), 12) for g in order}
        order.sort(key=lambda grade: mean[grade] if grade < grades.real else np.inf)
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
