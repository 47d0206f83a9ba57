"""Whether the test rows' residuals are as the family assumes: in mean, in spread and in shape."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeldossier.evaluation.bins import prediction_bins
from modeldossier.evaluation.cells import shown_cells, shows_spread
from modeldossier.families.family import Family
from modeldossier.intervals import weighted_mean
from modeldossier.privacy import is_safe
from modeldossier.sample import Sample
from modeldossier.study.study import Study

_COLUMNS = ["class", "bin", "rows", "predicted", "residual", "low", "high", "spread"]
_EDGES = np.arange(-3, 3.1, 0.5)
_MOST_COUNTS = 8


def _precision(family: Family, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """What divides each row's variance, and how much each row counts.

    Where the mean alone gives the variance, a weight can only say how much a row counts.
    """
    if family.fixed_dispersion:
        return np.ones(len(sample)), sample.weights
    return sample.weights / sample.people, sample.people.astype(float)


def _pearson(family: Family, sample: Sample, mean: np.ndarray) -> np.ndarray:
    variance = np.maximum(family.variance(mean), 1e-300) / _precision(family, sample)[0][:, None]
    return np.clip((sample.y - mean) / np.sqrt(variance), -1e100, 1e100)


def dispersion(study: Study, fitted: np.ndarray, terms: int) -> float:
    """Pearson's, from the training rows, where the family leaves it open."""
    family, train = study.family, study.train
    if family.fixed_dispersion:
        return 1.0
    residual, units = _pearson(family, train, fitted)[:, 0], study.units_of(train)
    kept = np.ones(len(train), dtype=bool)
    # A dispersion that one or two units make would give their outcomes away.
    for row in np.argsort(-np.abs(residual))[: len(train) // 10]:
        if shows_spread(study, train.outcomes(kept), residual[kept]):
            break
        kept &= units != units[row]
    rows = train.people[kept].sum()
    # A penalty leaves more freedom than a count of the terms says, which matters if they are many.
    freedom = max(rows - terms - 1, rows / 2)
    return max(float(residual[kept] ** 2 @ train.people[kept] / freedom), 1e-300)


def residuals_table(study: Study, predicted: np.ndarray, scale: float) -> pd.DataFrame:
    """Pearson residuals in the calibration table's bins. A mean of 0 and spread of 1 are right."""
    family, test, rows = study.family, study.test, []
    if family.is_censored:
        return pd.DataFrame(columns=_COLUMNS)  # The family says nothing of their spread.
    weights = _precision(family, test)[1]
    residuals = _pearson(family, test, predicted) / np.sqrt(scale)
    rates = predicted / test.multiplier
    for name, residual, rate in zip(study.output_classes, residuals.T, rates.T, strict=True):
        which = prediction_bins(rate, test.rate_weights / test.rate_weights.sum())
        for number, is_shown in enumerate(_shown_bins(study, which, residual)):
            inside, figures = which == number, [np.nan] * 5
            if is_shown:
                own, weight, part = residual[inside], weights[inside], test.outcomes(inside)
                mean = weighted_mean(own, weight, part.groupings)
                # Where no outcome differs, the residuals' own scatter says nothing of their error.
                ends = [mean.low, mean.high] if np.ptp(part.y, axis=0).any() else [np.nan] * 2
                # With two outcomes the mean fixes the spread.
                square = np.nan if family.has_classes else np.average(own**2, weights=weight)
                middle = np.average(rate[inside], weights=part.rate_weights)
                figures = list(map(float, (middle, mean.value, *ends, np.sqrt(square))))
            rows.append((name, number + 1, int(test.people[inside].sum()), *figures))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _shown_bins(study: Study, which: np.ndarray, residual: np.ndarray) -> np.ndarray:
    def has_spread(rows: np.ndarray) -> bool:
        return shows_spread(study, study.test.outcomes(rows), residual[rows])

    shown = shown_cells(study, study.test, which)
    shown = shown & [has_spread(which == number) for number in range(len(shown))]
    # The RMSE, less the bins that are shown, gives the squared error of the others.
    if study.family.in_outcome_units and not shown.all():
        for number in np.flatnonzero(shown):
            if has_spread(~shown[which]):
                break
            shown[number] = False
    return shown


def distribution_table(study: Study, predicted: np.ndarray, scale: float) -> pd.DataFrame:
    """The share of test rows in each band, and the share that the family's distribution expects."""
    family, test = study.family, study.test
    precision, weights = _precision(family, test)
    enough = study.every_total or is_safe(study.units_of(test))
    bands = _bands(family, test.y[:, 0], predicted[:, 0], scale / precision) if enough else ()
    rows = [
        (of, lower, upper, *(float(np.average(share, weights=weights)) for share in shares))
        for of, lower, upper, *shares in bands
    ]
    return pd.DataFrame(rows, columns=["of", "lower", "upper", "actual", "expected"])


def _bands(
    family: Family, y: np.ndarray, mean: np.ndarray, scale: np.ndarray
) -> Iterator[tuple[str, float, float, np.ndarray, np.ndarray]]:
    """Each band, with which rows are in it and each row's chance of that."""
    from scipy.special import gammainc, ndtr, ndtri, pdtr

    if family.has_classes or family.is_censored:
        return
    if family.counts:
        if (y % 1).any():
            return
        # Whole numbers about the predictions, so that no edge is a row's own outcome.
        low, high = np.quantile(mean, [0.02, 0.98])
        low, high = max(low - 2 * np.sqrt(low), 0) + 1, high + 2 * np.sqrt(high) + 2
        edges = np.unique(np.linspace(low, high, _MOST_COUNTS).astype(int)).tolist()
        below = [np.zeros(len(y)), *(pdtr(edge - 1, mean) for edge in edges), np.ones(len(y))]
        for i, (lower, upper) in enumerate(zip([0, *edges], [*edges, np.inf], strict=True)):
            yield "count", lower, upper, (y >= lower) & (y < upper), below[i + 1] - below[i]
    elif 1 < family.power < 2:
        none = np.exp(-(mean ** (2 - family.power)) / (scale * (2 - family.power)))
        yield "zero", 0, 0, y == 0, none
        yield "zero", 0, np.inf, y > 0, 1 - none
    elif family.power in (0, 2):
        # Dunn and Smyth's quantile residuals, which are normal if the family is right.
        z = (
            ndtri(gammainc(1 / scale, y / mean / scale))
            if family.power
            else (y - mean) / scale**0.5
        )
        band = np.searchsorted(_EDGES, z, "right")
        for i, (lower, upper) in enumerate(zip([-np.inf, *_EDGES], [*_EDGES, np.inf], strict=True)):
            yield "residual", lower, upper, band == i, np.full(len(y), ndtr(upper) - ndtr(lower))
