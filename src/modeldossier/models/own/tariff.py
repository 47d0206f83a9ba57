"""A rating table or a scorecard as a model. docs/rating.md gives the format."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.config.models import Scale
from modeldossier.errors import suggestion
from modeldossier.models.own.engine import Contributions, Engine, ModelError, Setting
from modeldossier.models.own.tariff_axis import MISSING, OTHER, Axis, line_fault, places_of
from modeldossier.models.own.tariff_file import SLOPE, VALUES, read_lines
from modeldossier.reading.columns import labels
from modeldossier.reading.levels import match_level
from modeldossier.wording import counted, listed

_BASE = ("base", "intercept", "constant", "base rate", "base points", "basepoints", "base score")
_PLACE = ("level", "lower", "upper", "kind", "at", "scale")
_NO_LINE = -1


@dataclass(frozen=True)
class Part:
    """The lines of one predictor, or of a pair, for one output."""

    names: tuple[str, ...]
    output: int
    line: np.ndarray
    """By the cell of each predictor."""
    at: np.ndarray
    """(lines, predictors): where a line's own figure holds, or NaN where it has no slope."""
    terms: Mapping[tuple[int, ...], np.ndarray]
    """Each line's coefficient, by the power of each predictor's distance from `at`."""

    @property
    def is_used(self) -> bool:
        return any(term.any() for term in self.terms.values())


@dataclass(frozen=True)
class RatingTable(Engine):
    description = "rating table"
    is_additive = True

    base: np.ndarray
    axes: Mapping[str, Axis]
    parts: tuple[Part, ...]
    value: str
    """The column that its figures were taken from."""
    sum_is: Scale
    outputs: tuple[str, ...]

    @property
    def scale(self) -> Scale:
        return self.sum_is

    @property
    def classes(self) -> tuple[str, ...]:
        return self.outputs

    @property
    def applies_offset(self) -> bool:
        return False

    def run(self, frame: pd.DataFrame, threads: int = 1) -> np.ndarray:
        return np.sum(list(self.contributions(frame).values()), axis=0)

    def contributions(self, frame: pd.DataFrame) -> Contributions:
        cells = {name: self.axes[name].cells(frame[name]) for name in self.inputs}
        found: Contributions = {(): np.tile(self.base, (len(frame), 1))}
        for part in self.parts:
            line = part.line[tuple(cells[name] for name in part.names)]
            effect = np.zeros(len(frame))
            for powers, coefficients in part.terms.items():
                term = coefficients[line]
                for side in np.flatnonzero(powers):
                    distance = self._distance(frame, part.names[side], part.at[line, side])
                    term = term * distance ** powers[side]
                effect += term
            effect[line == _NO_LINE] = np.nan if len(part.names) == 1 else 0.0
            found.setdefault(part.names, np.zeros_like(found[()]))[:, part.output] = effect
        return found

    def _distance(self, frame: pd.DataFrame, name: str, at: np.ndarray) -> np.ndarray:
        axis = self.axes[name]
        values = axis.amounts(frame[name])
        with np.errstate(all="ignore"):
            distance = np.log(values) - np.log(at) if axis.is_log else values - at
        return np.where(np.isnan(at), 0.0, distance)

    def check(self, frame: pd.DataFrame) -> None:
        for part in (part for part in self.parts if len(part.names) == 1):
            column, axis = frame[part.names[0]], self.axes[part.names[0]]
            cells = axis.cells(column)
            if not (lacking := part.line[cells] == _NO_LINE).any():
                continue
            first = int(lacking.argmax())
            value, cell = labels(column.iloc[[first]]).iloc[0], cells[first]
            what, mend = f"the value {value!r}", "Widen its bands: `upper` is not in its band."
            if cell == MISSING:
                what, mend = "a missing value", "Add a line whose level is (missing)."
            elif cell == OTHER:
                mend = "Add a line for it, or one whose level is (other)."
                if column.dtype.kind == "f":
                    mend += " A band of numbers has its ends under `lower` and `upper`."
                mend += suggestion(value, axis.levels)
            raise ModelError(
                f"The rating table has no line for {axis.name} in "
                f"{counted(int(lacking.sum()), 'row')} of the data; the first is row "
                f"{frame.index[first]}, with {what}. {mend}"
            )

    def remarks(self, frame: pd.DataFrame) -> Iterable[str]:
        yield f"Its figures are those in the column {self.value}."
        for name in self.inputs:
            cells = self.axes[name].cells(frame[name])
            if count := int((cells == OTHER).sum()):
                # A misspelt level would send its rows there.
                absent = listed(self.axes[name].absent(cells), 4)
                unmet = f", and no row has {absent}" if absent else ""
                yield f"Its line for other levels of {name} takes {counted(count, 'row')}{unmet}."


