"""The regularization path. This is the one place that calls glmnet."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.data.sample import Sample
from modeldossier.errors import DossierError
from modeldossier.families import Family
from modeldossier.models.newton import LOOSE, Newton
from modeldossier.models.objective import Objective, Penalty, back_transform

LENGTH = 100
_ESTIMATORS = {
    "gaussian": "GaussNet",
    "binomial": "LogNet",
    "multinomial": "MultiClassNet",
    "poisson": "FishNet",
}


@dataclass(frozen=True)
class Path:
    lambdas: np.ndarray
    coefficients: np.ndarray
    """(lambdas, 1 + terms, K)."""

    def at(self, lambdas: np.ndarray) -> np.ndarray:
        """Interpolate linearly in lambda, and hold the ends, as R's `predict` does."""
        steps = np.arange(len(self.lambdas))
        position = np.interp(-lambdas, -self.lambdas, steps)
        below, above = np.floor(position).astype(int), np.ceil(position).astype(int)
        share = (position - below)[:, None, None]
        return (1 - share) * self.coefficients[below] + share * self.coefficients[above]


def smallest_ratio(rows: int, terms: int) -> float:
    return 1e-2 if rows < terms else 1e-4


def fit_path(family: Family, matrix: np.ndarray, sample: Sample, penalty: Penalty) -> Path:
    if family.name not in _ESTIMATORS:
        return _newton_path(Objective.of(family, matrix, sample), penalty)
    y = sample.y.argmax(axis=1) if family.link == "softmax" else sample.y[:, 0]
    outcome = pd.DataFrame({"y": y.astype(float), "weight": sample.weights})
    if sample.offset.any():
        outcome["offset"] = sample.offset
    return glmnet_path(family, matrix, outcome, penalty, smallest_ratio(*matrix.shape))


def glmnet_path(
    family: Family, matrix: np.ndarray, outcome: pd.DataFrame, penalty: Penalty, ratio: float
) -> Path:
    """`outcome` has the columns y, weight and perhaps offset: glmstar ignores `sample_weight`."""
    import glmnet

    if not np.ptp(matrix, axis=0).any() or np.ptp(outcome["y"].to_numpy()) == 0:
        return _flat_path(family, matrix.shape[1], outcome)
    # Fitting changes the estimator and its control, so both are new each time.
    estimator = getattr(glmnet, _ESTIMATORS[family.name])(
        alpha=penalty.alpha,
        standardize=penalty.standardize,
        penalty_factor=penalty.factor.copy(),
        lower_limits=np.where(penalty.sign > 0, 0, -np.inf),
        upper_limits=np.where(penalty.sign < 0, 0, np.inf),
        lambda_min_ratio=ratio,
        nlambda=LENGTH,
        response_id="y",
        weight_id="weight",
        offset_id="offset" if "offset" in outcome else None,
    )
    # A path that stops early is still a path, as in R. A fatal error is found from its code.
    warnings.filterwarnings("ignore", module=r"glmnet\.")
    # The solver standardizes its input in place.
    estimator.fit(np.array(matrix, order="F"), outcome)
    lambdas = np.array(estimator.lambda_values_, dtype=float).ravel()
    if (code := estimator._fit["jerr"]) > 0 or not np.isfinite(lambdas).all():
        raise DossierError(
            f"glmnet stopped with error {code}. Look for a class with almost no weight, and for "
            "control variables that separate the outcome."
        )
    slopes = estimator.coefs_.reshape(len(lambdas), matrix.shape[1], -1)
    intercepts = np.reshape(estimator.intercepts_, (len(lambdas), 1, -1))
    return Path(lambdas, np.concatenate([intercepts, slopes], axis=1))


def _flat_path(family: Family, terms: int, outcome: pd.DataFrame) -> Path:
    """The mean alone, for a fold in which nothing varies. glmnet refuses such rows."""
    y, weights = outcome["y"].to_numpy(), outcome["weight"].to_numpy()
    exposure = np.exp(outcome["offset"]) if "offset" in outcome else 1.0
    totals = np.bincount(y.astype(int), weights) if family.link == "softmax" else [weights @ y]
    intercept = family.linear(np.asarray(totals) / np.sum(weights * exposure))
    return Path(np.zeros(1), np.vstack([intercept, np.zeros((terms, len(intercept)))])[None])


def _newton_path(objective: Objective, penalty: Penalty) -> Path:
    """Gamma and Tweedie, on the lambdas and with the stopping rule that R's glmnet documents.

    glmstar fits these in a Python loop that is slow, and is wrong for very large or small units.
    """
    newton, unit = Newton(objective), objective.bounds(penalty, 1.0)
    penalized = (unit.lasso > 0) | (unit.ridge > 0)
    point = newton.solve(objective.bounds(penalty, 0.0).without(penalized), objective.null, LOOSE)
    pull = np.abs(objective.gradient(objective.fitted(point)))[1:, 0]
    if not penalty.standardize:
        pull *= objective.sd
    largest = (pull / np.where(penalty.factor > 0, penalty.factor, 1)).max()
    ratio = smallest_ratio(len(objective.y), len(pull))
    lambdas = largest / max(penalty.alpha, 1e-3) * ratio ** np.linspace(0, 1, LENGTH)
    null = objective.value(objective.fitted(objective.null))
    points, explained = [point], [1 - objective.value(objective.fitted(point)) / null]
    for strength in lambdas[1:]:
        point = newton.solve(objective.bounds(penalty, strength), point, LOOSE)
        points.append(point)
        explained.append(1 - objective.value(objective.fitted(point)) / null)
        stalled = explained[-1] - explained[-2] < (0 if penalty.sign.any() else 1e-5)
        if len(points) >= 5 and (stalled or explained[-1] > 0.999):
            break
    original = [back_transform(point, objective.mean, objective.sd) for point in points]
    return Path(lambdas[: len(points)], np.array(original))
