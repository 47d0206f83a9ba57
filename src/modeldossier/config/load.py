"""Read a config file, and write the resolved config back.

YAML would turn `NO` into false and `010` into 8. So the file is only composed into nodes, and each
scalar reaches the schema as the text that was typed.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError

from modeldossier.config.files import with_paths
from modeldossier.config.nodes import compose, line_fault
from modeldossier.config.schema import Config
from modeldossier.config.section import Section
from modeldossier.config.table import TableOptions
from modeldossier.errors import InputError, suggestion

Key = tuple[str, ...]
Part = TypeVar("Part", bound=Section)


def load_config(path: Path) -> Config:
    """Read and validate a config. Its paths come back absolute, and it has a name."""
    config = with_paths(read_resolved(path), lambda _, typed: _absolute(typed, path))
    return config.model_copy(update={"name": config.name or _stem(path)})


def _stem(path: Path) -> str:
    stem = unicodedata.normalize("NFC", path.stem)
    return "".join(letter if letter.isprintable() else "_" for letter in stem).strip() or "_"


def read_resolved(path: Path) -> Config:
    """Read and validate a config, such as a dossier's own, and leave its paths as they are."""
    root = compose(path)
    if not isinstance(root, yaml.MappingNode):
        raise InputError(
            f"{path.name} is not a config, which needs the keys `data` and `target`. "
            "`dossier init TABLE --target COLUMN` prints one."
        )
    return _section(root, Config, (), path)


def load_reading(path: Path) -> TableOptions:
    """The `table` section of a config. The file need hold nothing else."""
    root = compose(path)
    if isinstance(root, yaml.MappingNode) and [key.value for key, _ in root.value] == ["table"]:
        return _section(root, _Reading, (), path).table
    return load_config(path).table


def load_out(path: Path) -> Path | None:
    """The `out` of a config that need not be valid otherwise."""
    with suppress(InputError):
        root = compose(path)
        if isinstance(root, yaml.MappingNode) and (entry := _entries(root, (), path).get("out")):
            return _absolute(_value(entry[1], Path, ("out",), path), path)
    return None


class _Reading(Section):
    table: TableOptions = TableOptions()


def dump_config(config: Config) -> str:
    """Write every setting as YAML, without `out` and with each path cut to its file name."""
    values = without_folders(config).model_dump(mode="json", exclude={"out"})
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=100)


def without_folders(section: Part) -> Part:
    return with_paths(section, lambda _, path: Path(path.name))


def settings(model: type[BaseModel] = Config, key: Key = ()) -> Iterator[Key]:
    """Yield every key of the config, as its path through the sections."""
    for name, field in model.model_fields.items():
        yield (*key, name)
        for choice in _choices(field.annotation):
            if _is_section(choice):
                yield from settings(choice, (*key, name))
            elif get_origin(choice) is dict:
                for entry in filter(_is_section, _choices(get_args(choice)[1])):
                    yield from settings(entry, (*key, name, "NAME"))


def _absolute(typed: Path, file: Path) -> Path:
    path = file.absolute().parent / (typed.expanduser() if typed.parts[:1] == ("~",) else typed)
    # A link keeps its own name, whose suffix gives the format.
    return path.resolve() if path.name == ".." else path.parent.resolve() / path.name


def _choices(annotation: Any) -> list[Any]:
    """The types that an annotation allows."""
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in _choices(member)]
    return [annotation]


def _is_section(choice: Any) -> bool:
    return get_origin(choice) is None and isinstance(choice, type) and issubclass(choice, BaseModel)


def _named(key: Key) -> str:
    return f"`{'.'.join(key)}`"


def _text(node: yaml.Node) -> str:
    """Accents are composed, as they are in the table's names and levels."""
    return unicodedata.normalize("NFC", node.value)


def _entries(node: yaml.Node, key: Key, file: Path) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """A mapping's own keys, and then those that `<<` brings in and that it does not set itself."""
    entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    merged: list[yaml.Node] = []
    for label, value in node.value:
        if not isinstance(label, yaml.ScalarNode):
            raise line_fault(label, file, "a key must be text. Put it in single quotes.")
        if label.tag.endswith(":merge"):
            merged += value.value if isinstance(value, yaml.SequenceNode) else [value]
            continue
        if (name := _text(label)) in entries:
            first = entries[name][0].start_mark.line + 1
            message = f"{_named((*key, name))} is given twice, first on line {first}. Keep one."
            raise line_fault(label, file, message)
        entries[name] = label, value
    for source in merged:
        if not isinstance(source, yaml.MappingNode):
            raise line_fault(source, file, "`<<` takes keys with values, or a list of such.")
        entries |= {
            n: entry for n, entry in _entries(source, key, file).items() if n not in entries
        }
    return entries


