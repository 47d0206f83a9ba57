"""Permutation importance on the test rows: plain, grouped and conditional, for any model."""

import numpy as np

from modeldossier.importance.bench import Bench
from modeldossier.importance.donors import singly
from modeldossier.importance.halves import Half
from modeldossier.importance.measure import Measure, Measured, Ranking
from modeldossier.importance.own_value import out_of_bag_test
from modeldossier.importance.shuffling import shuffle
from modeldossier.intervals import Estimate
from modeldossier.models.forest.model import Forest
from modeldossier.models.model import Model


class Permutation(Measure[Model]):
    name = "permutation"
    title = "Permutation"
    question = "How much worse does this fitted model predict when the predictor is shuffled?"
    rows = "{held} rows"
    scale = "rise in {loss}"
    limit = (
        "It shows what the model relies on, not what a refit would miss. Shuffling a correlated "
        "predictor makes rows that do not occur."
    )
    is_core = True
    step = "permutation"

    def compute(self, model: Model, bench: Bench) -> Measured:
        names = bench.study.names
        rise, baseline = bench.shuffle(model, singly(len(names)), bench.donors)
        ranking = Ranking(self, model.name, names, rise.value, rise)
        return Measured([ranking], baselines={model.name: baseline})

    def on_half(self, refitted: Model, half: Half) -> np.ndarray:
        sets = singly(half.other.values.shape[1])
        return shuffle(refitted, half.other, sets, half.donors)[0].value


class GroupedPermutation(Measure[Model]):
    name = "permutation_grouped"
    title = "Grouped permutation"
    question = "How much worse does the model predict when a whole group is shuffled together?"
    rows = "{held} rows"
    scale = "rise in {loss}"
    limit = "It can't divide the credit within a group."
    step = "permutation"

    def compute(self, model: Model, bench: Bench) -> Measured:
        study = bench.study
        if not study.groups:
            reason = "no predictors are correlated enough to form a group, and none was named"
            return self.not_computed(model, reason)
        # Correlated groups never overlap, so they share one pass. Named ones may.
        passes = [study.correlation.groups, *((group,) for group in study.named_groups)]
        found = [
            bench.shuffle(model, [g.members for g in groups], bench.donors)[0]
            for groups in passes
            if groups
        ]
        values, se = (np.concatenate([getattr(e, part) for e in found]) for part in ("value", "se"))
        names, estimate = [group.name for group in study.groups], Estimate(values, se, found[0].df)
        return Measured([Ranking(self, model.name, names, values, estimate, of_groups=True)])


class ConditionalPermutation(Measure[Model]):
    name = "permutation_conditional"
    title = "Conditional permutation"
    question = (
        "What does the model gain from the part of the predictor that the others can't supply?"
    )
    rows = "{held} rows"
    scale = "rise in {loss}"
    limit = (
        "A predictor with a close stand-in scores near zero, however strong their shared signal."
    )
    step = "conditional"

    def compute(self, model: Model, bench: Bench) -> Measured:
        """The same shuffle of a forest's out-of-bag rows is its test for the verdicts."""
        names, donors = bench.study.names, bench.conditional_donors
        rise = bench.shuffle(model, singly(len(names)), donors)[0]
        tests = {model.name: out_of_bag_test(model, bench)} if isinstance(model, Forest) else {}
        return Measured([Ranking(self, model.name, names, rise.value, rise)], tests=tests)
