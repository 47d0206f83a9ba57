"""The tables that describe the data and the run."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldossier.config.analysis import PredictorNote
from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.cells import shown_cells
from modeldossier.evaluation.one_way import ledger_weights
from modeldossier.findings.data_disclosures import amplification
from modeldossier.findings.no_hold_out import cross_validation_facts
from modeldossier.findings.specification import specification_facts
from modeldossier.findings.split_tables import split_tables
from modeldossier.models.model import Model
from modeldossier.study.study import Study
from modeldossier.tables import Tables
from modeldossier.terms.block import Block

_SEVERITIES = ("serious", "caution", "note")
_SAID = {"label", "unit", "expected_sign", "rationale"}


def _levels(block: Block, column: np.ndarray) -> int | None:
    if block.reference:
        return len(block.terms) + 1
    column = block.inputs[0].ordinary(column)
    return 2 if ((column == 0) | (column == 1) | np.isnan(column)).all() else None


def study_tables(study: Study, config: Config) -> dict[str, pd.DataFrame]:
    names, groups = study.names, study.correlation.groups
    group_of = {j: group.name for group in groups for j in group.members}
    predictors = [
        {
            "predictor": names[j],
            "kind": "factor" if block.reference else "numeric",
            "levels": _levels(block, study.train.values[:, j]),
            "reference": block.reference.label if block.reference else "",
            "missing": int(np.isnan(study.train.values[:, j]).sum()),
            "special": int(block.inputs[0].is_special(study.train.values[:, j]).sum()),
            "group": group_of.get(j, ""),
        }
        | config.predictors.get(names[j], PredictorNote()).model_dump(include=_SAID)
        for j, block in enumerate(study.plain.blocks)
    ]

    def together(a: int, b: int) -> str:
        return group_of.get(a, "") if group_of.get(a) == group_of.get(b) else ""

    pairs = [
        (names[a], names[b], strength, amplification(study, a, b, strength), together(a, b))
        for a, b, strength in study.correlation.pairs
    ]
    members = [(group.name, names[j], group.kind) for group in study.groups for j in group.members]
    return {
        "predictors": pd.DataFrame(predictors).astype({"levels": "Int64"}),
        "correlations": pd.DataFrame(
            pairs, columns=["predictor", "other", "association", "amplification", "group"]
        ),
        "groups": pd.DataFrame(members, columns=["group", "predictor", "kind"]),
        **split_tables(study),
    }


def summary_table(
    study: Study, challengers: Sequence[Model], config: Config, **more: object
) -> pd.DataFrame:
    family, train, test = study.family, study.train, study.apart
    has_events = family.has_event or family.takes_exposure or family.is_censored
    events = [int((part.people @ (part.y > 0)).sum()) for part in (train, test)]
    against = f" against {study.classes[0]}" if family.per_class else ""
    facts = {
        "target": config.target,
        "family": family.name,
        "link": family.link,
        "tweedie_power": family.tweedie_power,
        "positive": study.classes[-1] if family.has_event or family.is_censored else None,
        "classes": json.dumps(study.classes, ensure_ascii=False),
        "weights": config.weights,
        "exposure": config.exposure,
        **specification_facts(study, config),
        "rows": train.size + test.size,
        "rows_train": train.size,
        "rows_test": test.size,
        "events": sum(events) if has_events else None,
        "events_train": events[0] if has_events else None,
        "events_test": events[1] if has_events else None,
        **(_ledger_totals(study) if config.exposure or config.per else {}),
        "predictors": len(study.names),
        "terms": len(study.coding.terms),
        "split": study.split,
        "kept_together": _kept_together(study),
        "folds": study.folds.max() + 1,
        **cross_validation_facts(study),
        "alpha": config.glm.alpha,
        "penalty": config.glm.penalty,
        **{key: fact for model in challengers for key, fact in model.facts().items()},
        "repeats": config.permutation.repeats,
        "loss": family.loss_metric,
        "ratio": family.ratio + against,
        "evidence": config.evidence,
        "menard_r2": config.glm.menard_r2 if family.has_event else None,
        "seed": config.seed,
    } | more
    text = ["" if fact is None else str(fact) for fact in facts.values()]
    return pd.DataFrame({"key": list(facts), "fact": text})


def _ledger_totals(study: Study) -> dict[str, float]:
    """The outcome and the exposure that a reviewer reconciles with the books."""
    totals = {}
    for side, sample in (("train", study.train), ("test", study.apart)):
        if len(sample) and not shown_cells(study, sample, np.zeros(len(sample), dtype=np.intp))[0]:
            return {}
        weights = ledger_weights(study, sample)
        totals[f"actual_{side}"] = float((weights * sample.y[:, 0]).sum())
        totals[f"exposure_{side}"] = float((weights * sample.multiplier[:, 0]).sum())
    return totals


def _kept_together(study: Study) -> str:
    """The rows that count as one piece of evidence, in a few words."""
    found, train, parts = study.dependence, study.train, []
    if found.id_column or found.shared_columns:
        count = len(np.unique(study.units_of(train)))
        parts.append(f"{count:,} units" + (f" ({found.id_column})" if found.id_column else ""))
    if found.blocks:
        parts.append(f"{found.blocks:,} blocks of time ({found.time})")
    return " and ".join(parts)


def disclosures_table(disclosures: Sequence[Disclosure]) -> pd.DataFrame:
    rows = [
        (d.code, d.topic, d.severity, json.dumps(d.predictors, ensure_ascii=False), d.text)
        for d in sorted(disclosures, key=lambda d: _SEVERITIES.index(d.severity))
    ]
    return pd.DataFrame(rows, columns=["code", "topic", "severity", "predictors", "text"])


def with_disclosures(tables: Tables, *more: Tables | None) -> Tables:
    """All of these steps' tables, with their disclosures in one."""
    parts = [tables, *filter(None, more)]
    said = pd.concat([part["disclosures"] for part in parts if "disclosures" in part])
    # Two steps can both have to say the same thing.
    said = said.drop_duplicates(ignore_index=True)
    return {name: table for part in parts for name, table in part.items()} | {"disclosures": said}
