"""From a table's columns to the numbers that a booster or an ONNX graph takes, by name."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from modeldossier.errors import suggestion
from modeldossier.models.own.engine import ModelError, Setting
from modeldossier.reading.columns import labels
from modeldossier.wording import counted, listed, quoted

_NAMELESS = re.compile(r"(Column_|f|x)?\d+")
_MOST_STRANGERS = 0.02
_TRUTH = {"TRUE": 1.0, "FALSE": 0.0}


def as_number(label: str) -> float:
    try:
        return _TRUTH.get(label.strip().upper()) or float(label.replace("_", " "))
    except ValueError:
        return _TRUTH.get(label.strip().upper(), np.nan)


def _meaning(label: str) -> float | str:
    """A file does not keep 1 apart from 1.0, or True from TRUE. It does keep capitals apart."""
    return label.strip() if np.isnan(number := as_number(label)) else number


@dataclass(frozen=True)
class Feature:
    column: str
    levels: tuple[str, ...] | None = None
    """If it takes codes, the level of each."""
    flags: bool = False
    """Whether it is 1 for its one level, and 0 for any other. With no level, it flags blanks."""
    blank: float | None = np.nan
    """The code of a blank or an unknown level, or None where nobody has said."""

    @cached_property
    def _codes(self) -> dict[float | str, int]:
        numbered = list(enumerate(self.levels or ()))
        return {_meaning(level): i for i, level in numbered} | {level: i for i, level in numbered}

    def values(self, column: pd.Series) -> np.ndarray:
        found = self._known(column)
        if self.blank is None or np.isnan(self.blank):
            return found
        return np.where(np.isnan(found), self.blank, found)

    def _known(self, column: pd.Series) -> np.ndarray:
        if self.flags and not self.levels:
            return column.isna().to_numpy(float)
        if self.levels is None and column.dtype.kind == "f":
            return column.to_numpy()
        codes, distinct = pd.factorize(column)
        if column.dtype.kind == "f":
            found = [self._codes.get(value, np.nan) for value in distinct]
        elif self.levels is None:
            found = [as_number(str(label)) for label in distinct]
        else:
            texts = map(str, distinct)
            found = [self._codes.get(t, self._codes.get(_meaning(t), np.nan)) for t in texts]
        values = np.array([*found, np.nan])[codes]
        return (values == 0).astype(float) if self.flags else values

    def unknown(self, column: pd.Series) -> np.ndarray:
        """The rows that have a value, and reach the model as missing."""
        return np.isnan(self._known(column)) & column.notna().to_numpy()


def matrix_of(features: Sequence[Feature], frame: pd.DataFrame) -> np.ndarray:
    matrix = np.empty((len(frame), len(features)))
    for j, feature in enumerate(features):
        matrix[:, j] = feature.values(frame[feature.column])
    return matrix


def columns_of(features: Sequence[Feature]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(feature.column for feature in features))


def find_features(
    names: Sequence[str], setting: Setting, binary: Container[str] = ()
) -> list[Feature]:
    """`names` are the model's own. One that it has no name for is its position, as text.

    Those in `binary` hold only 0 and 1, as far as its file shows.
    """
    options, columns = setting.options, [*setting.frame.columns, setting.target]
    if options.inputs and len(options.inputs) != len(names):
        raise ModelError(
            f"It takes {counted(len(names), 'input')}, and `inputs` lists {len(options.inputs)}."
        )
    # Names that a library made up say nothing, even if the table's columns are named so too.
    made_up = all(_NAMELESS.fullmatch(name) for name in names)
    if made_up and not options.inputs and (names[0].isdigit() or set(names) - set(columns)):
        raise ModelError(
            f"It has no names for its {counted(len(names), 'input')}. List their columns under "
            "`inputs`, in the order in which it was fitted on them."
        )
    if options.inputs and list(options.inputs) != list(names) and set(options.inputs) == set(names):
        raise ModelError("`inputs` lists its own names in another order. Remove `inputs`.")
    given, frame = options.inputs or names, setting.frame
    found = [_feature(name, columns, frame) for name in given]
    flags = [feature for feature in found if feature and feature.flags]
    features = [
        feature or _absent_level(name, flags if own in binary else [], frame, columns)
        for feature, name, own in zip(found, given, names, strict=True)
    ]
    for name in options.categories.keys() - columns_of(features):
        raise ModelError(f"`categories` names {name!r}, which the model does not read.")
    blank = None if options.missing_code is None else float(options.missing_code)
    coded = {name: Feature(name, codes, blank=blank) for name, codes in options.categories.items()}
    return [f if f.flags else coded.get(f.column, f) for f in features]


def _plain(name: str) -> str:
    """LightGBM puts _ for a space, and converters to ONNX do so for any other sign too."""
    return re.sub(r"[\W_]+", "_", name).strip("_")


def _feature(name: str, columns: Sequence[str], frame: pd.DataFrame) -> Feature | None:
    if name in columns:
        return Feature(name)
    found = [Feature(column) for column in columns if _plain(column) == _plain(name)]
    # pandas.get_dummies names a column for each level so.
    found = found or [
        Feature(column, (level,), flags=True)
        for column in frame.columns
        if _plain(name).startswith(_plain(column))
        for level in _levels(frame[column], name.removeprefix(f"{column}_"))
        if f"{column}_{level}".replace(" ", "_") == name.replace(" ", "_")
    ]
    if len(found) > 1:
        both = listed([repr(feature.column) for feature in found])
        raise ModelError(f"Its input {name!r} could be any of {both}. List them all in `inputs`.")
    return found[0] if found else None


def _absent_level(
    name: str, flags: Sequence[Feature], frame: pd.DataFrame, columns: Sequence[str]
) -> Feature:
    """The flag of blanks, or of a level that these rows lack, is known by the flags beside it."""
    stems = [c for c in columns_of(flags) if _plain(name).startswith(f"{_plain(c)}_")]
    if not stems:
        raise ModelError(
            f"It reads {name!r}, which is not a column of the table.{suggestion(name, columns)} If "
            "the column has another name here, list the model's columns in order under `inputs`. "
            "If it is derived from others, predict through a `python` function."
        )
    stem = max(stems, key=len)
    if (level := name[len(stem) + 1 :]) == "nan":
        return Feature(stem, (), flags=True)
    column = frame[stem].dropna()
    strangers = column[sum(flag.values(column) for flag in flags if flag.column == stem) == 0]
    # `drop_first` leaves the first level without a flag.
    strangers = strangers[strangers != min(column.unique())]
    if len(strangers) > _MOST_STRANGERS * len(column):
        raise ModelError(
            f"It reads {name!r}, but no row has that level of {stem!r}, and it has no input for "
            f"{labels(strangers).mode().iloc[0]!r}. Spell the levels as when it was fitted, or "
            "predict through a `python` function."
        )
    return Feature(stem, (level,), flags=True)


def _levels(column: pd.Series, wanted: str) -> list[str]:
    if column.dtype.kind == "f":
        return [wanted] if (column == as_number(wanted)).any() else []
    return list(map(str, column.dropna().unique()))


def check_features(features: Sequence[Feature], frame: pd.DataFrame) -> None:
    for feature in features:
        name = feature.column
        if name not in frame:
            raise ModelError(f"It reads {name!r}, which is not a column of the table.")
        _require_known(feature, frame[name])
        if feature.blank is None and (count := int(np.isnan(feature.values(frame[name])).sum())):
            raise ModelError(
                f"{name!r} is blank or has a level that is not under `categories` in "
                f"{counted(count, 'row')}, and the file does not say what code those get. Set "
                "`missing_code: -1` if the codes are pandas' `cat.codes`, or `missing_code: nan` "
                "if such rows were left missing."
            )


def _require_known(feature: Feature, column: pd.Series) -> None:
    name, unknown = feature.column, feature.unknown(column)
    if unknown.any():
        example = labels(column[unknown].head(1))
        where = f"{example.iloc[0]!r} in row {example.index[0]}"
        if feature.levels is None:
            raise ModelError(
                f"It takes {name!r} as a number, but that column holds {where}. If it was fitted "
                f"on codes, list the levels in the order of the codes 0, 1, 2 and so on: "
                f"`categories: {{{quoted(name)}: [...]}}`. If the text means missing, list it in "
                "`table.missing`."
            )
        if 2 * unknown.sum() > column.notna().sum():
            raise ModelError(
                f"It knows {name!r} by the levels {listed(feature.levels)}, but "
                f"{counted(int(unknown.sum()), 'row')} have another, such as {where}. Check that "
                "the column is coded as it was when the model was fitted."
            )


def feature_remarks(features: Sequence[Feature], frame: pd.DataFrame) -> Iterator[str]:
    for feature in features:
        if count := int(feature.unknown(frame[feature.column]).sum()):
            yield (
                f"{feature.column} has a level that the model does not know in "
                f"{counted(count, 'row')}, which it was given as if they were blank."
            )
        if feature.blank is not None and not np.isnan(feature.blank):
            yield f"A blank in {feature.column} has the code {feature.blank:g}."
    if names := columns_of([feature for feature in features if feature.flags]):
        yield f"It was given a column of ones and zeros for each of its levels of {listed(names)}."
