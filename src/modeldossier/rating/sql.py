"""A model as one SELECT. It reads each value, rates it, adds the effects, and applies the link."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from textwrap import indent

from modeldossier.families.family import LARGEST_ETA
from modeldossier.models.glm.scoring import ModelFile, risk_shares
from modeldossier.rating.dialects import Dialect, identifier, number
from modeldossier.rating.shapes import Axis, Cell
from modeldossier.rating.spellings import forms_of, missing_codes, spellings_of
from modeldossier.rating.tariff import Effects, Line, tariff_of
from modeldossier.reading.form import Form

# SQLite limits how deeply calls nest, and how long a sum is.
_REPLACEMENTS_AT_ONCE, _TERMS_AT_ONCE = 10, 100
# Without it a database would copy a step's expression into each place that uses its result.
_ONCE = "LIMIT 1 OFFSET 0"
_OFFSETS = {
    "multiplier": ("multiplier > 0", "LN(multiplier)"),
    "linear": ("linear IS NOT NULL", "linear"),
}


def select(model: ModelFile, dialect: Dialect, table: Sequence[str]) -> str:
    """`table` is the table's name, after its schema's if it has one."""
    tariff = tariff_of(model)
    axes = {axis.name: axis for effects in tariff.used for axis in effects.axes}
    offset = model.get("offset") or {}
    given = [*filter(None, [model["exposure"]]), *offset.values()]
    forms = forms_of(model, [*axes, *given])
    alias = {name: f"x{place}" for place, name in enumerate(axes, 1)}
    steps = {
        alias[name]: _reading(dialect, axis, forms[name], alias[name])
        for name, axis in axes.items()
    }
    for role, name in {"exposure": model["exposure"], **offset}.items():
        if name is not None:
            steps[role] = _amount(dialect, name, forms[name], role)
    etas = {}
    for k, base in enumerate(tariff.base):
        terms = [number(base), *(_lookup(dialect, effects, alias, k) for effects in tariff.used)]
        for role in offset:
            test, shift = _OFFSETS[role]
            terms.append(f"CASE WHEN {test}{_read(dialect, role)} THEN {shift} END")
        etas[f"eta{k + 1}"] = f"CAST({_sum(terms)} AS DOUBLE PRECISION)"
    layers = [
        {name: own[depth] if depth < len(own) else name for name, own in steps.items()}
        for depth in range(max(map(len, steps.values()), default=0))
    ]
    layers.append(etas | ({"exposure": "exposure"} if model["exposure"] else {}))
    clauses = ",\n".join(_step(place, layer) for place, layer in enumerate(layers, 1))
    columns = [
        f"(\nWITH\n{clauses}\nSELECT {value}\nFROM step{len(layers)}\n) AS {identifier(name)}"
        for name, value in _predictions(model, dialect, list(etas)).items()
    ]
    return (
        f"-- A {tariff.family.label} model, for {dialect.label}.\n"
        "-- The first steps read each column. The last adds up the effects, on the link's scale.\n"
        f"SELECT {', '.join(columns)}, source.*\n"
        f"FROM {'.'.join(map(identifier, table))} AS source\n"
    )


def _step(place: int, layer: dict[str, str]) -> str:
    columns = ",\n".join(name if name == sql else f"{sql} AS {name}" for name, sql in layer.items())
    before = f"FROM step{place - 1} " * (place > 1)
    return f"step{place} AS (SELECT\n{columns}\n{before}{_ONCE})"


def _read(dialect: Dialect, value: str) -> str:
    return f" AND {value} < {dialect.unreadable}" if dialect.unreadable else ""


def _amount(dialect: Dialect, name: str, form: Form, value: str) -> list[str]:
    steps = [dialect.amount(f"source.{identifier(name)}", form)]
    if codes := missing_codes(form):
        listed = ", ".join(map(dialect.edge, codes))
        steps.append(f"CASE WHEN {value} NOT IN ({listed}) THEN {value} END")
    return steps


def _reading(dialect: Dialect, axis: Axis, form: Form, value: str) -> list[str]:
    """Expressions that lead to a number or to a level's name, or to NULL for a missing value."""
    if not axis.is_number:
        return _label(dialect, axis, form, value)
    steps = _amount(dialect, axis.name, form, value)
    limits = zip((">=", "<="), axis.valid, strict=True)
    tests = [f"{value} {sign} {dialect.edge(end)}" for sign, end in limits if end is not None]
    if tests := tests + [f"{value} > 0"] * axis.is_log:
        kept = [dialect.edge(cell.at) for cell in axis.apart if cell.kind == "special"]
        kept += filter(None, [dialect.unreadable])
        also = f" OR {value} IN ({', '.join(kept)})" * bool(kept)
        steps.append(f"CASE WHEN {' AND '.join(tests)}{also} THEN {value} END")
    return steps


