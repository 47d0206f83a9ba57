"""Whether each of the frozen model's effects still points the same way on new rows.

The outcome is regressed on every predictor's frozen part of the linear predictor at once. A slope
of 1 means that the effect holds, 0 that it is gone, and -1 that it is reversed. Under no change a
true slope is not negative, however roughly the baseline estimated the effect's size.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from modeldossier.families.family import Family
from modeldossier.intervals import Estimate, from_influence, holm
from modeldossier.refresh.censored import cox_slopes
from modeldossier.refresh.watched import Watched
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.sampling import rows_at_most

COLUMNS = ["window", "rows", "predictor", "size", "slope", "low", "high", "p", "review"]
MOST_PREDICTORS = 30
ROWS_PER_SLOPE = 10
_MOST_CELLS = 200_000
_MOST_STEPS = 50


def effects_table(
    family: Family,
    model: Watched,
    frame: pd.DataFrame,
    windows: Mapping[str, Sample],
    *,
    limit: float,
    level: float,
    seed: int,
) -> pd.DataFrame:
    """`size` is the SD of a predictor's part, as a share of the whole linear predictor's."""
    records = []
    for window, sample in windows.items():
        most = _MOST_CELLS // sample.y.shape[1]
        sample = sample.take(rows_at_most(sample, most, stream(seed, "frozen effects")))
        found = _slopes(family, model, frame.loc[sample.rows], sample)
        records += [(window, sample.size, *row, False) for row in found]
    table = pd.DataFrame(records, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[3:-1], float))
    table["p"] = holm(table["p"].to_numpy())
    large = table["size"] * table["slope"].abs().clip(upper=1) >= limit
    return table.assign(review=(table["p"] <= level) & large)


def _slopes(
    family: Family, model: Watched, frame: pd.DataFrame, sample: Sample
) -> list[tuple[object, ...]]:
    weights, outputs = sample.weights / sample.weights.sum(), sample.y.shape[1]

    parts = model.parts(frame)

    def part(name: str) -> np.ndarray:
        values = parts[name]()
        if not np.ptp(values, axis=0).any():
            return np.zeros_like(values)
        values = values - weights @ values
        return family.contrasts(values)

    def spread(values: np.ndarray) -> float:
        return float(np.sqrt(weights @ (values**2).sum(axis=1)))

    whole, sizes = np.zeros_like(sample.y), []
    for predictor in parts:
        values = part(predictor)
        whole += values
        sizes.append((spread(values), predictor))
    # Events limit what can be estimated, where there are classes or counts.
    evidence = len(sample) - np.bincount(sample.stratum).max() * bool(np.ptp(sample.stratum))
    evidence = sample.y.sum() if family.is_censored else evidence
    most = min(MOST_PREDICTORS, int(evidence) // ROWS_PER_SLOPE)
    leading = [pair for pair in sorted(sizes, key=lambda pair: -pair[0])[:most] if pair[0] > 0]
    if not leading or not np.ptp(sample.y, axis=0).all() or not 0 < spread(whole) < np.inf:
        return []
    columns = [part(predictor) / size for size, predictor in leading]
    rest = whole - sum(c * size for c, (size, _) in zip(columns, leading, strict=True))
    if spread(rest) > 1e-9 * spread(whole):
        columns.append(rest / spread(rest))
    intercepts = np.eye(outputs)[1 if outputs > 1 else 0 :]
    if family.is_censored:
        fitted = cox_slopes(family, np.hstack(columns), sample)
    else:
        columns += [np.broadcast_to(row, whole.shape) for row in intercepts]
        fitted = _fit(family, np.stack(columns, axis=-1), sample)
    if fitted is None:
        return []
    p = Estimate(-fitted.value, fitted.se, fitted.df).p_above_zero
    figures = np.stack([fitted.value, fitted.low, fitted.high], axis=1)
    return [
        (predictor, size / spread(whole), *(figures[j] / size).tolist(), float(p[j]))
        for j, (size, predictor) in enumerate(leading)
    ]


def _fit(family: Family, design: np.ndarray, sample: Sample) -> Estimate | None:
    """Fisher scoring on a design of (rows, outputs, columns), whose slopes all classes share.

    Each standard error is the larger of the model's and the sandwich's. None: no convergence.
    """
    y, weights = sample.y, sample.weights / sample.weights.sum()
    base = family.linear(family.null_rate(sample)) + sample.offset[:, None]

    def evaluate(slopes: np.ndarray) -> tuple[np.ndarray, float]:
        mean = family.mean(base + design @ slopes)
        return mean, float(weights @ family.deviance(y, mean))

    slopes = np.zeros(design.shape[-1])
    mean, loss = evaluate(slopes)
    goal = 1e-12 * loss
    for _ in range(_MOST_STEPS):
        if family.per_class:
            centred = design - np.einsum("nk,nkq->nq", mean, design)[:, None]
            rooted = centred * np.sqrt(mean * weights[:, None])[..., None]
        else:
            rooted = design * np.sqrt(family.curvature(mean, mean) * weights[:, None])[..., None]
        flat = rooted.reshape(-1, len(slopes))
        inverse = np.linalg.pinv(flat.T @ flat, rcond=1e-10, hermitian=True)
        scores = np.einsum("nk,nkq->nq", family.score(y, mean) * weights[:, None], design)
        step = inverse @ scores.sum(axis=0)
        if step @ scores.sum(axis=0) <= goal:
            break
        for halvings in range(30):
            mean, trial = evaluate(slopes + step / 2**halvings)
            if trial <= loss:
                break
        else:
            return None
        slopes, loss = slopes + step / 2**halvings, trial
    else:
        return None
    sandwich = from_influence(slopes, scores @ inverse, sample.groupings)
    dispersion = 1.0
    if not family.has_classes:
        dispersion = weights @ ((y - mean) ** 2 / family.variance(mean))[:, 0]
    assumed = np.sqrt(dispersion * np.diag(inverse) / (sample.size - len(slopes)))
    return Estimate(slopes, np.maximum(sandwich.se, assumed), sandwich.df)
