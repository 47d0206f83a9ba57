"""The files that the rule compare_baseline reads and writes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from modeldossier.config.schema import Config
from modeldossier.contract.intake import AllBut, value_options
from modeldossier.contract.model_file import read_model
from modeldossier.contract.schema import known_columns
from modeldossier.errors import InputError
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.models.own.model import OwnModel
from modeldossier.reading.columns import require_names
from modeldossier.reading.read import read_table
from modeldossier.reading.table import Table
from modeldossier.refresh.assessment import KINDS_OF_TEST, assess, require_columns
from modeldossier.refresh.baselines import COMPARED, OVERLAP, hashes_path, question
from modeldossier.refresh.blurring import blurred_trend, floored
from modeldossier.refresh.drift import largest_psi
from modeldossier.refresh.exceptions import TABLES, new_exceptions
from modeldossier.refresh.excerpts import lock_excerpts, unlock_excerpts
from modeldossier.refresh.feed import Past
from modeldossier.refresh.fit import require_same_form, respelled
from modeldossier.refresh.hashes import RowHashes
from modeldossier.refresh.history import input_changes, latest_window, trend_table
from modeldossier.refresh.overlap import Overlap, Standing, find_overlap, from_record, to_record
from modeldossier.refresh.own_models import Models
from modeldossier.refresh.refit import Edition, held_out_size, refit_tables, sample_size
from modeldossier.refresh.subject import (
    fitting_notes,
    subject_findings,
    watch,
    without_lost_columns,
)
from modeldossier.seal.approval import in_words
from modeldossier.seal.files import write_json
from modeldossier.seal.manifest import MANIFEST
from modeldossier.study.study import Study
from modeldossier.study.units import by_label
from modeldossier.tables import read_csv, read_tables, write_tables

Facts = Mapping[str, Any]
_REFIT_TABLES = ("scaling", "importance", "verdicts", "baseline_hazard", *TABLES)


def write_refresh(
    own_table: Table,
    study: Study,
    own_models: Sequence[OwnModel],
    times: Mapping[str, np.ndarray],
    config: Config,
    config_text: str,
    provenance: Facts,
    model: Path,
    tables: Path,
    folder: Path,
) -> None:
    """Paths are relative to private/, where the earlier dossiers' excerpts are too.

    `own_table` and `study` are the refit's, and `times` are the percentiles of its dates.
    """
    compared, source = provenance["refresh"], Path(str(config.data))
    unlock_excerpts(Path(COMPARED), source)
    ids = {**compared, "baseline": compared["baseline"]["id"]}
    baseline = _edition(ids["baseline"])
    found = (tables / f"{name}.csv" for name in _REFIT_TABLES)
    refit = Edition(_json(model), {path.stem: read_csv(path) for path in found if path.exists()})
    _require_same_question(baseline.model, refit.model)
    table = _read(config, baseline.model, refit.model)
    frame = table.frame
    file, lost = without_lost_columns(baseline.model, frame)
    require_columns(file, frame)
    require_names(
        config.refresh.ignore, {*study.columns}, "refresh.ignore", "a column of the table"
    )
    require_same_form(file, refit.model, table, config.refresh.ignore)
    units = by_label(pd.Series(study.units, study.table_rows).reindex(frame.index))
    parts = (study.table_rows[study.selected], study.train.rows, study.apart.rows)
    selected, trained, tested = (frame.index.isin(rows) for rows in parts)
    standing = Standing(units, selected, trained, tested, times, study.dependence.copies)
    overlaps = {
        role: _overlap(role, ids[role], provenance, frame, baseline.model, standing)
        for role in ("baseline", "earlier")
        if ids[role]
    }
    past = replace(_past(ids, _file(provenance)), stale_since=compared.get("stale_since"))
    since_last = overlaps.get("earlier")
    old = Models(_config(ids["baseline"]), _manifest(ids["baseline"])["attachments"])
    new = Models(yaml.safe_load(config_text), provenance["attachments"])
    name = new.same_as(old, old.subject) if "subject" in file else None
    at_hand = next((own for own in own_models if own.name == name), None)
    subject = watch(file, at_hand, frame, own_table, study.classes)
    changes = list(subject_findings(old, new, subject, lost))
    if name == new.subject:
        level = config.refresh.significance / KINDS_OF_TEST
        changes += new_exceptions(baseline.tables, refit.tables, (old.subject, new.subject), level)
    judged = assess(
        *(frame, standing, baseline, config, overlaps["baseline"], since_last, past),
        watched=subject,
        changes=changes,
        cautions=list(fitting_notes(old, new, baseline.tables["performance"])),
    )

    against = {"baseline": ids["baseline"]}
    if ids["previous"] not in (None, ids["baseline"]):
        against["previous"] = ids["previous"]
    earlier = {role: respelled(_edition(name), frame) for role, name in against.items()}
    close = set() if config.privacy.every_total else _close(ids, overlaps, standing)
    rows = frame.loc[judged.everyone]
    made = judged.tables | refit_tables(earlier, respelled(refit, frame), rows, close)
    window = latest_window(judged.tables["drift_windows"])["window"].iloc[0]
    watched = frame.drop(columns=list(config.refresh.ignore), errors="ignore")
    first = _edition(ids["first"] or ids["baseline"])
    since_first = largest_psi(
        first.tables["bins"], first.model, watched.loc[judged.windows[window]]
    )
    trend = _edition(ids["last"]).tables["trend"] if ids["last"] else None
    if close and trend is not None:
        held_out = held_out_size(baseline.tables)
        trend = blurred_trend(trend, judged.tables["frozen_performance"], held_out)
    made["trend"] = trend_table(
        None if trend is None else (_manifest(ids["last"]), trend),
        judged,
        baseline=ids["baseline"],
        omit=compared.get("trend_omits", ()),
        share_moved=made["refit_predictions"].query("against == 'baseline'")["share_moved"].max(),
        psi_since_first=float(floored(since_first)) if close else since_first,
    )
    made["trend"].loc[made["trend"].index[-1], "data_sha256"] = _file(provenance)
    if "subject" in file or "subject" in made["trend"]:
        # Rows from before the column was there judged the GLM.
        earlier_subjects = made["trend"].get("subject", pd.Series(Glm.name, made["trend"].index))
        made["trend"]["subject"] = [*earlier_subjects[:-1], subject.name]
    result: dict[str, Any] = {
        "status": judged.status,
        "reasons": judged.reasons,
        "baseline": None,
        "previous": None,
        **{role: _describe(name, provenance, config_text) for role, name in against.items()},
        "rows": judged.rows,
        "overlap": {"method": overlaps["baseline"].method, "why": overlaps["baseline"].why},
        "close_to": sorted(close),
        "rank_ranges": all("verdicts" in edition.tables for edition in (baseline, refit)),
        "limits": config.refresh.model_dump(mode="json"),
    }
    result["baseline"] |= {k: v for k, v in compared["baseline"].items() if k != "sha256"}
    result["baseline"]["approval"] = in_words(compared["baseline"])
    if about := file.get("subject"):
        result["subject"] = {key: about[key] for key in ("name", "label", "description")}
        result["subject"]["judged"] = subject.is_at_hand
    write_tables(made, folder / "tables")
    write_json(result, folder / "refresh.json")
    write_json({role: to_record(overlap) for role, overlap in overlaps.items()}, folder / OVERLAP)
    lock_excerpts(Path(COMPARED), source, folder / COMPARED)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _manifest(dossier: str) -> Facts:
    return _json(Path(COMPARED, dossier, MANIFEST))


def _config(dossier: str) -> Facts:
    return yaml.safe_load(Path(COMPARED, dossier, "config.yaml").read_bytes())


def _edition(dossier: str) -> Edition:
    folder = Path(COMPARED, dossier)
    return Edition(read_model(folder / "model.json"), read_tables(folder / "tables"))


def _require_same_question(baseline: ModelFile, refit: ModelFile) -> None:
    for key, was in question(baseline).items():
        if question(refit)[key] != was:
            raise InputError(
                f"The baseline's `{key}` is {baseline.get(key)!r}, and this run's is "
                f"{refit.get(key)!r}, so they cannot be compared. Check the table and the config, "
                "or start a new baseline."
            )


def _read(config: Config, baseline: ModelFile, refit: ModelFile) -> Table:
    """Each column is read as the baseline read it, or else as the refit did."""
    old, new = (known_columns(model, with_outcome=True) for model in (baseline, refit))
    known = replace(old, columns={**new.columns, **old.columns})
    roles = config.column_roles() | {"known": known, "ignore": AllBut(known.columns), "time": None}
    return read_table(Path(str(config.data)), value_options(baseline, config.table), **roles)


def _file(manifest: Facts) -> str:
    return manifest["data"]["sha256"]


def _overlap(
    role: str,
    dossier: str,
    provenance: Facts,
    frame: pd.DataFrame,
    model: ModelFile,
    standing: Standing,
) -> Overlap:
    path, hashes = hashes_path(Path(), dossier), None
    if dossier in provenance["refresh"]["row_hashes"]:
        if not path.exists():  # A replay, away from the folder that made the dossier.
            return from_record(_json(Path(OVERLAP))[role], len(frame))
        with np.load(path) as saved:
            hashes = RowHashes(**saved)
    tables = _edition(dossier).tables
    used = sample_size(tables, "train") + sample_size(tables, "test")
    lines = len(frame) if model.get("counts") or model.get("trials") else used
    found = find_overlap(hashes, frame, bool(model["classes"]), standing, lines)
    same = _file(_manifest(dossier)) == _file(provenance) and found.before <= len(frame)
    return replace(found, close=False) if same else found


def _past(ids: Facts, file: str) -> Past:
    baseline = _manifest(ids["baseline"])
    # Every file that is known to have been used, in order, up to the last that was another.
    files = [_file(_manifest(ids["first"]))] if ids["first"] else []
    if ids["last"]:
        files += list(_edition(ids["last"]).tables["trend"].get("data_sha256", ()))
    while files and files[-1] == file:
        files.pop()
    if not ids["earlier"]:
        return Past(same_file=file in files and file != _file(baseline))
    later = baseline["created"] > _manifest(ids["earlier"])["created"]
    if later or ids["previous"] == ids["baseline"]:
        return Past(approved_since=True)
    return Past(same_file=file in (*files, _file(baseline)))


def _close(ids: Facts, overlaps: Mapping[str, Overlap], standing: Standing) -> set[str]:
    """The earlier dossiers whose table is within a few units of this one, or of the baseline's."""
    close = {role for role, overlap in overlaps.items() if overlap.close}
    if ids["earlier"]:
        sizes = [o.arrived.sum() + o.revised + o.corrected + o.gone for o in overlaps.values()]
        shared = any(o.method != "unknown" and not o.arrived.all() for o in overlaps.values())
        if (apart := abs(sizes[0] - sizes[1])) < standing.few_rows and (apart or shared):
            close.add("earlier")
    if ids["previous"]:
        files = {_file(_manifest(ids[role])) for role in close}
        close |= {"previous"} if _file(_manifest(ids["previous"])) in files else set()
    return close


def _describe(dossier: str, provenance: Facts, config_text: str) -> dict[str, Any]:
    manifest, configs = _manifest(dossier), (_config(dossier), yaml.safe_load(config_text))
    changed = input_changes(manifest, provenance, *configs)
    return {"id": dossier, "created": manifest["created"], "changed": changed}
