"""Choose the penalty as R's `cv.glmnet` does: each fold has its own path, interpolated."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from modeldossier.families.family import Family
from modeldossier.models.glm.descent import descend
from modeldossier.models.glm.objective import Penalty
from modeldossier.models.glm.path import Path, fit_path, flat_path, nothing_varies, smallest_ratio
from modeldossier.parallel import thread_map
from modeldossier.sample import Sample

# cv.glmnet keeps held-out probabilities this far from 0 and 1.
_PROBABILITY_MARGIN = 1e-5

Terms = Callable[[np.ndarray], np.ndarray]
"""From the positions of some rows to their terms."""
FoldFit = tuple[Path, Terms]
"""A path that was fitted without some rows, and the terms that it is in."""


@dataclass(frozen=True)
class CrossValidation:
    path: Path
    deviance: np.ndarray
    se: np.ndarray
    is_plain: bool = True
    """Whether `cv.glmnet` on the model's own terms would repeat it."""

    @property
    def lambda_min(self) -> float:
        return float(self.path.lambdas[np.argmin(self.deviance)])

    @property
    def lambda_1se(self) -> float:
        limit = (self.deviance + self.se)[np.argmin(self.deviance)]
        return float(self.path.lambdas[np.argmax(self.deviance <= limit)])

    def choose(self, penalty: str | float) -> float:
        if isinstance(penalty, str):
            return self.lambda_min if penalty == "min" else self.lambda_1se
        return penalty


def cross_validate(
    family: Family,
    matrix: np.ndarray,
    sample: Sample,
    folds: np.ndarray,
    penalty: Penalty,
    *,
    threads: int = 1,
) -> CrossValidation:
    held_out = _held_out(folds)
    if family.least_squares and len(sample) > max(2 * (matrix.shape[1] + 1), 3 * len(held_out) - 1):
        path, losses = _gaussian_losses(family, matrix, sample, held_out, penalty, threads)
        return _summed(path, losses, np.bincount(folds, sample.weights))

    def fit(_: int | None, rows: np.ndarray) -> FoldFit:
        return fit_without(family, matrix, sample, penalty, rows), matrix.__getitem__

    return cross_validate_fits(family, fit, sample, folds, threads)


def fit_without(
    family: Family, matrix: np.ndarray, sample: Sample, penalty: Penalty, rows: np.ndarray
) -> Path:
    kept = np.delete(np.arange(len(sample)), rows)
    return fit_path(family, matrix.T.take(kept, axis=1).T, sample.outcomes(kept), penalty)


def cross_validate_fits(
    family: Family,
    fit: Callable[[int | None, np.ndarray], FoldFit],
    sample: Sample,
    folds: np.ndarray,
    threads: int,
) -> CrossValidation:
    """`fit` takes a fold and its rows, or None and no rows. Each fold may have its own terms."""
    held_out = _held_out(folds)
    # With under three rows a fold, cv.glmnet takes its standard error over rows.
    by_fold = len(sample) >= 3 * len(held_out)
    jobs = [(None, np.empty(0, dtype=int)), *enumerate(held_out)]
    (path, _), *others = thread_map(lambda job: fit(*job), jobs, threads)

    def held_out_loss(fold: int) -> np.ndarray:
        rows, (own, terms) = held_out[fold], others[fold]
        coefficients, held = own.at(path.lambdas), terms(rows)
        eta = coefficients[:, :1] + sample.offset[rows, None]
        eta += np.tensordot(coefficients[:, 1:], held, (1, 1)).transpose(0, 2, 1)
        mean = family.mean(eta)
        if family.has_classes:
            mean = np.clip(mean, _PROBABILITY_MARGIN, 1 - _PROBABILITY_MARGIN)
        deviance = family.deviance(sample.y[rows], mean).T
        weights = sample.weights[rows]
        return weights[None] @ deviance / weights.sum() if by_fold else deviance

    def grouped_loss(fold: int) -> np.ndarray:
        own, terms = others[fold]
        return _grouped_deviance(
            family, sample, held_out[fold], terms(np.arange(len(sample))), own.at(path.lambdas)
        )

    if family.is_censored:
        losses = np.vstack(thread_map(grouped_loss, range(len(held_out)), threads))
        return _summed(path, losses, np.bincount(folds, sample.weights))
    losses = np.vstack(thread_map(held_out_loss, range(len(held_out)), threads))
    by_row = sample.weights[np.concatenate(held_out)]
    return _summed(path, losses, np.bincount(folds, sample.weights) if by_fold else by_row)


