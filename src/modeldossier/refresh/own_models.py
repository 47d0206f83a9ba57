"""Tell whether two runs have the same own model, and what it may have been fitted on by now."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from modeldossier.config.models import KINDS
from modeldossier.config.schema import Config
from modeldossier.seal.manifest import read_manifest
from modeldossier.tables import read_csv

Facts = Mapping[str, Any]
_ABOUT_ITS_ROWS = ("fitted_on", "split", "earlier_rows")
_FILE_NAMES = (*(kind for kind in KINDS if kind != "column"), "files")


@dataclass(frozen=True)
class Models:
    """A run's own models, as its resolved config and its manifest give them."""

    config: Facts
    attachments: Mapping[str, Mapping[str, str]]

    @property
    def options(self) -> Mapping[str, Facts]:
        return self.config.get("models") or {}

    @property
    def subject(self) -> str:
        return self.config.get("subject", Config.model_fields["subject"].default)

    def hashes(self, name: str) -> dict[str, str]:
        """Of the files that its predictions depend on."""
        place = f"models.{name}."
        own = {k.removeprefix(place): f for k, f in self.attachments.items() if k.startswith(place)}
        return {k: f["sha256"] for k, f in own.items() if k.split(".")[0] not in _ABOUT_ITS_ROWS}

    def settings(self, name: str) -> dict[str, object]:
        """A setting that a later release adds is unset in both dossiers alike."""
        ignored = (*_ABOUT_ITS_ROWS, *_FILE_NAMES)
        given = self.options[name].items()
        return {k: v for k, v in given if k not in ignored and v not in (None, [], {})}

    def same_as(self, other: "Models", name: str) -> str | None:
        """This run's name for the model that `other` has under `name`."""
        wanted = other.hashes(name), other.settings(name)
        alike = [own for own in self.options if (self.hashes(own), self.settings(own)) == wanted]
        return name if name in alike else next(iter(alike), None)


def as_fitted(config: Config, inputs: Mapping[str, Mapping[str, str]], baseline: Path) -> Config:
    """A model that was fitted on the baseline's training rows may now have seen the test rows.

    `inputs` has the name and the hash of `data` and of each other file.
    """
    if not config.models:
        return config
    manifest = read_manifest(baseline)
    old = Models(yaml.safe_load((baseline / "config.yaml").read_bytes()), manifest["attachments"])
    new = Models(config.model_dump(mode="json"), inputs)
    how = read_csv(baseline / "tables" / "summary.csv").set_index("key")["fact"]["split"]
    same_way = all(old.config.get(key) == new.config[key] for key in ("split", "seed", "id"))
    same_rows = manifest["data"]["sha256"] == inputs["data"]["sha256"]
    same_rows &= old.config.get("rows", {}) == new.config["rows"]
    stays = same_way and (same_rows or "at random" not in how)
    models = dict(config.models)
    for before, options in old.options.items():
        name, fitted = new.same_as(old, before), options["fitted_on"]
        has_seen = fitted == "some_rows" or (fitted == "train" and not stays)
        if name and has_seen and models[name].fitted_on == "train":
            models[name] = models[name].model_copy(update={"fitted_on": "some_rows", "split": None})
    return config.model_copy(update={"models": models})
