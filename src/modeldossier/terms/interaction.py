"""The interaction of two predictors: terms that are products of a feature of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.reading.columns import labels
from modeldossier.terms.block import Block, Columns, Entry, Term, varies
from modeldossier.terms.factor import Factor
from modeldossier.terms.features import Feature, Levels, Step, as_json, from_json
from modeldossier.terms.linear import Linear
from modeldossier.wording import counted, listed

Product = tuple[Feature, Feature]
Plain = Linear | Factor
"""A predictor as it is, apart from pooled levels and filled gaps."""
Sides = tuple[Plain, Plain]


def prepared(plain: Plain, column: np.ndarray) -> Any:
    """A column of `Sample.values`, as its features take it."""
    if isinstance(plain, Linear):
        return plain.filled(column)
    codes = np.nan_to_num(column, nan=-1).astype(np.intp)
    return pd.Categorical.from_codes(codes, pd.Index(plain.inputs[0].levels or ()), validate=False)


def sign_limit(product: Product, monotone: Sequence[int]) -> int | None:
    """The sign that keeps each monotone predictor so, 0 if any does, and None if none does."""
    needed = set()
    for own, other, direction in zip(product, product[::-1], monotone, strict=True):
        if direction and not (own.direction and other.never_negative):
            return None
        needed |= {direction * own.direction} - {0}
    return None if len(needed) > 1 else sum(needed)


@dataclass(frozen=True)
class Interaction(Block):
    kind = "interaction"
    fields = ("sides", "features", "coefficients")
    sides: Sides
    monotone: tuple[int, int]
    asked: tuple[Product, ...]
    kept: tuple[Product, ...]
    min_rows: int = 1

    @classmethod
    def of(cls, sides: Sides, monotone: tuple[int, int], products: Sequence[Product]) -> Self:
        """With each of these products that can keep its predictors monotone."""
        signs = {product: sign_limit(product, monotone) for product in products}
        terms = {
            (a, b): Term("shape", f"{a.label} × {b.label}", sign=sign)
            for (a, b), sign in signs.items()
            if sign is not None
        }
        inputs = sides[0].inputs + sides[1].inputs
        return cls(inputs, tuple(terms.values()), sides, monotone, tuple(terms), tuple(terms))

    def encode(self, columns: Columns) -> np.ndarray:
        return _products(self.kept, list(map(prepared, self.sides, columns)))

    def moved_by(self, side: int, columns: Columns, weights: np.ndarray) -> np.ndarray:
        """The terms, less their means over one side's values with the other side held fixed."""
        both = list(map(prepared, self.sides, columns))
        moved = np.empty((len(weights), len(self.kept)), order="F")
        for index, product in enumerate(self.kept):
            own, other = (product[k].values(both[k]) for k in (side, 1 - side))
            moved[:, index] = (own - weights @ own) * other
        return moved

    @property
    def flags(self) -> np.ndarray:
        """(terms, 2): which features are only ever 0 or 1."""
        return np.array([[isinstance(f, Step | Levels) for f in pair] for pair in self.kept])

    def feature_means(self, columns: Columns, weights: np.ndarray) -> np.ndarray:
        """(terms, 2), under weights that sum to 1."""
        first, second = _features(self.kept, list(map(prepared, self.sides, columns)))
        return np.array([[weights @ first[a], weights @ second[b]] for a, b in self.kept])

    def lead(self, columns: Columns, slopes: np.ndarray, means: np.ndarray) -> np.ndarray:
        """(rows, K): its first predictor's SHAP value less its second's, given `feature_means`."""
        return _lead(self.kept, list(map(prepared, self.sides, columns)), slopes, means)

    def relearn(self, columns: Columns, weights: np.ndarray, min_rows: int) -> Self:
        first, second = (
            side.relearn([column], weights, min_rows) if isinstance(side, Linear) else side
            for side, column in zip(self.sides, columns, strict=True)
        )
        encoded = self.of((first, second), self.monotone, self.asked).encode(columns)
        kept = [
            product
            for product, column in zip(self.asked, encoded.T, strict=True)
            if np.count_nonzero(column) >= min_rows and varies(column)
        ]
        learned = self.of((first, second), self.monotone, kept)
        return replace(learned, asked=self.asked, min_rows=min_rows)

    def describe(self, train: Columns, test: Columns) -> Iterator[Disclosure]:
        names = tuple(predictor.name for predictor in self.inputs)
        text = (
            f"{listed(names)} interact, through {counted(len(self.terms), 'term')}, so the effect "
            "of each depends on the other. These terms count toward the importance of both."
        )
        if lost := len(self.asked) - len(self.kept):
            text += (
                f" The config asks for {lost:,} more, each of which would apply to under "
                f"{self.min_rows} training rows."
            )
        yield Disclosure("term_block", "coding", "caution" if lost else "note", text, names)

    def describe_missing(self) -> str:
        return ""

    def serialize(self, slopes: np.ndarray) -> Entry:
        return {
            "sides": list(map(_side, self.sides)),
            "features": [list(map(as_json, product)) for product in self.kept],
            "coefficients": slopes.tolist(),
        }

    @staticmethod
    def score(entry: Entry, frame: pd.DataFrame) -> np.ndarray:
        return _products(*_from_entry(entry, frame)) @ np.array(entry["coefficients"])

    @staticmethod
    def lead_from(entry: Entry, frame: pd.DataFrame, means: np.ndarray) -> np.ndarray:
        return _lead(*_from_entry(entry, frame), np.array(entry["coefficients"]), means)

    @staticmethod
    def is_used(entry: Entry) -> bool:
        return any(map(any, entry["coefficients"]))


