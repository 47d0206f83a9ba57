"""Groups of predictors that carry the same information."""

from dataclasses import dataclass

import numpy as np

from modeldossier.data.coding import Coding
from modeldossier.data.sample import Sample

# A correlation matrix's eigenvalue below this is an exact dependence, up to rounding.
EXACT = 1e-10


@dataclass(frozen=True)
class Group:
    name: str
    members: tuple[int, ...]
    kind: str


@dataclass(frozen=True)
class Correlation:
    threshold: float
    pairs: tuple[tuple[int, int, float], ...]
    """Two predictors and their association, strongest first."""
    groups: tuple[Group, ...]
    dependences: tuple[tuple[int, ...], ...]
    """Sets of predictors whose terms are exactly linearly dependent."""
    redundant: np.ndarray
    """Whether the other predictors determine each one exactly."""
    joint: bool
    """Whether there were enough rows to look for dependence among several columns."""

    def group_of(self, predictor: int) -> Group | None:
        return next((group for group in self.groups if predictor in group.members), None)


def find_correlation(sample: Sample, coding: Coding, threshold: float) -> Correlation:
    """Link predictors by association, by association given the rest, or by exact dependence."""
    scaled = coding.scaled(sample.values)
    scaled *= np.sqrt(sample.weights / sample.weights.sum())[:, None]
    matrix, rows = scaled.T @ scaled, len(sample)
    # A numeric predictor's association is that of its values, not of where they are missing.
    main = [
        slice(span.start, span.start + 1) if recipe.slots is None else span
        for recipe, span in zip(coding.recipes, coding.spans, strict=True)
    ]
    association = _association(matrix, main, rows)
    strong = association >= min(threshold, 1 - EXACT)
    size = np.array([span.stop - span.start for span in coding.spans])
    exact = association > 1 - EXACT
    redundant = (exact & (size[:, None] <= size)).any(axis=1)
    linked, joint = strong.copy(), rows > len(matrix) + 1
    if joint:
        eigenvalues, vectors = np.linalg.eigh(matrix)
        null = vectors[:, eigenvalues < EXACT]
        if null.size:
            starts = [span.start for span in coding.spans]
            exact |= _block_sums((null @ null.T) ** 2, starts) > 1e-12
            redundant = (
                np.array([np.linalg.matrix_rank(null[span], tol=1e-6) for span in coding.spans])
                == size
            )
        if rows > 2 * len(matrix) + 20:
            precision = (vectors / (np.abs(eigenvalues) + 1e-6)) @ vectors.T
            linked |= _association(precision, coding.spans, rows - len(matrix)) >= threshold
    np.fill_diagonal(exact, False)
    groups = []
    for members in _components(linked | exact):
        names = [coding.names[j] for j in members]
        shown = names if len(names) <= 4 else [*names[:2], f"{len(names) - 2} more"]
        kind = "dependent" if exact[members].any() else "correlated"
        groups.append(Group(" + ".join(shown), tuple(members), kind))
    first, second = np.nonzero(np.triu(strong, 1))
    strength = np.where(association[first, second] > 1 - EXACT, 1.0, association[first, second])
    order = np.argsort(-strength.round(12), kind="stable")
    pairs = zip(*(array[order].tolist() for array in (first, second, strength)), strict=True)
    dependences = tuple(map(tuple, _components(exact)))
    return Correlation(threshold, tuple(pairs), tuple(groups), dependences, redundant, joint)


def _block_sums(matrix: np.ndarray, starts: list[int]) -> np.ndarray:
    if len(starts) == len(matrix):
        return matrix
    return np.add.reduceat(np.add.reduceat(matrix, starts, axis=0), starts, axis=1)


def _association(matrix: np.ndarray, spans: list[slice], rows: int) -> np.ndarray:
    """The root mean squared canonical correlation of each pair of blocks.

    That is |r| for two numbers, the correlation ratio for a number and a factor, and Cramér's V
    for two factors. The last two are reduced by what chance gives to many levels.
    """
    terms = np.concatenate([np.arange(span.start, span.stop) for span in spans])
    size = np.array([span.stop - span.start for span in spans])
    starts = (np.cumsum(size) - size).tolist()
    scale = np.sqrt(matrix[terms, terms])
    white = matrix[np.ix_(terms, terms)] / scale / scale[:, None]
    for j in np.flatnonzero(size > 1):
        block = slice(starts[j], starts[j] + size[j])
        eigenvalues, vectors = np.linalg.eigh(white[block, block])
        root = vectors / np.sqrt(np.maximum(eigenvalues, EXACT))
        white[block] = root.T @ white[block]
        white[:, block] = white[:, block] @ root
    squared = _block_sums(np.square(white, out=white), starts)
    for j in np.flatnonzero(size > 1):
        most = np.minimum(size, size[j])
        chance = np.minimum(size * size[j] / (rows - 1), 0.99 * most)
        # Pairs with an earlier factor were adjusted on its turn.
        todo = (size == 1) | (np.arange(len(size)) > j)
        squared[j, todo] = squared[todo, j] = ((squared[j] - chance) / (most - chance))[todo]
    np.fill_diagonal(squared, 0)
    return np.sqrt(np.clip(squared, 0, 1, out=squared), out=squared)


def _components(linked: np.ndarray) -> list[list[int]]:
    """Connected sets of two or more. Written out because importing scipy.sparse takes 0.2 s."""
    unseen, found = linked.any(axis=1), []
    while unseen.any():
        members = np.arange(len(linked)) == np.argmax(unseen)
        while (reached := linked[members].any(axis=0) & ~members).any():
            members |= reached
        unseen &= ~members
        found.append(np.flatnonzero(members).tolist())
    return [members for members in found if len(members) > 1]
