"""One run at a time in an output folder. The system frees these locks when their holder dies."""

import fcntl
import shutil
import sys
from pathlib import Path
from typing import IO

from modeldossier.errors import InputError
from modeldossier.workflow.plan import PLAN_FILE


def lock_run(out: Path) -> IO[str]:
    """Wait until no other run or job is live in `out`. The lock lasts while the file is open."""
    private = out / "private"
    try:
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise InputError(
            f"Cannot write to the output folder {out}: {error.strerror}. Choose another with --out."
        ) from None
    # A run deletes files in private/, so that must not be a folder of the user's own.
    names = {path.name for path in private.iterdir()}
    if names and not names & {"run.lock", PLAN_FILE}:
        raise InputError(f"{private} holds other files. Choose another output folder with --out.")
    lock = _wait_for(private / "run.lock")
    # A killed Snakemake leaves its jobs running.
    _wait_for(private / "jobs.lock").close()
    # Nothing else is live here, so a lock of Snakemake's own is a dead run's.
    shutil.rmtree(private / ".snakemake" / "locks", ignore_errors=True)
    return lock


def lock_job(private: Path) -> IO[str]:
    """Keep the next run waiting while this job is live."""
    lock = (private / "jobs.lock").open("a+")
    fcntl.flock(lock, fcntl.LOCK_SH)
    return lock


def _wait_for(path: Path) -> IO[str]:
    lock = path.open("a")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"Waiting for another run in {path.parents[1]} to end.", file=sys.stderr, flush=True)
        fcntl.flock(lock, fcntl.LOCK_EX)
    return lock
