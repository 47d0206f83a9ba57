"""However a run is stopped, it leaves no process and no lock, and the next run is right."""

import os
import random
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest
from runs import (
    COMMAND,
    contents,
    dossier,
    finish,
    held_locks,
    run_until,
    start,
    survivors,
    wait_for,
    write_analysis,
    write_config,
    write_quarto,
    write_table,
)

pytestmark = pytest.mark.xdist_group("interrupts")
API = [sys.executable, "-c", "import sys, modeldossier; modeldossier.run(sys.argv[1])"]
# A terminal sends Ctrl-C to the group, `timeout` sends SIGTERM to it, and `kill` to one process.
WAYS = [(send, sent) for send in (os.killpg, os.kill) for sent in (signal.SIGINT, signal.SIGTERM)]


def assert_nothing_is_left(run, out):
    run.wait(timeout=30)
    assert (survivors(run), held_locks(out)) == ([], [])


def is_running(run, name):
    """A shell's child has the shell's name at first, and any process may end while it is asked."""
    with suppress(psutil.NoSuchProcess):
        return any(process.name() == name for process in survivors(run))
    return False


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The tests share its intermediates, so that most begin at the report."""
    return write_analysis(tmp_path_factory.mktemp("interrupts")).parent


@pytest.fixture
def rendering(folder, tmp_path):
    """Start a run, and return when a Quarto that is deaf to signals has started a child."""
    (tmp_path / "scratch").mkdir()
    own = write_quarto(tmp_path / "quarto", "trap '' INT TERM; sleep 100 & wait")
    variables = {"DOSSIER_QUARTO": str(own), "TMPDIR": str(tmp_path / "scratch")}

    def rendering(command):
        options = {"cwd": folder, "variables": variables, "start_new_session": True}
        run = start("loans.yaml", command=command, **options)
        wait_for(lambda: is_running(run, "sleep") or run.poll() is not None)
        assert run.poll() is None, run.communicate()
        return run

    return rendering


@pytest.mark.parametrize(
    ("command", "send", "sent", "status"),
    [
        ([*COMMAND, "run"], os.killpg, signal.SIGINT, 1),
        ([*COMMAND, "refresh"], os.kill, signal.SIGTERM, 1),
        (API, os.kill, signal.SIGINT, -signal.SIGINT),
        (API, os.killpg, signal.SIGTERM, -signal.SIGTERM),
    ],
    ids=["run", "refresh", "api-ctrl-c", "api-sigterm"],
)
def test_an_interrupt_leaves_no_process_lock_or_temporary_file(
    rendering, folder, tmp_path, command, send, sent, status
):
    run = rendering(command)
    send(run.pid, sent)
    assert_nothing_is_left(run, folder / "results")
    said = finish(run, expect=status).stderr
    assert command is API or said.endswith("Stopped. Earlier results are unchanged.\n")
    assert not list((tmp_path / "scratch").iterdir())


def test_a_run_that_the_system_kills_takes_quarto_along_and_blames_memory(rendering, folder):
    run = rendering([*COMMAND, "run"])
    (snakemake,) = psutil.Process(run.pid).children()
    snakemake.kill()
    assert_nothing_is_left(run, folder / "results")
    assert "memory ran out" in finish(run, expect=1).stderr


def test_a_wait_names_the_holder_and_ends_when_the_holder_is_killed(tmp_path):
    config = write_analysis(tmp_path, forest={"trees": 5000})
    holder = run_until(" s  ", "run", config, cwd=tmp_path)
    waiter = start("run", config, "--", "--dry-run", cwd=tmp_path)
    os.kill(holder.pid, signal.SIGTSTP)  # Ctrl-Z, which must suspend Snakemake too.
    wait_for(lambda: {process.status() for process in survivors(holder)} == {"stopped"})
    assert f"It is process {holder.pid} on " in waiter.stderr.readline()
    holder.kill()
    finish(holder, expect=-signal.SIGKILL)
    finish(waiter)
    wait_for(lambda: not survivors(holder), seconds=5)
    assert not (tmp_path / "results" / "history").exists()


@pytest.mark.slow
def test_interrupts_at_random_moments_leave_no_process_and_no_lock(tmp_path):
    config, out = write_analysis(tmp_path), tmp_path / "out"
    began = time.monotonic()
    dossier("run", config, "--out", out)
    seconds, chance, stopped, attempt = time.monotonic() - began, random.Random(0), 0, 0
    while stopped < 30:
        attempt += 1
        write_config(config, forest={"trees": 10 + attempt, "min_leaf": 5})
        if attempt % 5 == 0:
            write_table(tmp_path / "loans.csv", seed=attempt)
        run = start("run", config, "--out", out, start_new_session=True)
        time.sleep(chance.uniform(0, seconds))
        if run.poll() is None:
            send, sent = WAYS[stopped % len(WAYS)]
            send(run.pid, sent)
            stopped += 1
        assert_nothing_is_left(run, out)
        run.communicate()
    dossier("run", config, "--out", out)
    dossier("run", config, "--out", tmp_path / "clean")
    assert contents(out / "latest") == contents(tmp_path / "clean" / "latest")
