"""Checks on the finished results. Each recomputes something by another route."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from modeldossier.errors import DossierError
from modeldossier.evaluation.performance import Evaluation
from modeldossier.models.by_fold import held_parts
from modeldossier.models.glm.fits import divisors, scales_everything
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.objective import linear_predictor, penalty_for
from modeldossier.models.glm.published import Published
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.glm.scoring import ModelFile, offset_of, score_table
from modeldossier.study.study import Study

_SCORED_ROWS = 2000


@dataclass(frozen=True)
class Check:
    check: str
    value: float
    """NaN is a failure, unless there is no tolerance, which means that the check was not run."""
    tolerance: float | None
    detail: str

    @property
    def status(self) -> str:
        if self.tolerance is None:
            return "not_run"
        return "pass" if self.value <= self.tolerance else "fail"


def run_checks(
    study: Study,
    record: RecordGlm,
    published: Published,
    model: ModelFile,
    evaluation: Evaluation,
    baselines: Mapping[str, float],
) -> pd.DataFrame:
    """The table of checks. A failed one fails the run."""
    matrix = study.coding.original(study.train.values)
    checks = [
        _back_transformation(study, record),
        _internal_equals_prescaled(study, record, matrix),
        *(_optimality(study, record, name, matrix) for name in record.variants),
        _scaler_rows(study, matrix),
        *([_fold_rows(study, record)] if study.is_cross_validated else []),
        *([_final_fit(published)] if published.is_final else []),
        _model_file(study, published.glm, model),
        *_permutation_baselines(study, evaluation, baselines),
    ]
    for check in checks:
        if check.status == "fail":
            raise DossierError(
                f"The check {check.check} failed, with {check.value:.3g} against a tolerance of "
                f"{check.tolerance:g}, so no dossier was published. It tests: {check.detail}"
            )
    table = pd.DataFrame([vars(check) | {"status": check.status} for check in checks])
    return table[["check", "status", "value", "tolerance", "detail"]]


def _scored(study: Study) -> str:
    return "the training rows" if study.is_cross_validated else "the test rows"


def _fold_rows(study: Study, record: RecordGlm) -> Check:
    """A fold's model that had seen the fold would have learned other means."""
    gaps = [0.0]
    for rows, own in chain(*held_parts(study, record)):
        assert isinstance(own, Glm)
        rest, coding = study.train.take(np.delete(np.arange(len(study.train)), rows)), own.coding
        mean = np.average(coding.original(rest.values), axis=0, weights=rest.weights)
        gaps += list(np.abs(coding.mean - mean) / (coding.sd + np.abs(mean)))
        gaps.append(len(np.intersect1d(rest.cluster, study.train.cluster[rows])))
    detail = (
        "In each fold of the cross-validation, the other rows alone give the GLM's means, and no "
        "unit or block of time is on both sides."
    )
    return Check("fold_training_rows", float(np.max(gaps)), 1e-9, detail)


def _back_transformation(study: Study, record: RecordGlm) -> Check:
    matrix, original = study.coding.original(study.test.values), record.original
    gap = np.abs(linear_predictor(matrix, original) - record.variants["prescaled"].test_eta).max()
    size = linear_predictor(np.abs(matrix), np.abs(original)).max()
    detail = (
        "The back-transformed model reproduces the scaled one's linear predictor on "
        f"{_scored(study)}, relative to the size of the terms summed."
    )
    return Check("back_transformation", gap / (size or 1.0), 1e-10, detail)


def _eta(study: Study, glm: Glm, matrix: np.ndarray) -> np.ndarray:
    """From the published slopes, on centred columns, where a timestamp costs no precision."""
    return glm.scaled[0] + (matrix - study.coding.mean) @ glm.original[1:]


def _internal_equals_prescaled(study: Study, record: RecordGlm, matrix: np.ndarray) -> Check:
    name = "internal_equals_prescaled"
    if not scales_everything(study.coding, record.options):
        return Check(name, np.nan, None, "Indicators are left unscaled, which is another model.")
    gap = _eta(study, record.variants["internal"].glm, matrix) - _eta(study, record, matrix)
    gap = study.family.contrasts(gap)
    detail = (
        "Scaling inside the fit and scaling beforehand give one linear predictor on the training "
        "rows."
    )
    return Check(name, np.abs(gap).max() / study.family.eta_unit(study.train), 1e-5, detail)


