"""The mean outcome of some of the test rows, with an interval that suits the family."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from modeldossier.evaluation.cells import shows_spread
from modeldossier.evaluation.shares import share_of
from modeldossier.evaluation.tails import Tail, guarded_rows
from modeldossier.intervals import ratio
from modeldossier.study.study import Study

_TOTAL = "actual_over_expected"


def mean_outcome(
    study: Study, inside: np.ndarray, k: int, tails: Mapping[str, Tail]
) -> tuple[float, float, float]:
    """Of output `k`, per unit of exposure or of time at risk. `tails` are the null model's."""
    test, family = study.test, study.family
    if family.has_classes:
        return share_of(test, test.y[:, k], inside, batched=bool(study.dependence.batches)).figures
    part = test.outcomes(inside)
    mean = ratio(part.weights * part.y[:, k], part.weights * part.at_risk, part.groupings)
    # A row's part in a standard error goes by the square of its weight.
    squared = replace(part, weights=part.rate_weights**2)
    if not (mean.se > 0 and shows_spread(study, squared, part.rate[:, k])):
        return float(mean.value), np.nan, np.nan
    if family.in_outcome_units:
        return float(mean.value), float(mean.low), float(mean.high)
    # It is an actual / expected ratio in which 1 is expected, and has that ratio's long tail.
    tail = {_TOTAL: tails[_TOTAL]} if _TOTAL in tails else {}
    return guarded_rows({_TOTAL: mean}, tail, len(part))[0][1:]
