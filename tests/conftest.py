"""Fixtures that several test modules use."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from databases import PASSWORD, filled
from threadpoolctl import threadpool_limits

from modeldossier.workflow.workarounds import collect_garbage_rarely

# A shell starts a background job with Ctrl-C ignored, and the runs that tests interrupt would
# inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
collect_garbage_rarely()


@pytest.fixture(scope="session", autouse=True)
def one_thread_for_each_worker():
    """As in a run. The workers fill the cores, so a library's own threads would only wait."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    return filled(f"sqlite:///{tmp_path_factory.mktemp('sqlite') / 'bank.db'}")


@pytest.fixture(scope="module")
def postgres():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        pytest.skip("PostgreSQL is not installed: there is no initdb")
    # PostgreSQL refuses to run as root, and a socket's path must be short.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def run(program, *arguments):
            command = [Path(found).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)
        if user:
            shutil.chown(folder, user)
        run(
            "initdb",
            "-U",
            "analyst",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "-N",
        )
        run("pg_ctl", "-l", "log", "-o", f"-c listen_addresses='' -k {folder} -F", "-w", "start")
        try:
            url = filled(f"postgresql+psycopg://analyst:{PASSWORD}@/postgres?host={folder}")
            yield url.replace("+psycopg", "")
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")