def _section(node: yaml.Node, model: Any, key: Key, file: Path) -> Any:
    entries = _entries(node, key, file)
    values: dict[str, Any] = {}
    for name, (label, value) in entries.items():
        if name not in model.model_fields:
            raise line_fault(
                label, file, f"unknown key {_named((*key, name))}.{_hint(name, model)}"
            )
        annotation = model.model_fields[name].annotation
        if value.tag.endswith(":null"):
            if NoneType in _choices(annotation):
                values[name] = None
                continue
            if not value.value or annotation is not str:
                continue
        values[name] = _value(value, annotation, (*key, name), file)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = error.errors()
    field = tuple(map(str, faults[0]["loc"][:1]))
    if faults[0]["type"] == "missing":
        raise InputError(f"{file.name}: the key {_named(key + field)} is required. Add it.")
    # The value is not repeated, since it may be a secret typed in the wrong place.
    reasons = dict.fromkeys(
        fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        for fault in faults
        if fault["loc"][:1] == field
    )
    reason = ", or ".join(reasons).replace(", or it should be", ", or").split(", unable to")[0]
    subject = _named(key + field) if key + field else "the config"
    at = entries[field[0]][0] if field and field[0] in entries else node
    raise line_fault(at, file, f"{subject} is not valid: {reason}.")


def _hint(name: str, model: type[BaseModel]) -> str:
    if "\xa0" in name:
        return " It has a no-break space. Type the line's spaces again."
    homes = [_named(key) for key in settings() if key[-1] == name]
    if homes:
        return f" Did you mean {' or '.join(homes)}? Check the indentation."
    if ":" in name:
        return " Put a space after the colon."
    return suggestion(name, model.model_fields) or f" Choose from: {', '.join(model.model_fields)}."


def _value(node: yaml.Node, annotation: Any, key: Key, file: Path) -> Any:
    choices = _choices(annotation)
    section = next(filter(_is_section, choices), None)
    mapping = next((get_args(c)[1] for c in choices if get_origin(c) is dict), None)
    item = next((get_args(c)[0] for c in choices if get_origin(c) in (tuple, list)), None)
    if isinstance(node, yaml.MappingNode) and section:
        return _section(node, section, key, file)
    if isinstance(node, yaml.MappingNode) and mapping:
        return {
            name: _value(value, mapping, (*key, name), file)
            for name, (_, value) in _entries(node, key, file).items()
        }
    if isinstance(node, yaml.SequenceNode) and item:
        return [_value(value, item, key, file) for value in node.value]
    if not isinstance(node, yaml.ScalarNode):
        wanted = "keys with values" if section or mapping else "one value"
        wanted = "a list of plain values" if item else wanted
        message = f"{_named(key)} takes {wanted}. Put text with brackets or colons in quotes."
        raise line_fault(node, file, message)
    if Path in choices:
        return _path(node, key, file)
    if item is Path:
        return [_path(node, key, file)]
    if not item and (section or (mapping and float not in choices)):
        example = next(iter(section.model_fields)) if section else "NAME"
        raise line_fault(
            node, file, f"{_named(key)} takes keys with values, as in {{{example}: ...}}."
        )
    if item and all(get_origin(c) in (tuple, list) or c is NoneType for c in choices):
        return [_value(node, item, key, file)]
    return _text(node)


def _path(node: yaml.Node, key: Key, file: Path) -> Path:
    if "://" in node.value:
        raise line_fault(
            node,
            file,
            f"{_named(key)} takes a file's path, not a URL. Download the file, or for a database "
            "write `data: {query: SQL, url_env: VARIABLE}`.",
        )
    if re.search(r"[\0-\x1f]", node.value):
        raise line_fault(
            node,
            file,
            f"{_named(key)} is not a file's path. Put a path with backslashes in single quotes.",
        )
    return Path(node.value)