def _grouped_deviance(
    family: Family, sample: Sample, rows: np.ndarray, matrix: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    """What a fold's rows add to the deviance of the others (Verweij and van Houwelingen 1993).

    A fold alone has too few rows at risk. As in `cv.glmnet`, ties here follow Breslow's rule.
    """
    kept = sample.weights.copy()
    kept[rows] = 0
    whole, rest = (family.risk_sets(replace(sample, weights=w)) for w in (sample.weights, kept))
    assert whole and rest
    whole, rest = whole.breslow, rest.breslow
    hazards = (family.mean(matrix @ step[1:, 0] + sample.offset) for step in coefficients)
    added = np.array([whole.misfit(each) - rest.misfit(each) for each in hazards])
    return 2 * (added - whole.least_misfit + rest.least_misfit) / sample.weights[rows].sum()


def _held_out(folds: np.ndarray) -> list[np.ndarray]:
    return [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]


def _summed(path: Path, losses: np.ndarray, weights: np.ndarray) -> CrossValidation:
    mean = np.average(losses, axis=0, weights=weights)
    variance = np.average((losses - mean) ** 2, axis=0, weights=weights)
    return CrossValidation(path, mean, np.sqrt(variance / (len(losses) - 1)))


def _gaussian_losses(
    family: Family,
    matrix: np.ndarray,
    sample: Sample,
    held_out: list[np.ndarray],
    penalty: Penalty,
    threads: int,
) -> tuple[Path, np.ndarray]:
    """Squared error needs only each fold's Gram matrix of [1, X, y], so rows are read once."""
    sample = family.net(sample)
    weights, terms = sample.weights, matrix.shape[1]
    centre = np.append(weights @ matrix, weights @ sample.y) / weights.sum()

    def gram(rows: np.ndarray) -> np.ndarray:
        block = np.ones((terms + 2, len(rows)))
        matrix.T.take(rows, axis=1, out=block[1:-1], mode="clip")
        block[-1] = sample.y[rows, 0]
        block[1:] -= centre[:, None]
        block *= np.sqrt(weights[rows])
        return block @ block.T

    grams = thread_map(gram, held_out, threads)

    def without_fold(fold: int | None) -> Path:
        # Summing the other folds keeps the digits that subtracting an outlier's fold would lose.
        kept = [index for index in range(len(grams)) if index != fold]
        sums = np.sum([grams[index] for index in kept], axis=0)
        mean, squares = sums[0, 1:] / sums[0, 0], sums[1:, 1:] / sums[0, 0]
        stand_in = _rows_with_covariance(squares - np.outer(mean, mean), squares.diagonal())
        x, y, ones = stand_in[:, :-1], stand_in[:, -1:], np.ones(len(stand_in))
        if nothing_varies(x, y):
            path = flat_path(np.zeros(1), terms)
        else:
            ratio = smallest_ratio(sum(len(held_out[index]) for index in kept), terms)
            path = Path(*descend(family, x, y, ones, 0 * ones, penalty, ratio))
        mean += centre
        path.coefficients[:, 0, 0] = mean[-1] - path.coefficients[:, 1:, 0] @ mean[:-1]
        return path

    path, *others = thread_map(without_fold, [None, *range(len(grams))], threads)
    losses = []
    for other, sums in zip(others, grams, strict=True):
        error = np.hstack([other.at(path.lambdas)[:, :, 0], -np.ones((len(path.lambdas), 1))])
        error[:, 0] += error[:, 1:] @ centre
        losses.append(((error @ sums) * error).sum(axis=1) / sums[0, 0])
    return path, np.array(losses)


def _rows_with_covariance(covariance: np.ndarray, mean_square: np.ndarray) -> np.ndarray:
    """A few rows [F; -F], of mean zero. A variance that is only rounding error becomes zero."""
    varies = covariance.diagonal() > 1e-13 * mean_square
    sd = np.sqrt(np.where(varies, covariance.diagonal(), np.inf))
    # Cholesky would fail on duplicate columns.
    eigenvalues, vectors = np.linalg.eigh(covariance / sd / sd[:, None])
    root = (vectors * np.sqrt(np.maximum(eigenvalues, 0) * len(sd))).T * np.where(varies, sd, 0)
    return np.vstack([root, -root])
