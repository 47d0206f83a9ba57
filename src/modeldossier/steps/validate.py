"""Validate the models on external tables, and make the exhibits that a clinical reader expects."""

from collections.abc import Sequence

from modeldossier.config.schema import Config
from modeldossier.evaluation.performance import Evaluation
from modeldossier.models.glm.published import Published
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.models.glm.unpenalized import Unpenalized
from modeldossier.models.model import Model
from modeldossier.models.own.model import OwnModel
from modeldossier.reading.table import Table
from modeldossier.study.study import Study
from modeldossier.tables import Tables
from modeldossier.validation import validate
from modeldossier.validation.external import External, apply_models, take_external
from modeldossier.validation.ratios import ratios_table
from modeldossier.validation.validate import Validation


def read_externals(
    table: Table,
    study: Study,
    model_file: ModelFile,
    own_models: Sequence[OwnModel],
    config: Config,
) -> list[External]:
    return [
        take_external(name, table, study, model_file, own_models, config)
        for name in config.external
    ]


def validate_models(
    table: Table,
    study: Study,
    glm: RecordGlm,
    published: Published,
    challengers: Sequence[Model],
    evaluation: Evaluation,
    config: Config,
    threads: int,
    unpenalized: Unpenalized | str = "",
    externals: Sequence[External] = (),
    decisions: Tables | None = None,
) -> Validation:
    found, is_asked_for = Validation(), validate.is_asked_for(study, config)
    if is_asked_for or validate.gives_risks(study):
        found.add({"flow": validate.development_flow(table.frame, study, config)})
    if validate.gives_risks(study):
        tested = _in_order([glm, *challengers], evaluation)
        risks = validate.held_out_risks(study, tested, evaluation, decisions, threads)
        found.add(risks)
        found.disclosures += (
            validate.judge_held_out(study, evaluation, risks) if is_asked_for else ()
        )
        if isinstance(unpenalized, Unpenalized):
            found.add({"ratios": ratios_table(published.study, unpenalized)})
    # An external table tests the model that is published, which may be a refit on all rows.
    models = _in_order([published.glm, *challengers], evaluation)
    externals = [apply_models(external, models, threads) for external in externals]
    for external in externals:
        tables, notes = validate.validate_on(external, models, config, threads)
        found.add(tables)
        found.disclosures += notes
    if is_asked_for:
        cohort, notes = validate.describe_cohorts(study, externals, models[0], config)
        found.add({"cohort": cohort})
        found.disclosures += notes
    return found


def _in_order(models: Sequence[Model], evaluation: Evaluation) -> list[Model]:
    by_name = {model.name: model for model in models}
    return [by_name[name] for name in evaluation.labels]
