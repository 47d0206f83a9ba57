"""The lasso on the candidates, on one set of rows."""

from dataclasses import replace

import numpy as np

from modeldossier.models.glm.newton import Newton
from modeldossier.models.glm.objective import Penalty, penalty_for
from modeldossier.models.glm.search.ground import Ground, Pair
from modeldossier.models.glm.search.screening import promising_pairs
from modeldossier.models.glm.wide import Wide
from modeldossier.privacy import FEWEST_UNITS
from modeldossier.terms.block import Block
from modeldossier.terms.coding import Layout
from modeldossier.terms.interaction import Interaction

FEWEST_PAIR_ROWS = 20
"""So many rows must lie where a term of an interaction is near its largest. Otherwise a slope from
the rows that there are would be carried into a corner that has none."""
_SLACK = 0.1
"""A fit may miss its optimality conditions by this share of the penalty."""


class Pursuit:
    """`point` is its latest fit, from which the next one starts."""

    def __init__(
        self, ground: Ground, inside: np.ndarray, shaped: bool, pairs: tuple[Pair, ...] = ()
    ) -> None:
        self.ground, self.inside, self.shaped, self.pairs = ground, inside, shaped, pairs
        candidates, sample, joint = ground.candidates, ground.sample, list(map(ground.pair, pairs))
        own, fewest = range(len(ground.mains)), max(candidates.min_rows, FEWEST_PAIR_ROWS)
        usable = [candidates.is_stated(b) | shaped for b in own] + [
            (ground.support(pair, inside) >= fewest)
            & (ground.support(pair, inside & ground.one_of_each_unit) >= FEWEST_UNITS)
            for pair in pairs
        ]
        parts = [*ground.mains, *(part for _, part in joint)]
        wide = Wide.over(ground.family, parts, replace(sample, weights=sample.weights * inside))
        self.wide = replace(wide, varies=wide.varies & np.concatenate(usable))
        layout = Layout((*candidates.widened, *(block for block, _ in joint)))
        stated = penalty_for(layout, candidates.options)
        costs = [*map(candidates.costs, own), *(candidates.pair_costs(block) for block, _ in joint)]
        factor = (stated.factor > 0) * np.concatenate(costs)
        self.penalty = Penalty(1.0, factor, stated.sign, standardize=True)
        self.newton, self.point = Newton(self.wide), self.wide.null

    @property
    def largest_strength(self) -> float:
        pull = self.wide.gradient(self.wide.fitted(self.wide.null))[1:]
        return float(np.abs(pull[self.wide.varies]).max(initial=1e-12 * self.wide.spread))

    def solve(self, strength: float) -> np.ndarray:
        bounds, slack = self.wide.bounds(self.penalty, strength), _SLACK * strength
        self.point = self.newton.solve(bounds, self.point, slack / (self.wide.spread or 1.0))
        return self.point

    def held_out_loss(self, point: np.ndarray) -> np.ndarray:
        """By row, and zero for those that it is fitted to."""
        sample, rows = self.ground.sample, ~self.inside
        mean = self.wide.family.mean(self.wide.eta(point)[rows])
        loss = np.zeros(len(sample))
        loss[rows] = sample.weights[rows] * self.wide.family.deviances(sample.outcomes(rows), mean)
        return loss

    def with_more_pairs(self, count: int) -> "Pursuit":
        """It offers the pairs that best explain this fit's residuals, and starts from this fit."""
        found = promising_pairs(self.ground, self.wide, self.point)
        new = [pair for pair in found if pair not in self.pairs][:count]
        wider = Pursuit(self.ground, self.inside, self.shaped, (*self.pairs, *new))
        wider.point = np.vstack([self.point, wider.point[len(self.point) :]])
        return wider

    @property
    def blocks(self) -> tuple[Block, ...]:
        """The stated blocks, with the shapes and interactions that this fit uses."""
        own, used = (
            len(self.ground.mains),
            self.wide.by_part(np.count_nonzero(self.point[1:], axis=1) > 0),
        )
        blocks = [self.ground.candidates.narrowed(b, used[b]) for b in range(own)]
        for pair, mask in sorted(
            zip(self.pairs, used[own:], strict=True), key=lambda item: item[0]
        ):
            block = self.ground.pair(pair)[0]
            if kept := [product for product, keep in zip(block.kept, mask, strict=True) if keep]:
                blocks.append(Interaction.of(block.sides, block.monotone, kept))
        return tuple(blocks)
