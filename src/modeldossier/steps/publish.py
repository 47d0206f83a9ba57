"""Write the results, compare them with a baseline, render the report, and seal the dossier."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from modeldossier.config.schema import Config
from modeldossier.evaluation.performance import Evaluation
from modeldossier.findings.challenge import Challenged
from modeldossier.findings.chosen_terms import FIXING_FILE
from modeldossier.findings.in_sample import mark_in_sample
from modeldossier.findings.ranked import Ranked
from modeldossier.findings.study_tables import disclosures_table, with_disclosures
from modeldossier.findings.withheld import withhold
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.glm.refit_script import refit_script
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.models.own.model import OwnModel
from modeldossier.reading.table import Table
from modeldossier.refresh.baselines import keep_hashes
from modeldossier.refresh.bins import binned_rows, bins_table
from modeldossier.refresh.censored import baseline_hazard_table
from modeldossier.refresh.comparison import write_refresh
from modeldossier.refresh.hashes import RowHashes, study_hashes
from modeldossier.refresh.profile import profile_table
from modeldossier.refresh.subject import watch
from modeldossier.report.render import write_report
from modeldossier.seal.files import write_json
from modeldossier.seal.publish import publish
from modeldossier.study.study import Study
from modeldossier.tables import Tables, read_tables, write_tables
from modeldossier.validation.validate import Validation


def freeze_bins(
    table: Table,
    study: Study,
    model_file: ModelFile,
    own_models: Sequence[OwnModel],
    config: Config,
) -> Tables:
    own = next((model for model in own_models if model.name == config.subject), None)
    subject = watch(model_file, own, table.frame, table, study.classes)
    rows = binned_rows(subject, table.frame, study, config)
    bins = bins_table(subject, rows)
    tables = {"bins": bins, "profile": profile_table(subject, rows, bins)}
    if study.family.is_censored:
        fitted = study.every_row if study.is_refitted else study.train
        hazards = subject.rates(table.frame.loc[fitted.rows]).to_numpy()
        predicted = study.family.expected(hazards, fitted)
        tables["baseline_hazard"] = baseline_hazard_table(fitted, study.units_of(fitted), predicted)
    return tables


def hash_rows(table: Table, study: Study, config: Config) -> RowHashes:
    return study_hashes(table.frame, study, config)


def gather_tables(
    study: Study,
    description: Tables,
    coefficients: Tables,
    evaluation: Evaluation,
    ranked: Ranked,
    findings: Tables,
    rates: Tables,
    diagnostics: Tables,
    challenged: Challenged,
    validation: Validation,
    disclosures: Tables,
    checks: Tables,
    bins: Tables,
    curves: Tables | None = None,
    replacement: Tables | None = None,
    decisions: Tables | None = None,
    fairness: Tables | None = None,
) -> Tables:
    results = coefficients | evaluation.tables | ranked.tables | findings | (curves or {})
    results |= rates | diagnostics | challenged.tables
    validated = {"disclosures": disclosures_table(validation.disclosures)}
    disclosures = with_disclosures(disclosures, validated, replacement, decisions, fairness)
    tables = withhold(description | results | disclosures | checks | bins, study, evaluation)
    tables = validation.added_to(tables)
    return mark_in_sample(tables, evaluation.in_sample)


def write_results(tables: Tables, model_file: ModelFile, glm: RecordGlm, results: Path) -> None:
    write_tables(tables, results / "tables")
    write_json(model_file, results / "model.json")
    if "chosen_config" in tables:
        lines = "".join(f"{line}\n" for line in tables["chosen_config"]["text"])
        (results / FIXING_FILE).write_text(lines, encoding="utf-8")
    (results / "refit.R").write_text(refit_script(glm), encoding="utf-8")


def compare_baseline(
    results: Path,
    table: Table,
    study: Study,
    own_models: Sequence[OwnModel],
    hashes: RowHashes,
    config: Config,
    config_text: str,
    provenance: Mapping[str, Any],
    refresh: Path,
) -> None:
    times = dict(zip(hashes.clocks.tolist(), hashes.times, strict=True))
    write_refresh(
        table,
        study,
        own_models,
        times,
        config,
        config_text,
        provenance,
        results / "model.json",
        results / "tables",
        refresh,
    )


def render_report(
    results: Path,
    evaluation: Evaluation,
    config: Config,
    provenance: Mapping[str, Any],
    threads: int,
    report: Path,
    refresh: Path | None = None,
) -> None:
    # From the files, so that the report can show nothing that the dossier's tables lack.
    tables, status = read_tables(results / "tables"), None
    if refresh:
        tables |= read_tables(refresh / "tables")
        status = json.loads((refresh / "refresh.json").read_bytes())
    write_report(
        tables,
        provenance,
        config.report,
        report,
        models=evaluation.labels,
        refresh=status,
        threads=threads,
    )


def seal_dossier(
    results: Path,
    report: Path,
    hashes: RowHashes,
    provenance: Mapping[str, Any],
    config_text: str,
    private: Path,
    refresh: Path | None = None,
) -> None:
    keep_hashes(hashes.as_file(), private, provenance["id"])
    parts = [part for folder in (results, report, refresh) if folder for part in folder.iterdir()]
    publish(parts, config_text, provenance, private.parent)
