"""The dossier's tables, as the views read them: selected and sorted, never computed."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from modeldossier.families.catalogue import family_named
from modeldossier.findings.leaders import leaders
from modeldossier.report.text import shorten, width

Row = dict[str, Any]
_TERMS_PER_PREDICTOR = 3


@dataclass(frozen=True)
class ShownModel:
    name: str
    label: str
    """As it is written inside a sentence. It may be a user's text."""
    place: int
    """From 0, which is the subject. It sets the model's colour and marker."""
    is_own: bool = False
    """Whether it is one of the user's."""
    is_held_out: bool = True
    """False where it was fitted on the test rows too."""
    can_vary: bool = True
    """False for a column of predictions, which has no rankings and no curves."""

    @property
    def sample(self) -> str:
        """What the tables call the test rows in this model's results."""
        return "test" if self.is_held_out else "in_sample"


@dataclass(frozen=True)
class MeasureColumn:
    """One measure on one model, and its rows of importance.csv by predictor or by group."""

    measure: str
    title: str
    model: ShownModel
    rows: Mapping[str, Row]

    @property
    def has_ranges(self) -> bool:
        return any(row["rank_low"] is not None for row in self.rows.values())


def _term(row: Row) -> tuple[str, str]:
    return row["predictor"], row["level"]


