"""Large gaps between two rankings, and the cause that the evidence supports."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.findings.credit import Credit
from modeldossier.findings.ranked import RAW, SHUFFLED, STANDARDIZED, Ranked
from modeldossier.importance.drop_column import DropColumn
from modeldossier.importance.flexible.testing import LEVEL
from modeldossier.importance.halves import Key
from modeldossier.importance.impurity import CorrectedImpurity, Impurity
from modeldossier.importance.measure import Ranking, ranks
from modeldossier.importance.permutation import ConditionalPermutation, Permutation
from modeldossier.models.glm.record import RecordGlm
from modeldossier.study.study import Study
from modeldossier.wording import figure, listed, percent

LEADING = 10
MATERIAL = 0.05
"""A predictor counts in a ranking from this share of the leader's value."""
COLUMNS = [
    *("predictor", "measure_a", "model_a", "rank_a", "measure_b", "model_b", "rank_b"),
    *("cause", "text"),
]


@dataclass(frozen=True)
class Evidence:
    study: Study
    record: RecordGlm
    ranked: Ranked
    credit: Credit

    @property
    def rankings(self) -> Mapping[Key, Ranking]:
        return self.ranked.single


def impurity_bias(ranked: Ranked, model: str) -> np.ndarray:
    """+1 where many values inflate plain impurity, -1 where few values deflate it, else 0."""
    rankings, distinct = ranked.single, ranked.measured.distinct[model]
    if (CorrectedImpurity.name, model) not in rankings:
        return np.zeros(len(distinct), dtype=int)
    plain = rankings[Impurity.name, model].values
    corrected = _shares(rankings[CorrectedImpurity.name, model].values)
    inflated = (
        (corrected < plain / 2) & (plain > np.median(plain) / 2) & (distinct > 2 * distinct.min())
    )
    deflated = (corrected > 1.5 * plain) & (2 * distinct < distinct[inflated].max(initial=0))
    return inflated.astype(int) - deflated


def _shares(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0) / (np.maximum(values, 0).sum() or 1.0)


def _units(evidence: Evidence, j: int, a: Key, b: Key) -> str:
    coding = evidence.study.coding
    if any(coding.terms[term].kind == "shape" for term in coding.terms_of([j])):
        return "Its raw coefficient is the largest of its terms', each of which has its own unit."
    if not coding.blocks[j].has_slope:
        return (
            "Its raw coefficient is a contrast between levels, whatever their size, and is ranked "
            "against others' slopes per unit."
        )
    if evidence.study.skewed_terms[coding.spans[j]].any():
        return "Its raw coefficient is per unit, whatever its SD."
    return (
        f"Its raw coefficient is per unit, and its SD is {figure(coding.sd[coding.spans[j]][0])} "
        "units."
    )


def _cardinality(evidence: Evidence, j: int, a: Key, b: Key) -> str:
    rankings, distinct = evidence.rankings, evidence.ranked.measured.distinct[a[1]]
    bias = impurity_bias(evidence.ranked, a[1])[j]
    if bias != np.sign(rankings[b].ranks[j] - rankings[a].ranks[j]):
        return ""
    return (
        f"Impurity favours predictors with many values, and it has {distinct[j]:,}: its "
        f"share is {percent(rankings[a].values[j])} plain and "
        f"{percent(_shares(rankings[CorrectedImpurity.name, a[1]].values)[j])} corrected."
    )


def _penalty(evidence: Evidence, j: int, a: Key, b: Key) -> str:
    record, name = evidence.record, evidence.study.names[j]
    if evidence.rankings[a].values[j] >= evidence.rankings[b].values[j]:
        return ""
    terms = record.coding.terms_of([j])
    size, lighter = (np.linalg.norm(glm.per_sd[terms]) for glm in (record, record.at_min))
    if name in record.options.limits and not size:
        return "The GLM holds it at zero, under the sign limit that the config sets."
    if lighter > 2 * size:
        return "The chosen penalty shrinks it to under half of its size at lambda.min."
    return ""


def _shape(evidence: Evidence, j: int, a: Key, b: Key) -> str:
    glm, other = evidence.rankings[a].estimate, evidence.rankings[b].estimate
    assert glm is not None and other is not None
    label, tests = evidence.ranked.labels[b[1]], evidence.credit.by_test
    own = b[1] in tests and tests[b[1]][j] <= LEVEL
    # In a correlated group, the GLM may just have given the same signal to another member.
    if evidence.study.correlation.group_of(j) is not None:
        kept = evidence.rankings[ConditionalPermutation.name, b[1]].values[j]
        own &= kept > max(glm.high[j], other.value[j] / 2)
    if not own or other.low[j] <= glm.high[j]:
        return ""
    return (
        f"Shuffling it costs the {label} {figure(other.value[j], 2)} and the GLM "
        f"{figure(glm.value[j], 2)}, and the {label}'s gain is its own. That points to a curve or "
        "an interaction that the GLM's terms miss."
    )


