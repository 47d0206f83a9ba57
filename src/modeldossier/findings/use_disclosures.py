"""What a reader must be told about the decisions at cut-offs, the grades and the groups."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.performance import Evaluation
from modeldossier.evaluation.proxies import MOST_ROWS
from modeldossier.models.model import Model
from modeldossier.privacy import FEWEST_UNITS
from modeldossier.study.segments import Segmented, Segments
from modeldossier.study.study import Study
from modeldossier.tables import Tables
from modeldossier.wording import counted, listed


def favourable_table(study: Study, segments: Segmented) -> Tables:
    if not study.family.has_event:
        return {}
    is_good = [not segments.event_is_good, segments.event_is_good]
    table = {"class": study.classes, "is_event": [False, True], "is_favourable": is_good}
    return {"favourable": pd.DataFrame(table)}


def decision_disclosures(
    study: Study, own_models: Sequence[Model], evaluation: Evaluation, tables: Tables
) -> Iterator[Disclosure]:
    cutoffs = tables["cutoffs"]
    if count := int((cutoffs["bad_rate"].isna() & cutoffs["declined_bad_rate"].isna()).sum()):
        text = (
            f"The bad rates are withheld in {counted(count, 'row')} of cutoffs.csv. Alone or "
            f"beside another row's, they would give the outcomes of fewer than {FEWEST_UNITS} "
            "units. `privacy.every_total` shows them."
        )
        yield Disclosure("withheld_cutoffs", "data", "note", text)
    if "grades" not in tables:
        return
    subject, grades = evaluation.subject, tables["grades"]
    column = grades["column"].iloc[0]
    if column not in study.names:
        readers = [f"the {model.label}" for model in own_models if model.reads([column])[0]]
        text = f"{column} holds the grades that are back-tested, so it is not a predictor."
        if readers:
            text += (
                f" But it is an input of {listed(readers)}. List it under `keep` to measure its "
                "importance, and to give it to the GLM and the forest too."
            )
        yield Disclosure("grades_column", "data", "caution" if readers else "note", text)
    own = grades[(grades["model"] == subject) & grades["p_adjusted"].notna()]
    if failed := own.loc[own["p_adjusted"] < 0.05, "grade"].tolist():
        text = (
            f"The {evaluation.labels[subject]} understates the bad rate in {len(failed)} of the "
            f"{counted(len(own), 'grade')} that were tested: {listed(failed)} (Jeffreys test, p "
            "below 0.05 after allowing for their number)."
        )
        yield Disclosure("grades_understated", "model", "caution", text)


def fairness_disclosures(
    study: Study, models: Sequence[Model], columns: Sequence[Segments], tables: Tables
) -> Iterator[Disclosure]:
    names, table = [groups.column for groups in columns], tables["fairness"]
    text = (
        f"The groups of {listed(names)} are compared under `fairness`, so neither the GLM nor the "
        f"forest has {'it as a predictor' if len(names) == 1 else 'them as predictors'}."
    )
    yield Disclosure("fairness_columns", "data", "note", text)
    for model in (model for model in models if model.is_own):
        if read := [name for name, used in zip(names, model.reads(names), strict=True) if used]:
            text = (
                f"The {model.label} reads {listed(read)}, which `fairness` names. Rows that are "
                "alike in all else can get different predictions because of their group."
            )
            yield Disclosure("reads_group", "model", "serious", text)
    for groups in columns:
        own = table[table["column"] == groups.column]
        shown = set(own.loc[own["value"].notna(), "group"])
        if hidden := [label for label in groups.labels if label not in shown]:
            text = (
                f"{groups.column} has no figures for {listed(hidden)}. A group is left out if it "
                f"has fewer than {FEWEST_UNITS} units among the rows that test, or if one or two "
                "make nearly all of a total. So is the next smallest, where subtraction would "
                "give the first away. Leave the rarest values out with `rows`, or widen the groups."
            )
            yield Disclosure("withheld_groups", "data", "caution", text)
        if (largest := int(np.bincount(groups.of(study.every_row)).max())) > MOST_ROWS:
            text = (
                f"The search for predictors that stand in for {groups.column} uses at most "
                f"{MOST_ROWS:,} random rows of each group. The largest has {largest:,}."
            )
            yield Disclosure("proxy_rows", "data", "note", text)
