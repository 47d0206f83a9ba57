"""Loans whose truth is known, and a scorecard for them that has known faults."""

import numpy as np
import pandas as pd

CARD = """predictor,level,lower,upper,relativity
(base),,,,{base}
debt,,,-0.5,0.4
debt,,-0.5,0.5,1
debt,,0.5,,2.5
noise,,,0,{noise}
noise,,0,,1
home,own,,,1
home,rent,,,2
region,north,,,1
region,south,,,1.5
"""
QUICK = {
    "positive": "bad",
    "id": "id",
    "exclude": ["region"],
    "glm": {"folds": 3},
    "forest": {"trees": 10, "min_leaf": 20},
    "permutation": {"repeats": 2},
}


def write_card(path, base=0.3, noise=1):
    path.write_text(CARD.format(base=base, noise=noise))
    return path


def card_risk(table, base=0.3, noise=1):
    odds = base * np.select([table["debt"] < -0.5, table["debt"] < 0.5], [0.4, 1], 2.5)
    odds *= np.where(table["noise"] < 0, noise, 1) * np.where(table["home"] == "rent", 2, 1)
    odds *= np.where(table["region"] == "south", 1.5, 1)
    return odds / (1 + odds)


def loans(rows=2400, seed=0, first=0, *, income=0.0, south=0.5):
    """The card with its defaults is the truth, unless `income` has an effect too."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        random.normal(size=(rows, 3)).round(4), columns=["debt", "noise", "income"]
    )
    table["id"] = [f"c{number}" for number in range(first, first + rows)]
    table["home"] = random.choice(["own", "rent"], rows)
    table["region"] = np.where(random.random(rows) < south, "south", "north")
    risk = card_risk(table)
    eta = np.log(risk / (1 - risk)) + income * table["income"]
    return table.assign(y=np.where(eta + random.logistic(size=rows) > 0, "bad", "good"))
