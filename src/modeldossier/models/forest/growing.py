"""Grow a random forest from scikit-learn's trees.

The bootstrap is ours, for two reasons. It draws whole clusters. And each tree orders a factor's
levels by the outcome in its own rows, so that its out-of-bag rows stay independent of it.
Squared error on one-hot classes is Gini impurity, so regression trees serve every family. Under
censoring they split on the Poisson deviance.
"""

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from modeldossier.config.analysis import ForestOptions
from modeldossier.families.family import Family
from modeldossier.models.forest.stand import Stand, Tree
from modeldossier.models.forest.trees import find_leaves
from modeldossier.parallel import thread_map
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.terms.catalogue import Plain
from modeldossier.terms.coding import Coding
from modeldossier.terms.ranks import Ranks

LEAF_SIZES = (5, 15, 50, 150, 500)


class Nursery:
    """The rows, prepared once for all trees."""

    def __init__(
        self, family: Family, coding: Coding[Plain], sample: Sample, options: ForestOptions
    ) -> None:
        self.ranks, sample = Ranks.learn(coding, sample), family.net(sample)
        self.mean = sample.mean_rate
        events = float(np.average(sample.y[:, 0], weights=sample.weights))
        self.criterion = "poisson" if family.is_censored else "squared_error"
        # An early event has next to no exposure. So each node also gets that of one average event,
        # at the mean rate, as in R's rpart.
        self.prior = 1 / events if family.is_censored and events else 0.0
        self.codes = self.ranks.codes(sample.values)
        self.columns = np.ascontiguousarray(self.codes.T, dtype=np.float32)
        predictors = len(self.columns)
        self.candidates = min(options.candidates or max(predictors // 3, 1), predictors)
        self.rows_per_tree = min(options.max_rows, len(sample))
        groupings = (np.unique(g, return_inverse=True)[1] for g in sample.groupings)
        self.groupings = sorted(groupings, key=lambda grouping: -grouping.max())
        self.shift = self.mean if family.in_outcome_units else 0.0
        centred = sample.rate - self.shift
        self.scale = 1.0 if family.has_classes else float(np.abs(centred).mean()) or 1.0
        # Rounded, so that last bits, which move with units, never break a tie between splits.
        self.y = (centred / self.scale).astype(np.float32).astype(float)
        weights = sample.rate_weights / sample.rate_weights.mean()
        self.weights = weights.astype(np.float32).astype(float)

    def grow(self, trees: int, min_leaf: int, rng: np.random.Generator, threads: int) -> Stand:
        grown = thread_map(lambda own: self._tree(min_leaf, own), rng.spawn(trees), threads)
        return Stand(
            ranks=self.ranks,
            trees=tuple(tree for tree, _ in grown),
            impurity=np.sum([impurity for _, impurity in grown], axis=0),
            min_leaf=min_leaf,
            candidates=self.candidates,
            rows_per_tree=self.rows_per_tree,
            mean_rate=self.mean,
        )

    def _draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """How often each row is drawn, and whether it is in the bag.

        In a panel, units and periods are drawn separately (Owen's pigeonhole bootstrap, 2007), and
        a row is out of the bag only if neither its unit nor its period was drawn.
        """
        while True:
            drawn: list[np.ndarray] = []
            for grouping in self.groupings:
                clusters = int(grouping.max()) + 1
                draws = clusters if drawn else max(clusters * self.rows_per_tree // len(self.y), 1)
                times = np.bincount(rng.integers(clusters, size=draws), minlength=clusters)
                drawn.append(times[grouping])
            if (times := np.prod(drawn, axis=0)).any():
                return times, np.any(drawn, axis=0)

    def _tree(self, min_leaf: int, rng: np.random.Generator) -> tuple[Tree, np.ndarray]:
        times, seen = self._draw(rng)
        rows = np.flatnonzero(times)
        columns, y = self.columns.take(rows, axis=1), self.y[rows]
        weights = self.weights[rows] * times[rows]
        order = self._order_levels(columns, y[:, rng.integers(y.shape[1])], weights)
        learner = DecisionTreeRegressor(
            criterion=self.criterion,
            min_samples_leaf=min_leaf,
            max_features=self.candidates,
            random_state=int(rng.integers(2**31)),
        )
        with config_context(assume_finite=True, skip_parameter_validation=True):
            fitted = learner.fit(columns.T, y, weights, check_input=False).tree_
        nodes = np.column_stack([fitted.feature, fitted.threshold, fitted.children_right])
        value = self.shift + self.scale * fitted.value[:, :, 0]
        if self.prior:
            size = fitted.weighted_n_node_samples[:, None]
            value = (size * value + self.prior * self.mean) / (size + self.prior)
        tree = Tree(np.maximum(nodes, 0).astype(np.uint32), value, order, np.packbits(seen))
        return tree, fitted.compute_feature_importances(normalize=False)

    def _order_levels(self, columns: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Recode the factors in `columns` by their levels' mean outcome, all at once."""
        factors, starts = self.ranks.factors, self.ranks.starts.astype(np.intp)
        if not len(factors):
            return np.empty(0, dtype=np.uint32)
        slots = columns[factors].astype(np.intp) + starts[:-1, None]
        centred = weights * (y - np.average(y, weights=weights))
        sums, totals = (
            np.bincount(slots.ravel(), np.tile(amount, len(factors)), starts[-1])
            for amount in (centred, weights)
        )
        owner_start = np.repeat(starts[:-1], np.diff(starts))
        ranked = np.lexsort((sums / np.maximum(totals, 1e-300), owner_start))
        order = (np.argsort(ranked) - owner_start).astype(np.uint32)
        columns[factors] = order[slots]
        return order

    def best_leaf(self, seed: int, threads: int) -> int:
        """Widen the leaves for as long as a small forest's out-of-bag error falls."""
        sizes = [size for size in LEAF_SIZES if 20 * size <= self.rows_per_tree]
        best, least = LEAF_SIZES[0], np.inf
        trees = 16 if self.rows_per_tree > 10_000 else 30
        for size in sizes if len(sizes) > 1 else ():
            error = self._out_of_bag_error(self.grow(trees, size, stream(seed, "leaf"), threads))
            if error >= least:
                break
            best, least = size, error
        return best

    def _out_of_bag_error(self, stand: Stand) -> float:
        """What the squared error would be with many trees: the few trees' own noise is removed."""
        everyone = np.arange(0, len(self.y), -(-len(self.y) // 100_000), dtype=np.uint32)
        count, total, squares = np.zeros(len(self.y)), np.zeros_like(self.y), np.zeros(len(self.y))
        for tree, view in stand.views(self.codes):
            rows = everyone[tree.unseen(everyone)]
            predicted = tree.value[find_leaves(tree.nodes, view, rows)]
            error = (predicted - self.shift) / self.scale - self.y[rows]
            count[rows] += 1
            total[rows] += error
            squares[rows] += (error**2).sum(axis=1)
        # The mean product of two different trees' errors.
        products, pairs = (total**2).sum(axis=1) - squares, count * (count - 1)
        return float(self.weights @ products / max(self.weights @ pairs, 1e-300))
