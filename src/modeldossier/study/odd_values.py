"""Stop at codes and wild values that the config has not settled, and say what would settle them.

A refusal names the values. A disclosure never does, since it goes into the dossier.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.errors import InputError
from modeldossier.study.oddities import Oddity, find_oddities
from modeldossier.study.ranges import as_declared
from modeldossier.wording import counted, exact, figure, listed, quoted

_MOST_NAMED = 6
Ends = tuple[float | None, float | None]


@dataclass(frozen=True)
class OddColumn:
    name: str
    oddities: tuple[Oddity, ...]
    first_row: int

    def values(self, kind: str = "") -> list[float]:
        return sorted(v for odd in self.oddities if kind in ("", odd.kind) for v in odd.values)

    @property
    def usual(self) -> tuple[float, float]:
        return self.oddities[-1].usual

    @property
    def rows(self) -> int:
        return sum(odd.rows for odd in self.oddities)

    @property
    def finding(self) -> str:
        low, high = (figure(end, 4) for end in self.usual)
        return (
            f"{listed([exact(value) for value in self.values()], 4)} in "
            f"{counted(self.rows, 'row')} (the first is row {self.first_row:,}), while its other "
            f"values run from {low} to {high}"
        )

    def choices(self, config: Config) -> dict[str, str]:
        """The lines that would settle it, the likeliest first, and what each one does."""
        if self.name in (config.target, config.follow_up):
            lines = {self._set_apart("missing"): "leaves those rows out"}
        elif self.name in (config.weights, config.exposure):
            lines = {}
        else:
            lines = {}
            if (
                sum(odd.rows for odd in self.oddities if odd.kind == "code")
                >= config.min_level_rows
            ):
                lines[self._set_apart("special")] = "gives each code an effect of its own"
            lines[self._set_apart("missing")] = "takes such values as missing"
        return lines | {self._accept(): "says that they are real amounts"}

    def _set_apart(self, key: str) -> str:
        """The settings that list its codes under `key`, and put its wild values out of range."""
        settings = []
        if codes := self.values("code"):
            settings.append(f"{key}: [{', '.join(map(exact, codes))}]")
        if wild := self.values("wild"):
            (low, high), width = self.usual, self.usual[1] - self.usual[0]
            # Room for the real values of later tables, well short of the nearest wild one.
            below = [min(width, (low - value) / 3) for value in wild if value < low]
            above = [min(width, (value - high) / 3) for value in wild if value > high]
            ends = (
                _rounded(low - min(below), -min(below)) if below else None,
                _rounded(high + min(above), min(above)) if above else None,
            )
            settings.append(_range(ends))
        return f"{quoted(self.name)}: {{{', '.join(settings)}}}"

    def _accept(self) -> str:
        """The setting that says that the values are real."""
        values, (low, high) = self.values(), self.usual
        ends = (
            _rounded(values[0], values[0] - low) if values[0] < low else None,
            _rounded(values[-1], values[-1] - high) if values[-1] > high else None,
        )
        return f"{quoted(self.name)}: {{{_range(ends)}}}"


def _rounded(value: float, outward: float) -> float:
    """Away from the other values and to a round number, so that the config holds no row's value."""
    digits = -floor(log10(abs(outward)))
    return round((ceil if outward > 0 else floor)(value * 10.0**digits) / 10.0**digits, digits)


def _range(ends: Ends) -> str:
    return f"range: [{', '.join('null' if end is None else exact(end) for end in ends)}]"


def odd_columns(frame: pd.DataFrame, config: Config, *, sure: bool) -> list[OddColumn]:
    """The columns with values that are surely odd, or else those with values that may be."""
    return [part for column in _search(frame, config) if (part := _only(column, frame, sure))]


def _search(frame: pd.DataFrame, config: Config) -> Iterator[tuple[str, list[Oddity]]]:
    for name, column in frame.items():
        if column.dtype.kind != "f":
            continue
        declared = as_declared(name, config)
        amounts = declared.ordinary(column.to_numpy())
        found = find_oddities(*np.unique(amounts[np.isfinite(amounts)], return_counts=True))
        # The config vouches for what lies within a limit that it sets, but not for an open end.
        low, high = declared.range or (None, None)
        found = [
            odd
            for odd in found
            if (low is None and odd.values[0] < odd.usual[0])
            or (high is None and odd.values[-1] > odd.usual[1])
        ]
        if found:
            yield name, found


def _only(found: tuple[str, list[Oddity]], frame: pd.DataFrame, sure: bool) -> OddColumn | None:
    name, oddities = found[0], tuple(odd for odd in found[1] if odd.is_sure == sure)
    if not oddities:
        return None
    rows = frame[name].isin([value for odd in oddities for value in odd.values])
    return OddColumn(name, oddities, int(rows.idxmax()))


def screen_values(frame: pd.DataFrame, is_test: np.ndarray, config: Config) -> list[Disclosure]:
    """Refuse what is surely odd and would be fitted, and disclose what only may be."""
    refused: list[OddColumn] = []
    notes: list[Disclosure] = []
    for found in _search(frame, config):
        sure = _only(found, frame, sure=True)
        if sure and frame[sure.name][~is_test].isin(sure.values()).any():
            refused.append(sure)
        else:
            notes += _disclosures(*found, config)
    if refused:
        raise InputError(_refusal(refused, config))
    return notes


def _disclosures(name: str, oddities: list[Oddity], config: Config) -> Iterator[Disclosure]:
    for kind in ("code", "wild"):
        if not (alike := [odd for odd in oddities if odd.kind == kind]):
            continue
        rows, share = sum(odd.rows for odd in alike), max(odd.share for odd in alike)
        what = (
            "a value that may be a code, such as one for “unknown”, and was used as an amount"
            if kind == "code"
            else "a value far from all its others, which was used as it is"
        )
        weight = " Most of the column's variance comes from there." * (share >= 0.5)
        text = (
            f"In {counted(rows, 'row')}, {name} has {what}.{weight} `dossier init` shows the "
            "value, and the line of the config that sets it apart or says that it is real."
        )
        # One large loss is normal in an outcome, and the intervals already allow for long tails.
        decides = name not in (config.target, config.follow_up) and any(map(_could_decide, alike))
        yield Disclosure(
            f"possible_{kind}", "data", "serious" if decides else "caution", text, (name,)
        )


def _could_decide(odd: Oddity) -> bool:
    """A code that says nothing of the outcome flattens a slope by its share of the variance."""
    if odd.kind == "wild":
        return odd.share >= 0.9
    return odd.share >= (0.5 if odd.values == (0,) else 0.1)


def _refusal(columns: Sequence[OddColumn], config: Config) -> str:
    lines = [
        "Some values are so unlike the rest of their column that they would decide the fit. "
        "Correct the table, or add one line for each column under `predictors:` in the config."
    ]
    for column in columns[:_MOST_NAMED]:
        lines.append(f"{column.name!r} has {column.finding}:")
        lines += [f"  {line}  # {meaning}" for line, meaning in column.choices(config).items()]
    if rest := [repr(column.name) for column in columns[_MOST_NAMED:]]:
        lines.append(f"The same goes for {listed(rest)}. `dossier init` writes all the lines.")
    return "\n".join(lines)
