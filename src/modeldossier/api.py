"""The Python API: run a config, and open a dossier. It imports pandas only once that is needed."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from modeldossier.seal.manifest import require_seal

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Dossier:
    """A sealed dossier, as `run` and `open_dossier` return it."""

    path: Path
    manifest: dict[str, Any] = field(repr=False)

    @property
    def id(self) -> str:
        return self.manifest["id"]

    @property
    def name(self) -> str | None:
        """The model's name. A dossier of the first release has none."""
        return self.manifest.get("name")

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each file of tables/, by its name without `.csv`."""
        from modeldossier.tables import read_tables

        return read_tables(self.path / "tables")

    @cached_property
    def model(self) -> dict[str, Any]:
        """The GLM, as model.json holds it. It has a `subject` if the GLM is only a challenger."""
        return json.loads((self.path / "model.json").read_bytes())

    def score(
        self,
        table: pd.DataFrame | str | Path,
        *,
        keep: Sequence[str] = (),
        allow: Sequence[str] = (),
        reading: Mapping[str, Any] | None = None,
        model: str | None = None,
        reasons: int = 0,
        lowering: bool = False,
    ) -> pd.DataFrame:
        """Do what `dossier score` does, on a file or a frame, whose index the result keeps.

        `reading` takes the keys of a config's `table`. What the command prints is in the result's
        `attrs["notes"]`, and is a warning too if any row is flagged.
        """
        from modeldossier.commands.score import score_frame

        scores, flagged = score_frame(
            self.path, table, reading or {}, keep, allow, model, reasons=reasons, lowering=lowering
        )
        if flagged:
            warnings.warn("\n".join(scores.attrs["notes"]), stacklevel=2)
        return scores

    def export(
        self,
        output: str | Path,
        *,
        to: str,
        dialect: str | None = None,
        table: str | None = None,
        schema: str | None = None,
        model: str | None = None,
    ) -> None:
        """Do what `dossier export` does. `to` is `sql` or `xlsx`."""
        from modeldossier.commands.export import export_model

        sql = {"dialect": dialect, "table": table, "schema": schema}
        export_model(self.path, to, Path(output), name=model, **sql)


def open_dossier(path: str | Path) -> Dossier:
    """Open a dossier, and raise DossierError if any file does not match its seal."""
    # `latest` moves on with the next run; this object stays with the dossier that it opened.
    folder = Path(path).resolve()
    return Dossier(folder, require_seal(folder))


def run(config: str | Path, *, out: str | Path | None = None, cores: int | None = None) -> Dossier:
    """Do what `dossier run` does, silently. Bad input raises InputError."""
    from modeldossier.config.load import load_config
    from modeldossier.workflow.launch import run_workflow
    from modeldossier.workflow.plan import output_folder

    loaded = load_config(Path(config))
    folder = output_folder(loaded, None if out is None else Path(out))
    file = Path(config)
    dossier = run_workflow(loaded, folder, cores=cores, progress=lambda stage: None, file=file)
    assert dossier, "only Snakemake's own arguments stop a run short"
    return open_dossier(dossier)


def status(out: str | Path = "results") -> dict[str, Any]:
    """Return what `dossier status --json` prints: the inventory of an output folder's models."""
    from modeldossier.commands.status import inventory

    return inventory(Path(out).expanduser())
