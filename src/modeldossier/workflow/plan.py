"""A run's plan: its config and inputs, frozen before any job starts, and the dossier's id."""

import json
import os
import shlex
import shutil
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from modeldossier.config.schema import Config
from modeldossier.config.table import Query
from modeldossier.errors import DossierError, InputError
from modeldossier.seal.files import hash_json, hash_text, write_json
from modeldossier.seal.manifest import dossier_id
from modeldossier.seal.publish import check_destination, is_latest

PLAN_FILE = "dossier-plan.json"
FAILURE_FILE = "failure.json"
DEFAULT_OUT = Path("results")
Comparison = Callable[[Mapping[str, Any], Path], Mapping[str, Any]]


@dataclass(frozen=True)
class Plan:
    """Paths in `config`, and those that the methods return, are relative to `private`."""

    private: Path
    run: str
    config: Config
    config_text: str
    provenance: dict[str, Any]

    @property
    def id(self) -> str:
        return self.provenance["id"]

    @property
    def work(self) -> str:
        """The intermediates' folder. Other data, code or packages start in an empty one."""
        facts = self.provenance
        basis = [facts["data"]["sha256"], facts["code_sha256"], facts["environment"]]
        return f"work/{hash_json(basis)[:12]}"

    @property
    def provenance_file(self) -> str:
        return f"{self.work}/provenance/{self.id}.json"

    @property
    def published_file(self) -> str:
        return f"{self.work}/published/{self.id}"

    @property
    def memory_mb(self) -> int:
        """What a job asks a cluster for: room for the libraries, and for copies of the table."""
        return 4000 + 10 * (self.private / str(self.config.data)).stat().st_size // 2**20

    def remove_other_work(self) -> None:
        for folder in (self.private / "work").iterdir():
            if folder != self.private / self.work:
                shutil.rmtree(folder, ignore_errors=True)

    def record_failure(self, error: DossierError) -> None:
        """Leave the error for the command to tell. The first one counts."""
        if not (self.private / FAILURE_FILE).exists():
            left = {"message": str(error), "bad_input": isinstance(error, InputError)}
            write_json(left, self.private / FAILURE_FILE)

    def failure(self) -> DossierError | None:
        """What a failed job left to tell the user."""
        if not (self.private / FAILURE_FILE).exists():
            return None
        left = json.loads((self.private / FAILURE_FILE).read_bytes())
        return (InputError if left["bad_input"] else DossierError)(left["message"])

    def settings_file(self, *keys: str) -> str:
        """A file of these keys' values, named by its content: other values are another input."""
        dumped = self.config.model_dump(mode="json")
        values = {key: _setting(dumped, *key.split(".")) for key in keys}
        name = f"{self.work}/settings/{hash_text(json.dumps(values))[:16]}.json"
        if not (self.private / name).exists():
            write_json(values, self.private / name)
        return name


def _setting(section: Any, *path: str) -> Any:
    """In a path, `*` stands for each name that sets the rest, as in `predictors.*.range`."""
    if not path:
        return section
    if path[0] != "*":
        return _setting(section[path[0]], *path[1:])
    return {name: set_ for name, item in section.items() if (set_ := _setting(item, *path[1:]))}


def make_plan(
    config: Config,
    out: Path,
    *,
    sources: Mapping[str, Path] | None = None,
    created: str | None = None,
    compare: Comparison | None = None,
    revise: Callable[[Config, Mapping[str, Mapping[str, str]]], Config] | None = None,
) -> Plan:
    """Snapshot the inputs and write the plan. The caller holds the run's lock.

    A replay gives `sources`, where to find each input by its key, and the date `created`.
    A refresh gives `compare`, which takes the facts and private/, and names the earlier dossiers,
    and `revise`, which may change the config once it has the name and the hash of each input.
    """
    from modeldossier.config.load import dump_config, without_folders
    from modeldossier.report.quarto import version as quarto_version
    from modeldossier.seal.environment import code_hash, describe_environment
    from modeldossier.workflow.own_inputs import (
        require_libraries,
        used_packages,
        with_dossier_files,
    )
    from modeldossier.workflow.snapshot import QUERY_FILE, snapshot_path, take_snapshot

    check_destination(out, config.name)
    private = out.resolve() / "private"
    (private / FAILURE_FILE).unlink(missing_ok=True)
    # No job reads the lists of keys, and their folders must not reach the dossier.
    config = config.model_copy(update={"refresh": without_folders(config.refresh)})
    require_libraries(config)
    inputs, names, snapshots = {}, {}, {}

    def keep(key: str, source: Path | Query) -> None:
        name = source.name if isinstance(source, Path) else QUERY_FILE
        sha256 = take_snapshot((sources or {}).get(key, source), private, name)
        inputs[key] = {"name": name, "sha256": sha256}
        names[key] = Path(name) if isinstance(source, Path) else source
        snapshots[key] = snapshot_path(sha256, name)

    keep("data", config.data)
    if sources is None:
        config = with_dossier_files(config, inputs["data"]["sha256"])
    for key, path in config.files().items():
        keep(key, path)
    if revise:
        config = revise(config, inputs)
        inputs = {key: inputs[key] for key in ("data", *config.files())}
    planned = config.with_files(snapshots)

    # Where a run writes, and in how many jobs, changes no result and so is no part of the id.
    one_job = config.stability.model_copy(update={"jobs": 1})
    public = config.with_files(names).model_copy(update={"out": None, "stability": one_job})
    config_text = dump_config(public)
    facts: dict[str, Any] = {
        **({"name": config.name} if config.name else {}),
        "data": inputs.pop("data"),
        "attachments": inputs,
        "config_sha256": hash_text(config_text),
        "code_sha256": code_hash(),
        "environment": describe_environment(quarto_version(), used_packages(planned, private)),
        "seed": config.seed,
    }
    if compare:
        facts["refresh"] = compare(facts, private)
    provenance = {"id": dossier_id(facts), "created": created or now(), **facts}
    command = ["dossier", "verify", provenance["id"], "--replay", "--data", facts["data"]["name"]]
    command += ["--files", "."] * bool(inputs.keys() - config.report.files())
    command += ["--run-code"] * any(model.python for model in config.models.values())
    provenance["command"] = shlex.join(command)
    plan = Plan(private, uuid.uuid4().hex, planned, config_text, provenance)
    _save(plan)
    return plan


def now() -> str:
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    if fixed and not (fixed.isdecimal() and len(fixed) < 12):
        raise InputError("SOURCE_DATE_EPOCH must be a whole number of seconds. Mend or unset it.")
    moment = datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _save(plan: Plan) -> None:
    saved = {
        "run": plan.run,
        "config": plan.config.model_dump(mode="json"),
        "config_text": plan.config_text,
        "provenance": plan.provenance,
    }
    write_json(saved, plan.private / PLAN_FILE)
    provenance_file = plan.private / plan.provenance_file
    # A sealed dossier keeps its date; a new one here would render its report again for nothing.
    if not (provenance_file.exists() and (plan.private.parent / "history" / plan.id).exists()):
        write_json(plan.provenance, provenance_file)
    if not is_latest(plan.private.parent, plan.id):
        (plan.private / plan.published_file).unlink(missing_ok=True)


def read_plan(private: Path) -> Plan:
    saved = json.loads((private / PLAN_FILE).read_bytes())
    return Plan(private, **{**saved, "config": Config.model_validate(saved["config"])})


def output_folder(config: Config, out: Path | None = None) -> Path:
    return (out or config.out or DEFAULT_OUT).expanduser().absolute()
