"""What a refresh reads of earlier dossiers."""

import shutil
from pathlib import Path

from modeldossier.audit.files import flush


def hashes_path(private: Path, dossier_id: str) -> Path:
    return private / "rows" / f"{dossier_id}.npz"


def keep_hashes(source: Path, private: Path, dossier_id: str) -> None:
    """Keep a dossier's row hashes outside work/, which is pruned."""
    kept = hashes_path(private, dossier_id)
    kept.parent.mkdir(exist_ok=True)
    draft = kept.with_name("incoming")
    flush(shutil.copyfile(source, draft))
    draft.replace(kept)
