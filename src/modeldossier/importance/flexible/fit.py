"""A GLM with no lasso penalty, and a test of any columns against the rest of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from modeldossier.families.family import Family
from modeldossier.importance.flexible.pieces import Piece, Pieces, whitener
from modeldossier.importance.own_value import dispersion
from modeldossier.intervals import effective_units
from modeldossier.models.glm.newton import LOOSE, Newton
from modeldossier.models.glm.objective import Bounds, Objective
from modeldossier.sample import Sample

PRIOR_SD = 2.0
"""Of a coefficient per SD. So light a ridge only keeps the fit finite under separation."""


@dataclass(frozen=True)
class Tested:
    p: float
    size: float
    """The chi-squared statistic, over what chance gives for one degree of freedom."""
    direction: np.ndarray
    """By row: the tested columns' fitted effect, less all that the other columns can supply."""


@dataclass(frozen=True)
class Fit:
    sample: Sample
    objective: Objective
    pieces: tuple[Piece, ...]
    piece_of: np.ndarray
    """Each column's piece, and -1 for the intercept."""
    coefficients: np.ndarray

    @classmethod
    def of(cls, family: Family, sample: Sample, source: Pieces, pieces: Sequence[Piece]) -> "Fit":
        parts = [source.columns(piece) for piece in pieces]
        piece_of = np.repeat(np.arange(-1, len(parts)), [1, *(part.shape[1] for part in parts)])
        matrix = np.empty((len(sample), len(piece_of) - 1), order="F")
        for index in range(len(parts)):
            matrix[:, piece_of[1:] == index] = parts.pop(0)
        objective = Objective.of(family, matrix, sample)
        empty = cls(sample, objective, tuple(pieces), piece_of, objective.null)
        return empty.without(np.zeros(len(piece_of), dtype=bool))

    def without(self, dropped: np.ndarray) -> "Fit":
        """Fit again, with the columns in a mask held at zero."""
        objective, free = self.objective, ~dropped[:, None]
        strength = 1e-9 if objective.family.least_squares else 1 / (self.sample.size * PRIOR_SD**2)
        ridge = strength * (self.piece_of >= 0)[:, None]
        bounds = Bounds(np.zeros_like(ridge), ridge, free, free)
        solved = Newton(objective).solve(bounds, self.coefficients, LOOSE)
        return replace(self, coefficients=solved)

    def columns_of(self, pieces: Sequence[bool]) -> np.ndarray:
        """From a mask of pieces to a mask of columns."""
        return np.append(np.array(pieces, dtype=bool), False)[self.piece_of]

    def effect(self, columns: np.ndarray) -> np.ndarray:
        return self.objective.design[:, columns] @ self.coefficients[columns, 0]

    @cached_property
    def mean(self) -> np.ndarray:
        return self.objective.fitted(self.coefficients)

    @cached_property
    def residual(self) -> np.ndarray:
        """Each row's weighted score."""
        return self.sample.weights * self.objective.score(self.mean)[:, 0]

    @cached_property
    def weights(self) -> np.ndarray:
        """Each row's Fisher information."""
        return self.sample.weights * self.objective.curvature(self.mean, fisher=True)[:, 0]

    def informed(self, columns: np.ndarray) -> np.ndarray:
        """How far the weighted scores fall as each column is added to the linear predictor."""
        found = columns * self.weights[:, None]
        if sets := self.objective.risk_sets:
            # The baseline hazard follows, and takes up part of the change.
            found -= self.sample.weights[:, None] * sets.expected_means(self.mean[:, 0], columns)
        return found

    @cached_property
    def gram(self) -> np.ndarray:
        every = np.arange(len(self.piece_of))
        gram = self.objective.hessian(self.mean, every, fisher=True) * self.sample.weights.sum()
        return gram + 1e-10 * gram[0, 0] * np.eye(len(gram))

    @cached_property
    def floor(self) -> float:
        """The variance that the family implies. A few rows with no event would show almost none."""
        family, rows = self.objective.family, len(self.sample)
        lost = 0 if family.has_classes else len(self.gram)
        mean = self.objective.expected(self.mean)
        return dispersion(family, self.sample, mean) * rows / max(rows - lost, 1)

    @cached_property
    def groupings(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each grouping, numbered from 0, and by how much fitting has shrunk each cluster's sum."""
        found = []
        for grouping in self.sample.groupings:
            cluster = np.unique(grouping, return_inverse=True)[1]
            count, spent = int(cluster.max()) + 1, float(len(self.gram))
            if count < len(cluster):
                # A column costs the clusters a degree of freedom as far as it varies between them.
                sums = totals(self.objective.design, self.weights, cluster)
                sums /= np.sqrt(np.bincount(cluster, self.weights) + 1e-300)[:, None]
                spent = float(np.trace(np.linalg.solve(self.gram, sums.T @ sums)))
            # A large cluster pulls the whole fit toward itself, more than the average one does.
            kept = np.maximum(
                1 - spent * np.bincount(cluster, self.weights) / self.weights.sum(), 0.25
            )
            usual = max(1 - spent / count, 0.25)
            found.append((cluster, np.maximum(usual / kept, 1) / np.sqrt(usual)))
        return found

    def apart(self, columns: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """What is left of `columns` once those of the fit in the mask `kept` are taken out."""
        design = self.objective.design
        slopes = design.T @ self.informed(columns)
        slopes[kept] = np.linalg.solve(self.gram[np.ix_(kept, kept)], slopes[kept])
        slopes[~kept] = 0
        left = columns - design @ slopes
        if self.objective.risk_sets:
            left -= self.weights @ left / self.weights.sum()
        return left

    def test(
        self,
        tested: np.ndarray,
        dropped: np.ndarray,
        more: np.ndarray | None = None,
        *,
        wary: bool = False,
    ) -> Tested:
        """A score test of the columns `tested`, given those not `dropped` and any `more`.

        The statistic is the model's own, and its distribution comes from the sandwich, as in Rao
        and Scott (1984). That holds even with more columns than clusters. If `wary`, the tested
        columns' own fit stays in the residuals, so that bending toward a few rows proves nothing.
        """
        residual = self.residual
        columns = self.apart(tested, ~dropped)
        if more is not None:
            others = self._whitened(self.apart(more, ~dropped), more)
            columns -= others @ (others.T @ self.informed(columns))
            residual = residual - self._fall(others @ (residual @ others))
        columns = self._whitened(columns, tested)
        scores = (residual + self._fall(self.effect(dropped))) @ columns
        if not scores.any():
            return Tested(1.0, 0.0, np.zeros(len(residual)))
        fitted = residual + self._fall(columns @ (scores * wary - residual @ columns))
        total, terms, df = self._spread(columns, fitted)
        if self.objective.risk_sets and not wary:
            # Hazards are so skewed that one step toward a large effect can overshoot, and leave
            # more spread than the robust score test of Lin and Wei (1989) has without any step.
            total, terms, df = min((total, terms, df), self._spread(columns, residual))
        ratio = scores @ scores / max(total, len(scores) * self.floor, 1e-300)
        return Tested(float(fdtrc(terms, df, ratio)), ratio * terms, columns @ scores)

    def _fall(self, effect: np.ndarray) -> np.ndarray:
        return self.informed(effect[:, None])[:, 0]

    def _whitened(self, columns: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Uncorrelated, with an information of 1 each. What the others determine is dropped."""
        size = float((self.weights @ before**2).max(initial=0))
        return columns @ whitener(columns.T @ self.informed(columns), size)

    def _against_risk_sets(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Under censoring a row counts by how it differs from the others that were at risk with it.

        These are the columns less those rows' means, and the rest of each row's score residual.
        """
        sets, relative = self.objective.risk_sets, self.mean[:, 0]
        assert sets
        expected = np.maximum(sets.expected(relative), 1e-300)[:, None]
        means = sets.expected_means(relative, columns) / expected
        taken = self.sample.weights[:, None] * sets.baseline_scores(relative, columns)
        return columns - means, means * self.residual[:, None] - taken

    def _spread(self, columns: np.ndarray, residual: np.ndarray) -> tuple[float, float, float]:
        """The scores' summed variance, their effective number, and its degrees of freedom."""
        found, rest = [], None
        if self.objective.risk_sets:
            columns, rest = self._against_risk_sets(columns)
        leverage = self.weights * (columns**2).sum(axis=1)
        for cluster, inflation in self.groupings:
            sums = totals(columns, residual, cluster)
            if rest is not None:
                sums += totals(rest, np.ones(len(rest)), cluster)
            # As in the jackknife: a cluster pulls the fit toward itself, which shrinks its sum.
            along = self.weights * (columns * sums[cluster]).sum(axis=1) ** 2
            pull = np.bincount(cluster, along) / ((sums**2).sum(axis=1) + 1e-300)
            sums *= (inflation / (1 - np.minimum(pull, 0.9)))[:, None]
            total = float((sums**2).sum()) + 1e-300
            # Satterthwaite's numbers: of equal scores, and of clusters with equal leverage.
            terms = 1 / max(((sums.T @ sums / total) ** 2).sum(), 1 / columns.shape[1])
            df = max(effective_units(leverage, cluster) - 1, 1)
            found.append((total, float(terms), df))
        total, terms, df = max(found)
        if len(found) > 1:
            # Each row's own square is in both sums (Cameron, Gelbach and Miller 2011).
            lesser = max(min(found)[0] - residual**2 @ (columns**2).sum(axis=1), 0)
            df = (total + lesser) ** 2 / (total**2 / df + lesser**2 / min(found)[2])
            total += lesser
        return total, terms, df


def totals(columns: np.ndarray, weights: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """(clusters, columns)."""
    return np.column_stack([np.bincount(cluster, column * weights) for column in columns.T])
