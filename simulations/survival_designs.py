"""Simulated times to an event. The event is `y`, and its time or that of censoring is `time`.

Each design gives its table, and the predictors that truly affect the hazard.
"""

import numpy as np
import pandas as pd

from simulations.designs import factor, normal


def predictors(rng, rows):
    """Ten: six normal ones, a skewed one, a rare flag, a count and a factor."""
    return normal(rng, 6, rows) | {
        "skewed": rng.lognormal(size=rows),
        "flag": 1.0 * (rng.random(rows) < 0.1),
        "count": rng.poisson(1.5, rows),
        "site": factor(rng, 5, rows),
    }


def event_times(rng, log_hazard, shape=1.5):
    """Weibull, with a cumulative hazard of exp(`log_hazard`) by time 1."""
    return (rng.exponential(size=len(log_hazard)) / np.exp(log_hazard)) ** (1 / shape)


def observed(columns, event, censoring):
    return pd.DataFrame(columns).assign(
        y=1 * (event <= censoring), time=np.minimum(event, censoring)
    )


def pure_noise(rng, rows=400):
    event = event_times(rng, np.zeros(rows))
    return observed(predictors(rng, rows), event, rng.uniform(0, 2, rows)), []


def heavy_censoring(rng, rows=800):
    """About nine rows in ten are censored."""
    columns = predictors(rng, rows)
    event = event_times(rng, 0.7 * columns["x1"])
    return observed(columns, event, rng.uniform(0, 0.36, rows)), ["x1"]


def many_ties(rng, rows=400):
    """The rows are seen at four visits."""
    columns = predictors(rng, rows)
    event = np.ceil(4 * event_times(rng, 0.7 * columns["x1"]))
    return observed(columns, event, rng.integers(1, 5, rows)), ["x1"]


def dependent_censoring(rng, rows=400):
    """x2 has no effect on the hazard, but all but settles how long a row is followed."""
    columns = predictors(rng, rows)
    event = event_times(rng, columns["x1"])
    log_censoring = columns["x2"] + 0.4 * columns["x1"] + 0.3 * rng.normal(size=rows)
    return observed(columns, event, np.exp(log_censoring)), ["x1"]


def correlated_noise(rng, rows=400):
    """x2 has no effect, and is correlated 0.8 with x1, whose hazard ratio is 2.7 per SD."""
    columns = predictors(rng, rows)
    columns["x2"] = 0.8 * columns["x1"] + 0.6 * columns["x2"]
    return observed(columns, event_times(rng, columns["x1"]), rng.uniform(0, 2, rows)), ["x1"]


def fading_effect(rng, rows=400):
    """x1's log hazard ratio is 1.2 until time 0.4, and then -0.4. x2 is correlated 0.5 with it."""
    columns = predictors(rng, rows)
    columns["x2"] = 0.5 * columns["x1"] + np.sqrt(0.75) * columns["x2"]
    early, late = (event_times(rng, slope * columns["x1"], 1) for slope in (1.2, -0.4))
    event = np.where(early < 0.4, early, 0.4 + late)
    return observed(columns, event, rng.uniform(0, 2, rows)), ["x1"]


def so_many_events(rng, ratio=1.5, events=200, rows=500):
    """x1 has this hazard ratio per SD. The study ends at that many events in the table."""
    columns = predictors(rng, rows)
    event = event_times(rng, np.log(ratio) * columns["x1"])
    entry = rng.uniform(0, 0.2, rows)
    return observed(columns, event, np.sort(entry + event)[events - 1] + 1e-9 - entry), ["x1"]


def bent_hazard(rng, rows):
    """A line, a curve and an interaction. Also gives each row's true log hazard by time 1."""
    columns = predictors(rng, rows)
    x1, x2, x3, x4 = (columns[f"x{j}"] for j in range(1, 5))
    truth = 0.7 * x1 + 0.8 * (np.abs(x2) - 0.8) + 0.8 * (x3 > 0) * (x4 > 0) - 0.5
    return observed(columns, event_times(rng, truth), rng.uniform(0, 2.5, rows)), truth
