"""The lines, curves, steps and interactions that a GLM could have, as columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from modeldossier.sample import Sample
from modeldossier.study.study import Study

MOST_PAIRED_TERMS = 150
MOST_CROSSED_COLUMNS = 150
_MOST_CACHED_CELLS = 1_000_000
_HINGES = np.array([-0.75, 0.0, 0.75])
_OUTER_HINGES = np.array([-1.5, 1.5])


@dataclass(frozen=True)
class Piece:
    """A `line` is one of the GLM's own blocks, and a `detail` refines a number's `curve`.

    A `step` is a jump at one value, and a `box` the product of two steps. A `pair` is the product
    of two terms, and a `cross` holds all the products of two predictors' lines and curves.
    A subclass of `Pieces` may have columns of its own, which are `given`.
    """

    kind: Literal["line", "curve", "detail", "step", "pair", "box", "cross", "trend", "given"]
    predictors: tuple[int, ...]
    place: tuple[int, ...] = ()
    """A line's block, or the terms of a step, pair or box."""
    cuts: tuple[float, ...] = ()
    """Where each term of a step or box jumps, in its scaled values."""

    @property
    def is_interaction(self) -> bool:
        return self.kind in ("pair", "box", "cross")


TREND = Piece("trend", ())


class Pieces:
    """Their columns on some rows."""

    def __init__(self, study: Study, sample: Sample, paired: np.ndarray) -> None:
        """`paired` holds the positions of the plain terms in which steps and pairs are sought."""
        self.study, self.sample, self.paired = study, sample, paired
        self.lines = [
            Piece("line", tuple(inputs), (block,))
            for block, inputs in enumerate(study.stated.inputs)
        ]
        self.curves = {
            j: Piece("curve", (j,)) for j, block in enumerate(study.plain.blocks) if block.has_slope
        }
        self._scores: dict[int, np.ndarray] = {}
        self._orders: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._cache: dict[Piece, np.ndarray] = {}

    def columns(self, piece: Piece) -> np.ndarray:
        """Uncorrelated, and each of SD 1. There are none for a curve in a number of two values."""
        found = self._cache.get(piece)
        if found is None:
            found = self._make(piece)
            small = self.sample.values.size <= _MOST_CACHED_CELLS or len(self.sample) <= 10_000
            # Each search tries other cuts, so keeping their columns would only fill memory.
            if small and not piece.cuts:
                self._cache[piece] = found
        return found

    def needed(self, piece: Piece) -> list[Piece]:
        """The piece, after the simpler ones that its columns leave out."""
        below = [self.lines[j] for j in piece.predictors]
        if piece.kind in ("step", "box", "cross"):
            below += [self.curves[j] for j in piece.predictors if j in self.curves]
        if piece.kind == "box":
            below += self._sides(piece)
        return list(dict.fromkeys([*below, piece]))

    def _sides(self, box: Piece) -> list[Piece]:
        parts = zip(box.predictors, box.place, box.cuts, strict=True)
        indicator = self.study.plain.is_indicator
        return [Piece("step", (j,), (t,), (cut,)) for j, t, cut in parts if not indicator[t]]

    def _make(self, piece: Piece) -> np.ndarray:
        nothing = np.empty((len(self.sample), 0))
        if piece.kind == "line":
            coding, (block,) = self.study.stated, piece.place
            encoded = coding.blocks[block].encode(coding.columns(block, self.sample.values))
            return (encoded - coding.mean[coding.spans[block]]) / coding.sd[coding.spans[block]]
        if piece.kind == "trend":
            time = np.asarray(self.sample.moment, dtype=float)[:, None]
            return _apart(np.hstack([time, time**2]), nothing)
        if piece.kind == "pair":
            products = [np.multiply(*map(form, piece.place)) for form in (self.ranked, self.term)]
            return _apart(np.column_stack(products), nothing)
        if piece.kind == "box":
            sides = self.above(piece)
            return _apart(sides.prod(axis=1, keepdims=True), sides)
        if piece.kind == "cross":
            return self._cross(*piece.predictors)
        (j,) = piece.predictors
        if piece.kind == "step":
            return _apart(self.above(piece), self._main(j))
        first = self.study.plain.spans[j].start
        score = self.ranked(first)[:, None]
        if piece.kind == "curve":
            return _apart(self._hinges(j), self.columns(self.lines[j]))
        powers = [score**2, score**3, self.term(first)[:, None] ** 2]
        between = np.maximum(score - np.append(_OUTER_HINGES, _HINGES[1:] - 0.375), 0)
        return _apart(np.hstack([*powers, between]), self._main(j))

    def _hinges(self, j: int) -> np.ndarray:
        score = self.ranked(self.study.plain.spans[j].start)[:, None]
        return np.hstack([score, np.maximum(score - _HINGES, 0)])

    def tested(self, piece: Piece) -> np.ndarray:
        """A curve or a pair in normal scores alone. A few far values would weaken its test."""
        if piece.kind == "curve":
            columns = self._hinges(*piece.predictors)
        elif piece.kind == "pair":
            columns = np.multiply(*map(self.ranked, piece.place))[:, None]
        else:
            return self.columns(piece)
        return _apart(columns, columns[:, :0])

    def above(self, piece: Piece) -> np.ndarray:
        """For each term of a step or box, 1 in the rows above its cut."""
        cuts = zip(piece.place, piece.cuts, strict=True)
        return np.column_stack([1.0 * (self.term(term) > cut) for term, cut in cuts])

    def _main(self, j: int) -> np.ndarray:
        pieces = [self.lines[j], *([self.curves[j]] if j in self.curves else [])]
        return np.hstack([self.columns(piece) for piece in pieces])

    def _cross(self, j: int, k: int) -> np.ndarray:
        first, second = self._main(j), self._main(k)
        if first.shape[1] * second.shape[1] > MOST_CROSSED_COLUMNS:
            return first[:, :0]
        products = [column[:, None] * second for column in first.T]
        for top, bottom in ((j, k), (k, j)):
            if {top, bottom} <= self.curves.keys() and (divisor := self._amount(bottom)).min() > 0:
                products.append((self._amount(top) / divisor)[:, None])
        return _apart(np.hstack(products), np.hstack([first, second]))

    def _amount(self, j: int) -> np.ndarray:
        plain = self.study.plain
        first = plain.spans[j].start
        return self.term(first) + plain.mean[first] / plain.sd[first]

    def term(self, term: int) -> np.ndarray:
        plain = self.study.plain
        j = int(plain.block_of[term])
        encoded = plain.blocks[j].encode(plain.columns(j, self.sample.values))
        return (encoded[:, term - plain.spans[j].start] - plain.mean[term]) / plain.sd[term]

    def ranked(self, term: int) -> np.ndarray:
        """A number's normal scores, which no outlier or change of scale can move."""
        if term not in self._scores:
            column = self.term(term)
            if not self.study.plain.is_indicator[term]:
                # Rounded, so that a filled gap which equals a value ties with it in any unit.
                column = ndtri(rankdata(column.round(10)) / (len(column) + 1))
            self._scores[term] = column
        return self._scores[term]

    def in_order(self, term: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows by rising value, and the places among them after which the value rises."""
        if term not in self._orders:
            order = np.argsort(self.ranked(term), kind="stable").astype(np.int32)
            rises = np.flatnonzero(np.diff(self.ranked(term)[order])).astype(np.int32)
            self._orders[term] = order, rises
        return self._orders[term]

    @cached_property
    def paired_scores(self) -> np.ndarray:
        return np.array([self.ranked(term) for term in self.paired.tolist()])

    @cached_property
    def is_clustered(self) -> bool:
        return len(np.unique(self.sample.cluster)) < len(self.sample)


def whitener(gram: np.ndarray, size: float | None = None) -> np.ndarray:
    """The map to uncorrelated columns of length 1. It drops what is tiny beside `size`."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-7 * (values.max(initial=0) if size is None else size)
    return vectors[:, kept] / np.sqrt(values[kept])


def _apart(columns: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What is left of `columns` once a constant and `known` are taken out."""
    rows, count = known.shape
    both = np.empty((rows, count + columns.shape[1]), order="F")
    both[:, :count], both[:, count:] = known, columns
    both -= both.mean(axis=0)
    gram = both.T @ both / rows
    basis = whitener(gram[:count, :count])
    left = np.vstack([-basis @ (basis.T @ gram[:count, count:]), np.eye(columns.shape[1])])
    left /= np.maximum(np.sqrt(np.diag(gram)[count:]), 1e-9)
    return ((left @ whitener(left.T @ gram @ left, 1.0)).T @ both.T).T
