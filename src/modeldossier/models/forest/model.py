"""The random forest as a model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from modeldossier.config.analysis import ForestOptions
from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.models.forest.detours import NO_SET, add_replacements
from modeldossier.models.forest.growing import Nursery
from modeldossier.models.forest.hazards import Stretch, calibrate
from modeldossier.models.forest.stand import Stand
from modeldossier.models.forest.trees import find_leaves
from modeldossier.models.model import Model
from modeldossier.models.replacement import Replacement, Replacer
from modeldossier.parallel import thread_map
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.study import Study
from modeldossier.wording import counted, percent

FLOOR = 0.01
"""Under the log link, predicted rates are kept above this share of the training mean."""
REFIT_TREE_SHARE, FEWEST_REFIT_TREES = 1 / 25, 10


@dataclass(frozen=True)
class Forest(Model):
    probability_floor = 1e-3

    stand: Stand
    leaf_was_chosen: bool
    """Whether the training rows chose the size of a leaf, and not the config."""
    stretch: Stretch | None = None
    """Under censoring, what turns its rates into cumulative hazards."""

    def rates(self, sample: Sample, threads: int = 1) -> np.ndarray:
        """(rows, K), before any floor."""

        def block(codes: np.ndarray) -> np.ndarray:
            rows = np.arange(len(codes), dtype=np.uint32)
            total = np.zeros((len(codes), len(self.stand.mean_rate)))
            for tree, view in self.stand.views(codes):
                total += tree.value.take(find_leaves(tree.nodes, view, rows), axis=0)
            return total / len(self.stand.trees)

        blocks = np.array_split(
            self.stand.ranks.codes(sample.values), threads * -(-len(sample) // 16_000)
        )
        return np.vstack(thread_map(block, blocks, threads))

    def floored(self, rates: np.ndarray) -> np.ndarray:
        return self.family.floored(rates, FLOOR * self.stand.mean_rate)

    def expected(self, rates: np.ndarray, sample: Sample) -> np.ndarray:
        if self.stretch:
            return self.family.expected(self.stretch(self.floored(rates)), sample)
        if sample.shift is not None and self.family.has_classes:
            # No offset could move a probability of exactly 0 or 1.
            mean, floor = self.stand.mean_rate, self.probability_floor
            rates = np.clip(rates, floor * mean, 1 - floor * (1 - mean))
        return self.family.expected(self.floored(rates), sample)

    def predict(self, sample: Sample, threads: int = 1) -> np.ndarray:
        return self.expected(self.rates(sample, threads), sample)

    def replacer(self, job: Replacement) -> Replacer:
        """Walk only the detours that a donor causes."""
        codes = self.stand.ranks.codes(job.sample.values)
        donors = np.ascontiguousarray(job.donors, dtype=np.uint32)
        set_of = np.full(codes.shape[1], NO_SET)
        for index, members in enumerate(job.sets):
            set_of[list(members)] = index

        def predict(block: slice) -> tuple[np.ndarray, np.ndarray]:
            rows = everyone = np.arange(block.start, block.stop, dtype=np.uint32)
            base, voters = (
                np.zeros((len(rows), len(self.stand.mean_rate))),
                np.zeros((len(rows), 1)),
            )
            change = np.zeros((len(rows), len(job.sets), donors.shape[2], base.shape[1]))
            for tree, view in self.stand.views(codes):
                if job.training_rows is None:
                    voters += 1
                else:
                    unseen = tree.unseen(job.training_rows[block])
                    rows = everyone[unseen]
                    voters[:, 0] += unseen
                add_replacements(
                    tree.nodes, tree.value, view, rows, block.start, set_of, donors, base, change
                )
            # A row that every tree saw gets the mean, and so carries no evidence.
            base = np.where(voters > 0, base / np.maximum(voters, 1), self.stand.mean_rate)
            change /= np.maximum(voters, 1)[:, None, None]
            change += base[:, None, None]
            sample = job.sample.outcomes(everyone)
            return self.expected(base, sample), self.expected(change, sample)

        return predict

    def refit(self, study: Study, rows: Sample, rng: np.random.Generator) -> "Forest":
        """With the same settings. Fewer trees add noise, which only widens the rank ranges."""
        stand, coding = self.stand, study.relearn(study.plain, rows)
        options = ForestOptions(candidates=stand.candidates, max_rows=max(stand.rows_per_tree, 100))
        trees = max(round(len(stand.trees) * REFIT_TREE_SHARE), FEWEST_REFIT_TREES)
        nursery = Nursery(self.family, coding, rows, options)
        return replace(self, stand=nursery.grow(trees, stand.min_leaf, rng, 1)).with_baseline(rows)

    def with_baseline(self, rows: Sample) -> "Forest":
        """Under censoring, calibrated on the rows that it was grown on. A refit keeps its power."""
        if not self.family.is_censored:
            return self
        power = self.stretch.power if self.stretch else None
        stretch, timing = calibrate(self.family, self.stand, rows, power)
        return replace(self, stretch=stretch, timing=timing)

    def facts(self) -> Mapping[str, object]:
        stand = self.stand
        return {
            "trees": len(stand.trees),
            "min_leaf": stand.min_leaf,
            "candidates": stand.candidates,
        }

    def disclosures(self, study: Study, predicted: np.ndarray) -> Iterator[Disclosure]:
        chosen = ", a size chosen on the training rows" if self.leaf_was_chosen else ""
        text = (
            f"The forest has {len(self.stand.trees):,} trees, tries "
            f"{counted(self.stand.candidates, 'predictor')} at each split, and keeps at least "
            f"{counted(self.stand.min_leaf, 'row')} in a leaf{chosen}. It sees the same pooled "
            "levels as the GLM, and each tree orders them by the outcome in its own rows."
        )
        yield Disclosure("forest", "model", "note", text)
        if self.stretch:
            text = (
                "The forest allows for censoring: its trees compare each row's event with the "
                "average hazard over that row's own follow-up. Its risks come from a Cox model on "
                f"the log of its out-of-bag rates, whose slope is {self.stretch.power:g}. So it "
                "assumes proportional hazards too."
            )
            yield Disclosure("forest_censoring", "model", "note", text)
        if self.stand.rows_per_tree < len(study.train):
            text = (
                f"Each tree draws about {self.stand.rows_per_tree:,} of the {len(study.train):,} "
                "training rows."
            )
            yield Disclosure("forest_rows", "model", "note", text)
        if self.family.has_classes:
            floor = self.probability_floor
            floored = ((predicted < floor) | (predicted > 1 - floor)).any(axis=1)
            how = f"In its deviance only, the forest's probabilities are kept {floor} from 0 and 1"
        else:
            floored = predicted == self.expected(np.full(1, -np.inf), study.test)
            share = percent(FLOOR)
            how = f"The forest's predicted rates are floored at {share} of the training mean"
        if count := int(floored.sum()):
            rows = counted(count, f"{study.held} row")
            text = f"{how}. That affects {rows} of {len(predicted):,}."
            yield Disclosure("forest_floor", "model", "note", text)


def grow_forest(study: Study, config: Config, threads: int = 1) -> Forest:
    options = config.forest
    nursery = Nursery(study.family, study.plain, study.train, options)
    min_leaf = options.min_leaf or nursery.best_leaf(config.seed, threads)
    stand = nursery.grow(options.trees, min_leaf, stream(config.seed, "forest"), threads)
    forest = Forest("forest", "forest", study.family, stand, leaf_was_chosen=not options.min_leaf)
    return forest.with_baseline(study.train)
