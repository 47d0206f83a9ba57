"""How often the challenge finds fault with a correct model, and finds a fault that was planted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.importance.challenge.challenge import challenge
from modeldossier.importance.challenge.suspects import LEVEL
from modeldossier.models.model import Model
from simulations import dependent_designs
from simulations.analyses import analyse
from simulations.designs import factor

ROWS = 2000
SIZE = {"gaussian": 0.15, "binomial": 0.3, "poisson": 0.25}
"""A moderate fault: its SD on the link's scale. The gaussian outcome's noise has an SD of 1."""
SHIFT = {"rare": -4.9, "poisson": -0.7, "tweedie": -2.0}
INDEPENDENT = [
    *("gaussian", "binomial", "poisson", "rare", "tweedie", "heavy_tails", "weights"),
    *("multinomial", "counts", "offset", "few_rows", "long_tail"),
]
DEPENDENT = ["borrowers", "bad_join", "daily_series", "random_walks"]


@dataclass(frozen=True)
class Formula(Model):
    """A frozen model whose linear predictor is a function of the columns, by name."""

    predictors: tuple
    eta: Callable
    rows: str = "other_data"

    is_own = True
    fitted_on = property(lambda self: self.rows)

    def predict(self, sample, threads=1):
        columns = {
            p.name: column if p.levels is None else np.array(p.levels)[column.astype(int)]
            for p, column in zip(self.predictors, sample.values.T, strict=True)
        }
        eta = np.asarray(self.eta(columns)).reshape(len(sample), -1)
        return self.family.mean(eta + sample.offset[:, None])


def formula(study, eta, **facts):
    predictors = tuple(block.inputs[0] for block in study.plain.blocks)
    return Formula("own", "own model", study.family, predictors, eta, **facts)


def columns(rng, rows=ROWS):
    """Ten predictors: three that are correlated, a skewed one, a rare flag, gaps and factors."""
    common = rng.normal(size=rows)
    found = {name: 0.7 * common + 0.714 * rng.normal(size=rows) for name in ("a", "b", "c")}
    found |= {name: rng.normal(size=rows) for name in ("d", "e")}
    found |= {"skewed": rng.lognormal(size=rows), "flag": 1.0 * (rng.random(rows) < 0.05)}
    found["gaps"] = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows))
    return found | {"four": factor(rng, 4, rows), "twelve": factor(rng, 12, rows)}


def truth(x):
    shaped = 0.3 * np.log(x["skewed"]) + 0.4 * (x["four"] == "L1") + 0.3 * x["flag"]
    return 0.4 * x["a"] - 0.3 * x["b"] + 0.3 * x["d"] + 0.15 * x["a"] * x["d"] + shaped


def with_outcome(rng, x, eta, design):
    """The table, and its settings."""
    frame, rows = pd.DataFrame(x), len(eta)
    if design in ("gaussian", "heavy_tails"):
        noise = rng.normal(size=rows)
        if design == "heavy_tails":
            noise = (np.exp(noise) - np.exp(0.5)) * np.exp(0.5 * x["a"])
        return frame.assign(y=eta + noise), {}
    if design in ("poisson", "tweedie"):
        years = rng.uniform(0.05, 1.5, rows)
        # Half of the variance of the counts is beyond the Poisson family's.
        y = rng.poisson(years * np.exp(eta) * rng.gamma(2, 0.5, rows))
        if design == "tweedie":
            y = y * rng.lognormal(-0.5, 1, rows)
        return frame.assign(y=y, years=years), {"family": design, "exposure": "years"}
    if design == "long_tail":
        return frame.assign(y=np.exp(eta) * rng.pareto(1.5, rows) / 2), {"family": "gamma"}
    if design == "multinomial":
        y = np.array(["p", "q", "r"])[(eta + rng.gumbel(size=eta.shape)).argmax(axis=1)]
        return frame.assign(y=y), {}
    if design == "counts":
        lives = rng.integers(2000, 20_000, rows)
        y = rng.binomial(lives, 1 / (1 + np.exp(-eta)))
        return frame.assign(y=y, lives=lives), {"family": "binomial", "trials": "lives"}
    settings = {}
    if design == "weights":
        frame["w"], settings = rng.lognormal(size=rows), {"weights": "w"}
    if design == "offset":
        frame["known"], settings = x["c"] + rng.normal(size=rows), {"offset": {"linear": "known"}}
        eta = eta + frame["known"]
    return frame.assign(y=1 * (rng.logistic(size=rows) < eta)), settings


def challenged(rng, design, true=truth, model=None, x=None):
    """Each predictor's finding, and the aspects of the overall calibration that were faulted."""

    def whole(eta):
        if design == "multinomial":
            return lambda x: np.column_stack([0 * x["a"], eta(x), 0.5 * x["b"] - 0.5])
        return lambda x: eta(x) + SHIFT.get(design, 0.0)

    x = x or columns(rng, {"rare": 4000, "counts": 300, "few_rows": 600}.get(design, ROWS))
    frame, settings = with_outcome(rng, x, whole(true)(x), design)
    study = analyse(frame, **settings).study
    facts = {"rows": "train"} if design == "few_rows" else {}
    return results(study, formula(study, whole(model or true), **facts))