def open_table(setting: Setting) -> Engine:
    options, family = setting.options, setting.family
    assert options.table is not None
    lines = read_lines(options.table, options.sheet)
    value = _value_column(lines, setting)
    lines = _on_the_link(_with_columns(lines, setting), value, setting)
    outputs = setting.classes if family.per_class else ()
    lines["output"] = _outputs(lines, outputs)
    is_base = lines["predictor"] == ""
    base = _base(lines[is_base], value, lines["output"].unique(), max(len(outputs), 1), setting)
    lines = lines[~is_base]
    second = {f"other_{name}": name for name in _PLACE} | {"other": "predictor"}
    sides = [
        lines[["predictor", *_PLACE, "valid_from", "valid_to"]],
        lines.loc[lines["other"] != "", list(second)].rename(columns=second),
    ]
    for side, places in enumerate(sides):
        powers = [name for name in lines if (found := _powers(name)) and found[side]]
        sides[side] = places.assign(
            side=side, sloped=(lines[powers] != 0).any(axis=1)[places.index]
        )
    by_name = pd.concat(sides).groupby("predictor", sort=False)
    places = {name: places_of(each, _column(setting, name)) for name, each in by_name}
    axes = {name: Axis.of(name, each, setting.missing(name)) for name, each in places.items()}
    grouped = lines.groupby(["output", "predictor", "other"], sort=False)
    every = [
        _part(each, k, tuple(filter(None, names)), places, axes) for (k, *names), each in grouped
    ]
    parts = tuple(part for part in every if part.is_used)
    inputs = tuple(dict.fromkeys(name for part in parts for name in part.names))
    scale: Scale = "log" if value == "relativity" and not family.has_classes else "link"
    return RatingTable(inputs, base, axes, parts, value, scale, outputs)


def _column(setting: Setting, name: str) -> pd.Series:
    return setting.frame[name] if name in setting.frame else pd.Series(dtype=float)


def _value_column(lines: pd.DataFrame, setting: Setting) -> str:
    options = setting.options
    given = [name for name in VALUES if name in lines and lines[name].notna().any()]
    if options.scale in ("percent", "points") and not options.scorecard:
        raise ModelError("A rating table's `scale` is `link`, `log` or `mean`: that of its sum.")
    if options.scorecard:
        if "points" not in given or options.scale:
            raise ModelError("`scorecard` needs a column named points, and no `scale` beside it.")
        return "points"
    if given in ([], ["points"]):
        raise ModelError(
            "The rating table has no relativity or coefficient, and points need their scale. Add "
            "it to the model, as in `scorecard: {base_score: 600, base_odds: 50, "
            "points_to_double: 20, odds: against}`."
        )
    if given[0] == "relativity" and options.scale == "mean":
        raise ModelError("Relativities whose product is the prediction itself take `scale: log`.")
    return given[0]


def _with_columns(lines: pd.DataFrame, setting: Setting) -> pd.DataFrame:
    """Each predictor as the table spells it, and the base's as ""."""
    columns = [*setting.frame.columns, setting.target]

    def named(typed: str) -> str:
        alike = [name for name in columns if name.casefold() == typed.casefold()]
        if typed in columns or len(alike) != 1:
            return "" if typed.casefold().strip("()") in _BASE and typed not in columns else typed
        return alike[0]

    if (nameless := lines["predictor"] == "").any():
        raise line_fault(lines[nameless], "names no predictor. The base's line is named (base)")
    return lines.assign(predictor=lines["predictor"].map(named), other=lines["other"].map(named))


def _powers(column: str) -> tuple[int, int] | None:
    found = SLOPE.fullmatch(column)
    return (int(found[1] or 1), int(found[2] or 0)) if found else None


