"""The earlier dossiers that a refresh reads, and the copying of what it needs of them.

Besides the baseline, these are the `previous` dossier, the one with the `earlier` table, the
`last` refresh, whose trend goes on, and the `first` dossier. All are the same model's.
"""

import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from modeldossier.config.schema import Config
from modeldossier.errors import DossierError, InputError
from modeldossier.refresh.lineage import members, newest_first, read_history
from modeldossier.refresh.staleness import stale_since
from modeldossier.seal.approval import Approval
from modeldossier.seal.files import flush, hash_json
from modeldossier.seal.manifest import (
    MANIFEST,
    dossier_id,
    read_manifest,
    require_files,
    require_seal,
)

COMPARED = "compared"
OVERLAP = "overlap.json"
_TABLES = (
    "bins",
    "profile",
    "baseline_hazard",
    "performance",
    "summary",
    "scaling",
    "importance",
    "verdicts",
    "trend",
    "disclosures",
    "challenge",
)
_EXCERPT = (MANIFEST, "config.yaml", "model.json", *(f"tables/{name}.csv" for name in _TABLES))
_QUESTION = ("target", "family", "positive", "exposure", "cap", "per", "trials", "follow_up")
_ROLES = ("previous", "earlier", "last", "first")
Facts = Mapping[str, Any]


def hashes_path(private: Path, dossier: str) -> Path:
    return private / "rows" / f"{dossier}.npz"


def keep_hashes(content: bytes, private: Path, dossier: str) -> None:
    """Keep a dossier's row hashes outside work/, which is pruned."""
    kept = hashes_path(private, dossier)
    kept.parent.mkdir(exist_ok=True)
    draft = kept.with_name("incoming")
    draft.write_bytes(content)
    flush(draft)
    draft.replace(kept)


def question(model: Facts) -> dict[str, Any]:
    """What two models must share to be compared. The event's spelling is each table's commonest."""
    event = model["positive"] and model["positive"].casefold()
    return {key: model.get(key) for key in _QUESTION} | {"positive": event}


def describe_baseline(baseline: Path, approval: Approval) -> dict[str, Any]:
    """Verify it, and give the facts by which a refresh's id depends on it."""
    manifest = require_seal(baseline)
    if "tables/bins.csv" not in manifest["files"]:
        raise InputError(f"{baseline} has no tables/bins.csv, so it cannot be a baseline.")
    excerpt = hash_json({name: manifest["files"].get(name) for name in _EXCERPT})
    about = {"id": manifest["id"], "name": manifest.get("name"), "sha256": excerpt}
    return about | approval.facts()


def gather(
    facts: Facts, private: Path, *, config: Config, baseline: Path, about: Facts, today: str
) -> Facts:
    """Return the manifest's `refresh`, with the excerpts and the row hashes ready in private/.

    Where nothing has changed since the last refresh, that one's is returned, and so is its id.
    """
    out = private.parent
    shutil.rmtree(private / COMPARED, ignore_errors=True)
    asked = question(_model(baseline))
    entries = read_history(out).entries
    ours = members(entries, config.name, config, about["id"])
    alike = [entry for entry in ours if question(_model(entry.path)) == asked]
    newest = [entry.path for entry in newest_first(out, config.name, alike)]
    manifests = {folder: read_manifest(folder) for folder in newest}
    last = next((folder for folder in newest if "refresh" in manifests[folder]), None)
    stale = stale_since(manifests.values(), facts, today, config.refresh.stale_after)
    if last and manifests[last]["refresh"].get("stale_since") == stale:
        kept = manifests[last]["refresh"]
        if kept["baseline"] == about and dossier_id({**facts, "refresh": kept}) == last.name:
            return restore(facts, private, dossier=last, refresh=kept)
    tables = (facts["data"]["sha256"], read_manifest(baseline)["data"]["sha256"])
    since = [f for f in newest if manifests[f]["data"]["sha256"] != tables[0]][:1]
    chosen = {
        "previous": next(iter(newest), None),
        "earlier": next((f for f in since if manifests[f]["data"]["sha256"] != tables[1]), None),
        "last": last,
        "first": alike[0].path if alike else None,
    }
    ids = {
        role: folder and require_files(folder, _EXCERPT)["id"] for role, folder in chosen.items()
    }
    for name, folder in [*zip(ids.values(), chosen.values(), strict=True), (about["id"], baseline)]:
        if name and folder:
            copy_excerpt(folder, private / COMPARED / name)
    bring_hashes(baseline, about["id"], private)
    hashed = {name for name in (about["id"], ids["earlier"]) if name}
    known = sorted(name for name in hashed if hashes_path(private, name).is_file())
    compared = {"baseline": about, **ids, "row_hashes": known}
    if stale:
        compared["stale_since"] = stale
    if adopted := [entry.id for entry in ours if not entry.name]:
        compared["adopted"] = adopted
    if last and "name" not in manifests[last]:
        # The first release kept one trend for all models of a target.
        compared["trend_omits"] = [entry.id for entry in entries if entry not in ours]
    return compared


def _model(dossier: Path) -> Facts:
    try:
        return json.loads((dossier / "model.json").read_bytes())
    except (OSError, ValueError):
        require_seal(dossier)
        raise


def copy_excerpt(dossier: Path, folder: Path) -> None:
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    for name in _EXCERPT:
        if (dossier / name).is_file():
            shutil.copyfile(dossier / name, folder / name)


def bring_hashes(beside: Path, dossier: str, private: Path) -> None:
    """Take a dossier's hashes from the private/ of the history that holds `beside`, if any."""
    source = hashes_beside(beside, dossier)
    if source and not hashes_path(private, dossier).exists():
        keep_hashes(source.read_bytes(), private, dossier)


def hashes_beside(beside: Path, dossier: str) -> Path | None:
    path = hashes_path(beside.resolve().parent.parent / "private", dossier)
    return path if os.access(path, os.R_OK) else None


def restore(facts: Facts, private: Path, *, dossier: Path, refresh: Facts) -> Facts:
    """To remake a refreshed dossier: ready its own excerpts, and return its `refresh` again."""
    # The ids become paths.
    named = {refresh["baseline"]["id"], *refresh["row_hashes"], *map(refresh.get, _ROLES)}
    if not all(re.fullmatch("[0-9a-f]+", name) for name in filter(None, named)):
        raise DossierError(f"{MANIFEST} names an earlier dossier by something that is not an id.")
    shutil.copytree(dossier / COMPARED, private / COMPARED, copy_function=shutil.copyfile)
    for name in refresh["row_hashes"]:
        bring_hashes(dossier, name, private)
    shutil.copyfile(dossier / OVERLAP, private / OVERLAP)
    return refresh
