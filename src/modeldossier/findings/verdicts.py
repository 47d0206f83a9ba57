"""One verdict per predictor, with its reason."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.data.study import Study
from modeldossier.disclosure import counted, percent
from modeldossier.importance.measuring import OwnValue
from modeldossier.intervals import holm

LEVEL = 0.05
"""The chance of any false `supported` or `shared`, over all predictors, groups and both models."""
RELIED_ON = 0.5
FEWEST_UNITS, FEWEST_EVENTS = 50, 15
ORDER = ("supported", "shared", "unstable", "not_detected")


@dataclass(frozen=True)
class Credit:
    """Holm-adjusted p-values, by predictor. `group` is NaN outside a correlated group."""

    glm: np.ndarray
    forest: np.ndarray
    group: np.ndarray
    too_little: str
    """Why the data can't bear a confident verdict, if it can't."""

    @property
    def supported(self) -> np.ndarray:
        return (np.fmin(self.glm, self.forest) <= LEVEL) & (not self.too_little)

    @property
    def shared(self) -> np.ndarray:
        return (self.group <= LEVEL) & ~self.supported & (not self.too_little)


def assign_credit(study: Study, own_value: OwnValue) -> Credit:
    count, groups = len(study.names), study.correlation.groups
    p = np.array([own_value.glm, own_value.forest])
    # What the others determine exactly has nothing of its own, whatever a test says.
    p[:, np.flatnonzero(study.correlation.redundant)] = 1
    tested = ~np.isnan(p)
    p[tested] = holm(p[tested])
    of_group = np.full(count, np.nan)
    for group, adjusted in zip(groups, np.fmin(*p[:, count:]), strict=True):
        of_group[list(group.members)] = adjusted
    return Credit(p[0, :count], p[1, :count], of_group, too_little_data(study))


def too_little_data(study: Study) -> str:
    train = study.train
    if (units := len(np.unique(train.cluster))) < FEWEST_UNITS:
        noun = "training row" if units == len(train) else "training group"
        return f"{counted(units, noun)}, where {FEWEST_UNITS} are needed"
    sizes = np.bincount(train.stratum)
    # With several classes, the two largest can be told apart whatever the others' sizes.
    events = sizes[1] if study.family.takes_exposure else np.sort(sizes)[-2:][0]
    if events < FEWEST_EVENTS:
        return f"{counted(int(events), 'training event')}, where {FEWEST_EVENTS} are needed"
    return ""


def _p(value: float) -> str:
    return "adjusted p < 0.001" if value < 0.001 else f"adjusted p = {value:.{2 + (value < 0.1)}f}"


def verdicts_table(
    study: Study, credit: Credit, own_value: OwnValue, selected: np.ndarray, frequency: np.ndarray
) -> pd.DataFrame:
    rows, supported, shared = [], credit.supported, credit.shared
    for j, name in enumerate(study.names):
        group = study.correlation.group_of(j)
        by_model = {"the GLM": credit.glm[j], "the forest": credit.forest[j]}
        best = _p(np.fmin(credit.glm[j], credit.forest[j]))
        often = f"{percent(frequency[j])} of half-sample refits"
        if selected[j]:
            used = f"The model of record and {often} select it"
        else:
            used = f"The model of record leaves it out, and {often} select it"
        if supported[j]:
            verdict = "supported"
            where = " and in ".join(f"{m} ({_p(p)})" for m, p in by_model.items() if p <= LEVEL)
            reason = (
                f"With all other predictors present, it improves held-out prediction in {where}."
            )
        elif shared[j]:
            verdict = "shared"
            alone = f"no gain of its own is shown ({best})"
            if study.correlation.redundant[j]:
                alone = "other predictors determine it exactly"
            reason = f"Its group improves held-out prediction ({_p(credit.group[j])}), but {alone}."
        else:
            hint = own_value.forest[j] <= LEVEL
            verdict = (
                "unstable" if selected[j] or frequency[j] >= RELIED_ON or hint else "not_detected"
            )
            if credit.too_little:
                reason = f"{used}. There is too little data for a confident verdict."
            elif verdict == "unstable":
                used += "; the forest shows a weak gain" * bool(hint and not selected[j])
                reason = f"{used}, but a held-out gain of its own is not established ({best})."
            else:
                reason = f"{used}. No held-out gain was found ({best}), which is not proof of none."
        rows.append((name, verdict, group.name if group else "", reason))
    table = pd.DataFrame(rows, columns=["predictor", "verdict", "group", "reason"])
    return table.assign(glm_p=credit.glm, forest_p=credit.forest, group_p=credit.group)
