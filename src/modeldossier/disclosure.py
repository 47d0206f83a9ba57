"""A disclosure: something that the results depend on, with its figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Topic = Literal["coding", "scaling", "correlation", "importance", "data", "model"]
Severity = Literal["serious", "caution", "note"]


@dataclass(frozen=True)
class Disclosure:
    """`code` names the kind. A `serious` one is an open exception on the report's first page."""

    code: str
    topic: Topic
    severity: Severity
    text: str
    predictors: tuple[str, ...] = ()


def listed(names: Sequence[str], most: int = 8) -> str:
    """Join names as "a, b and c", counting those past `most`."""
    shown = list(names) if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