def results(study, model):
    found = challenge(study, model)
    faults = {n: f for n, f in zip(study.names, found.findings, strict=True) if f.shape}
    return faults, {each.aspect for each in found.overall if each.p <= LEVEL}


def correct_model(rng, design):
    return {"any false finding": any(challenged(rng, design))}


def correct_on_dependent_rows(rng, design):
    frame, settings, _ = getattr(dependent_designs, design)(rng, 0.5)
    study = analyse(frame, **settings).study
    return {"any false finding": any(results(study, formula(study, lambda x: 0.5 * x["real"])))}


def fitted_on_these_rows(rng):
    """A correct model that has also learned half of each row's noise by heart."""
    x = columns(rng)
    frame, _ = with_outcome(rng, x, truth(x), "gaussian")
    learned = pd.Series((frame["y"] - truth(x)).to_numpy() / 2, x["e"])
    study = analyse(frame).study
    model = formula(study, lambda x: truth(x) + learned[x["e"]].to_numpy(), rows="all_rows")
    return {"any false finding": any(results(study, model))}


def miscalibrated(rng, design):
    faults, overall = challenged(rng, design, model=lambda x: 0.4 + 1.6 * truth(x))
    return {"slope faulted": "slope" in overall, "any predictor blamed": bool(faults)}


def _planted(found, name, verdict, shape):
    faults, _ = found
    return {
        f"found as {verdict}": name in faults and faults[name].verdict == verdict,
        "shape named rightly": name in faults and faults[name].shape == shape,
        "another predictor blamed": bool(faults.keys() - {name}),
    }


def omitted_predictor(rng, design):
    found = challenged(rng, design, lambda x: truth(x) + SIZE[design] * x["e"], truth)
    return _planted(found, "e", "missed", "line")


def wrong_shape(rng, design):
    """The model has a line where the truth is a parabola."""

    def true(x):
        return truth(x) + SIZE[design] * (x["d"] ** 2 - 1) / np.sqrt(2)

    return _planted(challenged(rng, design, true, truth), "d", "missed", "curve")


def reliance_on_noise(rng, design):
    found = challenged(rng, design, truth, lambda x: truth(x) + SIZE[design] * x["e"])
    return _planted(found, "e", "unsupported", "no effect")


def mostly_noise(rng):
    found = challenged(
        rng, "binomial", lambda x: 0.15 * x["d"], lambda x: 0.15 * x["d"] + 0.5 * x["e"]
    )
    return _planted(found, "e", "unsupported", "no effect")


def shape_of_the_main_predictor(rng):
    """Its curve and a bend in the whole calibration are then nearly the same thing."""

    def model(x):
        return x["d"] + 0.2 * x["e"] - 1

    faults, overall = challenged(
        rng, "binomial", lambda x: model(x) + 0.3 * (x["d"] ** 2 - 1) / np.sqrt(2), model
    )
    return {"found as missed": "d" in faults, "or as a bend": "d" in faults or "bend" in overall}


def omitted_beside_a_proxy(rng):
    """`proxy` has no effect, and a correlation of 0.8 with the predictor that is left out."""
    x = columns(rng)
    x["proxy"] = 0.8 * x["e"] + 0.6 * rng.normal(size=ROWS)
    faults, _ = challenged(rng, "binomial", lambda x: truth(x) + 0.4 * x["e"], truth, x)
    return {"found as missed": "e" in faults, "proxy blamed": "proxy" in faults}


def omitted_interaction(rng):
    faults, _ = challenged(rng, "binomial", lambda x: truth(x) + 0.4 * x["b"] * x["e"], truth)
    shapes = {name: fault.shape for name, fault in faults.items()}
    return {"found, and nothing else": shapes == {"b": "interaction", "e": "interaction"}}
