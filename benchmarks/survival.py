"""The figures in docs/survival-validation.md: intervals, proportional hazards and refreshes."""

import numpy as np
import pandas as pd

from simulations.survival_trials import coverage, false_drift, refreshes


def shares(trial, runs, **settings):
    rngs = map(np.random.default_rng, range(runs))
    return pd.DataFrame([trial(rng, **settings) for rng in rngs]).mean().round(3).to_dict()


if __name__ == "__main__":
    for rows, clustered in ((150, False), (600, False), (600, True)):
        found = coverage(1000, rows, clustered=clustered, truth_rows=400_000)
        print(f"Coverage, {rows} rows, clustered: {clustered}", found, flush=True)
    for clustered in (False, True):
        found = shares(false_drift, 200, clustered=clustered)
        print(f"False drift, clustered: {clustered}", found, flush=True)
    for shape in (1, 2):
        print(f"Reviews, Weibull shape {shape}", shares(refreshes, 50, shape=shape), flush=True)
