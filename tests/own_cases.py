"""A table with all that trips a frozen model up, and shortcuts to an own model on it."""

import numpy as np
import pandas as pd

from simulations.analyses import analyse

INPUTS = ["age at entry", "area", "grade", "score", "owner"]


def loans(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age at entry": rng.integers(18, 80, rows),
            "area": rng.choice(["town", "city", "farm", None], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "grade": rng.choice([10, 20, 30], rows),
            "score": rng.choice([np.nan, -4, 0, 1], rows, p=[0.1, 0.1, 0.1, 0.7]),
            "owner": rng.random(rows) < 0.4,
            "noise": rng.normal(size=rows).round(3),
            "years": rng.uniform(0.2, 1, rows).round(3),
        }
    )
    frame.loc[frame["score"] == 1, "score"] = rng.normal(size=rows).round(3)[frame["score"] == 1]
    risk = (frame["age at entry"] < 30) + (frame["area"] == "city") + 0.8 * (frame["grade"] == 20)
    risk += frame["score"].fillna(1).clip(-1.5, 1.5) * 0.7 - 0.5 * frame["owner"] - 1
    return frame.assign(
        y=1 * (risk + rng.logistic(size=rows) > 0),
        claims=rng.poisson(frame["years"] * np.exp(risk / 2)),
        kind=np.array(["low", "high", "mid"])[
            np.digitize(risk + rng.normal(size=rows) / 2, [-1, 0])
        ],
    )


def audit(frame, model, target="y", **settings):
    """The analysis of one own model, with the other outcomes left out."""
    others = [name for name in ("y", "claims", "kind") if name != target and name in frame]
    models = {"own": {"fitted_on": "other_data"} | model}
    return analyse(frame.drop(columns=others), target=target, models=models, **settings)


def predictions(run):
    """(rows, K), in the order of the table."""
    rows = run.study.every_row
    return run.own_models[0].predict(rows)[np.argsort(rows.rows)]


def notes(run):
    return {note.code: note for note in run.own_models[0].notes}
