"""All that a measure can use besides its model. What several need is made once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from modeldossier.config.schema import Config
from modeldossier.evaluation.held_out import averaged
from modeldossier.evaluation.performance import shuffled_rows
from modeldossier.importance.donors import Conditioner, Donors, random_donors, singly
from modeldossier.importance.halves import HalfSample
from modeldossier.importance.shuffling import shuffle
from modeldossier.importance.tree_rules.fitting import TreeRuleFits
from modeldossier.intervals import Estimate
from modeldossier.models.by_fold import by_repeat
from modeldossier.models.model import Model
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.sampling import at_most, rows_at_most
from modeldossier.study.study import Study
from modeldossier.terms.ranks import Ranks

_CONDITIONING_ROWS = 20_000


@dataclass(frozen=True)
class Bench:
    study: Study
    config: Config
    threads: int = 1
    halves: Sequence[HalfSample] = ()
    tree_rules: Mapping[str, TreeRuleFits] = field(default_factory=dict)
    """By model."""
    cutoffs: Mapping[str, float | None] = field(default_factory=dict)
    """The classes that the tree rules are reported for, each with its cutoff if one is given."""

    @cached_property
    def shuffled(self) -> np.ndarray:
        return shuffled_rows(self.study, self.config)

    @cached_property
    def test(self) -> Sample:
        """The held-out rows to shuffle. With no hold-out, only `shuffle` may score them."""
        return self.study.test.take(self.shuffled)

    def shuffle(
        self, model: Model, sets: Sequence[Sequence[int]], donors: Donors
    ) -> tuple[Estimate, float]:
        """Each set's rise in the held-out loss, and the baseline that it rose from."""
        found = [
            shuffle(each, self.test, sets, donors, self.threads)
            for each in by_repeat(self.study, model, self.shuffled)
        ]
        rises, baselines = zip(*found, strict=True)
        return averaged(self.study, rises, bool(model.by_fold)), float(np.mean(baselines))

    @cached_property
    def donors(self) -> Donors:
        """For `test`. Every model gets the same shuffles."""
        rng = stream(self.config.seed, "permutation")
        return random_donors(self.test, self.config.permutation.repeats, rng)

    @cached_property
    def conditioner(self) -> Conditioner:
        train = self.study.train
        rows = at_most(train, _CONDITIONING_ROWS, stream(self.config.seed, "conditioning"))
        return Conditioner(Ranks.learn(self.study.plain, train), rows)

    @cached_property
    def conditional_donors(self) -> Donors:
        sets, rng = singly(len(self.study.names)), stream(self.config.seed, "conditional")
        return self.conditioner.donors(self.test, sets, self.config.permutation.repeats, rng)


def evidence_rows(study: Study, config: Config) -> np.ndarray:
    """The positions of the training rows behind resampling and the verdicts."""
    return rows_at_most(study.train, config.stability.max_rows, stream(config.seed, "evidence"))
