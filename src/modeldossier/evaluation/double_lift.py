"""Where two models disagree, which of them the outcomes follow."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeldossier.evaluation.bins import prediction_bins
from modeldossier.evaluation.cell_means import mean_outcome
from modeldossier.evaluation.cells import shown_cells
from modeldossier.evaluation.performance import NULL, Evaluation
from modeldossier.study.study import Study

_COLUMNS = [
    *("model", "against", "class", "bin", "rows", "predicted", "predicted_against"),
    *("actual", "low", "high"),
]


def double_lift_table(study: Study, evaluation: Evaluation, against: str) -> pd.DataFrame:
    rows = [
        (model, against, name, *row)
        for model in evaluation.labels
        if model != against
        for k, name in enumerate(study.output_classes)
        for row in _bins(study, evaluation, model, against, k)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _bins(
    study: Study, evaluation: Evaluation, model: str, against: str, k: int
) -> Iterator[tuple[float, ...]]:
    """From the rows where one model is furthest below the other to those where it is above."""
    one, other = evaluation.predictions[model], evaluation.predictions[against]
    test, family, a, b = study.test, study.family, one[:, k], other[:, k]
    # The second rises with a / b, and is finite where a forest predicts zero.
    gap = a - b if family.in_outcome_units else np.where(a == b, 0.5, a / (a + b + 1e-300))
    which = prediction_bins(gap, test.rate_weights)
    expected = [family.expected_outcome(test, predicted)[:, k] for predicted in (one, other)]
    for value, is_shown in enumerate(shown_cells(study, test, which)):
        inside = which == value
        weights = test.weights * inside
        means = [weights @ amounts / (weights @ test.at_risk) for amounts in expected]
        figures = np.array(
            [*means, *mean_outcome(study, inside, k, evaluation.tails.get(NULL, {}))]
        )
        yield value + 1, int(test.people[inside].sum()), *np.where(is_shown, figures, np.nan)
