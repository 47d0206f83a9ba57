"""Every step in one real run: full evidence, several threads, and kernels compiled afresh."""

import numpy as np
import pandas as pd
from runs import contents, dossier, write_analysis, write_table

from modeldossier.config.load import load_config
from modeldossier.steps.analysis import Analysis
from modeldossier.steps.catalogue import FILE_STEPS, STEPS
from modeldossier.steps.prepare import read_data
from modeldossier.steps.publish import write_results


def test_a_first_run_on_three_threads_gives_the_bytes_of_the_steps_in_memory_on_one(tmp_path):
    settings = {"stability": {"pairs": 10, "jobs": 2}, "rules": {"cv": True}, "subgroups": ["home"]}
    settings |= {"comparison": {"current": "glm"}, "decision": {"cutoffs": [0.5], "grades": "band"}}
    settings |= {"fairness": {"columns": ["sex"], "cutoff": 0.5}}
    settings |= {"external": {"Later": "later.csv"}}
    path = write_analysis(tmp_path, evidence="full", groups={"mine": ["age", "home"]}, **settings)
    write_table(tmp_path / "later.csv", seed=2)
    for name in ("loans", "later"):
        table = pd.read_csv(tmp_path / f"{name}.csv")
        near = table["debt"] + np.random.default_rng(1).normal(0, 0.3, len(table))
        table = table.assign(sex=table.index % 2, band=table.index % 3, near=near)
        table["customer"] = name + table["customer"]
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    config = load_config(path)
    found = Analysis(read_data(config), config)
    write_results(found.tables, found.model_file, found.glm, tmp_path / "memory")
    assert (found.tables["measures"]["status"] == "computed").all()

    # The second run loads the kernels that the first one compiled.
    for out in (tmp_path / "compiling", tmp_path / "cached"):
        cache = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        dossier("run", path, "--out", out, "--cores", 3, variables=cache)
        assert contents(tmp_path / "memory").items() <= contents(out / "latest").items()
    ran = {log.stem.rstrip("_01") for log in (out / "private" / "logs").iterdir()}
    assert {step.__name__ for step in (*STEPS.values(), *FILE_STEPS)} - ran == {"compare_baseline"}