def _on_the_link(lines: pd.DataFrame, value: str, setting: Setting) -> pd.DataFrame:
    """Add the column `effect`. A line with a name alone is a heading or a note."""
    slopes = list(filter(_powers, lines.columns))
    figures = [name for name in (value, "points_slope", "lower", "upper", *slopes) if name in lines]
    lines = lines[lines[figures].notna().any(axis=1) | (lines["level"] != "")].copy()
    if (card := setting.options.scorecard) and "points_slope" in lines:
        lines["slope"] = lines["points_slope"] / card.per_log_odds
        slopes = list(filter(_powers, lines.columns))
    if (blank := lines[value].isna() & lines[slopes].isna().all(axis=1)).any():
        raise line_fault(lines[blank], f"has no figure under {value}. Fill it in")
    lines[slopes] = lines[slopes].fillna(0.0)
    if value == "relativity":
        if (negative := lines[value] < 0).any():
            raise line_fault(
                lines[negative],
                "has a relativity below zero. Head the column coefficient, if it holds those",
            )
        with np.errstate(divide="ignore"):
            return lines.assign(effect=np.log(lines[value].fillna(1.0)))
    return lines.assign(effect=lines[value].fillna(0.0) / (card.per_log_odds if card else 1.0))


def _outputs(lines: pd.DataFrame, classes: tuple[str, ...]) -> pd.Series:
    if not classes:
        if lines["class"].nunique() > 1:
            raise ModelError("The rating table has several classes. Check `target` and `family`.")
        return pd.Series(0, lines.index)
    named = lines["class"].map(lambda typed: match_level(typed, classes))
    if named.isna().any():
        raise line_fault(lines[named.isna()], f"needs a `class` among {listed(classes)}")
    if named.nunique() < len(classes) - 1:
        raise ModelError(f"The rating table needs lines for all but one of {listed(classes)}.")
    return named.map(classes.index)


def _base(
    lines: pd.DataFrame, value: str, given: np.ndarray, outputs: int, setting: Setting
) -> np.ndarray:
    if (twice := lines.duplicated("output")).any():
        raise line_fault(lines[twice].assign(predictor="(base)"), "is a second base. Keep one")
    base, card = np.zeros(outputs), setting.options.scorecard
    if len(lines) < len(given) and not card:
        raise ModelError(f"The rating table needs a line named (base), with the base {value}.")
    base[lines["output"].to_numpy(int)] = lines["effect"]
    return base - card.at_even_odds / card.per_log_odds if card else base


def _part(
    lines: pd.DataFrame,
    output: int,
    names: tuple[str, ...],
    places: Mapping[str, pd.DataFrame],
    axes: Mapping[str, Axis],
) -> Part:
    own = [axes[name] for name in names]
    sides = [places[n][places[n]["side"] == side].loc[lines.index] for side, n in enumerate(names)]
    line = np.full([axis.size for axis in own], _NO_LINE)
    for index, number in enumerate(lines.index):
        cells = tuple(a.covered(side.loc[number]) for a, side in zip(own, sides, strict=True))
        if len(taken := np.argwhere(line[cells] != _NO_LINE)):
            cell = [span.start + step for span, step in zip(cells, taken[0], strict=True)]
            raise ModelError(
                f"Rows {lines.index[line[*cell]]} and {number} of the rating table overlap: both "
                f"are for {' and '.join(map(Axis.in_words, own, cell))}. Keep one line for it."
            )
        line[cells] = index
    if len(names) == 1:
        _fill_gaps(line, own[0])
    at = np.column_stack(list(_origins(sides, own)))
    terms = {(0, 0)[: len(names)]: lines["effect"].to_numpy()}
    for column in lines:
        if (powers := _powers(column)) and lines[column].any():
            terms[powers[: len(names)]] = lines[column].to_numpy()
    return Part(names, output, line, at, terms)


def _origins(sides: list[pd.DataFrame], axes: list[Axis]) -> Iterator[pd.Series]:
    for side, axis in zip(sides, axes, strict=True):
        yield side["at"].fillna(float(axis.is_log)).where(side["kind"] == "band")


def _fill_gaps(line: np.ndarray, axis: Axis) -> None:
    """Refuse a gap between two bands. Beyond them, a line for other values applies."""
    intervals = line[axis.first_interval :]
    held = np.flatnonzero(intervals != _NO_LINE)
    if len(gaps := held[:-1][np.diff(held) > 1]):
        raise ModelError(
            f"The rating table has a gap: no line is for "
            f"{axis.in_words(axis.first_interval + gaps[0] + 1)}. A band holds lower ≤ x < upper, "
            "so each must start where the one before it ends."
        )
    rest = line[OTHER:]
    rest[rest == _NO_LINE] = line[OTHER]
