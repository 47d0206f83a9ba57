"""From the tests' p-values to the predictors that are credited, at one error rate for them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from modeldossier.importance.flexible.pieces import Piece
from modeldossier.importance.flexible.testing import LEVEL, OwnValue
from modeldossier.intervals import effective_units, holm
from modeldossier.models.glm.model import Glm
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.wording import counted

CURVE = "curve"
"""The name of the test of a curve, step or interaction in the predictor."""
LINE_SHARE, CURVE_SHARE, CHALLENGERS_SHARE = 0.85, 0.06, 0.09
"""How a predictor's tests divide its part of the error rate. Equal shares would cost most of the
power where most is needed: against weak effects, which only a straight line can show."""
FEWEST_ROWS, FEWEST_EVENTS, FEWEST_CLUSTERS = 50, 15, 8


@dataclass(frozen=True)
class Credit:
    """P-values by predictor. All but `unadjusted` allow for the number of predictors and groups."""

    by_test: dict[str, np.ndarray]
    """By the name of the model that was tested, or `CURVE`."""
    unadjusted: np.ndarray
    """Of the predictor's tests taken together."""
    group: np.ndarray
    """NaN outside a correlated group."""
    stands_in: list[tuple[Piece, ...]]
    passed: frozenset[str]
    """The tests that credit any predictor or group."""
    too_little: str
    """Why the data can't bear a confident verdict, if it can't."""

    @property
    def best(self) -> np.ndarray:
        return np.fmin.reduce(list(self.by_test.values()))

    @property
    def supported(self) -> np.ndarray:
        return (self.best <= LEVEL) & (not self.too_little)

    @property
    def shared(self) -> np.ndarray:
        return (self.group <= LEVEL) & ~self.supported & (not self.too_little)


def assign_credit(
    study: Study, own_value: OwnValue, challengers: Mapping[str, np.ndarray]
) -> Credit:
    """`challengers` is as `Measured.tests`."""
    count, tests = (
        len(study.names),
        {Glm.name: own_value.line, CURVE: own_value.curve, **challengers},
    )
    shares = [LINE_SHARE, CURVE_SHARE, *(CHALLENGERS_SHARE / len(challengers) for _ in challengers)]
    p = np.array(list(tests.values())) / np.array(shares)[:, None]
    # What the others determine exactly has nothing of its own, whatever a test says.
    p[:, np.flatnonzero(study.correlation.redundant)] = 1
    # A stand-in patches a forest's steps as it does a line, and shuffling it undoes the patch.
    p[2:, list(map(bool, own_value.stands_in))] = 1
    if study.dependence.outlasts_blocks:
        p[2:] = 1  # A forest's test has no way to allow for that.
    together = np.fmin(np.fmin.reduce(p), 1)
    # Holm's method, with each test multiplied by the number that its predictor's step has left.
    left = len(together) - np.argsort(np.argsort(together, kind="stable"))
    p = np.maximum(np.minimum(p * left, 1), holm(together))
    of_group = np.full(count, np.nan)
    for group, adjusted in zip(study.correlation.groups, np.fmin.reduce(p[:, count:]), strict=True):
        of_group[list(group.members)] = adjusted
    limits = FEWEST_ROWS, FEWEST_EVENTS, FEWEST_CLUSTERS
    too_little = shortfall(study, study.train, "training", *limits)
    by_test = dict(zip(tests, p[:, :count], strict=True))
    passed = frozenset(
        t for t, row in zip(tests, p, strict=True) if (row <= LEVEL).any() and not too_little
    )
    stands_in = [not_chosen(study, pieces) for pieces in own_value.stands_in[:count]]
    return Credit(by_test, together[:count], of_group, stands_in, passed, too_little)


def not_chosen(study: Study, pieces: Sequence[Piece]) -> tuple[Piece, ...]:
    """The tests start from the config's terms. The GLM does not lack what its search added."""
    stated = {block.name: block.kind for block in study.stated.blocks}
    blocks = zip(study.coding.blocks, study.coding.inputs, strict=True)
    chosen = [set(inputs) for block, inputs in blocks if stated.get(block.name) != block.kind]
    return tuple(piece for piece in pieces if set(piece.predictors) not in chosen)


def shortfall(
    study: Study, sample: Sample, side: str, rows: int, events: int, clusters: int
) -> str:
    """Say how the sample falls short of so many rows, events or clusters, if it does."""
    parts = [("", sample.rate_weights, rows)]
    if study.family.takes_exposure:
        parts.append(
            (" with an outcome above zero", sample.weights * (sample.stratum == 1), events)
        )
    elif study.family.is_censored:
        parts.append((" with the event", sample.weights * (sample.stratum == 1), events))
    elif study.family.has_classes:
        # With several classes, the two largest can be told apart whatever the others' sizes.
        rarer = int(np.argsort(np.bincount(sample.stratum, minlength=len(study.classes)))[-2])
        kind = f" with the outcome {study.classes[rarer]}"
        parts.append((kind, sample.weights * (sample.stratum == rarer), events))
    for kind, weights, needed in parts:
        have = counted(count := int(sample.people[weights > 0].sum()), f"{side} row") + kind
        if count < needed:
            return f"{have}, where {needed} are needed"
        if (worth := effective_units(weights, np.arange(len(sample)))) < needed:
            return (
                f"{have} that, with their weights, count as {int(worth)}, where {needed} are needed"
            )
        if (worth := min(effective_units(weights, g) for g in sample.groupings)) < clusters:
            return (
                f"{have} in {int(worth)} independent units or periods, where {clusters} are needed"
            )
    return ""
