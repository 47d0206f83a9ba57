"""The paths in a config, each known by its place there, such as `models.premium.dossier.0`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel


def with_paths(value: Any, change: Callable[[str, Path], Any], place: str = "") -> Any:
    """Change every path, at any depth. `change` takes the path's place too."""

    def inner(item: Any, key: object) -> Any:
        return with_paths(item, change, f"{place}.{key}" if place else str(key))

    if isinstance(value, BaseModel):
        given = [name for name in type(value).model_fields if name in value.model_fields_set]
        return value.model_copy(update={name: inner(getattr(value, name), name) for name in given})
    if isinstance(value, dict):
        return {key: inner(item, key) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(inner(item, index) for index, item in enumerate(value))
    return change(place, value) if isinstance(value, Path) else value


def paths_in(value: Any, place: str) -> dict[str, Path]:
    found: dict[str, Path] = {}
    with_paths(value, found.setdefault, place)
    return found
