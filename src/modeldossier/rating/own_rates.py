"""own_rates.csv: the lines of the user's own rating tables, as a run understood them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from modeldossier.models.own.model import OwnModel
from modeldossier.models.own.tariff import Part, RatingTable
from modeldossier.models.own.tariff_axis import MISSING, OTHER, Axis
from modeldossier.rating.rates import BASE, Row, as_value, other_name, value_name
from modeldossier.tables import Tables
from modeldossier.wording import exact

_PLACE = ("predictor", "level", "lower", "upper", "kind")
_TEXT = ("predictor", "level", "kind", "other", "other_level", "other_kind", "class")


def own_rates(models: Sequence[OwnModel], classes: Sequence[str]) -> Tables:
    """The figures are for this study's event, even where the table's are for the other class."""
    tables = [
        _table(model, model.engine, classes)
        for model in models
        if isinstance(model.engine, RatingTable)
        and model.meaning.scale in ("link", model.family.link)
    ]
    return {"own_rates": pd.concat(tables, ignore_index=True)} if tables else {}


def _table(model: OwnModel, engine: RatingTable, classes: Sequence[str]) -> pd.DataFrame:
    bases = ({"output": k, "effect": effect} for k, effect in enumerate(engine.base))
    rows = [{"predictor": BASE, "kind": "base", **base} for base in bases]
    rows += [row for part in engine.parts for row in _lines(part, engine)]
    places = [*_PLACE, *map(other_name, _PLACE)]
    table = pd.DataFrame(rows, columns=[*places, "at", "slope", "output", "effect"])
    effect, output, card = table.pop("effect"), table.pop("output"), model.meaning.scorecard
    sign, start = -1 if model.flipped else 1, table["kind"] == "base"
    table[value_name(model.family)] = as_value(model.family, sign * effect.to_numpy())
    table["slope"] = sign * table["slope"].astype(float)
    table["points"] = start * card.at_even_odds + effect * card.per_log_odds if card else np.nan
    table["class"] = [classes[model.meaning.outputs.index(k)] for k in output]
    table.insert(0, "model", model.name)
    return table.astype(dict.fromkeys(_TEXT, str)).fillna(dict.fromkeys(_TEXT, ""))


def _lines(part: Part, engine: RatingTable) -> Iterator[Row]:
    constant, *slopes = part.terms
    for line in range(len(part.at)):
        cells = np.nonzero(part.line == line)
        if not len(cells[0]):
            continue
        sides = [
            _place(engine.axes[name], own) for name, own in zip(part.names, cells, strict=True)
        ]
        row = sides[0] | {other_name(k): v for side in sides[1:] for k, v in side.items()}
        if any(part.terms[powers][line] for powers in slopes):
            straight = part.terms.get((1, 0)[: len(part.names)], np.zeros(line + 1))
            row |= {"at": part.at[line, 0], "slope": straight[line]}
        yield row | {"output": part.output, "effect": part.terms[constant][line]}


def _place(axis: Axis, cells: np.ndarray) -> Row:
    first, last = int(cells.min()), int(cells.max())
    if first >= axis.first_interval and axis.edges is not None:
        ends = [-np.inf, *axis.edges, np.inf]
        lower, upper = ends[first - axis.first_interval], ends[last + 1 - axis.first_interval]
        return {"predictor": axis.name, "kind": "band", "lower": lower, "upper": upper}
    kind = {MISSING: "missing", OTHER: "other"}.get(first, "level")
    named = ["(missing)", "(other)", *axis.levels, *map(exact, axis.special)]
    return {"predictor": axis.name, "kind": kind, "level": named[first]}
