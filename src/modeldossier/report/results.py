"""The tables, as templates and figures read them: selected and sorted, never computed."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

import pandas as pd

from modeldossier.report.text import shorten, width

Row = dict[str, Any]
MODELS = {"glm": "GLM", "forest": "Forest", "null": "No predictors"}


@dataclass(frozen=True)
class Ranking:
    """One row of measures.csv, and its importance rows by predictor."""

    about: Row
    predictors: dict[str, Row]

    @cached_property
    def ties(self) -> Counter[float]:
        """How many predictors hold each rank."""
        return Counter(row["rank"] for row in self.predictors.values())

    @property
    def has_ranges(self) -> bool:
        return any(row["rank_low"] is not None for row in self.predictors.values())


def _term(row: Row) -> tuple[str, str]:
    return row["predictor"], row["level"]


def _records(table: pd.DataFrame) -> list[Row]:
    """An empty number is None, which a template can test."""
    columns = {
        name: [None if v is pd.NA or v != v else v for v in table[name].tolist()] for name in table
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@dataclass(frozen=True)
class Results:
    tables: Mapping[str, pd.DataFrame]
    refresh: Mapping[str, Any] | None = None

    def select(self, name: str, /, **where: object) -> pd.DataFrame:
        """Rows whose columns equal the values given, or are in the lists given."""
        table = self.tables[name]
        for column, wanted in where.items():
            table = table[table[column].isin(wanted if isinstance(wanted, list) else [wanted])]
        return table

    def rows(self, name: str, /, **where: object) -> list[Row]:
        """As `select`. A table that this run did not make has no rows."""
        return _records(self.select(name, **where)) if name in self.tables else []

    def keyed(self, name: str, /, *columns: str, **where: object) -> dict[Any, Row]:
        """Rows by one column's value, or by a tuple of several."""
        rows = self.rows(name, **where)
        if len(columns) == 1:
            return {row[columns[0]]: row for row in rows}
        return {tuple(row[column] for column in columns): row for row in rows}

    @cached_property
    def facts(self) -> dict[str, str]:
        return {row["key"]: row["fact"] for row in self.rows("summary")}

    @cached_property
    def classes(self) -> list[str]:
        """The classes that have results of their own."""
        return json.loads(self.facts["classes"]) if self.facts["family"] == "multinomial" else []

    @cached_property
    def predictors(self) -> dict[str, Row]:
        return self.keyed("predictors", "predictor")

    def name(self, predictor: str, level: str = "", most: int = 70) -> str:
        """Where there is room, a label comes with the column's name, which the findings use."""
        label = self.predictors.get(predictor, {}).get("label")
        both = f"{label} ({predictor})"
        shown = shorten((both if width(both) <= most else label) if label else predictor, most)
        return f"{shown}: {shorten(level, 40)}" if level else shown

    @cached_property
    def rankings(self) -> list[Ranking]:
        """Each measure that ranks single predictors, the GLM's first."""
        rankings = []
        for about in self.rows("measures", status="computed"):
            rows = self.rows("importance", measure=about["measure"], model=about["model"], group="")
            if len({row["class"] for row in rows}) > 1:
                rows = [row for row in rows if not row["class"]]
            if rows:
                rankings.append(Ranking(about, {row["predictor"]: row for row in rows}))
        return sorted(rankings, key=lambda ranking: ranking.about["model"] != "glm")

    def ranks(self, measure: str, model: str) -> dict[str, Row]:
        for ranking in self.rankings:
            if (ranking.about["measure"], ranking.about["model"]) == (measure, model):
                return ranking.predictors
        return {}

    @cached_property
    def headline(self) -> list[dict[str, Row]]:
        """The three rankings on page one."""
        keys = [
            ("coefficient_standardized", "glm"),
            ("permutation", "glm"),
            ("permutation", "forest"),
        ]
        return [self.ranks(*key) for key in keys]

    @cached_property
    def leaders(self) -> list[str]:
        """The order to list predictors in: by their best rank in the headline rankings."""

        def ranks(predictor: str) -> list[float]:
            rows = [ranking.get(predictor, {}) for ranking in self.headline]
            # A tie among zeros can have a good rank.
            return sorted(row["rank"] if (row.get("value") or 0) > 0 else inf for row in rows)

        return sorted(self.predictors, key=ranks)

    def leading(self, rows: Iterable[Row]) -> list[Row]:
        """The rows that name a predictor, the leaders' first."""
        place = {predictor: index for index, predictor in enumerate(self.leaders)}
        named = (row for row in rows if row["predictor"] in place)
        return sorted(named, key=lambda row: place[row["predictor"]])

    def main_terms(self, rows: Sequence[Row], most: int) -> list[Row]:
        """All the rows if they fit, else those of the leaders' three largest terms each."""
        if len(rows) > most:
            effects = self.select("effects", predictor=self.leaders[:most], is_reference=False)
            by_size = effects.sort_values("per_sd", key=abs, ascending=False, kind="stable")
            largest = by_size.drop_duplicates(["predictor", "level"]).groupby("predictor").head(3)
            kept = set(zip(largest["predictor"], largest["level"], strict=True))
            rows = [row for row in rows if _term(row) in kept]
        # Each term's classes together.
        place = {term: index for index, term in enumerate(dict.fromkeys(map(_term, rows)))}
        return self.leading(sorted(rows, key=lambda row: place[_term(row)]))[:most]

    def main_levels(self, predictor: str, most: int) -> list[Row]:
        """The effects of a factor's reference and of its commonest levels, in the table's order."""
        trained = self.keyed("levels", "level", predictor=predictor, sample="train")
        effects = self.rows("effects", predictor=predictor)

        def standing(row: Row) -> tuple[bool, int]:
            return row["is_reference"], trained.get(row["level"], {}).get("rows", 0)

        kept = sorted(effects, key=standing, reverse=True)[:most]
        return [row for row in effects if row in kept]

    def disclosures(self, **where: object) -> list[list[Row]]:
        """Disclosures of one code and severity together, in the table's order."""
        alike: dict[tuple[str, str], list[Row]] = {}
        for row in self.rows("disclosures", **where):
            alike.setdefault((row["severity"], row["code"]), []).append(row)
        return list(alike.values())
