"""One verdict per predictor, with its reason."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldossier.findings.credit import CURVE, Credit
from modeldossier.findings.ranked import SHUFFLED, Ranked
from modeldossier.importance.flexible.pieces import Piece
from modeldossier.importance.flexible.testing import LEVEL
from modeldossier.importance.selection import SelectionFrequency, strict
from modeldossier.models.glm.record import RecordGlm
from modeldossier.study.study import Study
from modeldossier.wording import listed, percent

RELIED_ON = 0.5
ORDER = ("supported", "shared", "unstable", "not_detected")


def shapes_named(study: Study, pieces: Sequence[Piece], most: int = 8) -> str:
    """Write "a curve in age and the interaction of area and power"."""
    phrases = []
    for piece in pieces:
        names = listed([study.names[j] for j in sorted(piece.predictors)])
        shape = "the interaction of" if piece.is_interaction else "a curve in"
        phrases.append(f"{shape} {names}" if names else f"the trend over {study.dependence.time}")
    return listed(list(dict.fromkeys(phrases)), most)


def stated_glm(study: Study) -> str:
    """Name the GLM that a stand-in was found to help."""
    if any(term.kind == "shape" for term in study.stated.terms):
        return "the GLM with the config's terms"
    return "the straight-line GLM"


def verdicts_table(study: Study, credit: Credit, record: RecordGlm, ranked: Ranked) -> pd.DataFrame:
    """By verdict, and then in the order of the leaders."""
    counted = ranked.single.get((SelectionFrequency.name, record.name))
    frequency = counted.values if counted else np.full(len(study.names), np.nan)
    places = {name: f"the {label}" for name, label in ranked.labels.items()}
    places[CURVE] = "a curve or interaction added to the GLM"
    supported, shared, smallest = credit.supported, credit.shared, credit.best
    used, kept, rows = record.selected, strict(record).selected, []
    for j, name in enumerate(study.names):
        group, best = study.correlation.group_of(j), _p(smallest[j])
        stands_in = "" if supported[j] else shapes_named(study, credit.stands_in[j])
        patch = f"It helps {stated_glm(study)} by standing in for {stands_in}"
        if supported[j]:
            passed = {test: p[j] for test, p in credit.by_test.items() if p[j] <= LEVEL}
            if record.name in passed:
                passed.pop(CURVE, None)  # That test holds the line too, so it shows no curve.
            where = listed([f"{places[test]} ({_p(p)})" for test, p in passed.items()])
            verdict = "supported"
            reason = f"Given all other predictors, it still carries signal in {where}."
        elif shared[j]:
            verdict, alone = "shared", f"no signal of its own is shown ({best})"
            if study.correlation.redundant[j]:
                alone = "other predictors determine it exactly"
            reason = f"Its group carries signal ({_p(credit.group[j])}), but {alone}."
            reason += f" {patch}." if stands_in else ""
        elif stands_in:
            verdict = "unstable"
            reason = f"{patch}. With that allowed for, no signal of its own is shown ({best})."
        else:
            hinted = credit.unadjusted[j] <= LEVEL
            relied = hinted or (
                not np.isnan(frequency[j]) and (kept[j] or frequency[j] >= RELIED_ON)
            )
            verdict = "unstable" if relied else "not_detected"
            if credit.too_little:
                then = "There is too little data for a confident verdict"
            elif name in study.dependence.slow:
                then = (
                    f"It moves with {study.dependence.time}, and its effect is not told apart "
                    f"from other changes over time ({best})"
                )
            elif hinted:
                then = f"Its own signal does not hold once all tests are allowed for ({best})"
            elif relied:
                then = f"No signal of its own is established ({best})"
            else:
                then = f"No signal was found ({best}), which is not proof of none"
            reason = f"{_selection(record, j, used[j], kept[j], frequency[j])}. {then}."
        rows.append((name, verdict, group.name if group else "", reason, stands_in))
    table = pd.DataFrame(rows, columns=["predictor", "verdict", "group", "reason", "stands_in_for"])
    table = table.assign(**{f"{test}_p": p for test, p in credit.by_test.items()})
    table = table.assign(group_p=credit.group, tier=ranked.ranges[SHUFFLED].tier)
    return table.iloc[np.lexsort((np.argsort(ranked.leaders), table["verdict"].map(ORDER.index)))]


def _p(value: float) -> str:
    if value > 0.99:
        return "adjusted p > 0.99"
    return "adjusted p < 0.001" if value < 0.001 else f"adjusted p = {value:.{2 + (value < 0.1)}f}"


def _selection(record: RecordGlm, j: int, used: bool, kept: bool, frequency: float) -> str:
    if np.isnan(frequency):
        return "The penalty can't leave it out, so selection says nothing"
    coding = record.coding
    kinds = {coding.terms[term].kind for term in coding.terms_of([j]) if record.per_sd[term].any()}
    gaps = f" only for where it is {' or '.join(sorted(kinds))}"
    gaps *= coding.blocks[j].has_slope and kinds <= {"missing", "special"}
    return (
        f"The GLM {f'uses it{gaps}' if used else 'leaves it out'}. A strict penalty "
        f"{'keeps' if kept else 'drops'} it on all training rows, and {percent(frequency)} of "
        "half-sample refits at that penalty keep it"
    )
