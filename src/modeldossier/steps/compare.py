"""Put the models to use on the test rows: in place of each other, at cut-offs, and by group."""

from collections.abc import Sequence

import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.evaluation.applicants import Applicants
from modeldossier.evaluation.cutoffs import cutoff_tables
from modeldossier.evaluation.dislocation import dislocation_table
from modeldossier.evaluation.double_lift import double_lift_table
from modeldossier.evaluation.fairness import fairness_table
from modeldossier.evaluation.grades import grades_table
from modeldossier.evaluation.one_way import Cut
from modeldossier.evaluation.performance import Evaluation
from modeldossier.evaluation.proxies import gaps_table, proxies_table
from modeldossier.findings.ranked import Ranked
from modeldossier.findings.study_tables import disclosures_table
from modeldossier.findings.use_disclosures import (
    decision_disclosures,
    fairness_disclosures,
    favourable_table,
)
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.model import Model
from modeldossier.reading.table import Table
from modeldossier.study.segments import Segmented, read_segments
from modeldossier.study.split import Split
from modeldossier.study.study import Study
from modeldossier.tables import Tables

_DISLOCATED_PREDICTORS = 12


def segment_rows(table: Table, split: Split, config: Config) -> Segmented:
    return read_segments(table.rows(split.outcomes.rows), split, config)


def weigh_replacement(
    study: Study,
    own_models: Sequence[Model],
    evaluation: Evaluation,
    ranked: Ranked,
    cuts: list[Cut],
    config: Config,
) -> Tables:
    own = {model.name for model in own_models}
    current = config.comparison.current or next(name for name in evaluation.labels if name in own)
    leading = {j: cuts[j] for j in ranked.leaders[:_DISLOCATED_PREDICTORS]}
    return {
        "double_lift": double_lift_table(study, evaluation, current),
        "dislocation": dislocation_table(study, evaluation, current, leading),
    }


def assess_decisions(
    study: Study,
    own_models: Sequence[Model],
    evaluation: Evaluation,
    segments: Segmented,
    config: Config,
) -> Tables:
    applicants, grades = Applicants(study, segments.event_is_good), segments.grades
    tables = cutoff_tables(applicants, evaluation, config.decision.cutoffs)
    if grades:
        tables["grades"] = grades_table(applicants, evaluation, grades)
    notes = [*segments.disclosures, *decision_disclosures(study, own_models, evaluation, tables)]
    return tables | favourable_table(study, segments) | {"disclosures": disclosures_table(notes)}


def assess_fairness(
    study: Study,
    glm: RecordGlm,
    challengers: Sequence[Model],
    evaluation: Evaluation,
    segments: Segmented,
    cuts: list[Cut],
    config: Config,
    threads: int,
) -> Tables:
    applicants, groups = Applicants(study, segments.event_is_good), segments.groups
    models = {model.name: model for model in (glm, *challengers)}
    subject = models[evaluation.subject]
    parts = [fairness_table(applicants, evaluation, g, config.fairness.cutoff) for g in groups]
    tables = {
        "fairness": pd.concat(parts, ignore_index=True),
        "proxies": proxies_table(study, groups, cuts, config.seed, threads),
        "fairness_gaps": gaps_table(study, subject, groups, config.seed, threads),
    }
    notes = [*segments.disclosures, *fairness_disclosures(study, challengers, groups, tables)]
    return tables | favourable_table(study, segments) | {"disclosures": disclosures_table(notes)}