def _label(dialect: Dialect, axis: Axis, form: Form, value: str) -> list[str]:
    spellings, text = spellings_of(axis, form), dialect.text
    written = dialect.label_of(f"source.{identifier(axis.name)}")
    steps = [f"LOWER({written})" if spellings.folds else written]
    for start in range(0, len(spellings.replacements), _REPLACEMENTS_AT_ONCE):
        steps.append(value)
        for old, new in spellings.replacements[start : start + _REPLACEMENTS_AT_ONCE]:
            steps[-1] = f"REPLACE({steps[-1]}, {text(old)}, {text(new)})"
    steps.append(dialect.single_spaced(f"COALESCE({value}, '')"))
    if spellings.has_numbers:
        steps.append(dialect.without_decimals(value))
    if spellings.drops_zeros:
        stripped = f"COALESCE(NULLIF(LTRIM({value}, '0'), ''), '0')"
        steps.append(f"CASE WHEN {dialect.is_digits(value)} THEN {stripped} ELSE {value} END")
    if spellings.has_booleans:
        test = f"LOWER({value}) IN ('true', 'false')"
        steps.append(f"CASE WHEN {test} THEN UPPER({value}) ELSE {value} END")
    other = next(cell.level for cell in axis.apart if cell.kind == "other")
    lines = [
        f"WHEN {source} IN ({dialect.texts(keys)}) THEN {'NULL' if level is None else text(level)}"
        for source, levels in ((written, spellings.exact), (value, spellings.keys))
        for level, keys in _by_level(levels).items()
    ]
    return [*steps, "CASE\n  " + "\n  ".join([*lines, f"ELSE {text(other)} END"])]


def _by_level(levels: dict[str, str | None]) -> dict[str | None, list[str]]:
    keys: dict[str | None, list[str]] = {}
    for key, level in levels.items():
        keys.setdefault(level, []).append(key)
    return keys


def _lookup(dialect: Dialect, effects: Effects, alias: dict[str, str], k: int) -> str:
    axes, values = effects.axes, [alias[axis.name] for axis in effects.axes]
    found = {
        tuple(map(id, line.cells)): _polynomial(line, axes, values, k) for line in effects.lines
    }

    def case(chosen: tuple[Cell, ...]) -> str:
        side = len(chosen)
        if side == len(axes):
            return found.get(tuple(map(id, chosen)), "0.0")
        results = [(cell, case((*chosen, cell))) for cell in effects.cells[side]]
        return _case(dialect, axes[side], values[side], results)

    # Only letters and digits, so that no name can end the comment.
    names = " and ".join(re.sub(r"[^\w ]", "_", axis.name) for axis in axes)
    return f"/* {names} */ {case(())}"


def _case(dialect: Dialect, axis: Axis, value: str, results: Iterable[tuple[Cell, str]]) -> str:
    """The bands come last, in rising order, so that each needs only its upper edge."""
    ordered = sorted(results, key=lambda pair: pair[0].kind in ("band", "other"))
    last = ordered.pop()[1]
    if last == "0.0" and all(result == last for _, result in ordered):
        return last
    lines = []
    if axis.is_number and dialect.unreadable:
        lines.append(f"WHEN {value} = {dialect.unreadable} THEN NULL")
    for (kind, result), alike in groupby(ordered, key=lambda pair: (pair[0].kind, pair[1])):
        cells = [cell for cell, _ in alike]
        if kind == "band":
            test = f"< {dialect.edge(cells[-1].upper)}"
        elif kind == "special":
            test = f"IN ({', '.join(dialect.edge(cell.at) for cell in cells)})"
        else:
            test = f"IN ({dialect.texts(c.level for c in cells)})" if kind == "level" else "IS NULL"
        lines.append(f"WHEN {value} {test} THEN {result}")
    return "CASE\n" + indent("\n".join([*lines, f"ELSE {last} END"]), "  ")


def _polynomial(line: Line, axes: Sequence[Axis], values: Sequence[str], k: int) -> str:
    def distance(side: int) -> str:
        axis, value = axes[side], values[side]
        origin = number(axis.scaled(line.cells[side].at))
        return f"(LN({value}) - {origin})" if axis.is_log else f"({value} - {origin})"

    terms = [number(line.effect[k])]
    for powers in line.slopes:
        factors = [distance(side) for side, power in enumerate(powers) for _ in range(power)]
        terms.append(" * ".join([number(line.polynomial[*powers, k]), *factors]))
    return " + ".join(terms)


def _sum(terms: Sequence[str]) -> str:
    if len(terms) <= _TERMS_AT_ONCE:
        return "\n+ ".join(terms)
    starts = range(0, len(terms), _TERMS_AT_ONCE)
    return _sum([f"({_sum(terms[start : start + _TERMS_AT_ONCE])})" for start in starts])


def _predictions(model: ModelFile, dialect: Dialect, etas: Sequence[str]) -> dict[str, str]:
    """Each output by its column's name. EXP is kept from a result that a float can't hold."""

    def power(eta: str) -> str:
        return f"EXP({dialect.least}({dialect.greatest}({eta}, -{LARGEST_ETA}), {LARGEST_ETA}))"

    if model["link"] == "softmax":
        every = ["0.0", *etas]
        odds = [power(f"{eta} - {dialect.greatest}({', '.join(every)})") for eta in every]
        means = {
            c: f"{own} / ({_sum(odds)})" for c, own in zip(model["classes"], odds, strict=True)
        }
    elif shares := risk_shares(model):
        means = {
            name: f"1 - EXP(-{dialect.least}({number(share)} * {power('eta1')}, {LARGEST_ETA}))"
            for name, share in shares.items()
        }
    else:
        links = {"identity": "eta1", "log": power("eta1"), "logit": f"1 / (1 + {power('-eta1')})"}
        means = {"prediction": links[model["link"]]}
    test, times = "eta1 IS NOT NULL", ""
    if model["exposure"]:
        test, times = f"{test} AND exposure >= 0{_read(dialect, 'exposure')}", " * exposure"
    return {name: f"CASE WHEN {test} THEN {mean}{times} END" for name, mean in means.items()}
