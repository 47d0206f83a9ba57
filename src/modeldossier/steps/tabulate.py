"""Tabulate the model: as a rating table, against each predictor, by residual and by period."""

from collections.abc import Sequence

from modeldossier.config.schema import Config
from modeldossier.evaluation.one_way import Cut, cut_of, one_way_table
from modeldossier.evaluation.performance import Evaluation
from modeldossier.evaluation.periods import periods_table, time_column
from modeldossier.evaluation.residuals import dispersion, distribution_table, residuals_table
from modeldossier.models.glm.published import Published
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.glm.scoring import ModelFile, own_entries
from modeldossier.models.own.model import OwnModel
from modeldossier.rating.pictures import picture_tables
from modeldossier.rating.refit import kept_terms
from modeldossier.rating.table import rating_table
from modeldossier.rating.tariff import tariff_of, unknown_kinds
from modeldossier.reading.table import Table
from modeldossier.study.study import Study
from modeldossier.tables import Tables


def cut_predictors(study: Study, model_file: ModelFile) -> list[Cut]:
    tariff = None if unknown_kinds(model_file) else tariff_of(model_file)
    return [
        cut_of(
            study,
            j,
            tariff.edges(name) if tariff else (),
            list(entry["levels"]) if entry["kind"] == "ordered" else (),
        )
        for j, (name, entry) in enumerate(own_entries(model_file).items())
    ]


def tabulate_rates(
    study: Study, published: Published, model_file: ModelFile, cuts: list[Cut], config: Config
) -> Tables:
    if unknown_kinds(model_file):
        return {}
    tariff = tariff_of(model_file)
    searched = "auto" in (config.glm.shapes, config.interactions)
    table = rating_table(study, published, model_file, tariff, cuts, searched=searched)
    return {"rating_table": table} | picture_tables(study, tariff)


def diagnose_subject(
    table: Table,
    study: Study,
    glm: RecordGlm,
    own_models: Sequence[OwnModel],
    evaluation: Evaluation,
    cuts: list[Cut],
    config: Config,
) -> Tables:
    subject = next((own for own in own_models if own.name == config.subject), None) or glm
    fitted, predicted = subject.predict(study.train), evaluation.predictions[subject.name]
    scale = dispersion(study, fitted, 0 if subject.is_own else len(kept_terms(glm)))
    time = time_column(table.frame, study, config.split.time)
    by_sample = {"train": {subject.name: fitted}, "test": evaluation.predictions}
    return {
        "one_way": one_way_table(study, cuts, by_sample),
        "residuals": residuals_table(study, predicted, scale),
        "distribution": distribution_table(study, predicted, scale),
        "periods": periods_table(study, subject, None if time is None else table.frame[time]),
    }
