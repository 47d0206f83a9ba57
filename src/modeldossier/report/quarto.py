"""Find Quarto, or fetch conda-forge's pinned build, and run it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from modeldossier.errors import DossierError, InputError

PINNED = "1.9.38"
OWN_QUARTO = "DOSSIER_QUARTO"
CACHE = "DOSSIER_CACHE"

# conda-forge builds Quarto's tools apart, and names them in an activation script that we don't run.
_TOOLS = {
    "QUARTO_DENO": "bin/deno",
    "QUARTO_DENO_DOM": f"lib/deno_dom.{'dylib' if sys.platform == 'darwin' else 'so'}",
    "QUARTO_PANDOC": "bin/pandoc",
    "QUARTO_ESBUILD": "bin/esbuild",
    "QUARTO_TYPST": "bin/typst",
    "QUARTO_DART_SASS": "bin/sass",
    "QUARTO_SHARE_PATH": "share/quarto",
}


def version() -> str:
    """The version that would render. It fetches nothing, and starts only a user's own Quarto."""
    if not os.environ.get(OWN_QUARTO):
        return PINNED
    return run(["--version"], Path.cwd()).strip()


def locate() -> tuple[str, dict[str, str]]:
    """Quarto's program and the variables that it needs. The first call downloads it."""
    if own := os.environ.get(OWN_QUARTO):
        program = shutil.which(own)
        if program is None:
            raise InputError(
                f"{OWN_QUARTO} is {own!r}, which is not a program. Give the path of `quarto`, "
                "or unset it to use the pinned Quarto."
            )
        return str(Path(program).absolute()), {}
    prefix = _installed()
    return str(prefix / "bin/quarto"), {name: str(prefix / path) for name, path in _TOOLS.items()}


def run(arguments: Sequence[str], folder: Path, variables: Mapping[str, str] | None = None) -> str:
    """Run Quarto in a folder, and return what it printed."""
    program, tools = locate()
    done = subprocess.run(
        [program, *arguments],
        cwd=folder,
        env={**os.environ, **tools, **(variables or {})},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise DossierError(f"Quarto failed:\n{done.stderr.strip()[-2000:]}")
    return done.stdout


def fonts() -> list[Path]:
    """The files of Source Sans, which Quarto carries for its slides."""
    share = Path(run(["--paths"], Path.cwd()).splitlines()[-1])
    folder = share / "formats/revealjs/reveal/dist/theme/fonts/source-sans-pro"
    return [path for path in folder.glob("*") if path.suffix in (".ttf", ".woff")]


def _installed() -> Path:
    from filelock import FileLock
    from platformdirs import user_cache_path

    cache = Path(os.environ.get(CACHE) or user_cache_path("modeldossier")).absolute()
    prefix = cache / f"quarto-{PINNED}"
    # The mark is written last, so a killed download is redone and never used.
    complete = prefix / "complete"
    if not complete.exists():
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / "quarto.lock"):
                if not complete.exists():
                    shutil.rmtree(prefix, ignore_errors=True)
                    _fetch(prefix)
                    complete.touch()
        except Exception as error:  # rattler's errors share no base class
            raise DossierError(
                f"Could not install Quarto {PINNED} from conda-forge into {cache}: {error}\n"
                f"Install Quarto yourself and set {OWN_QUARTO} to its path, or set {CACHE} "
                "to a folder that you can write to."
            ) from error
    return prefix


def _fetch(prefix: Path) -> None:
    import asyncio
    import tempfile

    from rattler import Gateway, VirtualPackage, install, solve

    async def fetch(downloads: Path) -> None:
        records = await solve(
            ["conda-forge"],
            [f"quarto=={PINNED}"],
            gateway=Gateway(cache_dir=downloads / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
        asyncio.run(fetch(Path(downloads)))


if __name__ == "__main__":
    print(locate()[0])
