"""The code and the packages that a dossier is made with."""

import platform
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from modeldossier.locations import PACKAGE, ROOT
from modeldossier.seal.files import hash_file, hash_json


def code_hash() -> str:
    """One hash of the package and the workflow, the same in a checkout and in a wheel."""
    hashes = {"Snakefile": hash_file(ROOT / "Snakefile")}
    for folder in (PACKAGE, ROOT / "rules", ROOT / "reports"):
        for path in folder.rglob("*"):
            name = path.relative_to(folder.parent)
            if _is_source(name) and path.is_file():
                hashes[name.as_posix()] = hash_file(path)
    return hash_json(hashes)


def _is_source(name: Path) -> bool:
    return not any(
        part.startswith(".") or part in ("__pycache__", "bundled") for part in name.parts
    )


def package_versions(more: Iterable[str] = ()) -> dict[str, str]:
    """modeldossier, `more`, and all that they require. No other package is part of a result."""
    versions: dict[str, str] = {}
    wanted = ["modeldossier", *more]
    while wanted:
        name = canonicalize_name(wanted.pop())
        if name in versions:
            continue
        try:
            about = metadata.metadata(name)
        except metadata.PackageNotFoundError:
            continue
        versions[name] = about["Version"]
        # Most lines belong to extras, and parsing those would double the time.
        lines = (line for line in about.get_all("Requires-Dist", []) if "extra ==" not in line)
        for need in map(Requirement, lines):
            if need.marker is None or need.marker.evaluate():
                wanted.append(need.name)
    return dict(sorted(versions.items()))


def describe_environment(quarto: str, more: Iterable[str] = ()) -> dict[str, object]:
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "quarto": quarto,
        "packages": package_versions(more),
    }
