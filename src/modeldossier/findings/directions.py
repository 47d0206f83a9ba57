"""Effects that go against the direction that the authors expected."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.models.glm.model import Glm
from modeldossier.models.link import on_link
from modeldossier.models.own.model import OwnModel
from modeldossier.study.study import Study
from modeldossier.terms.factor import Factor
from modeldossier.terms.ordered import Ordered
from modeldossier.terms.symmetric import Symmetric
from modeldossier.wording import figure, listed

_SIGNS = {"positive": 1, "negative": -1}
_TREND_ROWS, _TREND_POINTS = 2000, 20


def sign_disclosures(
    study: Study, glm: Glm, effects: pd.DataFrame, config: Config
) -> Iterator[Disclosure]:
    coding = study.coding
    for j, name in enumerate(study.names):
        if not (expected := name in config.predictors and config.predictors[name].expected_sign):
            continue
        is_shaped = any(coding.terms[term].kind == "shape" for term in coding.terms_of([j]))
        if isinstance(coding.blocks[j], Symmetric) or is_shaped:
            found = _against_effect(study, glm, j, _SIGNS[expected])
        else:
            signed = [t.label for t in coding.blocks[j].terms if t.kind in ("value", "level")]
            rows = effects[(effects["predictor"] == name) & effects["level"].isin(signed)]
            found = [
                " for ".join(filter(None, [figure(row["coefficient"]), row["level"], row["class"]]))
                for _, row in rows[~rows["direction"].isin(["", expected])].iterrows()
            ]
        if found:
            text = (
                f"{name} was expected to have a {expected} effect. With the other "
                f"predictors held fixed, the GLM gives {listed(found, 4)}."
            )
            yield Disclosure("sign_contradicted", "model", "serious", text, (name,))


def own_sign_disclosures(study: Study, model: OwnModel, config: Config) -> Iterator[Disclosure]:
    for j in np.flatnonzero(model.reads(study.names)).tolist() * model.can_vary:
        note = config.predictors.get(name := study.names[j])
        if not (expected := note and note.expected_sign):
            continue
        if found := _against_effect(study, model, j, _SIGNS[expected]):
            text = (
                f"{name} was expected to have a {expected} effect. With the other "
                f"predictors held fixed, the {model.label} gives {listed(found, 4)}."
            )
            yield Disclosure("sign_contradicted", "model", "serious", text, (name,))


def _against_effect(study: Study, model: Glm | OwnModel, j: int, sign: int) -> list[str]:
    """An ordered predictor is judged by its trend, and another factor against its reference."""
    block, plain, column = study.coding.blocks[j], study.plain.blocks[j], study.train.values[:, j]
    if isinstance(plain, Factor) and not isinstance(block, Ordered):
        terms = [plain.reference, *(term for term in plain.terms if term.kind == "level")]
        base, *others = _average_effects(study, model, j, [term.example for term in terms])
        return [
            f"{figure(gap)} for {term.label}"
            for term, effect in zip(terms[1:], others, strict=True)
            for gap in effect - base
            if sign * gap < -1e-12
        ]
    place = block.place(column) if isinstance(block, Ordered) else plain.inputs[0].ordinary(column)
    known = place >= 0 if isinstance(block, Ordered) else ~np.isnan(place)
    ordered = column[known][np.argsort(place[known], kind="stable")]
    if not len(ordered):
        return []
    shares = (np.arange(_TREND_POINTS) + 0.5) / _TREND_POINTS
    # Rare high or low values would otherwise have no part in the trend.
    points = ordered[np.r_[0, (shares * len(ordered)).astype(int), -1]].tolist()
    effects = _average_effects(study, model, j, points)
    trend = np.r_[-0.5 / 100, shares - 0.5, 0.5 / 100] @ (effects - effects[0])
    against = (sign * trend < -1e-12).any()
    return [f"a trend that {'falls' if sign > 0 else 'rises'} as it grows"] * bool(against)


def _average_effects(
    study: Study, model: Glm | OwnModel, j: int, points: list[float]
) -> np.ndarray:
    """(points, K): the mean linear predictor over training rows that are all given one value."""
    rows = study.train.take(np.arange(0, len(study.train), len(study.train) // _TREND_ROWS + 1))
    values, effects = rows.values.copy(), []
    for point in points:
        values[:, j] = point
        if isinstance(model, Glm):
            effect = model.contribution(j, values)
        else:
            effect = on_link(model.family, model.predict(replace(rows, values=values)))
        effects.append(np.average(effect, axis=0, weights=rows.weights))
    found = np.array(effects)
    return found[:, 1:] - found[:, :1] if study.family.per_class else found
