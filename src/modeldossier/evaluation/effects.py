"""Effects in the reader's terms: ratios, and actual against expected by level."""

import json

import numpy as np
import pandas as pd

from modeldossier.evaluation.cells import shown_cells
from modeldossier.models.glm.coefficient_tables import in_reading_order
from modeldossier.models.glm.model import Glm
from modeldossier.models.model import Model
from modeldossier.study.study import Study
from modeldossier.terms.block import Block
from modeldossier.terms.factor import Factor


def effects_table(study: Study, glm: Glm) -> pd.DataFrame:
    """A multinomial effect is given against the first class."""
    coding, rows = study.coding, []
    per_sd = glm.per_sd - (glm.per_sd[:, :1] if study.family.per_class else 0)
    for k, name in list(enumerate(study.output_classes))[study.family.per_class :]:
        for block, span in zip(coding.blocks, coding.spans, strict=True):
            predictor = block.name
            if block.reference is not None:
                rows.append((name, predictor, block.reference.label, True, 0.0, 0.0))
            for term, slope, sd in zip(block.terms, per_sd[span, k], coding.sd[span], strict=True):
                rows.append((name, predictor, term.label, False, slope / sd + 0.0, slope + 0.0))
    columns = ["class", "predictor", "level", "is_reference", "coefficient", "per_sd"]
    table = pd.DataFrame(rows, columns=columns)
    for source, name in (("coefficient", "ratio"), ("per_sd", "ratio_per_sd")):
        # A coefficient on a tiny unit can be past what exp() holds.
        usable = (table[source].abs() < 700) & bool(study.family.ratio)
        table[name] = np.exp(table[source].where(usable))
    table["direction"] = np.sign(table["per_sd"]).map({1: "positive", -1: "negative", 0: ""})
    table["kind"] = table["predictor"].map({block.name: block.kind for block in coding.blocks})
    table["inputs"] = table["predictor"].map({b.name: _inputs(b) for b in coding.blocks})
    return in_reading_order(table, study)


def _inputs(block: Block) -> str:
    names = [predictor.name for predictor in block.inputs]
    return json.dumps(names, ensure_ascii=False) if len(names) > 1 else ""


def levels_table(study: Study, model: Model, held_out: np.ndarray) -> pd.DataFrame:
    rows, fitted = [], model.predict(study.train)
    for side, sample, predicted in (("train", study.train, fitted), ("test", study.test, held_out)):
        weights = sample.weights * study.weight_unit
        exposure = weights * sample.at_risk
        predicted = study.family.expected_outcome(sample, predicted)
        actual, expected = (weights[:, None] * a for a in (sample.y, predicted))
        for block, column in zip(study.plain.blocks, sample.values.T, strict=True):
            if not isinstance(block, Factor):
                continue
            slot, terms = block.slot(column), block.slot_terms
            shown = shown_cells(study, sample, slot, len(terms))
            for k, name in enumerate(study.output_classes):
                amounts = (sample.people, exposure, actual[:, k], expected[:, k])
                totals = np.array([np.bincount(slot, a, len(terms)) for a in amounts], dtype=float)
                totals[1:, ~shown] = np.nan
                for index, (term, total) in enumerate(zip(terms, totals.T, strict=True)):
                    rows.append((block.name, term.label, index == 0, side, name, *total))
    keys = ["predictor", "level", "is_reference", "sample", "class"]
    figures = {"rows": int, "exposure": float, "actual": float, "expected": float}
    table = pd.DataFrame(rows, columns=[*keys, *figures]).astype(figures)
    table["ratio"] = table["actual"] / table["expected"].where(table["expected"] > 0)
    return in_reading_order(table, study)