def _optimality(study: Study, record: RecordGlm, variant: str, matrix: np.ndarray) -> Check:
    """The Karush-Kuhn-Tucker conditions, from the published coefficients and without the solver."""
    glm, train, family, coding = (
        record.variants[variant].glm,
        study.train,
        study.family,
        study.coding,
    )
    weights, original = train.weights[:, None] / train.weights.sum(), glm.original
    mean = family.mean(_eta(study, glm, matrix) + train.offset[:, None])
    residual = weights * family.score(train.y, family.expected_outcome(train, mean))
    pull = (matrix - coding.mean).T @ residual
    scale = {
        "raw": np.ones(1),
        "internal": coding.sd,
        "prescaled": divisors(coding, record.options),
    }[variant]
    penalty = penalty_for(coding, record.options)
    lasso = (glm.strength * penalty.alpha * penalty.factor * scale)[:, None]
    ridge = (glm.strength * (1 - penalty.alpha) * penalty.factor * scale**2)[:, None]
    slopes, sign = original[1:], penalty.sign[:, None]
    pull -= ridge * slopes / study.family.eta_unit(study.train)
    at_zero = np.maximum(np.where(sign == 0, np.abs(pull), sign * pull) - lasso, 0)
    gap = (
        np.where(slopes == 0, at_zero, np.abs(pull - lasso * np.sign(slopes))) / coding.sd[:, None]
    )
    gap[sign * slopes < 0] = np.inf
    null = family.score(train.y, family.expected_outcome(train, family.null(train)))
    value = max(gap.max(), np.abs(residual.sum(axis=0)).max()) / np.sqrt((weights * null**2).sum())
    detail = f"The {variant} fit meets the optimality conditions of its objective, per SD."
    return Check(f"optimality_{variant}", value, 1e-6, detail)


def _final_fit(published: Published) -> Check:
    study = published.study
    found = _optimality(
        study, published.glm, "prescaled", study.coding.original(study.train.values)
    )
    detail = "The final fit meets the optimality conditions of its objective on all rows, per SD."
    return Check("optimality_final", found.value, found.tolerance, detail)


def _scaler_rows(study: Study, matrix: np.ndarray) -> Check:
    coding, weights = study.coding, study.train.weights
    mean = np.average(matrix, axis=0, weights=weights)
    sd = np.sqrt(np.average((matrix - mean) ** 2, axis=0, weights=weights))
    gaps = np.abs(coding.mean - mean) / (sd + np.abs(mean)), np.abs(coding.sd / sd - 1)
    train, test = (
        part.rows if part.serial is None else part.serial for part in (study.train, study.apart)
    )
    shared = len(np.intersect1d(train, test))
    detail = "No test row is a training row, and the training rows alone give each mean and SD."
    if study.is_cross_validated:
        detail = "The training rows, which are all rows, give each mean and SD."
    return Check("scaler_training_rows", float(np.max(gaps)) + shared, 1e-9, detail)


def _model_file(study: Study, record: RecordGlm, model: ModelFile) -> Check:
    sample = study.test.take(np.arange(min(len(study.test), _SCORED_ROWS)))
    columns = {model["exposure"]: sample.exposure} if model["exposure"] else {}
    if (offset := offset_of(model)) and sample.shift is not None:
        columns[offset.column] = np.exp(sample.shift) if offset.multiplier else sample.shift
    for block, column in zip(study.plain.blocks, sample.values.T, strict=True):
        if (levels := block.inputs[0].levels) is not None:
            column = pd.Categorical.from_codes(np.nan_to_num(column, nan=-1).astype(int), levels)
        columns[block.name] = column
    expected = record.predict(sample) / sample.multiplier * sample.exposure[:, None]
    if study.family.is_censored:
        expected = np.hstack([study.family.reported(expected), record.risks(sample)])
    # Past this, a wild extrapolation has met the limit that keeps exp() finite.
    scored = np.minimum(score_table(model, pd.DataFrame(columns)).to_numpy(), 1e100)
    expected = np.minimum(expected, 1e100)
    gap = (
        np.abs(scored - expected) / np.maximum(np.abs(expected), study.family.eta_unit(study.train))
    ).max()
    detail = f"Scoring {_scored(study)} from model.json alone gives the pipeline's own predictions."
    # Rounding in the published intercept grows with the terms that it has to cancel.
    terms = (
        np.abs(study.coding.mean) @ np.abs(record.original[1:]) / study.family.eta_unit(study.train)
    )
    return Check("model_file", gap / max(terms.max(), 1), 1e-10, detail)


def _permutation_baselines(
    study: Study, evaluation: Evaluation, baselines: Mapping[str, float]
) -> Iterator[Check]:
    whole, performance = evaluation.shuffled == len(study.test), evaluation.tables["performance"]
    rows = performance[
        (performance["sample"] == ("test" if whole else "test_shuffled"))
        & (performance["subgroup"] == "")
        & (performance["metric"] == study.family.loss_metric)
    ]
    for model, baseline in baselines.items():
        reported = rows.loc[rows["model"] == model, "value"].item()
        detail = "Permutation importance starts from the loss that is reported."
        gap = abs(baseline - reported) / (max(baseline, reported) or 1.0)
        yield Check(f"permutation_baseline_{model}", gap, 1e-9, detail)
