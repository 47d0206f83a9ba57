"""Disclosures on the fits and their performance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure, Severity
from modeldossier.evaluation.performance import FEWEST_SUBGROUP_ROWS, Evaluation, shown_subgroups
from modeldossier.findings.credit import shortfall
from modeldossier.importance.own_value import dispersion
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.unpenalized import Unpenalized
from modeldossier.models.model import Model
from modeldossier.privacy import NAMES_UNITS
from modeldossier.reading.names import named_person
from modeldossier.reading.people import holds_people
from modeldossier.study.study import Study
from modeldossier.wording import counted, figure, percent, share_interval


def unpenalized_disclosure(unpenalized: Unpenalized | str) -> Disclosure:
    if isinstance(unpenalized, str):
        text = f"The unpenalized fit is not estimable, because {unpenalized}."
        return Disclosure("not_estimable", "model", "caution", text)
    text = (
        f"The unpenalized fit's standard errors are {unpenalized.method}. It has all terms and no "
        "sign limits, and its intervals do not apply to the penalized coefficients."
    )
    severity: Severity = "caution" if unpenalized.understated else "note"
    return Disclosure("standard_errors", "model", severity, text)


def explained_share(row: pd.Series, label: str = "95% interval ") -> str:
    """A row of deviance explained, with its interval where it has one."""
    if row["value"] < -10:
        return "far below zero"
    return share_interval(row["value"], row["low"], row["high"], label)


def miscalibration(study: Study, model: Model, evaluation: Evaluation) -> Iterator[Disclosure]:
    if study.family.is_censored:
        return  # survival_disclosures.py judges each horizon.
    test, family, predicted = study.test, study.family, evaluation.predictions[model.name]
    ratios = evaluation.overall("actual_over_expected")
    for _, row in ratios.filter([model.name], axis=0).iterrows():
        # Few or skewed outcomes understate their own spread, so the model's must be passed too.
        spread = dispersion(family, study.train, model.predict(study.train))
        se = np.sqrt(spread * test.weights @ family.variance(predicted)[:, 0])
        margin = max(0.05, 2 * se / (test.weights @ predicted[:, 0]))
        if (row["low"] > 1 or row["high"] < 1) and abs(row["value"] - 1) > margin:
            text = (
                f"On the {evaluation.rows_for(model.name, study.held)}, actual outcomes are "
                f"{figure(row['value'])} times what the {model.label} expects (95% interval "
                f"{figure(row['low'])} to {figure(row['high'])})."
            )
            yield Disclosure("miscalibrated", "model", "serious", text)


def _extrapolation(study: Study, glm: Glm) -> Iterator[Disclosure]:
    deviance = study.test.weights * study.family.deviances(study.test, glm.predict(study.test))
    for j in np.flatnonzero(glm.selected):
        if study.plain.blocks[j].has_slope:
            predictor, name = study.plain.blocks[j].inputs[0], study.names[j]
            known, held = (predictor.ordinary(s.values[:, j]) for s in (study.train, study.test))
            low, high = np.nanmin(known), np.nanmax(known)
            if (far := (held < low - (high - low) / 2) | (held > high + (high - low) / 2)).any():
                share = deviance[far].sum() / (deviance.sum() or 1.0)
                text = (
                    f"{name} lies far outside its training range in "
                    f"{counted(int(far.sum()), 'test row')}, where the GLM extrapolates. That "
                    f"accounts for {percent(share)} of its test deviance."
                )
                severity: Severity = "serious" if share > max(0.25, 2 * far.mean()) else "caution"
                yield Disclosure("extrapolation", "data", severity, text, (name,))


def glm_disclosures(study: Study, glm: Glm, evaluation: Evaluation) -> Iterator[Disclosure]:
    yield from miscalibration(study, glm, evaluation)
    if not study.is_cross_validated:
        yield from _extrapolation(study, glm)


def performance_disclosures(study: Study) -> Iterator[Disclosure]:
    if few := shortfall(study, study.test, study.held, 30, 30, 30):
        text = (
            f"Held-out figures are rough, and so are their intervals, if any: there are only {few}."
        )
        yield Disclosure("small_test_set", "data", "caution", text)
    for column, labels in study.subgroups.items():
        sizes, shown = labels.value_counts(), shown_subgroups(study, column)
        if shown and (named_person(column) or holds_people(labels)):
            text = (
                f"This dossier is not safe to send: {column} seems to name people. Its values are "
                "printed with the performance on their rows, because `subgroups` asks for them."
            )
            yield Disclosure(NAMES_UNITS, "data", "serious", text, (column,))
        if len(small := sizes.drop(shown)):
            private = ", or whose figures could give a unit away" * bool(
                small.max() >= FEWEST_SUBGROUP_ROWS
            )
            text = (
                f"Performance is not given for {counted(len(small), 'value')} of {column} with "
                f"under {FEWEST_SUBGROUP_ROWS} {study.held} rows{private} "
                f"({counted(int(small.sum()), 'row')} in all)."
            )
            yield Disclosure("small_subgroups", "data", "note", text)
