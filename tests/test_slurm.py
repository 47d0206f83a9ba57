"""The demo on a real one-node Slurm. Opt-in; docs/cluster.md says what it needs."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from runs import COMMAND, contents, dossier

from modeldossier.locations import DEMO

READY = os.geteuid() == 0 and all(
    map(shutil.which, ["slurmctld", "slurmdbd", "munged", "mariadbd"])
)


@pytest.mark.slow
@pytest.mark.skipif(not READY, reason="needs root, slurm-wlm, slurmdbd, munge and MariaDB")
@pytest.mark.skipif(
    not find_spec("snakemake_executor_plugin_slurm"), reason="needs the slurm extra"
)
def test_slurm_gives_the_same_bytes_as_one_machine(tmp_path):
    shutil.copy(DEMO.with_name("credit_data.csv"), tmp_path)
    config = tmp_path / "demo.yaml"
    config.write_text(DEMO.read_text() + "stability: {jobs: 3}\n")
    node = [Path(__file__).with_name("slurm_node.sh"), tmp_path, *COMMAND]
    dossier("run", config, "--out", tmp_path / "cluster", "--slurm", "--cores", 2, command=node)
    dossier("run", DEMO, "--out", tmp_path / "local", "--cores", 1)

    states = [line.split("|")[1] for line in (tmp_path / "jobs.txt").read_text().splitlines()]
    assert len(states) >= 6
    assert set(states) == {"COMPLETED"}
    assert contents(tmp_path / "cluster" / "latest") == contents(tmp_path / "local" / "latest")
