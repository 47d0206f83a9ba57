"""Recompute a dossier in a clean folder, with the installed code, and say how the two compare."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from modeldossier.config.load import read_resolved
from modeldossier.errors import DossierError, InputError
from modeldossier.refresh.baselines import hashes_beside, restore
from modeldossier.seal.compare import differences, is_result
from modeldossier.seal.files import hash_file
from modeldossier.seal.manifest import read_manifest
from modeldossier.wording import listed
from modeldossier.workflow.launch import run_workflow
from modeldossier.workflow.snapshot import snapshot_path

Manifest = Mapping[str, Any]


def replay(
    dossier: Path,
    *,
    data: Path | None,
    cores: int | None,
    progress: Callable[[str], None],
    files: Sequence[Path] = (),
    run_code: bool = False,
) -> str:
    """The caller has verified the seal, and `data`. No query or path in the dossier is followed."""
    manifest = read_manifest(dossier)
    config = read_resolved(dossier / "config.yaml")
    scripts = [model.python.name for model in config.models.values() if model.python]
    if scripts and not run_code:
        raise InputError(
            f"A replay would run the authors' own code, in {listed(scripts)}, with your rights. "
            "Read it, and if you trust it and the files that it loads, add --run-code."
        )
    table = data or _snapshot(dossier, manifest["data"])
    if table is None:
        raise InputError(
            f"A replay needs the data, and no snapshot is beside this dossier. "
            f"Give {manifest['data']['name']!r} with --data."
        )
    attached = manifest["attachments"]
    if absent := [key for key in config.files() if key not in attached]:
        raise DossierError(
            f"The manifest has no hash for {listed(absent)}, which the config names."
        )
    found = {
        key: _snapshot(dossier, attached[key]) or _among(files, attached[key])
        for key in config.files()
    }
    lacking = [key for key, path in found.items() if not (path or key in config.report.files())]
    if lacking:
        wanted = (
            f"\n  {attached[key]['name']} ({key}), SHA-256 {attached[key]['sha256'][:12]}..."
            for key in lacking
        )
        raise InputError(
            "A replay needs these files as they were sealed. Name them, or a folder that holds "
            f"them, with --files.{''.join(wanted)}"
        )
    config = config.with_files({key: None for key, path in found.items() if path is None})
    sources = {"data": table} | {key: path for key, path in found.items() if path}
    refresh = manifest.get("refresh")
    with tempfile.TemporaryDirectory(prefix="dossier-replay-") as scratch:
        out = Path(scratch)
        run_workflow(
            config,
            out,
            cores=cores,
            progress=progress,
            sources=sources,
            created=manifest["created"],
            compare=partial(restore, dossier=dossier, refresh=refresh) if refresh else None,
        )
        verdict = judge(dossier, out / "latest")
    if refresh and not all(hashes_beside(dossier, name) for name in refresh["row_hashes"]):
        verdict += "\nWhich rows are new was taken from overlap.json: the row hashes are not here."
    return verdict


def _among(given: Sequence[Path], entry: Mapping[str, str]) -> Path | None:
    """A file that is named may have any name. In a folder, it must have kept its own."""

    def candidates() -> Iterator[Path]:
        for path in given:
            if not path.exists():
                raise InputError(f"--files names {path}, which is not there. Check the path.")
            yield path
            for folder, _, names in os.walk(path):
                yield from [Path(folder, entry["name"])] * (entry["name"] in names)

    return next((f for f in candidates() if f.is_file() and hash_file(f) == entry["sha256"]), None)


def _snapshot(dossier: Path, entry: Mapping[str, str]) -> Path | None:
    path = (
        dossier.resolve().parent.parent / "private" / snapshot_path(entry["sha256"], entry["name"])
    )
    return path if path.is_file() and hash_file(path) == entry["sha256"] else None


def judge(sealed: Path, replayed: Path) -> str:
    """Say "identical" or "within tolerance", or raise DossierError with the table and row."""
    old, new = read_manifest(sealed), read_manifest(replayed)
    same_basis = old["id"] == new["id"]
    changes = "No version differs." if same_basis else f"What differs: {_changes(old, new)}."
    # Newer code may add tables; the same code may not.
    same_code = old["code_sha256"] == new["code_sha256"]
    expected = [name for name in new["files"] if same_basis or (same_code and is_result(name))]
    names = old["files"] | dict.fromkeys(expected)
    unequal = [name for name in names if old["files"].get(name) != new["files"].get(name)]
    try:
        if absent := [name for name in unequal if name not in old["files"]]:
            raise DossierError(f"The dossier lacks {listed(absent)}.")
        results = list(filter(is_result, unequal))
        gaps = [gap for name in results for gap in differences(name, sealed, replayed)]
    except DossierError as error:
        if not same_code:
            changes += (
                "\nOther code sealed this dossier, and its methods may differ. Replay it with the "
                "release that sealed it before you doubt the dossier."
            )
        raise DossierError(f"Replay: failed. {error}\n{changes}") from None

    if not unequal:
        return f"Replay: identical. All {len(names)} files have the same bytes."
    if same_basis and not results:
        raise DossierError(
            f"Replay: failed. The tables and the model are identical, but not {listed(unequal)}.\n"
            "Those were edited, or rendered with other fonts or system libraries."
        )
    unchecked = f"The reports were not compared. {changes}"
    if not results:
        return f"Replay: identical tables and model. {unchecked}"
    if not gaps:
        return f"Replay: within tolerance. No result differs, only rounding errors. {unchecked}"
    gap = max(gaps)
    return (
        f"Replay: within tolerance. The largest difference is {gap.absolute:.2g} "
        f"({gap.relative:.2g} relative), in {gap.place}. {unchecked}"
    )


def _changes(old: Manifest, new: Manifest) -> str:
    before, after = _versions(old), _versions(new)
    return ", ".join(
        f"{name} ({before.get(name, 'absent')}, now {after.get(name, 'absent')})"
        for name in before | after
        if before.get(name) != after.get(name)
    )


def _versions(manifest: Manifest) -> dict[str, str]:
    environment = dict(manifest["environment"])
    packages = environment.pop("packages")
    hashes = {"code": manifest["code_sha256"], "resolved config": manifest["config_sha256"]}
    hashes |= {key: entry["sha256"] for key, entry in manifest["attachments"].items()}
    return {name: sha256[:12] for name, sha256 in hashes.items()} | environment | packages
