"""Turn a forest's rates of events into cumulative hazards, on rows that each tree never saw.

Averaging draws a forest's rates toward their mean, and so does an exposure that is every row's
average hazard. A Cox model on the log of the rate undoes both, and gives the forest its baseline.
"""

from dataclasses import dataclass

import numpy as np

from modeldossier.families.family import Family
from modeldossier.models.forest.stand import Stand
from modeldossier.models.forest.trees import find_leaves
from modeldossier.sample import Sample

POWERS = (0.25, 3.0)
"""The lower limit keeps the forest's order of the rows where it has found next to nothing."""


@dataclass(frozen=True)
class Stretch:
    power: float
    level: float

    def __call__(self, rates: np.ndarray) -> np.ndarray:
        return self.level * rates**self.power


def calibrate(
    family: Family, stand: Stand, rows: Sample, power: float | None = None
) -> tuple[Stretch, np.ndarray]:
    """The stretch, and `Model.timing`. `rows` are those that the stand was grown on."""
    from scipy.optimize import minimize_scalar

    rates, offsets = _out_of_bag(stand, rows), np.exp(rows.offset)
    sets = family.risk_sets(rows)
    assert sets
    if power is None:
        best = minimize_scalar(
            lambda p: sets.misfit(offsets * rates**p), bounds=POWERS, options={"xatol": 1e-3}
        )
        power = round(float(best.x), 2)
    level, timing = family.baseline(rows, (offsets * rates**power)[:, None])
    return Stretch(power, level), timing


def _out_of_bag(stand: Stand, rows: Sample) -> np.ndarray:
    everyone = np.arange(len(rows), dtype=np.uint32)
    total, voters = np.zeros((2, len(rows)))
    # Beyond this many votes in all, more trees would cost time and settle nothing.
    enough = max(50, 20_000_000 // len(rows))
    for _, (tree, view) in zip(
        range(enough), stand.views(stand.ranks.codes(rows.values)), strict=False
    ):
        unseen = everyone[tree.unseen(everyone)]
        total[unseen] += tree.value[find_leaves(tree.nodes, view, unseen), 0]
        voters[unseen] += 1
    return np.where(voters > 0, total / np.maximum(voters, 1), stand.mean_rate[0])
