"""Further tables on which the models are validated."""

from collections.abc import Mapping
from pathlib import Path

from modeldossier.config.section import Section
from modeldossier.config.table import TableOptions

_TAKEN = ("train", "test", "test_shuffled", "in_sample", "in_sample_shuffled", "development")
"""What the tables' column `sample` says of the development rows."""
_LONGEST_NAME = 40


class ExternalTable(Section):
    data: Path
    """The table: a path relative to this file."""
    table: TableOptions = TableOptions()
    """How to read it, where it is laid out unlike the development table."""
    allow: tuple[str, ...] = ()
    """Columns to accept although their values are far from the development table's."""


def check_names(tables: Mapping[str, object]) -> None:
    for name in tables:
        if not (name.isprintable() and name == name.strip() and 0 < len(name) <= _LONGEST_NAME):
            raise ValueError(f"give {name!r} a name of 1 to {_LONGEST_NAME} characters on one line")
        if name.casefold() in _TAKEN:
            raise ValueError(f"the name {name!r} is used for development rows, so choose another")


def spelled_out(given: Path | ExternalTable) -> ExternalTable:
    """With only those keys of `table` set that say something, as in a replay's config too."""
    if isinstance(given, Path):
        return ExternalTable(data=given)
    reading = TableOptions(**given.table.model_dump(exclude_defaults=True))
    return given.model_copy(update={"table": reading})