def _correlation(evidence: Evidence, j: int, a: Key, b: Key) -> str:
    study = evidence.study
    if (group := study.correlation.group_of(j)) is None or evidence.credit.group[j] > LEVEL:
        return ""
    for model in (a[1], b[1]):
        plain = evidence.rankings[Permutation.name, model].values[j]
        kept = evidence.rankings[ConditionalPermutation.name, model].values[j]
        if plain > 0 and kept < plain / 2:
            others = listed([study.names[k] for k in group.members if k != j], 3)
            return (
                f"It shares its signal with {others}: over half of its permutation importance goes "
                "when shuffles keep its relation to the other predictors."
            )
    return ""


def _noise(evidence: Evidence, j: int, a: Key, b: Key) -> str:
    first, second = evidence.rankings[a], evidence.rankings[b]
    spans, stated = [], []
    for ranking in (first, second):
        known, rank = evidence.ranked.ranges.get(ranking.key), ranking.ranks[j]
        spans.append((known.best[j], known.worst[j]) if known else (rank, rank))
        if known:
            stated.append(
                f"{known.best[j]} to {known.worst[j]} by {evidence.ranked.title(ranking.key)}"
            )
    if max(low for low, _ in spans) > min(high for _, high in spans) or _fourfold(first, second)[j]:
        return ""
    return f"That is within sampling error: resampling does not rule out ranks {listed(stated)}."


Cause = Callable[[Evidence, int, Key, Key], str]
CAUSES: dict[str, Cause] = {
    "units": _units,
    "cardinality": _cardinality,
    "penalty": _penalty,
    "shape": _shape,
    "correlation": _correlation,
    "noise": _noise,
}


def _pairs(models: Iterable[str]) -> Iterator[tuple[Key, Key, tuple[str, ...]]]:
    """The pairs to compare, and the causes that could part them, in the order they are tried."""
    record = SHUFFLED[1]
    for model in (name for name in models if name != record):
        shuffled = Permutation.name, model
        yield SHUFFLED, shuffled, ("penalty", "shape", "correlation", "noise")
        yield (Impurity.name, model), shuffled, ("cardinality", "correlation", "noise")
    yield SHUFFLED, (DropColumn.name, record), ("correlation", "noise")
    yield STANDARDIZED, SHUFFLED, ("correlation", "noise")
    yield RAW, STANDARDIZED, ("units",)


def _far_apart(a: Ranking, b: Ranking) -> np.ndarray:
    count = len(a.values)
    # Tied predictors, such as those left out by the lasso, count at the middle of their tie.
    places = np.array([(r.ranks + count + 1 - ranks(-r.values)) / 2 for r in (a, b)])
    sizes = np.array([r.values / (max(r.values.max(), 0) or np.inf) for r in (a, b)])
    better, worse = places.min(axis=0), places.max(axis=0)
    material = sizes[places.argmin(axis=0), np.arange(count)] >= MATERIAL
    far = (worse - better >= np.clip(count / 4, 2, 5)) & (worse >= 1.5 * better) & material
    return (far | _fourfold(a, b)) & (better <= LEADING)


def _fourfold(a: Ranking, b: Ranking) -> np.ndarray:
    """On one measure, a clear fourfold gap counts even where there are few ranks to move by."""
    if a.measure.name != b.measure.name or a.estimate is None or b.estimate is None:
        return np.zeros(len(a.values), dtype=bool)
    top, bottom = np.maximum(a.values, b.values), np.minimum(a.values, b.values)
    apart = (a.estimate.low > b.estimate.high) | (b.estimate.low > a.estimate.high)
    return apart & (top > 4 * bottom) & (top > 0.1 * top.max())


def disagreements_table(evidence: Evidence) -> pd.DataFrame:
    rows, title = [], evidence.ranked.title
    tested = {model for _, model in evidence.ranked.ranges}
    for a, b, causes in _pairs(evidence.ranked.labels):
        # An own model is not refitted, so nothing here could tell why it differs.
        if a not in evidence.rankings or b not in evidence.rankings or b[1] not in tested:
            continue
        first, second = evidence.rankings[a], evidence.rankings[b]
        best = np.minimum(first.ranks, second.ranks)
        for j in sorted(np.flatnonzero(_far_apart(first, second)).tolist(), key=lambda j: best[j]):
            found = ((cause, CAUSES[cause](evidence, j, a, b)) for cause in causes)
            fallback = ("unexplained", "None of the causes that were examined accounts for this.")
            cause, why = next((pair for pair in found if pair[1]), fallback)
            name, rank_a, rank_b = first.names[j], int(first.ranks[j]), int(second.ranks[j])
            values = ["", ""]
            if a[0] == b[0] and cause != "shape":
                values = [f" ({figure(ranking.values[j], 2)})" for ranking in (first, second)]
            text = (
                f"{name} ranks {rank_a} by {title(a)}{values[0]} and {rank_b} by "
                f"{title(b)}{values[1]}. {why}"
            )
            if abs(rank_a - rank_b) < 2 and cause == "shape":
                label = evidence.ranked.labels[b[1]]
                text = f"{name} matters far more to the {label} than to the GLM. {why}"
            rows.append((name, *a, rank_a, *b, rank_b, cause, text))
    return pd.DataFrame(rows, columns=COLUMNS)
