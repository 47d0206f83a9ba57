"""The user's own models: what each is, and the subject's own rating table."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from modeldossier.report.contents import Contents, Row, ShownModel, grouped
from modeldossier.report.excerpt import Excerpt, first

_MOST_NAMES, _MOST_TABLES, _MOST_LINES = 40, 25, 30


@dataclass(frozen=True)
class Described:
    model: ShownModel
    kind: str
    description: str
    fitted_on: str
    files: list[Mapping[str, str]]
    """The name and the SHA-256 of each."""
    inputs: Excerpt[str]
    unread: Excerpt[str]
    """The predictors that it does not read."""
    uncovered: Excerpt[str]
    """The columns that it reads, and that are no predictors."""


@dataclass(frozen=True)
class Rates:
    base: list[Row]
    tables: Excerpt[Excerpt[Row]]
    has_slopes: bool
    has_points: bool


def described(contents: Contents, provenance: Mapping[str, Any]) -> list[Described]:
    """In the models' order, so that the subject is first if it is one of them."""
    found = []
    for model in (model for model in contents.models.values() if model.is_own):
        about = contents.own[model.name]
        place = f"models.{model.name}.{about['kind']}.", f"models.{model.name}.files."
        files = [f for key, f in provenance["attachments"].items() if f"{key}.".startswith(place)]
        lists = (json.loads(about[key]) for key in ("inputs", "unread", "uncovered"))
        facts = about["kind"], about["description"], about["fitted_on"]
        found.append(Described(model, *facts, files, *(first(_MOST_NAMES, n) for n in lists)))
    return found


def can_be_scored(contents: Contents) -> bool:
    """Whether the dossier holds its subject."""
    return contents.own[contents.record.name]["kind"] in ("table", "dossier")


def rates(contents: Contents) -> Rates | None:
    rows = contents.rows("own_rates", model=contents.record.name)
    if not rows:
        return None
    lines = contents.leading(row for row in rows if row["kind"] != "base")
    tables = [first(_MOST_LINES, own) for own in grouped(lines, "predictor", "other", "class")]
    return Rates(
        [row for row in rows if row["kind"] == "base"],
        first(_MOST_TABLES, tables),
        has_slopes=any(row["slope"] is not None for row in rows),
        has_points=any(row["points"] is not None for row in rows),
    )
