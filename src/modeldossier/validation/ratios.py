"""Odds or hazard ratios with intervals, from the fit of all the terms without a penalty.

Each ratio compares two rows that differ in one predictor. So it is right whatever terms that
predictor has, where one coefficient of a spline or of a set of steps would mean nothing alone.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import floor, log10
from typing import NamedTuple

import numpy as np
import pandas as pd

from modeldossier.models.glm.unpenalized import Unpenalized
from modeldossier.privacy import safe_quantiles
from modeldossier.reading.columns import in_order
from modeldossier.study.study import Study
from modeldossier.terms.curve import Curve
from modeldossier.terms.factor import Factor
from modeldossier.terms.features import Line, Step, shown
from modeldossier.terms.linear import Linear
from modeldossier.terms.ordered import Ordered
from modeldossier.wording import exact, listed

COLUMNS = ["predictor", "kind", "level", "reference", "held", "ratio", "low", "high"]
_SHARES = (0.1, 0.25, 0.75, 0.9)


class Point(NamedTuple):
    value: float
    """As in `Sample.values`."""
    label: str


class Contrast(NamedTuple):
    kind: str
    level: Point
    reference: Point


def ratios_table(study: Study, fit: Unpenalized) -> pd.DataFrame:
    """`study.train` holds the rows of the fit."""
    coding, units = fit.glm.coding, study.units_of(study.train)
    bases = [_base(study, j, units) for j in range(len(study.names))]
    base, rows = np.array([point.value for point in bases]), []
    unsettled = _unsettled(study, fit)
    for j, name in enumerate(study.names):
        partners = sorted({k for b in coding.blocks_of([j]) for k in coding.inputs[b]} - {j})
        held = listed([f"{study.names[k]} at {bases[k].label}" for k in partners], len(partners))
        for kind, level, reference in _contrasts(study, j, bases[j], units, bool(partners)):
            pair = np.tile(base, (2, 1))
            pair[:, j] = level.value, reference.value
            change = np.subtract(*coding.scaled(pair))
            value = change @ fit.glm.per_sd[:, 0]
            margin = fit.critical * np.sqrt(max(change @ fit.covariance @ change, 0))
            # An interval goes as 1 / SD, and an outlier's SD is its own value.
            if not margin or change[study.skewed_terms].any():
                margin = np.nan
            if np.abs(change @ unsettled).sum() > 1e-6 * np.abs(change).sum():
                value = np.nan
            ends = np.exp(np.clip([value, value - margin, value + margin], -700, 700))
            against = reference.label if kind not in ("per_unit", "per_doubling") else ""
            rows.append((name, kind, level.label, against, held, *ends))
    return pd.DataFrame(rows, columns=COLUMNS)


def _unsettled(study: Study, fit: Unpenalized) -> np.ndarray:
    """(terms, any): the directions that the rows say nothing about, as of an empty cell."""
    if not np.isnan(fit.se[1:]).any():
        return np.zeros((len(fit.covariance), 0))
    design = fit.glm.coding.scaled(study.train.values)
    sizes, directions = np.linalg.eigh(design.T @ design / len(design))
    return directions[:, sizes < 1e-9]


def _base(study: Study, j: int, units: np.ndarray) -> Point:
    """The reference level, or a round number near the median."""
    plain = study.plain.blocks[j]
    if isinstance(plain, Factor):
        return Point(plain.reference.example, plain.reference.label)
    amounts = _amounts(study, j)
    if _is_flag(amounts):
        return _at(0.0)
    middle = safe_quantiles(amounts, units, [0.5], rounded=True)
    return _at(middle[0] if len(middle) else plain.fill)


def _amounts(study: Study, j: int) -> np.ndarray:
    return study.coding.blocks[j].inputs[0].ordinary(study.train.values[:, j])


def _is_flag(amounts: np.ndarray) -> bool:
    return bool(np.isin(amounts[~np.isnan(amounts)], (0, 1)).all())


def _at(value: float) -> Point:
    return Point(value, shown(value))


def _contrasts(
    study: Study, j: int, base: Point, units: np.ndarray, interacts: bool
) -> Iterator[Contrast]:
    plain, block = study.plain.blocks[j], study.coding.blocks[j]
    if isinstance(plain, Factor):
        named = [term.label for term in plain.terms if term.kind == "level"]
        order = block.order if isinstance(block, Ordered) else in_order(named)
        place = {label: index for index, label in enumerate(order)}
        for term in sorted(plain.terms, key=lambda term: place.get(term.label, len(place))):
            # An ordered factor's rare levels keep their places, and so share no effect.
            if term.kind != "other" or not isinstance(block, Ordered):
                yield Contrast("level", Point(term.example, term.label), base)
        return
    if plain.has_slope:
        yield from _of_amounts(study, j, base, units, interacts)
    for term in block.terms:
        if term.kind in ("missing", "special"):
            yield Contrast(term.kind, Point(term.example, term.label), base)


def _of_amounts(
    study: Study, j: int, base: Point, units: np.ndarray, interacts: bool
) -> Iterator[Contrast]:
    block, amounts = study.coding.blocks[j], _amounts(study, j)
    features = block.kept if isinstance(block, Curve) else ()
    edges = sorted(feature.at for feature in features if isinstance(feature, Step))
    if _is_flag(amounts):
        yield Contrast("level", _at(1.0), base)
    elif isinstance(block, Linear) and not interacts:
        step = _natural_unit(amounts, units)
        yield Contrast("per_unit", Point(base.value + step, f"per {exact(step)}"), base)
    elif edges and len(edges) == len(features) and not interacts:
        bands = _bands(edges)
        usual = bands.pop(int(np.searchsorted(edges, base.value, "right")))
        yield from (Contrast("band", band, usual) for band in bands)
    elif len(features) == 1 and _is_logarithm(features[0]) and not interacts:
        yield Contrast("per_doubling", Point(2 * base.value, "per doubling"), base)
    else:
        points = safe_quantiles(amounts, units, _SHARES, rounded=True)
        if not (points != base.value).any():
            points = safe_quantiles(amounts, units, [0, 1], rounded=True)
        yield from (Contrast("point", _at(x), base) for x in points if x != base.value)


def _is_logarithm(feature: object) -> bool:
    return isinstance(feature, Line) and feature.log and feature.low is None is feature.high


def _natural_unit(amounts: np.ndarray, units: np.ndarray) -> float:
    """The power of ten below the interquartile range: 10 years of age, or 1 node."""
    for shares in ([0.25, 0.75], [0, 1]):
        if len(ends := safe_quantiles(amounts, units, shares)) == 2:
            return 10.0 ** floor(log10(ends[1] - ends[0]) + 1e-9)
    return 1.0


def _bands(edges: list[float]) -> list[Point]:
    """Each with a value that lies in it. A band holds its lower edge."""
    inner = [Point(a, f"{shown(a)} to <{shown(b)}") for a, b in pairwise(edges)]
    first = Point(float(np.nextafter(edges[0], -np.inf)), f"under {shown(edges[0])}")
    return [first, *inner, Point(edges[-1], f"{shown(edges[-1])} or more")]
