"""Whether there are enough rows for the GLM's terms, by the criteria of Riley and others (2019).

"Minimum sample size for developing a multivariable prediction model", Statistics in Medicine 38:
part I is for continuous outcomes, and part II for binary and time-to-event outcomes.
"""

from collections.abc import Iterator
from math import ceil, exp, log, log1p

import numpy as np

from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.performance import NULL, Evaluation
from modeldossier.models.glm.model import Glm
from modeldossier.study.study import Study
from modeldossier.wording import counted, figure, percent

SHRINKAGE, OPTIMISM, RISK_MARGIN = 0.9, 0.05, 0.05
USUAL_SHARE = 0.15
"""Of the largest possible R²: what Riley and others (BMJ 2020) assume where nothing is known."""
_OVERFIT = "so that overfitting inflates the effects by no more than about a tenth"
_OPTIMISTIC = "so that the fit's R² overstates the truth by no more than 0.05"
_RISK = "to know the overall risk to within 5 percentage points"
_SPREAD = "to know the residual SD to within a tenth"

Needs = dict[str, int]
"""The rows that each criterion asks for, by its purpose."""


def largest_binary_r2(share: float) -> float:
    """Cox and Snell's R² of a perfect model, where this share of the rows are events."""
    return 1 - (share**share * (1 - share) ** (1 - share)) ** 2


def largest_censored_r2(share: float) -> float:
    return 1 - exp(2 * share * (log(share) - 1))


def _against_overfitting(terms: int, r2: float, largest: float) -> Needs:
    targets = {_OVERFIT: SHRINKAGE, _OPTIMISTIC: r2 / (r2 + OPTIMISM * largest)}
    return {why: ceil(terms / ((s - 1) * log1p(-r2 / s))) for why, s in targets.items()}


def binary_needs(terms: int, r2: float, share: float) -> Needs:
    for_risk = ceil((1.96 / RISK_MARGIN) ** 2 * share * (1 - share))
    return _against_overfitting(terms, r2, largest_binary_r2(share)) | {_RISK: for_risk}


def censored_needs(terms: int, r2: float, share: float, hazard: float) -> Needs:
    """`hazard` is the overall rate of events times the horizon."""
    # The lower end of the risk's interval is the farther one.
    events = (1.96 * hazard / np.logaddexp(0, log(RISK_MARGIN) + hazard)) ** 2
    needs = _against_overfitting(terms, r2, largest_censored_r2(share))
    return needs | {_RISK: ceil(events / share)}


def continuous_needs(terms: int, r2: float) -> Needs:
    """The fourth criterion, a mean to within a tenth of itself, depends on where zero is put."""
    rows = np.arange(terms + 2, 100 * terms + 200)
    apparent = (r2 * (rows - terms - 1) + terms) / (rows - 1)
    shrinkage = 1 + (terms - 2) / (rows * np.log1p(-apparent))
    return {
        _OVERFIT: int(rows[shrinkage < SHRINKAGE].max(initial=terms + 1)) + 1,
        _OPTIMISTIC: ceil(1 + terms * (1 - r2) / OPTIMISM),
        _SPREAD: 234 + terms,
    }


def _assumed_r2(study: Study, evaluation: Evaluation, largest: float) -> tuple[float, str]:
    """Never the fit's own R², which the very overfitting in question would raise."""
    deviance = evaluation.overall("deviance")["value"]
    own, null = float(deviance[Glm.name]), float(deviance[NULL])
    in_units = study.family.in_outcome_units
    held_out = 1 - own / (null or 1.0) if in_units else 1 - exp(min(own - null, 0))
    name = "an R²" if in_units else "a Cox-Snell R²"
    if null and held_out > USUAL_SHARE * largest:
        r2 = min(held_out, 0.99 * largest)
        return r2, f"{name} of {figure(r2, 2)}, from the GLM's deviance on the {study.held} rows"
    return USUAL_SHARE * largest, (
        f"{name} of {figure(USUAL_SHARE * largest, 2)}, which is the customary "
        f"{percent(USUAL_SHARE)} of the largest possible. The {study.held} rows show no more than "
        "that, and a weaker signal would need more rows"
    )


def _needs(study: Study, evaluation: Evaluation, terms: int) -> tuple[Needs, str] | None:
    family, train = study.family, study.train
    if family.in_outcome_units:
        r2, assumed = _assumed_r2(study, evaluation, 1.0)
        return continuous_needs(terms, r2), assumed
    events = float(train.people @ train.y[:, 0])
    share = events / train.size
    if family.has_event:
        r2, assumed = _assumed_r2(study, evaluation, largest_binary_r2(share))
        return binary_needs(terms, r2, share), assumed
    if train.follow_up is None:
        return None
    r2, assumed = _assumed_r2(study, evaluation, largest_censored_r2(share))
    hazard = family.horizons[-1] * events / float(train.people @ train.follow_up)
    return censored_needs(terms, r2, share, hazard), assumed


def sample_size_disclosures(study: Study, evaluation: Evaluation) -> Iterator[Disclosure]:
    """That the criteria are met is said only with no hold-out, which is for small tables."""
    terms = max(len(study.coding.terms), len(study.stated.terms))
    if (found := _needs(study, evaluation, terms)) is None:
        return
    needs, assumed = found
    why, needed = max(needs.items(), key=lambda pair: pair[1])
    rows, searched = study.train.size, study.choice is not None
    asked = (
        f"For the GLM's {counted(terms, 'candidate term')}, Riley's criteria ask for at least "
        f"{needed:,} training rows, {why}, and there are {rows:,}. That assumes {assumed}."
    ) + " The search tried more terms than these, so the real need is greater." * searched
    if rows < needed:
        text = (
            f"The sample is too small. {asked} The penalty does not make up for that, since it is "
            "chosen on the same few rows."
        )
        yield Disclosure("small_sample", "data", "caution", text)
    elif study.is_cross_validated:
        yield Disclosure("sample_size", "data", "note", asked)
