"""Fit the models, back-transform the GLM, and evaluate them all on the test rows."""

from collections.abc import Sequence

from modeldossier.config.schema import Config
from modeldossier.contract.averages import learn_averages
from modeldossier.contract.learn import learn_contract
from modeldossier.contract.subject import describe_subject
from modeldossier.errors import DossierError
from modeldossier.evaluation.calibration import calibration_table
from modeldossier.evaluation.comparison import comparison_table
from modeldossier.evaluation.effects import effects_table, levels_table
from modeldossier.evaluation.held_out import forecast, null_forecast
from modeldossier.evaluation.horizons import calibration_by_horizon, horizons_table, risk_forecasts
from modeldossier.evaluation.performance import (
    NULL,
    Evaluation,
    heavy_tailed,
    performance_table,
    shuffled_rows,
    tails_by_model,
)
from modeldossier.evaluation.proportional_hazards import proportional_hazards_table
from modeldossier.evaluation.risk_groups import kaplan_meier_table
from modeldossier.importance.path import path_table
from modeldossier.models.catalogue import CHALLENGERS
from modeldossier.models.glm import fits
from modeldossier.models.glm.coefficient_tables import coefficient_tables
from modeldossier.models.glm.fits import Variant
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.published import Published, final_fit, on_all_rows
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.glm.refusals import check_options, refuse_separation
from modeldossier.models.glm.scoring import ModelFile, describe_model
from modeldossier.models.glm.unpenalized import Unpenalized, maximum_likelihood
from modeldossier.models.model import Model
from modeldossier.models.own.model import OwnModel
from modeldossier.models.own.notes import own_models_table
from modeldossier.rating.own_rates import own_rates
from modeldossier.reading.table import Table
from modeldossier.steps.folds import challengers_with_folds, glm_with_folds
from modeldossier.study.study import Study
from modeldossier.tables import Tables


def fit_unstandardized(study: Study, config: Config, threads: int) -> Variant:
    check_options(study, config.glm)
    refuse_separation(study, config.glm)
    return fits.fit_raw(study, config.glm, threads)


def fit_standardized(study: Study, raw: Variant, config: Config, threads: int) -> RecordGlm:
    internal = fits.fit_internal(study, config.glm, threads)
    prescaled = fits.fit_scaled(study, config.glm, internal, threads)
    variants = {"raw": raw, "internal": internal, "prescaled": prescaled}
    return glm_with_folds(study, RecordGlm.of(study, config.glm, variants), config, threads)


def fit_final(study: Study, glm: RecordGlm, config: Config) -> Published:
    if config.final_fit == "all_rows":
        return final_fit(study, glm)
    return Published(glm, study, is_final=False)


def fit_unpenalized(study: Study, config: Config) -> Unpenalized | str:
    return maximum_likelihood(on_all_rows(study) if config.final_fit == "all_rows" else study)


def fit_challengers(
    study: Study, own_models: Sequence[Model], config: Config, threads: int
) -> list[Model]:
    made = [
        model
        for maker in CHALLENGERS
        for model in challengers_with_folds(study, maker, config, threads)
    ]
    made += own_models
    names = [NULL, Glm.name, *(model.name for model in made)]
    if len(set(names)) < len(names):
        raise DossierError(f"Each model needs a name of its own, but the names are {names}.")
    return made


def back_transform(
    study: Study, glm: RecordGlm, published: Published, unpenalized: Unpenalized | str = ""
) -> Tables:
    estimated = unpenalized if isinstance(unpenalized, Unpenalized) else None
    tested = glm if published.is_final else None
    tables = coefficient_tables(published.study, published.glm, estimated, tested)
    effects = effects_table(published.study, published.glm)
    return tables | {"effects": effects, "path": path_table(glm, study.train)}


def describe_glm(
    table: Table, study: Study, published: Published, own_models: Sequence[OwnModel], config: Config
) -> ModelFile:
    model = describe_model(published.glm, study.classes, config)
    model["about"] = model.get("about", {}) | {"averages": learn_averages(study, published)}
    model["contract"] = learn_contract(model, table, study, config.table).as_json()
    for subject in (own for own in own_models if own.name == config.subject):
        model["subject"] = describe_subject(subject, model, table, study)
    return model


def evaluate_models(
    study: Study, glm: RecordGlm, challengers: Sequence[Model], config: Config, threads: int
) -> Evaluation:
    every = sorted([glm, *challengers], key=lambda model: model.name != config.subject)
    shuffled = shuffled_rows(study, config)
    forecasts = {model.name: forecast(study, model, threads) for model in every}
    predictions = {name: each.levelled[0] for name, each in forecasts.items()}
    forecasts[NULL] = null_forecast(study)
    tails = tails_by_model(study, every, predictions, config.seed, threads)
    performance, gains = performance_table(study, every, forecasts, shuffled, tails)
    censored: Tables = {}
    if study.family.is_censored:
        risks = risk_forecasts(study, every, threads)
        calibration, withheld = calibration_by_horizon(study, risks)
        censored = {
            "horizons": horizons_table(study, risks),
            "kaplan_meier": kaplan_meier_table(study, glm.name, predictions[glm.name]),
            "proportional_hazards": proportional_hazards_table(study, glm),
        }
    else:
        calibration, withheld = calibration_table(study, predictions)
    tables = censored | {
        "performance": performance,
        "comparison": comparison_table(study, every, forecasts, tails),
        "calibration": calibration,
        "levels": levels_table(study, every[0], predictions[every[0].name]),
    }
    if own := [model for model in challengers if isinstance(model, OwnModel)]:
        tables["own_models"] = own_models_table(own, study)
        tables |= own_rates(own, study.output_classes)
    labels = {model.name: model.label for model in every}
    return Evaluation(
        labels,
        predictions,
        forecasts,
        len(shuffled),
        tables,
        heavy_tailed(tails),
        gains,
        withheld,
        tails=tails,
        in_sample=frozenset(model.name for model in every if not model.is_held_out),
    )
