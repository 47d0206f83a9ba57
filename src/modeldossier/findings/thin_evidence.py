"""Disclosures on figures that rest on few rows: rare events, thin levels and long tails."""

from collections.abc import Iterator

import numpy as np

from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.metrics import FEWEST_IN_CLASS, rarest_class
from modeldossier.evaluation.performance import NULL, Evaluation
from modeldossier.models.glm.model import Glm
from modeldossier.study.study import Study
from modeldossier.terms.block import Block
from modeldossier.terms.curve import Curve
from modeldossier.terms.features import Step, shown
from modeldossier.terms.interaction import Interaction
from modeldossier.terms.ordered import Ordered
from modeldossier.wording import listed

FEWEST_EVENTS = 10
_METRICS = {
    "deviance": "the deviance",
    "deviance_explained": "the deviance explained",
    "rmse": "the RMSE",
    "gini": "the Gini",
    "lift": "the lift",
    "actual_over_expected": "actual over expected",
}


def interval_disclosures(study: Study, evaluation: Evaluation) -> Iterator[Disclosure]:
    """Why performance.csv lacks some intervals."""
    labels = evaluation.labels | {NULL: "model with no predictors"}
    alike: dict[tuple[str, ...], list[str]] = {}
    for model, metrics in evaluation.heavy_tailed.items():
        alike[metrics] = [*alike.get(metrics, []), f"the {labels[model]}"]
    if alike:
        cases = [
            f"No interval is given for {listed([_METRICS.get(m, m) for m in metrics])} of "
            f"{listed(models)}."
            for metrics, models in alike.items()
        ]
        text = (
            f"{' '.join(cases)} The errors have so long a tail that a few rows decide such a "
            f"figure, and other {study.held} rows could give a very different one."
        )
        yield Disclosure("heavy_tails", "model", "caution", text)
    if study.family.has_classes:
        table = evaluation.tables["performance"].query("metric == 'auc' and sample == 'test'")
        parts = table.loc[table["low"].isna(), ["subgroup", "level"]].drop_duplicates()
        thin = [
            f"{column} = {level}"
            for column, level in parts.itertuples(index=False)
            if column and _is_thin(study, np.flatnonzero(study.subgroups[column] == level))
        ]
        if _is_thin(study, np.arange(len(study.test))):
            thin = [f"the {study.held} rows"]
        if thin:
            text = (
                f"No interval is given for the AUC or the Gini in {listed(thin)}, because a class "
                f"has the weight of fewer than {FEWEST_IN_CLASS} independent rows there."
            )
            yield Disclosure("few_events", "data", "caution", text)


def _is_thin(study: Study, rows: np.ndarray) -> bool:
    return rarest_class(study.test.outcomes(rows)) < FEWEST_IN_CLASS


def thin_level_disclosures(study: Study, glm: Glm) -> Iterator[Disclosure]:
    """Levels and flags with an effect that rests on few events, however many rows they have.

    No count is given, since that of a small cell could give a row's outcome away.
    """
    coding, train, family = study.coding, study.train, study.family
    if family.has_classes:
        events = train.stratum[:, None] == np.arange(len(study.classes))
        what = "training rows of one of the outcome's classes"
    else:
        events = train.y != 0
        kind = " with the event" if family.is_censored else " whose outcome is not zero"
        what = "training rows" + kind * (not events.all())
    for b in glm.active_blocks:
        block, used = coding.blocks[b], np.count_nonzero(glm.slopes(b), axis=1)
        columns = block.encode(coding.columns(b, train.values))
        cells = {}
        for term, column, has_effect in zip(block.terms, columns.T, used, strict=True):
            if has_effect and term.is_indicator:
                cells[term.label] = column == 1
            elif has_effect and term.kind == "value":
                cells |= _sides_of_flag(
                    block.inputs[0].ordinary(coding.columns(b, train.values)[0])
                )
        cells |= _bands(block, coding.columns(b, train.values)[0], columns, used > 0)
        if block.reference:
            cells[f"{block.reference.label} (the reference)"] = ~columns.any(axis=1)
        thin = [name for name, rows in cells.items() if events[rows].sum(0).min() < FEWEST_EVENTS]
        if thin:
            text = (
                f"The effect of {block.name} rests on thin evidence at {listed(thin)}: "
                f"{'each has' if len(thin) > 1 else 'it has'} fewer than {FEWEST_EVENTS} {what}. "
                "One such row more or less could change the effect greatly."
            )
            names = tuple(predictor.name for predictor in block.inputs)
            yield Disclosure("thin_level", "coding", "caution", text, names)


def _bands(
    block: Block, column: np.ndarray, encoded: np.ndarray, used: np.ndarray
) -> dict[str, np.ndarray]:
    """The rows between the steps that the model kept, and those of an interaction's 0/1 terms."""
    if isinstance(block, Interaction):
        terms = zip(block.terms, encoded.T, used, strict=True)
        return {t.label: on == 1 for t, on, kept in terms if kept and np.isin(on, (0, 1)).all()}
    if isinstance(block, Curve):
        steps = (f for f, kept in zip(block.kept, used, strict=False) if kept)
        edges = sorted({step.at for step in steps if isinstance(step, Step)})
        values, names = block.inputs[0].ordinary(column), list(map(shown, edges))
    elif isinstance(block, Ordered):
        edges = [cut for cut, kept in zip(block.cuts, used, strict=False) if kept]
        values = np.where(np.isnan(column), np.nan, block.place(column))
        names = [block.order[int(cut)] for cut in edges]
    else:
        return {}
    labels = [f"the band below {name}" for name in names[:1]] + [
        f"the band from {n}" for n in names
    ]
    band = np.where(np.isnan(values), -1, np.searchsorted(edges, values, "right"))
    return {label: band == place for place, label in enumerate(labels)}


def _sides_of_flag(column: np.ndarray) -> dict[str, np.ndarray]:
    if not ((column == 0) | (column == 1) | np.isnan(column)).all():
        return {}
    return {f"the value {value}": column == value for value in (0, 1)}
