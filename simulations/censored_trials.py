"""How often verdicts and the forest's risks are right under censoring."""

import numpy as np

from modeldossier.concordance import concordance
from simulations import survival_designs as designs
from simulations.analyses import analyse
from simulations.verdict_trials import credited

NULL_DESIGNS = [
    "pure_noise",
    "heavy_censoring",
    "many_ties",
    "dependent_censoring",
    "correlated_noise",
    "fading_effect",
]
HARD_DESIGNS = ["dependent_censoring", "fading_effect"]


def _credit(frame, true):
    # The penalty has no part in these verdicts, so few folds only save time.
    found = credited(frame, follow_up="time", glm={"folds": 3})
    figures = {
        "noise supported": found.drop(true)["supported"].any(),
        "noise supported or shared": found.drop(true).any(axis=None),
        "too little data": found.attrs["too little"],
    }
    return figures | ({"real effect supported": found.loc["x1", "supported"]} if true else {})


def censored_noise(rng, design):
    return _credit(*getattr(designs, design)(rng))


def censored_noise_in_many_rows(rng, design):
    """A small bias would show only here."""
    return _credit(*getattr(designs, design)(rng, 4000))


def censored_power(rng):
    return _credit(*designs.so_many_events(rng))


def forest_risks(rng, rows="2000"):
    """Against the true risks by time 1, on 3,000 further rows."""
    frame, truth = designs.bent_hazard(rng, int(rows) + 3000)
    frame["side"] = np.where(frame.index < int(rows), "train", "test")
    settings = {"follow_up": "time", "horizons": [1], "split": {"column": "side"}}
    run = analyse(frame, forest={"trees": 100}, glm={"folds": 3}, **settings)
    test, true = run.study.test, -np.expm1(-np.exp(truth[int(rows) :]))
    risks = {"truth": true} | {m.name: m.risks(test)[:, 0] for m in (run.glm, run.forest)}
    found = {}
    for name, risk in risks.items():
        found[f"concordance, {name}"] = concordance(
            test.follow_up, test.y[:, 0], risk, test.weights
        )[0]
        if name != "truth":
            found[f"error of a risk, {name}"] = np.sqrt(np.mean((risk - true) ** 2))
    found["forest's mean risk less the truth"] = np.mean(risks["forest"] - true)
    found["slope of the true risk on the forest's"] = np.polyfit(risks["forest"], true, 1)[0]
    return found
