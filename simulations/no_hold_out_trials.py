"""With no hold-out: is the reported AUC honest, and does its interval cover the model's own?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from modeldossier.evaluation.metrics import metrics
from modeldossier.steps.fit import evaluate_models
from simulations.analyses import analyse

POPULATION = 20_000
NO_HOLD_OUT = {"test_fraction": 0}


@dataclass(frozen=True)
class Design:
    rows: int
    predictors: int
    effects: tuple[float, ...] = ()
    intercept: float = -0.4
    rows_a_unit: int = 1
    """The rows of a unit share an effect of SD 1, and half of each predictor's variance."""

    def draw(self, rng, rows, rows_a_unit):
        unit = np.arange(rows) // rows_a_unit
        x, eta = rng.normal(size=(rows, self.predictors)), np.full(rows, self.intercept)
        if self.rows_a_unit > 1:
            x = (x + rng.normal(size=x.shape)[unit]) / np.sqrt(2)
            eta += rng.normal(size=rows)[unit]
        eta += x[:, : len(self.effects)] @ np.array(self.effects)
        frame = pd.DataFrame(x).add_prefix("x").assign(y=1.0 * (rng.random(rows) < expit(eta)))
        return frame.assign(unit=unit) if rows_a_unit > 1 else frame

    def run(self, rng, **settings):
        split = NO_HOLD_OUT | ({"group": "unit"} if self.rows_a_unit > 1 else {})
        return analyse(self.draw(rng, self.rows, self.rows_a_unit), split=split, **settings)


DESIGNS = {
    "noise": Design(150, 30),
    "weak": Design(150, 30, (0.4,) * 3),
    "strong": Design(150, 30, (1.0, 0.8, 0.6, 0.4)),
    "very small": Design(60, 5, (1.0, 0.5)),
    "rare events": Design(400, 10, (0.8, 0.5), intercept=-3.3),
    "moderate": Design(700, 10, (0.5, 0.3, 0.3, 0.2)),
    "repeated units": Design(300, 10, (0.8, 0.5), rows_a_unit=6),
}


def _judged(rng, design, run, challengers):
    """Of the last model: its reported AUC, against its AUC on a large fresh sample."""
    study, model = run.study, [run.glm, *challengers][-1]
    evaluation = evaluate_models(study, run.glm, challengers, run.config, 1)
    shown = evaluation.overall("auc").loc[model.name]
    fresh = design.draw(rng, POPULATION, 1).to_numpy()
    everyone = replace(
        study.train.take(np.zeros(POPULATION, dtype=int)),
        values=fresh[:, :-1],
        y=fresh[:, -1:],
        cluster=np.arange(POPULATION),
    )
    found = metrics(study.family, everyone, model.predict(everyone), study.family.null(everyone))
    truth = float(found["auc"].value)
    # Where every fold's model is empty there is no interval, and the figure must be right as it is.
    low, high = shown[["low", "high"]].astype(float).fillna(shown["value"])
    return {
        "reported": shown["value"],
        "true": truth,
        "width": high - low,
        "covered": bool(low <= truth <= high),
        "better than the mean": evaluation.better_than_mean[model.name],
    }


def glm_auc(rng, name):
    return _judged(rng, DESIGNS[name], DESIGNS[name].run(rng), [])


def forest_auc(rng, name):
    """The GLM is not the subject, so it gets a quick fit."""
    run = DESIGNS[name].run(rng, glm={"folds": 3})
    return _judged(rng, DESIGNS[name], run, run.challengers)


def noise_credited(rng):
    run = Design(150, 10).run(rng, glm={"folds": 3}, forest={"trees": 20})
    verdicts = run.judgement.tables["verdicts"]["verdict"]
    return {"credited": bool(verdicts.isin(["supported", "shared"]).any())}