def _records(table: pd.DataFrame) -> list[Row]:
    """An empty number is None, which a template can test."""
    columns = {
        name: [None if v is pd.NA or v != v else v for v in table[name].tolist()] for name in table
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def distinct(rows: Iterable[Row], column: str) -> list[Any]:
    """A column's values, each once, in the rows' order."""
    return list(dict.fromkeys(row[column] for row in rows))


def grouped(rows: Iterable[Row], *columns: str) -> list[list[Row]]:
    """The rows that agree in these columns, together, in the rows' order."""
    alike: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        alike.setdefault(tuple(row[column] for column in columns), []).append(row)
    return list(alike.values())


class Contents:
    """All that a report is made from. `models` maps names to labels, the subject first."""

    def __init__(
        self,
        tables: Mapping[str, pd.DataFrame],
        models: Mapping[str, str],
        refresh: Mapping[str, Any] | None = None,
    ) -> None:
        self.tables = tables
        self.refresh = refresh or {}
        self._records: dict[str, list[Row]] = {}
        self.own: dict[str, Row] = self.keyed("own_models", "model")
        self.models = {name: self._shown(name, models[name], i) for i, name in enumerate(models)}
        self.record = next(iter(self.models.values()))
        self.glm = next(model for model in self.models.values() if not model.is_own)
        self.is_review = self.record.is_own
        self.facts: dict[str, str] = {row["key"]: row["fact"] for row in self.rows("summary")}
        self.family = family_named(self.facts["family"])
        self.predictors: dict[str, Row] = self.keyed("predictors", "predictor")

    def _shown(self, name: str, label: str, place: int) -> ShownModel:
        if (about := self.own.get(name)) is None:
            return ShownModel(name, label, place)
        is_held_out = about["fitted_on"] in ("train", "other_data")
        return ShownModel(name, label, place, True, is_held_out, about["can_vary"])

    def rows(self, name: str, /, **where: object) -> list[Row]:
        """Rows whose columns equal the values given. A table that was not made has no rows."""
        if name not in self._records:
            self._records[name] = _records(self.tables[name]) if name in self.tables else []
        rows = list(self._records[name])
        for column, wanted in where.items():
            rows = [row for row in rows if row[column] == wanted]
        return rows

    def keyed(self, name: str, /, *columns: str, **where: object) -> dict[Any, Row]:
        """Rows by one column's value, or by a tuple of several."""
        rows = self.rows(name, **where)
        if len(columns) == 1:
            return {row[columns[0]]: row for row in rows}
        return {tuple(row[column] for column in columns): row for row in rows}

    @cached_property
    def classes(self) -> list[str]:
        """The classes that have results of their own."""
        return json.loads(self.facts["classes"]) if self.family.per_class else []

    @cached_property
    def kinds(self) -> dict[str, str]:
        """Each block's kind, by the name that its terms have as their `predictor`."""
        return {row["predictor"]: row["kind"] for row in self.rows("effects")}

    @cached_property
    def in_blocks(self) -> set[str]:
        """The predictors whose effect is not one slope, or one coefficient for each level."""
        shaped = [row for row in self.rows("effects") if row["kind"] not in ("numeric", "factor")]
        joint = (row for row in shaped if row["coefficient"] and row["inputs"])
        own = {row["predictor"] for row in shaped if not row["inputs"]}
        return own | {name for row in joint for name in json.loads(row["inputs"])}

    def name(self, predictor: str, level: str = "", most: int = 70) -> str:
        """Where there is room, a label comes with the column's name, which the findings use."""
        label = self.predictors.get(predictor, {}).get("label")
        both = f"{label} ({predictor})"
        shown = shorten((both if width(both) <= most else label) if label else predictor, most)
        return f"{shown}: {shorten(level, 40)}" if level else shown

    def effect(self, row: Row, *, per_sd: bool = False) -> float:
        """From a row of effects.csv: the ratio where the family has one, else the difference."""
        if self.facts["ratio"]:
            return row["ratio_per_sd" if per_sd else "ratio"]
        return row["per_sd" if per_sd else "coefficient"]

    def computed_measures(self) -> list[Row]:
        """The rows of measures.csv that have values, in the models' order."""
        computed = self.rows("measures", status="computed")
        return sorted(computed, key=lambda about: self.models[about["model"]].place)

    @cached_property
    def measure_columns(self) -> dict[tuple[str, str], MeasureColumn]:
        """Each measure that ranks single predictors, by its name and its model's."""
        columns = {}
        for about in self.computed_measures():
            measure, model = about["measure"], about["model"]
            rows = self.rows("importance", measure=measure, model=model, group="")
            if len(distinct(rows, "class")) > 1:
                rows = [row for row in rows if not row["class"]]
            if by_predictor := {row["predictor"]: row for row in rows}:
                column = MeasureColumn(measure, about["title"], self.models[model], by_predictor)
                columns[measure, model] = column
        return columns

    @cached_property
    def leaders(self) -> list[str]:
        """The order to list predictors in."""
        return leaders(self.tables["importance"], list(self.models), list(self.predictors))

    def leading(self, rows: Iterable[Row]) -> list[Row]:
        """The rows in the order of their predictors, the leaders' first."""
        place = {predictor: index for index, predictor in enumerate(self.leaders)}
        # A joint term has no rank. It follows the first predictor that may be part of it, since
        # at the end of the list it would be the first to be cut.
        joint = min((place[name] for name in place.keys() & self.in_blocks), default=len(place))
        return sorted(rows, key=lambda row: place.get(row["predictor"], joint + 0.5))

    def main_terms(self, rows: Sequence[Row], most: int) -> list[Row]:
        """All the rows if they fit, else those of the leaders' three largest terms each."""
        if len(rows) > most:
            kept = self._largest_terms
            rows = [row for row in rows if _term(row) in kept]
        by_term = grouped(rows, "predictor", "level")
        return self.leading(row for classes in by_term for row in classes)[:most]

    @cached_property
    def _largest_terms(self) -> set[tuple[str, str]]:
        effects = self.rows("effects", is_reference=False)
        effects.sort(key=lambda row: -abs(row["per_sd"] or 0))
        return {
            (rows[0]["predictor"], level)
            for rows in grouped(effects, "predictor")
            # One term of each interaction, or they would crowd out the predictors' own.
            for level in distinct(rows, "level")[: 1 if rows[0]["inputs"] else _TERMS_PER_PREDICTOR]
        }
