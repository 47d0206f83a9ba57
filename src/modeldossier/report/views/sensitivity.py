"""Sensitivity."""

from dataclasses import dataclass

from modeldossier.report.contents import Contents, Row
from modeldossier.report.excerpt import Excerpt, first


@dataclass(frozen=True)
class Refits:
    rows: Excerpt[Row]
    record_loss: float | None


@dataclass(frozen=True)
class ActiveSets:
    both: Excerpt[str]
    only_min: Excerpt[str]
    only_1se: Excerpt[str]
    neither: Excerpt[str]


def refits(contents: Contents) -> Refits:
    model = contents.glm.name
    scores = contents.keyed("performance", "metric", model=model, sample="test", subgroup="")
    loss = scores.get(contents.facts["loss"], {}).get("value")
    return Refits(first(15, contents.rows("sensitivity")), loss)


def active_sets(contents: Contents) -> ActiveSets | None:
    rows = contents.leading(contents.rows("active_sets"))
    if not rows:
        return None

    def kept(at_min: bool, at_1se: bool) -> Excerpt[str]:
        alike = [row for row in rows if (row["at_min"], row["at_1se"]) == (at_min, at_1se)]
        return first(15, [row["predictor"] for row in alike])

    return ActiveSets(kept(True, True), kept(True, False), kept(False, True), kept(False, False))


def stability(contents: Contents) -> Excerpt[Row]:
    rows = contents.rows("stability")
    return Excerpt(contents.main_terms(rows, 30), len(rows))


def substitutes(contents: Contents) -> Excerpt[Row]:
    return first(8, contents.rows("substitutes"))
