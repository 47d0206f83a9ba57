"""The dossiers in an output folder, and which model each belongs to.

A dossier belongs to the model that it names. One from the first release has no name, so it is
matched by its config, until a model's first refresh records that it has `adopted` it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from modeldossier.config.load import read_resolved, without_folders
from modeldossier.config.schema import Config
from modeldossier.errors import DossierError, InputError
from modeldossier.seal.files import hash_json
from modeldossier.seal.manifest import MANIFEST, read_manifest
from modeldossier.seal.names import model_folder, name_key
from modeldossier.seal.signatures import signature_files

# These settings change neither the table nor the model of record.
_INCIDENTAL = {"name", "out", "report", "refresh", "evidence", "subgroups", "groups"}
_INCIDENTAL |= {"forest", "permutation", "correlation", "rules", "stability", "comparison"}


@dataclass(frozen=True, eq=False)
class Entry:
    path: Path
    manifest: dict[str, Any]

    @property
    def id(self) -> str:
        return self.manifest["id"]

    @property
    def name(self) -> str | None:
        return self.manifest.get("name")

    @property
    def refresh(self) -> dict[str, Any]:
        """What it was compared with. Empty for a plain run."""
        return self.manifest.get("refresh", {})

    @cached_property
    def config(self) -> Config | None:
        try:
            return read_resolved(self.path / "config.yaml")
        except InputError:
            return None

    @cached_property
    def design(self) -> str:
        return design(self.config) if self.config else self.manifest["config_sha256"]

    def is_named(self, name: str | None) -> bool:
        return bool(self.name and name and name_key(self.name) == name_key(name))


@dataclass(frozen=True)
class History:
    entries: list[Entry]
    """Oldest first."""
    strays: list[str]
    """A sentence on each folder that was passed over."""
    damaged: list[str]
    """One on each that is signed and can't be read, and so might be any model's baseline."""


def design(config: Config) -> str:
    """Equal for two configs of the same table, outcome, model of record and title."""
    settings = without_folders(config).model_dump(mode="json", exclude=_INCIDENTAL)
    return hash_json([settings, config.report.title])


def read_history(out: Path) -> History:
    found, strays, damaged = [], [], []
    for folder in sorted(f for f in (out / "history").glob("[!.]*") if f.is_dir()):
        try:
            found.append(Entry(folder, read_manifest(folder)))
        except DossierError as error:
            if signature_files(folder):
                damaged.append(
                    f"{folder} is signed, so it may be a baseline, but it cannot be read ({error}) "
                    "Restore it from a copy, or move it out of history/."
                )
            else:
                strays.append(f"history/{folder.name} is not a dossier, and was passed over.")
    entries: dict[str, Entry] = {}
    for entry in sorted(found, key=lambda entry: entry.path.name != entry.id):
        if entries.setdefault(entry.id, entry) is not entry:
            strays.append(
                f"history/{entry.path.name} is a copy of dossier {entry.id}, and was passed over."
            )
    return History(sorted(entries.values(), key=_age), strays, damaged)


def _age(entry: Entry) -> tuple[str, int, Path]:
    """The seal's time settles equal dates, as under SOURCE_DATE_EPOCH."""
    return entry.manifest["created"], (entry.path / MANIFEST).stat().st_mtime_ns, entry.path


def newest_first(out: Path, name: str | None, ours: Sequence[Entry]) -> list[Entry]:
    """A config that was changed back makes an old dossier the model's latest."""
    link = model_folder(out, name) / "latest" if name else out / "latest"
    latest = (link if link.exists() else out / "latest").resolve()
    return sorted(reversed(ours), key=lambda entry: entry.path.resolve() != latest)


def is_settled(entries: Sequence[Entry], name: str | None) -> bool:
    """Whether the model has been refreshed under its name."""
    return any(entry.refresh and entry.is_named(name) for entry in entries)


def unclaimed(entries: Sequence[Entry]) -> list[Entry]:
    """The dossiers without a name that no model has adopted."""
    adopted = {dossier for entry in entries for dossier in entry.refresh.get("adopted", ())}
    return [entry for entry in entries if not entry.name and entry.id not in adopted]


def members(
    entries: Sequence[Entry], name: str | None, config: Config | None, baseline: str | None = None
) -> list[Entry]:
    """A model's dossiers, oldest first. `baseline` is the id of one that the user has chosen."""
    own = [entry for entry in entries if entry.is_named(name)]
    adopted = {dossier for entry in own for dossier in entry.refresh.get("adopted", ())}
    if not is_settled(own, name) and not all(entry.name for entry in entries):
        chosen = [entry for entry in entries if entry.id == baseline and not entry.name]
        designs = {entry.design for entry in own + chosen} | {config and design(config)}
        alike = [entry for entry in unclaimed(entries) if entry.design in designs]
        adopted = {entry.id for entry in chosen + alike}
    return [entry for entry in entries if entry in own or entry.id in adopted]


def doubtful(entries: Sequence[Entry], ours: Sequence[Entry], config: Config) -> list[Entry]:
    """The dossiers without a name that might be this model's under an earlier config."""
    free = unclaimed(entries)
    return [
        entry
        for entry in entries
        if not entry.name
        and entry not in ours
        and (entry in free or entry.design == design(config))
        and (entry.config is None or entry.config.target == config.target)
    ]
