"""Each model's mean prediction across the values of one predictor."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldossier.models.glm.coefficient_tables import in_reading_order
from modeldossier.models.model import Model
from modeldossier.models.replacement import Replacement, replaced
from modeldossier.privacy import safe_quantiles
from modeldossier.seeds import stream
from modeldossier.study.sampling import at_most
from modeldossier.study.study import Study
from modeldossier.terms.catalogue import Plain
from modeldossier.terms.factor import Factor
from modeldossier.terms.features import Step

CURVE_ROWS = 500
CURVE_POINTS = 16


def curves_table(
    study: Study, models: Sequence[Model], predictors: Sequence[int], *, seed: int
) -> pd.DataFrame:
    """Partial dependence: the mean prediction when every row is given the same value."""
    rows = at_most(study.train, CURVE_ROWS, stream(seed, "curves"))
    weights, rows = rows.rate_weights, rows.at_unit_exposure
    tables, units, reported = [], study.units_of(study.train), study.family.reported
    for j in predictors:
        steps = [f.at for f in study.coding.blocks[j].features if isinstance(f, Step)]
        levels, grid = _grid(study.plain.blocks[j], study.train.values[:, j], units, steps)
        if len(grid) < 2:
            continue
        pool = rows.take(np.append(np.arange(len(rows)), np.zeros(len(grid), dtype=int)))
        pool.values[len(rows) :, j] = grid
        donors = np.tile(len(rows) + np.arange(len(grid)), (len(rows), 1, 1))
        job = Replacement(pool, [[j]], donors)
        means = {
            model.name: np.average(reported(replaced(model.replacer, job, _first_set)), 0, weights)
            for model in models
        }
        x = np.where([bool(level) for level in levels], np.nan, grid)
        for k, name in enumerate(study.output_classes):
            curve = {"level": levels, "x": x} | {model: mean[:, k] for model, mean in means.items()}
            tables.append(pd.DataFrame({"predictor": study.names[j], "class": name, **curve}))
    if not tables:
        return pd.DataFrame(columns=["predictor", "class", "level", "x", *(m.name for m in models)])
    return in_reading_order(pd.concat(tables, ignore_index=True), study)


def _first_set(block: slice, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return after[:, 0]


def _grid(
    block: Plain, column: np.ndarray, units: np.ndarray, steps: Sequence[float]
) -> tuple[list[str], np.ndarray]:
    if isinstance(block, Factor):
        terms, points = block.slot_terms[:CURVE_POINTS], column[:0]
    else:
        predictor = block.inputs[0]
        amounts, shares = predictor.ordinary(column), np.linspace(0.02, 0.98, CURVE_POINTS)
        points = safe_quantiles(amounts, units, shares, rounded=True)
        if len(points) == 1:
            points = safe_quantiles(amounts, units, (0, 1), rounded=True)
        if len(points):
            # A point on each side of a step, or it would be drawn as a slope.
            inside = np.array([step for step in steps if points[0] < step <= points[-1]])
            points = np.unique([*points, *inside, *(inside - np.ptp(points) / 1000)])
        # Rounding can land on a special value, or just past the range.
        points = points[~np.isnan(predictor.ordinary(points))]
        terms = tuple(block.special_terms) if len(points) else ()
    levels = [""] * len(points) + [term.label for term in terms]
    return levels, np.append(points, [term.example for term in terms])
