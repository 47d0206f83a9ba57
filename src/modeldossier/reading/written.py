"""Columns as the file has them, for a model that was not fitted on this package's reading."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from modeldossier.errors import InputError
from modeldossier.reading.cells import as_text
from modeldossier.reading.distinct import MISSING_TOKENS, Column, ColumnReading
from modeldossier.reading.kinds import as_written, is_text, type_column

Values: TypeAlias = np.ndarray | pd.Categorical


def written(cells: pa.Array, how: ColumnReading, typed: Column) -> Values:
    """No code such as -999 is made missing, no spellings are merged, and numbers stay numbers."""
    if isinstance(typed.values, pd.Categorical):
        try:
            return _labels(cells, how)
        except InputError:
            return typed.values
    words = tuple(token for token in how.options.missing if not _is_number(token))
    if typed.values.dtype.kind != "f" or words == how.options.missing:
        return typed.values
    options = how.options.model_copy(update={"missing": words})
    try:
        return type_column(cells, replace(how, options=options, kind="numeric")).values
    except InputError:
        return typed.values


def _is_number(token: str) -> bool:
    return bool(np.isfinite(pd.to_numeric(token.replace(",", "."), errors="coerce")))


def _labels(cells: pa.Array, how: ColumnReading) -> Values:
    plain = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    column = pd.Categorical(as_written(as_text(plain), how.name).dictionary_encode().to_pandas())
    levels = column.categories.str.strip()
    blank, usual = levels == "", levels.isin(MISSING_TOKENS)
    numbers = pd.to_numeric(levels, errors="coerce").to_numpy(float, na_value=np.nan)
    # A file with types says for itself that digits are text.
    may_be_numbers = how.delimiter is not None or not is_text(plain.type)
    padded = levels.str.match(r"0\d")
    if may_be_numbers and (np.isfinite(numbers) | blank | usual).all() and not padded.any():
        return np.append(numbers, np.nan)[column.codes]
    gaps = blank | (usual & levels.isin(how.options.missing))
    return column.remove_categories(column.categories[gaps])
