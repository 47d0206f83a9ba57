"""One fitted GLM, and its predictions."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from modeldossier.families.family import Family
from modeldossier.models.glm.objective import back_transform
from modeldossier.models.model import Model
from modeldossier.models.replacement import Replacement, Replacer
from modeldossier.sample import Sample
from modeldossier.terms.block import Block
from modeldossier.terms.coding import Coding


@dataclass(frozen=True)
class Glm(Model):
    name: str = field(default="glm", init=False)
    label: str = field(default="GLM", init=False)
    family: Family
    coding: Coding[Block]
    strength: float
    """Lambda."""
    scaled: np.ndarray
    """(1 + terms, K): the linear predictor at the means, then the coefficients per SD."""

    @property
    def per_sd(self) -> np.ndarray:
        return self.scaled[1:]

    @property
    def original(self) -> np.ndarray:
        """The intercept and coefficients in original units."""
        return back_transform(self.scaled, self.coding.mean, self.coding.sd)

    @property
    def selected(self) -> np.ndarray:
        """Whether each predictor has a nonzero term."""
        return self.coding.largest(np.abs(self.per_sd).max(axis=1)) > 0

    @cached_property
    def active_blocks(self) -> list[int]:
        return np.unique(self.coding.block_of[self.per_sd.any(axis=1)]).tolist()

    def slopes(self, block: int) -> np.ndarray:
        """One block's coefficients, in original units."""
        span = self.coding.spans[block]
        return self.per_sd[span] / self.coding.sd[span, None]

    def effect(self, block: int, values: np.ndarray) -> np.ndarray:
        """(rows, K): what a block adds to the linear predictor at the means."""
        coding = self.coding
        mean = coding.mean[coding.spans[block]]
        return coding.blocks[block].effect(coding.columns(block, values), self.slopes(block), mean)

    def contribution(self, predictor: int, values: np.ndarray) -> np.ndarray:
        """The effects of all the blocks that depend on one predictor."""
        return np.sum([self.effect(b, values) for b in self.coding.blocks_of([predictor])], axis=0)

    def eta(self, sample: Sample) -> np.ndarray:
        eta = self.scaled[0] + sample.offset[:, None]
        for block in self.active_blocks:
            eta += self.effect(block, sample.values)
        return eta

    def predict(self, sample: Sample, threads: int = 1) -> np.ndarray:
        return self.family.mean(self.eta(sample))

    def with_baseline(self, rows: Sample) -> "Glm":
        """Under censoring, with the intercept and timing of the rows that it was fitted to."""
        if not self.family.is_censored:
            return self
        level, timing = self.family.baseline(rows, self.predict(rows))
        scaled = np.vstack([self.scaled[0] + np.log(level), self.per_sd])
        return replace(self, scaled=scaled, timing=timing)

    def replacer(self, job: Replacement) -> Replacer:
        """Update the linear predictor, since most blocks do not change."""
        eta, values, active = self.eta(job.sample), job.sample.values, set(self.active_blocks)
        lent, mixed = {}, {}
        for index, members in enumerate(job.sets):
            blocks = [b for b in self.coding.blocks_of(members) if b in active]
            # A block that reads only these predictors brings its effect along from the donor.
            whole = [b for b in blocks if set(self.coding.inputs[b]) <= set(members)]
            if blocks:
                lent[index] = sum((self.effect(b, values) for b in whole), np.zeros_like(eta))
                mixed[index] = [b for b in blocks if b not in whole]

        def predict(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            base = self.family.mean(eta[rows])
            shape = (len(base), len(job.sets), job.donors.shape[2], eta.shape[1])
            after = np.broadcast_to(base[:, None, None], shape).copy()
            for index, part in lent.items():
                change = part[job.lenders(rows, index)] - part[rows, None]
                for b in mixed[index]:
                    change += self.effect(b, job.values(rows, index)).reshape(change.shape)
                    change -= self.effect(b, values[rows])[:, None]
                after[:, index] = self.family.mean(eta[rows, None] + change)
            return base, after

        return predict
