"""What the report says first of a user's own model, where that is its subject."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.performance import Evaluation
from modeldossier.findings.directions import own_sign_disclosures
from modeldossier.findings.leaders import headline_rankings
from modeldossier.findings.model_disclosures import explained_share
from modeldossier.findings.own_calibration import calibration_faults
from modeldossier.findings.ranked import Ranked
from modeldossier.models.model import Model
from modeldossier.models.own.model import OwnModel
from modeldossier.study.study import Study
from modeldossier.tables import Tables
from modeldossier.wording import counted, figure, listed, percent

_LEADERS = 3


def standing_sentence(evaluation: Evaluation, rows: int) -> str:
    """Its level comes first, since a model that was fitted elsewhere goes wrong there first."""
    (subject, label), *challengers = evaluation.labels.items()
    explained, level = map(evaluation.overall, ("deviance_explained", "actual_over_expected"))
    where = f"On {rows:,} held-out rows,"
    if subject in evaluation.in_sample:
        where = f"On {rows:,} rows, which are not held out from the {label},"
    share = f"the share of deviance that the {label} explains"
    if subject in level.index:
        value, low, high = level.loc[subject, ["value", "low", "high"]]
        span = "" if np.isnan(low) else f" (95% interval {figure(low)} to {figure(high)})"
        where += f" actual outcomes are {figure(value)} times what the {label} expects{span}."
        share = "The share of deviance that it explains"
    others = [
        f"{percent(explained.at[model, 'value'])} for the {name}"
        + " (not held out)" * (model in evaluation.in_sample)
        for model, name in challengers
        if explained.at[model, "value"] >= -10
    ]
    against = f", against {listed(others, 4)}" * bool(others)
    return f"{where} {share} is {explained_share(explained.loc[subject], '')}{against}."


def reliance_sentence(ranked: Ranked) -> str:
    subject, label = next(iter(ranked.labels.items()))
    keys = [key for key in headline_rankings(ranked.labels, ranked.single) if key[1] == subject]
    if not keys:
        return (
            f"The {label} is only a column of predictions, so this report can't say what drives "
            "it: it has no ranks and no effect curves."
        )
    firsts: dict[str, list[str]] = {}
    for key in keys:
        ranking = ranked.single[key]
        order = np.argsort(-ranking.values, kind="stable")[:_LEADERS]
        # A place that chance could have given is not worth naming.
        least = ranking.values if ranking.estimate is None else ranking.estimate.low
        if names := [ranking.names[j] for j in order if least[j] > 0]:
            title = ranking.measure.title
            firsts.setdefault(listed(names), []).append(title if title.isupper() else title.lower())
    if not firsts:
        return f"The {label} is not shown to gain from any one of the predictors."
    places = "; and ".join(f"on {names} by {listed(titles)}" for names, titles in firsts.items())
    return f"In this one sample, the {label} relies most {places}."


def challenge_sentence(challenge: pd.DataFrame | None, subject: Model) -> str:
    if challenge is None or (rows := challenge[challenge["model"] == subject.name]).empty:
        return ""
    found = rows[rows["finding"] != "none"]
    material = found["is_material"].astype(bool)
    missed, unsupported = (
        found.loc[material & (found["finding"] == finding), "predictor"].tolist()
        for finding in ("missed", "unsupported")
    )
    faults = [f"misses signal in {listed(missed, 5)}"] * bool(missed)
    if unsupported:
        faults.append(f"relies on {listed(unsupported, 5)} in a way that the data do not support")
    slight = ""
    if count := int((~material).sum()):
        slight = f" For {counted(count, 'predictor')} it finds a fault that is real but slight."
    if faults:
        return f"The challenge finds that the {subject.label} {', and '.join(faults)}.{slight}"
    kind = "material fault" if slight else "fault"
    worth = "not proof that there is none"
    if not subject.is_held_out:
        worth = "weak evidence on rows that it may have been fitted on"
    return (
        f"The challenge finds no {kind} in how the {subject.label} treats any predictor, which is "
        f"{worth}.{slight}"
    )


def own_faults(
    study: Study, model: OwnModel, evaluation: Evaluation, challenged: Tables, config: Config
) -> Iterator[Disclosure]:
    if not model.is_held_out:
        was = "was" if model.fitted_on == "all_rows" else "may have been"
        text = (
            f"The {model.label} {was} fitted on rows that it is measured on here. None of its "
            "figures is held out, so they may flatter it, and they can't be fairly set against "
            "the other models'."
        )
        yield Disclosure("in_sample", "model", "serious", text)
    yield from calibration_faults(study, model, evaluation, challenged.get("challenge_overall"))
    yield from own_sign_disclosures(study, model, config)


def of_challenger(disclosures: Iterable[Disclosure], is_challenger: bool) -> Iterator[Disclosure]:
    """A challenger's fault weakens the challenge, but is no open exception against the subject."""
    for note in disclosures:
        demoted = is_challenger and note.severity == "serious"
        yield replace(note, severity="caution") if demoted else note
