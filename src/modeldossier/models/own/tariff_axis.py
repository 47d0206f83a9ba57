"""One predictor of a rating table: the finest cells that any of its lines tells apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from modeldossier.models.own.engine import ModelError
from modeldossier.reading.columns import labels, numbers
from modeldossier.reading.distinct import MISSING_TOKENS
from modeldossier.reading.levels import level_names, match_level
from modeldossier.wording import exact

MISSING, OTHER, _NAMED = 0, 1, 2
"""The first cells. Those of the levels or the special values follow, and then the intervals."""
_KINDS = ("band", "special", "level", "other", "missing")
_OTHER_WORDS = ("other", "others", "all other", "all others", "else")


def places_of(places: pd.DataFrame, column: pd.Series) -> pd.DataFrame:
    """The lines that name one predictor, each with its `kind`, and with a number for each end."""
    level, lower, upper = places["level"].str.casefold(), places["lower"], places["upper"]
    bounded = lower.notna() | upper.notna()
    has_bands = bounded.any() or (places["kind"] == "band").any() or places["sloped"].any()
    present = {str(label).strip().casefold() for label in _labels(column, has_bands)}
    free = ~level.isin(present)
    rules = {
        "special": lower == upper,
        "band": bounded | ((level == "") & places["sloped"]),
        "missing": level.isin(["", "(missing)"]) | (level.isin(MISSING_TOKENS) & free),
        "other": (level == "(other)") | (level.isin(_OTHER_WORDS) & free),
    }
    guessed = np.select(list(rules.values()), list(rules), "level")
    kind = places["kind"].str.casefold().where(places["kind"] != "", guessed)
    if (odd := ~kind.isin(_KINDS)).any():
        raise line_fault(places[odd], f"has a `kind` that is not one of {', '.join(_KINDS)}")
    if (kind == "missing").all() and (level == "").all():
        fault = "has no level and no band. If it is a coefficient per unit, give it under `slope`"
        raise line_fault(places, fault)
    if (backward := (kind == "band") & (lower >= upper)).any():
        raise line_fault(places[backward], "has a `lower` that is not below its `upper`")
    at = places["at"]
    if has_bands or (kind == "special").any():
        kind = kind.replace("level", "special")
        value = at.fillna(lower).fillna(pd.to_numeric(level, errors="coerce"))
        if (words := (kind == "special") & value.isna()).any():
            fault = "is no number, and has no `lower` or `upper`. Write (missing) for blanks"
            raise line_fault(places[words], fault)
        at = at.mask(kind == "special", value)
    ends = {"lower": lower.fillna(-np.inf), "upper": upper.fillna(np.inf)}
    # 20 and 20.0 are one level, as they are in the data.
    typed = places.loc[kind == "level", "level"].unique().tolist()
    named = dict(zip(typed, level_names(typed), strict=True))
    level = places["level"].map(lambda text: named.get(text, text))
    return places.assign(kind=kind, at=at, level=level, **ends)


def _labels(column: pd.Series, has_bands: bool) -> Sequence[object]:
    return () if has_bands or column.dtype.kind == "f" else column.dropna().unique()


def line_fault(lines: pd.DataFrame, fault: str) -> ModelError:
    number, line = next(lines.iterrows())
    named = ", ".join(filter(None, [line["predictor"], line["level"]]))
    return ModelError(f"Row {number} of the rating table ({named}) {fault}.")


@dataclass(frozen=True)
class Axis:
    name: str
    levels: tuple[str, ...]
    special: np.ndarray
    edges: np.ndarray | None
    """None for a factor."""
    valid: tuple[float, float]
    is_log: bool
    missing: tuple[str, ...]
    """What the config calls missing. It goes to the line for that, unless it has its own."""

    @classmethod
    def of(cls, name: str, places: pd.DataFrame, missing: Sequence[str]) -> "Axis":
        kind = places["kind"]
        ends = np.unique(places.loc[kind == "band", ["lower", "upper"]])
        return cls(
            name,
            tuple(places.loc[kind == "level", "level"].unique()),
            np.unique(places.loc[kind == "special", "at"]),
            ends[np.isfinite(ends)] if kind.isin(["band", "special"]).any() else None,
            (places["valid_from"].max(), places["valid_to"].min()),
            bool((places["scale"] == "log").any()),
            tuple(missing) if (kind == "missing").any() else (),
        )

    @property
    def first_interval(self) -> int:
        return _NAMED + len(self.levels) + len(self.special)

    @property
    def size(self) -> int:
        return self.first_interval + (0 if self.edges is None else len(self.edges) + 1)

    def covered(self, place: pd.Series) -> slice:
        """The cells that a line is for."""
        kind = place["kind"]
        if kind == "band" and self.edges is not None:
            ends = np.concatenate([[-np.inf], self.edges, [np.inf]])
            return slice(
                *self.first_interval + ends.searchsorted(place[["lower", "upper"]].tolist())
            )
        if kind == "special":
            cell = _NAMED + int(self.special.searchsorted(place["at"]))
        elif kind == "level":
            cell = _NAMED + self.levels.index(place["level"])
        else:
            cell = MISSING if kind == "missing" else OTHER
        return slice(cell, cell + 1)

    def in_words(self, cell: int) -> str:
        if cell >= self.first_interval and self.edges is not None:
            ends = [-np.inf, *self.edges, np.inf][cell - self.first_interval :]
            return f"{self.name} from {exact(ends[0])} to {exact(ends[1])}"
        named = ["missing", "any other level", *map(repr, self.levels), *map(exact, self.special)]
        return f"{self.name} = {named[cell]}"

    def absent(self, cells: np.ndarray) -> list[str]:
        """The levels that none of these rows has."""
        held = np.bincount(cells, minlength=self.size)
        return [level for cell, level in enumerate(self.levels, _NAMED) if not held[cell]]

    @cached_property
    def _cell_of_label(self) -> dict[str, int]:
        return {level: cell for cell, level in enumerate(self.levels, _NAMED)}

    def _label_cell(self, label: str) -> int:
        known = self._cell_of_label
        if label not in known:
            level = match_level(label, self.levels)
            unlisted = MISSING if match_level(label, self.missing) else OTHER
            known[label] = known[level] if level is not None else unlisted
        return known[label]

    def cells(self, column: pd.Series) -> np.ndarray:
        if self.edges is None:
            codes, distinct = pd.factorize(column)
            return np.array([*map(self._label_cell, labels(pd.Series(distinct))), MISSING])[codes]
        values = self.amounts(column)
        cells = self.first_interval + self.edges.searchsorted(values, "right")
        codes = pd.to_numeric(np.array(self.missing, dtype=object), errors="coerce")
        outside = (values < self.valid[0]) | (values > self.valid[1]) | np.isin(values, codes)
        cells[~np.isfinite(values) | outside | (self.is_log & (values <= 0))] = MISSING
        for cell, value in enumerate(self.special, _NAMED):
            cells[values == value] = cell
        return cells

    def amounts(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind == "M":
            raise ModelError(f"The rating table has bands for {self.name!r}, which holds dates.")
        return numbers(column, "banded")
