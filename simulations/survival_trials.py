"""Censored cohorts whose truth is known, and how often the metrics' intervals cover it."""

import numpy as np
import pandas as pd

from modeldossier.evaluation.censored_metrics import c_index, horizon_metrics, observed_risk
from modeldossier.evaluation.metrics import metric_rows
from modeldossier.evaluation.proportional_hazards import proportional_hazards_table
from modeldossier.sample import Sample
from simulations.analyses import analyse
from simulations.refresh_trials import Baseline

SLOPES = (0.7, -0.4, 0.0)
_BASE_HAZARD, _HORIZON = 0.4, 1.0


def cohort(rng, rows, *, level=0.0, slopes=SLOPES, longest=3.0):
    """Exponential times to the event `y`, with follow-up that is even from 0 to `longest`."""
    x = rng.normal(size=(rows, len(slopes)))
    until = rng.exponential(size=rows) / (_BASE_HAZARD * np.exp(level + x @ slopes))
    followed = rng.uniform(0, longest, rows)
    table = pd.DataFrame(x.round(4), columns=[f"x{j + 1}" for j in range(len(slopes))])
    return table.assign(time=np.minimum(until, followed), y=1 * (until <= followed))


def book(rng, rows, start, end, *, level=0.0, slopes=SLOPES, shape=1.0):
    """Rows that enter between two dates, with the Weibull time to the event of each."""
    table = cohort(rng, rows, level=level, slopes=slopes, longest=1e9).drop(columns="y")
    return table.assign(time=table["time"] ** (1 / shape), entry=rng.uniform(start, end, rows))


def extract(rows, day):
    """The table as it stands on that date."""
    known = rows[rows["entry"] < day]
    followed = day - known["entry"]
    table = known.assign(time=known["time"].clip(upper=followed), y=1 * (known["time"] <= followed))
    return table.drop(columns="entry").round(4)


def refreshes(rng, rows=2000, shape=1.0):
    """Whether a refresh asks for a review, after three years of rows and then some more."""
    old = book(rng, rows, 0, 3, shape=shape)
    settings = {"follow_up": "time", "horizons": [2], "glm": {"folds": 3}}
    baseline = Baseline(extract(old, 3), "cox", **settings)

    def reviewed(years, **change):
        new = book(rng, int(rows * years / 3), 3, 3 + years, shape=shape, **change)
        return baseline.judge(extract(pd.concat([old, new]), 3 + years)).status == "review"

    return {
        **{f"no change in {n} months": reviewed(n / 12) for n in (1, 6, 24)},
        "the hazard up by half, for a year": reviewed(1, level=np.log(1.5)),
        "x2 reversed, for a year": reviewed(1, slopes=(0.7, 0.4, 0)),
        "x1 gone, for a year": reviewed(1, slopes=(0, -0.4, 0)),
    }


def false_drift(rng, clustered=False):
    """Whether the test finds a hazard ratio that changes, among ten of which none does."""
    table, settings = cohort(rng, 100 if clustered else 400, slopes=(*SLOPES, *[0] * 7)), {}
    if clustered:
        table = table.assign(unit=table.index).loc[table.index.repeat(4)].reset_index(drop=True)
        table["w"], settings = rng.gamma(3, size=400), {"weights": "w", "split": {"group": "unit"}}
    found = proportional_hazards_table(analyse(table, follow_up="time", **settings).study, None)
    return {"a predictor": found["changes"].any(), "overall p <= 0.05": found["p"].iloc[-1] <= 0.05}


def outcomes(time, event, weights=None, cluster=None):
    rows, ones = np.arange(len(time)), np.ones(len(time))
    return Sample(
        np.empty((len(time), 0)),
        1.0 * event[:, None],
        ones if weights is None else weights,
        0 * ones,
        ones,
        rows if cluster is None else cluster,
        1 * event,
        rows,
        follow_up=time,
    )


def _figures(rng, rows, clustered):
    """In a cluster, four rows share a predictor, an unseen frailty and their end of follow-up."""
    cluster = np.arange(rows) // (4 if clustered else 1)
    x, frailty = rng.normal(size=(2, rows))[:, cluster]
    hazard = _BASE_HAZARD * np.exp(0.6 * x + 0.4 * rng.normal(size=rows))
    until = rng.exponential(size=rows) / (hazard * np.exp(0.8 * frailty))
    followed = rng.uniform(0, 3, rows)[cluster]
    weights = rng.gamma(3, size=rows) if clustered else None
    sample = outcomes(np.minimum(until, followed), until <= followed, weights, cluster)
    found = c_index(sample, hazard) | horizon_metrics(sample, -np.expm1(-hazard), _HORIZON)
    return {row.metric: row[1:] for row in metric_rows(found)} | {
        "observed": observed_risk(sample, _HORIZON)
    }


def coverage(runs, rows, *, clustered=False, truth_rows=100_000, seed=0):
    """By metric, the share of the intervals that hold its value on a far larger table."""
    rng = np.random.default_rng(seed)
    truth = _figures(rng, truth_rows, clustered)
    found = [_figures(rng, rows, clustered) for _ in range(runs)]
    return {
        metric: float(np.mean([run[metric][1] <= value <= run[metric][2] for run in found]))
        for metric, (value, _, _) in truth.items()
    }
