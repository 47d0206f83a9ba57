"""Put together the tables on the held-out rows and on each external table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.cutoffs import published_shares
from modeldossier.evaluation.held_out import Forecast
from modeldossier.evaluation.horizons import risk_forecasts
from modeldossier.evaluation.performance import Evaluation, overall
from modeldossier.models.model import Model
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.study.uneven_censoring import external_censoring
from modeldossier.tables import Tables
from modeldossier.validation import cohort
from modeldossier.validation.external import External
from modeldossier.validation.flow import DEVELOPMENT, flow_table
from modeldossier.validation.judgement import case_mix_disclosures, judge_sample
from modeldossier.validation.performance import (
    external_bins,
    external_performance,
    levels_of_outcome,
    within_follow_up,
)
from modeldossier.validation.risk_tables import Risks, risk_tables
from modeldossier.wording import counted, exact, listed

_FEWEST_FOLLOWED = 10


@dataclass
class Validation:
    parts: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    """By table, its rows for each sample."""
    disclosures: list[Disclosure] = field(default_factory=list)

    def add(self, tables: Tables) -> None:
        for name, table in tables.items():
            self.parts[name].append(table)

    def added_to(self, tables: Tables) -> Tables:
        """An external table's rows follow the test rows' in the tables that have both."""
        joined = {
            name: pd.concat(
                [*([tables[name]] if name in tables else []), *parts], ignore_index=True
            )
            for name, parts in self.parts.items()
        }
        return tables | joined


def gives_risks(study: Study) -> bool:
    return study.family.has_event or study.family.is_censored


def is_asked_for(study: Study, config: Config) -> bool:
    """Whether the report has the sections that a clinical reader expects."""
    if config.report.clinical is not None:
        return config.report.clinical or bool(config.external)
    by_design = study.family.is_censored or (study.is_cross_validated and gives_risks(study))
    return by_design or bool(config.external)


def development_flow(frame: pd.DataFrame, study: Study, config: Config) -> pd.DataFrame:
    parts = {"train": study.train} | ({} if study.is_cross_validated else {"test": study.test})
    return flow_table(DEVELOPMENT, frame, parts, config, gives_risks(study))


def held_out_risks(
    study: Study,
    models: Sequence[Model],
    evaluation: Evaluation,
    decisions: Tables | None,
    threads: int,
) -> Tables:
    found = (
        risk_forecasts(study, models, threads) if study.family.horizons else evaluation.forecasts
    )
    cut_at = {m.name: published_shares(decisions, m.name) if decisions else () for m in models}
    risks = [
        Risks(
            m.name, found[m.name], m.probability_floor, evaluation.forecasts[m.name], cut_at[m.name]
        )
        for m in models
    ]
    return risk_tables("test", study, risks, followed_horizons(study))


def judge_held_out(study: Study, evaluation: Evaluation, tables: Tables) -> Iterator[Disclosure]:
    yield from horizon_disclosures(study, None)
    subject, label = next(iter(evaluation.labels.items()))
    rows = overall(evaluation.tables["performance"]), tables["recalibration"]
    if subject not in evaluation.in_sample:
        yield from judge_sample(None, label, *(own[own["model"] == subject] for own in rows))


def validate_on(
    external: External, models: Sequence[Model], config: Config, threads: int
) -> tuple[Tables, list[Disclosure]]:
    """The subject is the first model."""
    study, notes = external.study, list(external.disclosures)
    performance = external_performance(external, models, config.seed, threads)
    tables = {"flow": external.flow, "performance": performance}
    if gives_risks(study):
        horizons = followed_horizons(study)
        notes += horizon_disclosures(study, external.name)
        risks = [_risks(external, model) for model in models]
        tables |= risk_tables(external.name, study, risks, horizons)
        if study.family.is_censored:
            notes += external_censoring(study, external.name)
            tables |= within_follow_up(external, performance, risks, list(horizons))
    else:
        tables["recalibration"] = levels_of_outcome(external)
    if not study.family.is_censored:
        tables["external_calibration"] = external_bins(external)
    overall_rows = tables["performance"].query("subgroup == ''")
    rows = (own[own["model"] == models[0].name] for own in (overall_rows, tables["recalibration"]))
    return tables, [*notes, *judge_sample(external.name, models[0].label, *rows)]


def _risks(external: External, model: Model) -> Risks:
    predicted = external.predictions[model.name]
    risks = model.risks_from(predicted) if model.family.is_censored else predicted
    return Risks(
        model.name, Forecast.fixed(risks), model.probability_floor, Forecast.fixed(predicted)
    )


def followed_horizons(study: Study) -> dict[int, float | None]:
    """By their place, those that enough of `study.test` was followed until."""
    time, units = study.test.follow_up, study.units_of(study.test)
    if time is None:
        return {0: None}
    return {
        place: horizon
        for place, horizon in enumerate(study.family.horizons)
        if len(np.unique(units[time >= horizon])) >= _FEWEST_FOLLOWED
    }


def horizon_disclosures(study: Study, name: str | None) -> Iterator[Disclosure]:
    """For an external table or, without a name, for the held-out rows."""
    followed, horizons = followed_horizons(study), study.family.horizons
    if not (past := [exact(h) for place, h in enumerate(horizons) if place not in followed]):
        return
    text = (
        f"Fewer than {_FEWEST_FOLLOWED} units of {name or f'the {study.held} rows'} were followed "
        f"until time {listed(past)}, so the calibration of the risks by then could not be checked."
    )
    if not followed and len(np.unique(study.units_of(study.test))) >= _FEWEST_FOLLOWED:
        text += " Add a shorter time to `horizons`."
    if name is None:
        yield Disclosure("held_out_horizon", "data", "caution", text)
    else:
        text += " Check that its follow-up is in the development table's unit."
        yield Disclosure("external_horizon", "data", "caution" if followed else "serious", text)


def describe_cohorts(
    study: Study, externals: Sequence[External], subject: Model, config: Config
) -> tuple[pd.DataFrame, list[Disclosure]]:
    names = {"outcome": config.target, "exposure": config.exposure, "follow_up": config.follow_up}

    def described(
        sample: Sample, predicted: np.ndarray, unseen: dict[str, np.ndarray]
    ) -> list[cohort.Variable]:
        found = list(cohort.variables(study, sample, names, unseen))
        if not study.family.per_class:
            rates = study.family.reported(predicted / sample.multiplier)[:, 0]
            found.append(cohort.Variable("prediction", subject.name, rates))
        return found

    trained = described(study.train, subject.predict(study.train), {})
    records = [
        *cohort.cohort_rows("train", study, study.train, trained),
        *cohort.rows_by_outcome(study, trained),
    ]
    if not study.is_cross_validated:
        tested = described(study.test, subject.predict(study.test), {})
        records += cohort.cohort_rows("test", study, study.test, tested)
    for external in externals:
        rows = external.study.test
        own = described(rows, external.predictions[subject.name], external.unseen)
        records += cohort.cohort_rows(external.name, external.study, rows, own, (study, trained))
    table = cohort.cohort_table(records)
    notes = [note for external in externals for note in case_mix_disclosures(external.name, table)]
    if blank := int(table["rows"].isna().sum()):
        text = (
            f"In cohort.csv, {counted(blank, 'count')} by outcome would describe a few units, or "
            "give them by subtraction, and are withheld. `privacy.every_total` shows them."
        )
        notes.append(Disclosure("withheld_cohort", "data", "note", text))
    return table, notes
