"""A dossier's CSV files: full precision, and users' text safe to open in a spreadsheet."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

Tables = dict[str, pd.DataFrame]
"""By the name of the file, without `.csv`."""

# These columns hold names or prose, even where a value looks like a number or like "NA".
TEXT_COLUMNS = frozenset(
    {"predictor", "predictors", "other", "level", "class", "group", "subgroup", "reference"}
    | {"label", "unit", "rationale", "text", "reason", "fact", "detail", "variable"}
    | {"stands_in_for", "other_level", "other_kind", "other_scale", "scale", "interval"}
    | {"period", "time", "inputs", "explained_by", "or_else"}
    | {"sample", "outcome", "held"}
    | {"column", "grade", "against"}
    | {"model", "dossier", "subject", "baseline", "created", "data_sha256", "ground"}
)
FORMULA_STARTS = ("=", "+", "-", "@", "'", "\t", "\r")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def guarded(value: object) -> object:
    risky = isinstance(value, str) and value.startswith(FORMULA_STARTS)
    return f"'{value}" if risky and not _PLAIN_NUMBER.fullmatch(str(value)) else value


def write_csv(table: pd.DataFrame, path: Path) -> None:
    safe = table.apply(lambda column: column.map(guarded) if column.dtype.kind == "O" else column)
    safe.rename(columns=guarded).to_csv(path, index=False, lineterminator="\n")


def read_csv(path: Path) -> pd.DataFrame:
    """Read a table back. Empty text is "", and an empty number is NaN."""
    names = pd.read_csv(path, nrows=0).columns
    table = pd.read_csv(
        path,
        dtype={name: str for name in names if name in TEXT_COLUMNS},
        keep_default_na=False,
        na_values={name: [""] for name in names if name not in TEXT_COLUMNS},
    )
    for name in table.select_dtypes("str"):
        table[name] = table[name].fillna("").str.removeprefix("'")
    return table


def write_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")


def read_tables(folder: Path) -> dict[str, pd.DataFrame]:
    return {path.stem: read_csv(path) for path in sorted(folder.glob("*.csv"))}
