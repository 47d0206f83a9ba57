"""The training and test rows, with all that was learned about them before any model is fitted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.families.family import Family
from modeldossier.privacy import has_safe_mean, has_safe_spread
from modeldossier.sample import Sample
from modeldossier.study.choice import Choice
from modeldossier.study.correlation import Correlation, Group
from modeldossier.study.dependence import Dependence
from modeldossier.study.ledger import Ledger
from modeldossier.study.revealing import failing_terms, private_amounts, with_levels
from modeldossier.terms.block import Block
from modeldossier.terms.catalogue import Plain
from modeldossier.terms.coding import Coding, Kind, Layout, scale


@dataclass(frozen=True)
class Study:
    family: Family
    classes: tuple[str, ...]
    train: Sample
    test: Sample
    folds: np.ndarray
    plain: Coding[Plain]
    """The predictors as they are, one block each. The forest and the correlations use these."""
    coding: Coding[Block]
    """The GLM's terms."""
    correlation: Correlation
    named_groups: tuple[Group, ...]
    subgroups: Mapping[str, pd.Series]
    """Each test row's label, by column."""
    columns: tuple[str, ...]
    """All of the table's columns."""
    table_rows: np.ndarray
    split: str
    """A sentence on how the test rows were chosen."""
    dependence: Dependence
    units: np.ndarray
    """The unit of each of `table_rows`. Copies share one, and blocks of time play no part."""
    selected: np.ndarray
    """Which of `table_rows` the config's `rows` selects, whether or not they have an outcome."""
    draws: pd.DataFrame | None
    """Where counted rows were dealt into batches, `Batches.draws`."""
    weight_unit: float
    """What a weight of 1 in the samples is in the user's own weights."""
    min_level_rows: int
    disclosures: tuple[Disclosure, ...]
    every_total: bool = False
    """Whether the owner asked that no figure be withheld for privacy."""
    choice: Choice | None = None
    """How the GLM's terms were chosen, if the config leaves any to be."""
    is_refitted: bool = False
    """Whether the published model is fitted on the test rows too, and gives their means and SDs."""
    outer_folds: np.ndarray = field(default_factory=lambda: np.empty((0, 0), dtype=np.intp))
    """(repeats, rows): with no hold-out, the fold that holds each row out. Otherwise empty."""

    @property
    def is_cross_validated(self) -> bool:
        """Whether there is no hold-out. Then `test` is `train`, and only folds are held out."""
        return bool(len(self.outer_folds))

    @property
    def held(self) -> str:
        """What the rows behind a held-out figure are called, before the word "rows"."""
        return "held-out" if self.is_cross_validated else "test"

    @property
    def apart(self) -> Sample:
        """The rows that are not training rows."""
        return self.test.take(np.arange(0)) if self.is_cross_validated else self.test

    @property
    def every_row(self) -> Sample:
        return self.train.joined(self.apart)

    @property
    def names(self) -> list[str]:
        return self.plain.names

    @property
    def groups(self) -> tuple[Group, ...]:
        return (*self.correlation.groups, *self.named_groups)

    @property
    def output_classes(self) -> tuple[str, ...]:
        """The `class` of each of the K outputs."""
        return self.classes if self.family.per_class else ("",)

    def units_of(self, sample: Sample) -> np.ndarray:
        return self.dependence.units_of(sample, self.table_rows, self.units)

    @cached_property
    def train_ledger(self) -> Ledger:
        return self._ledger(self.train)

    @cached_property
    def test_ledger(self) -> Ledger:
        return self._ledger(self.test)

    def _ledger(self, sample: Sample) -> Ledger:
        ledger = Ledger(self.units_of(sample), private_amounts(self.family, sample))
        return with_levels(ledger, self.plain.blocks, sample, self.correlation)

    @cached_property
    def skewed_terms(self) -> np.ndarray:
        """Which of the GLM's terms have a mean and an SD that must be withheld."""
        return self._failing(has_safe_spread) & (not self.every_total)

    @cached_property
    def hides_mean(self) -> bool:
        """Whether the outcome's training mean, less the intercept, would give an outlier away."""
        if not (self.family.in_outcome_units and self.skewed_terms.any()):
            return False
        return bool((self.skewed_terms & self._failing(has_safe_mean)).any())

    def _failing(self, rule: Callable[..., bool]) -> np.ndarray:
        # A figure of all rows, less that of the training rows, is one of the test rows.
        parts = [self.train, self.test][: 1 + self.is_refitted]
        failing = [failing_terms(self.coding, part, self.units_of(part), rule) for part in parts]
        return np.any(failing, axis=0)

    @cached_property
    def stated(self) -> Coding[Block]:
        """The terms that the config itself gives. No outcome had a part in them."""
        return scale(self.choice.stated, self.train) if self.choice else self.coding

    @cached_property
    def fold_codings(self) -> list[Coding[Block]]:
        """For each fold, terms that its rows' outcomes had no part in choosing."""
        if self.choice is None:
            return [self.coding] * (self.folds.max() + 1)
        scaled = [scale(blocks, self.train) for blocks in self.choice.by_part]
        return [scaled[fold % len(scaled)] for fold in range(self.folds.max() + 1)]

    def coding_for(self, sample: Sample) -> Coding[Block]:
        """The GLM's terms as a part of the training rows would have made and chosen them."""
        return self.relearn(
            Layout(self.choice.again(sample)) if self.choice else self.coding, sample
        )

    def relearn(self, layout: Layout[Kind], sample: Sample) -> Coding[Kind]:
        """Learn a coding afresh, from the training rows or a part of them."""
        # On fewer rows the limit shrinks too, or every half-sample would pool more than the model.
        min_rows = ceil(self.min_level_rows * max(len(sample) / len(self.train), 0.5))
        return layout.relearn(sample, min_rows)
