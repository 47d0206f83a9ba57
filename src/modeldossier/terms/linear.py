"""A number as a straight line, with indicators for its special values and where it is missing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.reading.columns import numbers, refuse_rows
from modeldossier.sample import Predictor, Sample
from modeldossier.terms.block import Block, Columns, Entry, Term, varies
from modeldossier.terms.features import Line
from modeldossier.wording import counted, exact, figure, listed


def special_label(value: float) -> str:
    return f"(special {exact(value)})"


@dataclass(frozen=True)
class Linear(Block):
    kind = "numeric"
    fields = ("coefficient", "fill", "fill_is_mean", "missing", "special", "range")
    fill: float = 0.0
    """The mean of the ordinary values. It stands in for a missing or a special one."""
    sign: int = 0
    """+1 or -1 if it is monotone."""

    @classmethod
    def propose(cls, own: Mapping[str, Block], train: Sample, config: Config) -> Iterator[Block]:
        for name, block in own.items():
            if isinstance(block, Linear) and (shape := config.predictors.get(name)) and shape.sign:
                limited = (replace(t, sign=shape.sign * (t.kind == "value")) for t in block.terms)
                yield replace(block, terms=tuple(limited), sign=shape.sign)

    @property
    def features(self) -> tuple[Line, ...]:
        """Centred, so that an interaction does not depend on where the number's zero is."""
        return (Line(zero=self.fill),) * self.has_slope

    def filled(self, column: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(self.inputs[0].ordinary(column)), self.fill, column)

    @property
    def flags_missing(self) -> bool:
        return any(term.kind == "missing" for term in self.terms)

    @property
    def special_terms(self) -> list[Term]:
        """A special value that is too rare to have one counts as missing."""
        return [term for term in self.terms if term.kind == "special"]

    def encode(self, columns: Columns) -> np.ndarray:
        column = columns[0]
        apart = np.isnan(self.inputs[0].ordinary(column))
        encoded = np.empty((len(column), len(self.terms)), order="F")
        for index, term in enumerate(self.terms):
            if term.kind == "value":
                encoded[:, index] = np.where(apart, self.fill, column)
            elif term.kind == "special":
                encoded[:, index] = column == term.example
            else:
                own = [special.example for special in self.special_terms]
                encoded[:, index] = apart & ~np.isin(column, own) if own else apart
        return encoded

    def relearn(self, columns: Columns, weights: np.ndarray, min_rows: int) -> Self:
        predictor, column = self.inputs[0], columns[0]
        known = ~np.isnan(predictor.ordinary(column))
        seen, weights = (column, weights) if known.all() else (column[known], weights[known])
        counts = {value: int((column == value).sum()) for value in predictor.special}
        own = [value for value, rows in counts.items() if rows >= min_rows]
        flags = [Term("special", special_label(value), value) for value in own]
        if len(column) - len(seen) - sum(counts[value] for value in own) >= min_rows:
            flags.insert(0, Term("missing", "(missing)"))
        if not len(seen):
            # With no ordinary value to compare with, the first kind of row takes that place.
            return replace(self, terms=tuple(flags[1:]), fill=0.0)
        if predictor.is_lone or not varies(seen):
            return replace(self, terms=tuple(flags), fill=0.0)
        fill = float(weights @ seen / weights.sum()) if predictor.fill is None else predictor.fill
        return replace(self, terms=(Term("value", "", sign=self.sign), *flags), fill=fill)

    def describe(self, train: Columns, test: Columns) -> Iterator[Disclosure]:
        name, special = self.name, self.inputs[0].special
        own = [term.example for term in self.special_terms]

        def with_rows(values: list[float]) -> str:
            rows = [[int((part[0] == value).sum()) for part in (train, test)] for value in values]
            return listed(
                [
                    f"{exact(value)} ({counted(old, 'training row')}, {counted(new, 'test row')})"
                    if len(test[0])
                    else f"{exact(value)} ({counted(old, 'row')})"
                    for value, (old, new) in zip(values, rows, strict=True)
                ],
                len(values),
            )

        if own and np.isnan(self.inputs[0].ordinary(train[0])).all():
            text = (
                f"{name} has no ordinary value in the training rows, and so no slope. Each of "
                f"{with_rows(own)} has an effect against the column's other rows."
            )
            yield Disclosure("special_values", "coding", "caution", text, (name,))
            return
        if own:
            text = (
                f"{name} has special values, as the config says: {with_rows(own)}. Each has an "
                "effect of its own, against a row at the mean of the ordinary values, and plays "
                "no part in the slope."
            )
            yield Disclosure("special_values", "coding", "note", text, (name,))
        if rare := [value for value in special if value not in own]:
            text = (
                f"{name} has special values that get no effect of their own, for lack of training "
                f"rows to compare: {with_rows(rare)}. They are treated like its missing values, "
                f"which {self.describe_missing()}."
            )
            occur = any(np.isin(part[0], rare).any() for part in (train, test))
            yield Disclosure(
                "pooled_special_values", "coding", "caution" if occur else "note", text, (name,)
            )

    def describe_missing(self) -> str:
        if not self.has_slope:
            return "get an indicator" if self.flags_missing else "get no indicator"
        flag = "an indicator" if self.flags_missing else "are too few in training for an indicator"
        what = "the training mean" if self.inputs[0].fill is None else "a middle training value"
        return f"get {what}, {figure(self.fill)}, and {flag}"

    def serialize(self, slopes: np.ndarray) -> Entry:
        by_label = {term.label: row for term, row in zip(self.terms, slopes.tolist(), strict=True)}
        predictor, zero = self.inputs[0], [0.0] * slopes.shape[1]
        missing = by_label.get("(missing)", zero)
        return {
            "coefficient": by_label.get("", zero),
            "fill": self.fill,
            **({} if predictor.fill is None else {"fill_is_mean": False}),
            "missing": missing,
            "special": {
                exact(value): by_label.get(special_label(value), missing)
                for value in predictor.special
            },
            "range": list(predictor.range) or None,
        }

    @staticmethod
    def predictor_of(entry: Entry) -> Predictor:
        special = tuple(map(float, entry.get("special", ())))
        ends, positive = tuple(entry.get("range") or ()), entry.get("positive", False)
        return Predictor(entry["name"], special=special, range=ends, positive=positive)

    @staticmethod
    def filled_from(entry: Entry, frame: pd.DataFrame) -> np.ndarray:
        ordinary = _values(entry, frame)[1]
        return np.where(np.isnan(ordinary), entry["fill"], ordinary)

    @staticmethod
    def fill_and_shift(entry: Entry, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The values with their gaps filled, and (rows, K): the effects of those gaps."""
        values, ordinary = _values(entry, frame)
        apart = np.isnan(ordinary)
        shift = apart[:, None] * np.array(entry["missing"], dtype=float)
        for value, effect in entry.get("special", {}).items():
            shift[values == float(value)] = effect
        return np.where(apart, entry["fill"], values), shift

    @staticmethod
    def score(entry: Entry, frame: pd.DataFrame) -> np.ndarray:
        filled, shift = Linear.fill_and_shift(entry, frame)
        return filled[:, None] * entry["coefficient"] + shift

    @staticmethod
    def is_used(entry: Entry) -> bool:
        effects = [entry["coefficient"], entry["missing"], *entry.get("special", {}).values()]
        return any(map(any, effects))


def _values(entry: Entry, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """All of a column's numbers, and its ordinary ones."""
    column = frame[entry["name"]]
    values = numbers(column, "predictor")
    ordinary = Linear.predictor_of(entry).ordinary(values)
    refuse_rows(column, np.isinf(ordinary), "predictor", "finite or missing")
    return values, ordinary