def _from_entry(entry: Entry, frame: pd.DataFrame) -> tuple[list[Product], list[Any]]:
    columns = [
        Linear.filled_from(side | {"name": name}, frame) if side else _labelled(frame[name])
        for name, side in zip(entry["inputs"], entry["sides"], strict=True)
    ]
    return [(from_json(first), from_json(second)) for first, second in entry["features"]], columns


def _features(
    products: Sequence[Product], columns: Sequence[Any]
) -> list[dict[Feature, np.ndarray]]:
    return [
        {feature: feature.values(column) for feature in {product[side] for product in products}}
        for side, column in enumerate(columns)
    ]


def _lead(
    products: Sequence[Product], columns: Sequence[Any], slopes: np.ndarray, means: np.ndarray
) -> np.ndarray:
    first, second = _features(products, columns)
    lead = np.zeros((len(columns[0]), slopes.shape[1]))
    for (a, b), (mean_a, mean_b), slope in zip(products, means, slopes, strict=True):
        if slope.any():
            lead += np.outer(first[a] * mean_b - mean_a * second[b], slope)
    return lead


def _products(products: Sequence[Product], columns: Sequence[Any]) -> np.ndarray:
    first, second = _features(products, columns)
    encoded = np.empty((len(columns[0]), len(products)), order="F")
    for index, (a, b) in enumerate(products):
        np.multiply(first[a], second[b], out=encoded[:, index])
    return encoded


def _side(plain: Plain) -> Entry:
    """How a number's gaps are filled. A factor needs nothing."""
    if isinstance(plain, Factor):
        return {}
    entry = plain.serialize(np.zeros((len(plain.terms), 0)))
    positive = plain.inputs[0].positive
    special, ends = list(entry["special"]), entry["range"]
    return {"fill": plain.fill, "special": special, "range": ends, "positive": positive}


def _labelled(column: pd.Series) -> pd.Categorical:
    codes, seen = pd.factorize(column)
    named = pd.Categorical(list(labels(pd.Series(seen))))
    return pd.Categorical.from_codes(np.append(named.codes, -1)[codes], named.categories)
