"""Say what the results depend on, and check them by a second route."""

from collections.abc import Sequence
from functools import partial

from modeldossier.config.schema import Config
from modeldossier.evaluation.performance import Evaluation
from modeldossier.findings import data_disclosures as data
from modeldossier.findings import importance_disclosures as importance
from modeldossier.findings import model_disclosures as models
from modeldossier.findings.challenge import Challenged
from modeldossier.findings.checks import run_checks
from modeldossier.findings.chosen_terms import choice_disclosures, choice_tables
from modeldossier.findings.directions import sign_disclosures
from modeldossier.findings.judgement import Judgement
from modeldossier.findings.ranked import Ranked
from modeldossier.findings.sample_size import sample_size_disclosures
from modeldossier.findings.specification import specification_disclosures
from modeldossier.findings.standing import standing_disclosures, standings
from modeldossier.findings.study_tables import disclosures_table, study_tables
from modeldossier.findings.subject import of_challenger, own_faults
from modeldossier.findings.survival_disclosures import survival_disclosures
from modeldossier.findings.thin_evidence import interval_disclosures, thin_level_disclosures
from modeldossier.importance.bench import evidence_rows
from modeldossier.importance.measure import Measured
from modeldossier.models.glm.published import Published
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.models.glm.unpenalized import Unpenalized
from modeldossier.models.model import Model
from modeldossier.models.own.model import OwnModel
from modeldossier.reading.columns import require_names
from modeldossier.study.study import Study
from modeldossier.study.uneven_censoring import censoring_disclosures
from modeldossier.tables import Tables


def describe_data(study: Study, config: Config) -> Tables:
    require_names(config.predictors, study.columns, "predictors", "a column of the table")
    return study_tables(study, config)


def disclose(
    study: Study,
    glm: RecordGlm,
    published: Published,
    challengers: Sequence[Model],
    coefficients: Tables,
    evaluation: Evaluation,
    ranked: Ranked,
    challenged: Challenged,
    config: Config,
    unpenalized: Unpenalized | str = "",
    judgement: Judgement | None = None,
) -> Tables:
    notes, subject = [*study.disclosures], evaluation.subject_among([glm, *challengers])
    of_glm = partial(of_challenger, is_challenger=subject is not glm)
    for own in (model for model in challengers if isinstance(model, OwnModel)):
        faults = own_faults(study, own, evaluation, challenged.tables, config)
        notes += of_challenger(faults, own is not subject)
    notes += [*challenged.disclosures, *ranked.measured.disclosures]
    if unpenalized:
        notes.append(models.unpenalized_disclosure(unpenalized))
    notes += data.split_disclosures(study, config)
    notes += specification_disclosures(study, glm, published, config)
    notes += censoring_disclosures(study)
    notes += data.coding_disclosures(study)
    notes += data.scaling_disclosures(study, glm, ranked)
    notes += data.correlation_disclosures(study)
    shown = standings(evaluation, glm, challengers, judgement.credit if judgement else None)
    notes += standing_disclosures(evaluation, shown, study.held)
    notes += of_glm(models.glm_disclosures(study, glm, evaluation))
    notes += models.performance_disclosures(study)
    notes += of_glm(sample_size_disclosures(study, evaluation))
    notes += interval_disclosures(study, evaluation)
    notes += survival_disclosures(study, evaluation)
    notes += thin_level_disclosures(study, glm)
    notes += of_glm(sign_disclosures(study, glm, coefficients["effects"], config))
    notes += of_glm(glm.disclosures(study, evaluation.predictions[glm.name]))
    for model in challengers:
        notes += model.disclosures(study, evaluation.predictions[model.name])
    if judgement:
        notes += importance.verdict_disclosures(judgement.credit, ranked, study.held)
        # A stand-in is a fault of the GLM's, unless the subject reads it too.
        reads = dict(zip(study.names, subject.reads(study.names), strict=True))
        for note in importance.shape_disclosures(study, judgement):
            is_unread = not (subject.can_vary and all(map(reads.get, note.predictors)))
            notes += of_challenger([note], is_unread)
    for name in ranked.measured.distinct:
        notes += importance.cardinality_disclosures(study, ranked, name)
    evidence = len(evidence_rows(study, config)) if judgement else None
    notes += importance.sampling_disclosures(study, evaluation.shuffled, evidence)
    notes += importance.omission_disclosures(ranked)
    notes += choice_disclosures(study, glm, config)
    return {"disclosures": disclosures_table(notes)} | choice_tables(study, glm, config)


def check_results(
    study: Study,
    glm: RecordGlm,
    published: Published,
    model_file: ModelFile,
    evaluation: Evaluation,
    permutation: Measured,
) -> Tables:
    checks = run_checks(study, glm, published, model_file, evaluation, permutation.baselines)
    return {"checks": checks}
