"""What the challenge of each own model found, as tables and as disclosures."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure, Severity
from modeldossier.evaluation.one_way import Cut
from modeldossier.importance.challenge.challenge import MATERIAL, Challenge, Finding, Overall
from modeldossier.importance.challenge.suspects import LEVEL, Subject
from modeldossier.importance.flexible.fit import Fit
from modeldossier.intervals import Estimate
from modeldossier.models.model import Model
from modeldossier.study.study import Study
from modeldossier.tables import Tables
from modeldossier.terms.features import shown
from modeldossier.wording import figure, listed

_FEWEST_ROWS = 30
_SAID = {
    "line": "misses a trend in {name}",
    "levels": "misses differences between the values of {name}",
    "curve": "misses a curve in {name}",
    "step": "misses a step in {name}",
    "interaction": "misses an interaction of {name} with {partner}",
    "too weak": "gives {name} too weak an effect",
    "too strong": "gives {name} too strong an effect",
    "no effect": "relies on {name}, but the outcomes rule out so large an effect, and show none",
    "reversed": "relies on {name}, but the outcomes show the opposite effect",
}


@dataclass(frozen=True)
class Challenged:
    tables: Tables = field(default_factory=dict)
    disclosures: Sequence[Disclosure] = ()


def report_challenges(
    study: Study,
    challenges: Sequence[tuple[Model, Challenge | None]],
    cuts: Sequence[Cut],
    subject: str,
) -> Challenged:
    """A challenge is None where its fits did not converge."""
    rows, overall, notes = [], [], []
    for model, found in challenges:
        is_subject = model.name == subject
        if found is None:
            text = f"The {model.label} could not be challenged, because a fit did not converge."
            notes.append(Disclosure("not_challenged", "model", _severity(is_subject), text))
            continue
        own = [_row(study, model, found, cut, j) for j, cut in enumerate(cuts)]
        whole = [_overall_row(study, model, found, each) for each in found.overall]
        notes += _disclosures(model, own, is_subject)
        notes += _limits(study, model, found)
        rows += sorted(own, key=lambda row: (-row["size"] if row["shape"] else 1, row["p"]))
        overall += whole
    tables = {"challenge": rows, "challenge_overall": overall}
    return Challenged({name: pd.DataFrame(own) for name, own in tables.items() if own}, notes)


def _severity(is_subject: bool) -> Severity:
    return "serious" if is_subject else "caution"


def _figures(name: str, estimate: Estimate | None) -> dict[str, float]:
    values = (estimate.value, estimate.low, estimate.high) if estimate else (np.nan,) * 3
    return dict(zip((name, "low", "high"), map(float, values), strict=True))


def _overall_row(study: Study, model: Model, found: Challenge, each: Overall) -> dict[str, Any]:
    return {
        "model": model.name,
        "class": study.output_classes[each.output],
        "aspect": each.aspect,
        "is_wrong": each.p <= LEVEL,
        "p": each.p,
        **_figures("value", each.estimate),
    }


def _row(study: Study, model: Model, found: Challenge, cut: Cut, j: int) -> dict[str, Any]:
    finding, unit = found.findings[j], study.family.eta_unit(found.sample)
    where = ""
    if finding.verdict == "missed" and finding.partner is None:
        where = _where(found.fits[finding.output], cut.charted(study.train.values[:, j]), j)
    explained = finding.explained_by
    return {
        "model": model.name,
        "predictor": study.names[j],
        "finding": finding.verdict,
        "p": finding.p,
        "shape": finding.shape,
        "class": study.output_classes[finding.output],
        "other": "" if finding.partner is None else study.names[finding.partner],
        "size": finding.size / unit,
        "is_material": bool(finding.size / unit >= MATERIAL),
        **_figures("support", finding.support),
        "explained_by": "" if explained is None else _named(study, explained),
        "or_else": json.dumps([_named(study, s) for s in finding.or_else], ensure_ascii=False),
        "rows": found.sample.size,
        "text": _sentences(study, model, finding, j, unit, where),
    }


def _named(study: Study, subject: Subject) -> str:
    return " × ".join(study.names[j] for j in subject) or "the overall calibration"


def _where(fit: Fit, cut: Cut, j: int) -> str:
    """The level, or the run of bands, that departs most clearly. It gives no total."""
    cell, count = cut.cell(fit.sample.values[:, j]), len(cut.levels)
    amounts = fit.residual, fit.weights, fit.sample.people
    residual, weight, rows = (np.append(0, np.bincount(cell, a, count).cumsum()) for a in amounts)
    bands = cut.levels.count("")
    runs = [(a, b) for b in range(1, count + 1) for a in range(0 if b <= bands else b - 1, b)]
    runs = [(a, b) for a, b in runs if _FEWEST_ROWS <= rows[b] - rows[a] < rows[-1]]
    if not runs:
        return ""

    def clarity(run: tuple[int, int]) -> tuple[float, float]:
        """A run and all the rest are equally clear, and then the smaller one is named."""
        inside = weight[run[1]] - weight[run[0]]
        spread = np.sqrt(max(inside * (1 - inside / weight[-1]), 1e-300))
        return float(f"{abs(residual[run[1]] - residual[run[0]]) / spread:.2g}"), -inside

    a, b = max(runs, key=clarity)
    ends = [f"at least {shown(cut.edges[a - 1])}"] if 0 < a < bands else []
    ends += [f"below {shown(cut.edges[b - 1])}"] if b < bands else []
    place = cut.levels[a].replace("(missing)", "missing") or " and ".join(ends) or "not missing"
    way = "low" if residual[b] > residual[a] else "high"
    return f"Once recalibrated, it is most clearly too {way} where {cut.block.name} is {place}."


def _sentences(
    study: Study, model: Model, finding: Finding, j: int, unit: float, where: str
) -> str:
    if not finding.shape:
        if finding.explained_by is None:
            return ""
        cause = _named(study, finding.explained_by)
        return f"Its errors go with {study.names[j]}, but the finding on {cause} accounts for that."
    partner = "" if finding.partner is None else study.names[finding.partner]
    said = _SAID[finding.shape].format(name=study.names[j], partner=partner)
    if not (model.can_vary or partner):
        said = f"has errors that go with {study.names[j]}"
    of_class = study.output_classes[finding.output]
    parts = [f"The {model.label} {said}{f', for the class {of_class}' * bool(of_class)}.", where]
    if model.can_vary and not model.reads(study.names)[j]:
        parts.append("It does not use this predictor.")
    if (support := finding.support) and not support.low <= 1 <= support.high:
        value, low, high = (f"{v:.2f}" for v in _figures("value", support).values())
        parts.append(
            f"The model's own effect fits best at {value} times its size (95% interval {low} to "
            f"{high})."
        )
    parts.append(f"Mending it would typically move {_move(study, finding.size, unit)}.")
    if rivals := [_named(study, subject) for subject in finding.or_else]:
        parts.append(f"The data can't tell this from a fault in {listed(rivals, 4)}.")
    return " ".join(filter(None, parts))


def _move(study: Study, size: float, unit: float) -> str:
    if study.family.in_outcome_units:
        return f"a prediction by {figure(100 * size / unit, 2)}% of the outcome's SD"
    what = "a row's odds" if study.family.has_classes else "a prediction"
    if size > np.log(2):
        return f"{what} by a factor of {figure(np.exp(min(size, 30)), 2)}"
    return f"{what} by {figure(100 * np.expm1(size), 2)}%"


def _disclosures(
    model: Model, rows: Sequence[Mapping[str, Any]], is_subject: bool
) -> Iterator[Disclosure]:
    found = sorted((row for row in rows if row["finding"] != "none"), key=lambda row: -row["size"])
    wordings = {
        "missed": "misses signal that the data has in",
        "unsupported": "relies on effects that the data does not support, in",
    }
    for verdict, wording in wordings.items():
        own = [row for row in found if row["finding"] == verdict and row["is_material"]]
        if names := tuple(row["predictor"] for row in own):
            text = own[0]["text"]
            if len(own) > 1:
                text = f"The {model.label} {wording} {listed(names)}. The largest fault is in "
                text += f"{names[0]}. {own[0]['text']}"
            yield Disclosure(verdict, "model", _severity(is_subject), text, names[:50])
    if names := tuple(row["predictor"] for row in found if not row["is_material"]):
        text = (
            f"The {model.label} departs from the outcomes by more than chance in {listed(names)}, "
            "but each fault is small. challenge.csv gives the sizes."
        )
        yield Disclosure("small_faults", "model", "note", text, names[:50])


def _limits(study: Study, model: Model, found: Challenge) -> Iterator[Disclosure]:
    if not model.is_held_out:
        text = (
            f"The {model.label} was fitted on the rows that challenge it. So it can be shown to "
            "miss signal, but not to rely on noise, which fits its own rows well. The lack of a "
            "finding says little."
        )
    elif not model.can_vary:
        text = (
            f"The {model.label} is a column of predictions, so what it relies on can't be seen. "
            "Any fault is called missed, even one that comes from a reliance on noise."
        )
    else:
        return
    yield Disclosure("challenge_limited", "model", "note", text)
