"""Put together the tables on the held-out rows and on each external table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.held_out import Forecast, forecast
from modeldossier.evaluation.performance import Evaluation, overall
from modeldossier.models.model import Model
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.tables import Tables
from modeldossier.validation import cohort
from modeldossier.validation.external import External
from modeldossier.validation.flow import DEVELOPMENT, flow_table
from modeldossier.validation.judgement import case_mix_disclosures, judge_sample
from modeldossier.validation.performance import (
    external_bins,
    external_performance,
    levels_of_outcome,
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
    study: Study, models: Sequence[Model], evaluation: Evaluation, threads: int
) -> Tables:
    def risks(model: Model) -> Risks:
        found = evaluation.forecasts[model.name]
        if study.family.is_censored:
            found = forecast(study, model, threads, lambda own, hazard: own.risks_from(hazard))
        return Risks(model.name, found, model.probability_floor)

    horizons = dict(enumerate(study.family.horizons or [None]))
    return risk_tables("test", study, [risks(model) for model in models], horizons)


def judge_held_out(evaluation: Evaluation, tables: Tables) -> Iterator[Disclosure]:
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
        horizons = _within_follow_up(external, notes)
        tables |= risk_tables(external.name, study, [_risks(external, m) for m in models], horizons)
    else:
        tables["recalibration"] = levels_of_outcome(external)
    if not study.family.is_censored:
        tables["external_calibration"] = external_bins(external)
    rows = (own[own["model"] == models[0].name] for own in (performance, tables["recalibration"]))
    return tables, [*notes, *judge_sample(external.name, models[0].label, *rows)]


def _risks(external: External, model: Model) -> Risks:
    predicted = external.predictions[model.name]
    risks = model.risks_from(predicted) if model.family.is_censored else predicted
    return Risks(model.name, Forecast.fixed(risks), model.probability_floor)


def _within_follow_up(external: External, notes: list[Disclosure]) -> dict[int, float | None]:
    study, sample = external.study, external.study.test
    if sample.follow_up is None:
        return {0: None}
    units, horizons = study.units_of(sample), study.family.horizons
    followed = [len(np.unique(units[sample.follow_up >= horizon])) for horizon in horizons]
    if past := [exact(h) for h, n in zip(horizons, followed, strict=True) if n < _FEWEST_FOLLOWED]:
        text = (
            f"Fewer than {_FEWEST_FOLLOWED} units of {external.name} were followed until time "
            f"{listed(past)}, so the risks by then could not be checked in it. Add a shorter time "
            "to `horizons`, and check that its follow-up is in the development table's unit."
        )
        none_left = len(past) == len(horizons)
        notes.append(
            Disclosure("external_horizon", "data", "serious" if none_left else "caution", text)
        )
    return {place: horizons[place] for place, n in enumerate(followed) if n >= _FEWEST_FOLLOWED}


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
