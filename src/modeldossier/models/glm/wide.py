"""The GLM's loss on terms that are too many to write out for every row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from modeldossier.families.family import Family
from modeldossier.models.glm.gram import Gram
from modeldossier.models.glm.objective import Objective
from modeldossier.sample import Sample
from modeldossier.terms.tabulated import Tabulated

_DAMPING = 2e-5
"""More than single precision can take from an eigenvalue of the Hessian."""


@dataclass(frozen=True)
class Wide(Objective):
    """Its `design` has only the column of ones. Rows of weight zero are held out."""

    parts: tuple[Tabulated, ...] = ()
    starts: tuple[int, ...] = ()
    """Where each part's terms begin, and last their number."""
    gram: Gram = field(default_factory=Gram)

    @classmethod
    def over(cls, family: Family, parts: Sequence[Tabulated], sample: Sample) -> Self:
        empty = Objective.of(family, np.empty((len(sample), 0)), sample)
        moments = [part.moments(empty.weights[:, 0]) for part in parts]
        mean, variance = map(np.concatenate, zip(*moments, strict=True))
        varies = variance > 1e-24 * mean**2
        own = {
            "mean": mean,
            "sd": np.sqrt(np.where(varies, variance, 1)),
            "varies": varies,
            "null": np.vstack([empty.null, np.zeros((len(mean), sample.y.shape[1]))]),
            "parts": tuple(parts),
            "starts": tuple(np.cumsum([0, *(len(mean) for mean, _ in moments)]).tolist()),
        }
        return cls(**vars(empty) | own)

    def by_part(self, by_term: np.ndarray) -> list[np.ndarray]:
        return np.split(by_term, self.starts[1:-1])

    def eta(self, coefficients: np.ndarray) -> np.ndarray:
        slopes = coefficients[1:] / self.sd[:, None]
        eta = self.offset + (coefficients[0] - self.mean @ slopes)
        for part, own in zip(self.parts, self.by_part(slopes), strict=True):
            if own.any():
                eta += part.combined(own)
        return eta

    def gradient(self, fitted: np.ndarray) -> np.ndarray:
        pull = self.weights * self.score(fitted)
        total, sums = pull.sum(axis=0), np.vstack([part.sums(pull) for part in self.parts])
        return -np.vstack([total, (sums - self.mean[:, None] * total) / self.sd[:, None]])

    def hessian(self, fitted: np.ndarray, terms: np.ndarray, *, fisher: bool = False) -> np.ndarray:
        """Only roughly, since it steers the steps and does not decide where they end."""
        if self.y.shape[1] > 1 or self.risk_sets:
            dense = Objective(**vars(self._narrow) | {"design": self._columns(terms).T * 1.0})
            found = dense.hessian(fitted, np.arange(len(terms)))
        else:
            curvature = (self.family.curvature(fitted, fitted) * self.weights)[:, 0]
            found = self.gram.of(terms, curvature, self._columns)
        return found + _DAMPING * np.diag(found.diagonal())

    @property
    def _narrow(self) -> Objective:
        return Objective(**{name: vars(self)[name] for name in Objective.__dataclass_fields__})

    def _columns(self, terms: np.ndarray) -> np.ndarray:
        """(terms, rows), standardized. `terms` rise, and number the intercept as 0."""
        columns = np.empty((len(terms), len(self.y)), dtype=np.float32)
        columns[terms == 0] = 1
        bounds = np.searchsorted(terms - 1, self.starts)
        for index in np.flatnonzero(np.diff(bounds)):
            span = slice(bounds[index], bounds[index + 1])
            own = terms[span] - 1
            part, first = self.parts[index], self.starts[index]
            part.write_scaled(own - first, self.mean[own], self.sd[own], columns[span])
        return columns
