"""All the rankings side by side, with their ranges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from modeldossier.findings.leaders import leaders
from modeldossier.findings.rank_ranges import RankRange, rank_ranges
from modeldossier.importance.catalogue import MEASURES
from modeldossier.importance.coefficients import RawCoefficient, StandardizedCoefficient
from modeldossier.importance.halves import HalfSample, Key
from modeldossier.importance.measure import Measured, Ranking
from modeldossier.importance.permutation import Permutation
from modeldossier.importance.tables import importance_table, measures_table
from modeldossier.models.glm.model import Glm
from modeldossier.study.study import Study

RAW = RawCoefficient.name, Glm.name
STANDARDIZED = StandardizedCoefficient.name, Glm.name
SHUFFLED = Permutation.name, Glm.name


@dataclass(frozen=True)
class Ranked:
    measured: Measured
    labels: Mapping[str, str]
    """Of the models, by name. The subject is first."""
    single: Mapping[Key, Ranking]
    """The rankings of single predictors that were computed."""
    ranges: Mapping[Key, RankRange]
    leaders: list[int]
    """The order in which to list the predictors."""
    tables: dict[str, pd.DataFrame]

    def title(self, key: Key) -> str:
        """A ranking's name in a sentence. It names the model if the measure can rank several."""
        measure = self.single[key].measure
        several = sum(name == measure.name for name, _ in self.single) > 1
        return f"{self.labels[key[1]]} " * several + measure.title.lower()


def rank(
    study: Study,
    measured: Measured,
    labels: Mapping[str, str],
    halves: Sequence[HalfSample],
    seed: int,
) -> Ranked:
    order = [measure.name for measure in MEASURES]
    measured.rankings.sort(key=lambda ranking: order.index(ranking.measure.name))
    rankings = measured.rankings
    single = {r.key: r for r in rankings if not (r.reason or r.of_groups or r.outcome_class)}
    ranges = rank_ranges(list(single.values()), halves, seed) if halves else {}
    table = _with_ranges(importance_table(rankings), ranges, study.names)
    leading = pd.Index(study.names).get_indexer(leaders(table, labels, study.names)).tolist()
    measures = measures_table(rankings, study.family.loss_name, study.held)
    tables = {"importance": table, "measures": measures}
    return Ranked(measured, labels, single, ranges, leading, measured.tables | tables)


def _with_ranges(
    importance: pd.DataFrame, ranges: Mapping[Key, RankRange], names: Sequence[str]
) -> pd.DataFrame:
    for column, part in (("rank_low", "low"), ("rank_high", "high"), ("tier", "tier")):
        importance[column] = pd.Series(dtype="Int64")
        for (measure, model), found in ranges.items():
            rows = importance[(importance["measure"] == measure) & (importance["model"] == model)]
            rows = rows[(rows["group"] == "") & (rows["class"] == "")]
            position = pd.Index(names).get_indexer(rows["predictor"])
            importance.loc[rows.index, column] = getattr(found, part)[position]
    return importance
