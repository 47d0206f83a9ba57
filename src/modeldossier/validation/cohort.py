"""The characteristics of each sample, and how an external table differs from the training rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.evaluation.cells import shown_cells
from modeldossier.privacy import FEWEST_UNITS, has_safe_spread, safe_quantiles
from modeldossier.reading.columns import in_order
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.terms.factor import Factor, unused_label
from modeldossier.terms.linear import special_label

COLUMNS = [
    *("sample", "outcome", "role", "variable", "kind", "level", "rows", "share"),
    *("q1", "median", "q3", "missing", "outside", "difference"),
]
_QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}
_MOST_OUTCOMES = 4
Record = dict[str, Any]


@dataclass(frozen=True)
class Variable:
    """One characteristic of one sample's rows."""

    role: str
    """`predictor`, `outcome`, `follow_up`, `exposure` or `prediction`."""
    name: str
    values: np.ndarray
    """Amounts, or places in `levels`. NaN is missing."""
    levels: tuple[str, ...] = ()
    shown: tuple[int, ...] = ()
    """The places of the levels to list, in their order."""
    unseen: np.ndarray | None = None
    """A mask of the rows whose level no training row has."""
    special: tuple[tuple[str, np.ndarray], ...] = ()
    """The label of each special value, and a mask of its rows. Those are NaN in `values`."""

    @property
    def gaps(self) -> np.ndarray:
        return np.isnan(self.values) & ~np.any([rows for _, rows in self.special], axis=0)


def variables(
    study: Study, sample: Sample, names: Mapping[str, str | None], unseen: Mapping[str, np.ndarray]
) -> Iterator[Variable]:
    """`names` has the column for each role but the predictors'."""
    for j, (block, column) in enumerate(zip(study.plain.blocks, sample.values.T, strict=True)):
        name, predictor = block.name, block.inputs[0]
        if isinstance(block, Factor):
            order = getattr(study.coding.blocks[j], "order", ())
            yield _factor(block, column, order, unseen.get(name))
            continue
        amounts, trained = predictor.ordinary(column), predictor.ordinary(study.train.values[:, j])
        special = tuple((special_label(value), column == value) for value in predictor.special)
        # The training rows decide, so that each line has every sample. `outside` counts any others.
        if np.isin(trained[~np.isnan(trained)], (0, 1)).all():
            odd = ~np.isnan(amounts) & ~np.isin(amounts, (0, 1))
            yield Variable(
                "predictor", name, np.where(odd, 0, amounts), ("0", "1"), (1,), odd, special
            )
        else:
            yield Variable("predictor", name, amounts, special=special)
    target, classes = str(names["outcome"]), study.classes
    if classes:
        listed = range(len(classes)) if study.family.per_class else [1]
        yield Variable("outcome", target, 1.0 * sample.stratum, classes, tuple(listed))
    else:
        yield Variable("outcome", target, sample.rate[:, 0])
    if names.get("exposure"):
        yield Variable("exposure", str(names["exposure"]), sample.exposure)
    if names.get("follow_up") and sample.follow_up is not None:
        yield Variable("follow_up", str(names["follow_up"]), sample.follow_up)


def _factor(
    block: Factor, column: np.ndarray, order: Sequence[str], unseen: np.ndarray | None
) -> Variable:
    """Rare and unseen levels are counted together, even where the model adds them to another."""
    codes = {term.label: int(term.example) for term in block.slot_terms if term.kind == "level"}
    named, every = [x for x in order or in_order(codes) if x in codes], block.inputs[0].levels or ()
    places = np.append(np.full(len(every), float(len(named))), np.nan)
    places[[codes[label] for label in named]] = range(len(named))
    values = places[np.nan_to_num(column, nan=-1).astype(np.intp)]
    if unseen is not None:
        values[unseen] = len(named)
    levels = (*named, unused_label("(other)", every))
    return Variable("predictor", block.name, values, levels, (*range(len(levels)),), unseen)


def cohort_rows(
    name: str,
    study: Study,
    sample: Sample,
    described: list[Variable],
    trained: tuple[Study, list[Variable]] | None = None,
) -> Iterator[Record]:
    """Of all the sample's rows. With `trained`, also how they differ from the training rows."""
    units, everyone = study.units_of(sample), np.ones(len(sample), dtype=bool)
    yield {"sample": name, "outcome": "", "kind": "total", "rows": sample.size}
    for index, variable in enumerate(described):
        records = list(_described(study, variable, sample.people, units, everyone))
        if trained:
            compared = _compared(study, sample, variable, trained[0], trained[1][index])
            records = [record | more for record, more in zip(records, compared, strict=True)]
        yield from ({"sample": name, "outcome": ""} | record for record in records)


def rows_by_outcome(study: Study, described: list[Variable]) -> Iterator[Record]:
    """Of the training rows. A count here is a cell's total of the outcome, and is judged as one."""
    train, units = study.train, study.units_of(study.train)
    if not 2 <= len(study.classes) <= _MOST_OUTCOMES:
        return
    told = [(v, *_shown_by_outcome(study, v)) for v in described if v.role != "outcome"]
    for code, label in enumerate(study.classes):
        inside, keys = train.stratum == code, {"sample": "train", "outcome": label}
        yield keys | {"kind": "total", "rows": int(train.people[inside].sum())}
        for variable, levels, gaps in told:
            records = _described(study, variable, train.people, units, inside)
            for record, shown in zip(records, levels, strict=True):
                hidden = ["missing"] * (not gaps) + ["rows", "share"] * (not shown)
                yield keys | record | dict.fromkeys(hidden, np.nan)


def _shown_by_outcome(study: Study, variable: Variable) -> tuple[list[bool], bool]:
    """Whether the outcomes of each listed level may be shown, and those of the missing values."""
    gaps, count = np.isnan(variable.values), max(len(variable.levels), 1)
    cell = np.where(gaps, count, variable.values if variable.levels else 0).astype(np.intp)
    for place, (_, own) in enumerate(variable.special, count + 1):
        cell[own] = place
    rows = np.bincount(cell, minlength=count + 1 + len(variable.special))
    block = _block(study, variable) if variable.role == "predictor" else None
    if isinstance(block, Factor) and not study.every_total:
        # levels.csv has the totals of the model's slots, so a part of a slot would give the rest.
        slots = block.slot(study.train.values[:, study.names.index(variable.name)])
        slot_of = np.zeros(count + 1, dtype=np.intp)
        slot_of[cell] = slots
        shown = shown_cells(study, study.train, slots, len(block.slot_terms))[slot_of]
        shown &= np.bincount(slots, minlength=1)[slot_of] == rows
    else:
        shown = shown_cells(study, study.train, cell, len(rows))
    shown |= rows == 0
    places = [*(variable.shown or (0,)), *range(count + 1, len(rows))]
    return [bool(shown[place]) for place in places], bool(shown[count])


def _block(study: Study, variable: Variable) -> object:
    return study.plain.blocks[study.names.index(variable.name)]


def _described(
    study: Study, variable: Variable, people: np.ndarray, units: np.ndarray, inside: np.ndarray
) -> Iterator[Record]:
    known = inside & ~np.isnan(variable.values)
    values, counts = variable.values[known], people[known]
    about = {"role": variable.role, "variable": variable.name}
    about["missing"] = int(people[inside & variable.gaps].sum())  # type: ignore[assignment]
    if not variable.levels:
        quartiles = _quartiles(values, counts, units[known], study.every_total)
        yield about | {"kind": "number", "rows": int(counts.sum())} | quartiles
    for level, own in _levels(variable):
        rows = int(people[inside & own].sum())
        share = rows / people[inside].sum()
        yield about | {"kind": "level", "level": level, "rows": rows, "share": share}


def _levels(variable: Variable) -> Iterator[tuple[str, np.ndarray]]:
    """The levels to list, and then the special values, each with a mask of its rows."""
    yield from ((variable.levels[place], variable.values == place) for place in variable.shown)
    yield from variable.special


def _quartiles(values: np.ndarray, people: np.ndarray, units: np.ndarray, exact: bool) -> Record:
    """Unless `exact`, each is a value that many units share, or the mean of the six nearest."""
    if len(values) < FEWEST_UNITS:
        return {}
    order = np.argsort(values, kind="stable")
    values, units, ends = values[order], units[order], np.cumsum(people[order])
    found = {}
    for name, share in _QUARTILES.items():
        place = share * (ends[-1] - 1)
        below, above = np.searchsorted(ends, [np.floor(place), np.ceil(place)], "right")
        if exact:
            found[name] = values[below] + place % 1 * (values[above] - values[below])
        elif len(point := safe_quantiles(values, units, [(below + 0.5) / (len(values) - 1)])):
            found[name] = point[0]
    return found


def _compared(
    study: Study, sample: Sample, own: Variable, development: Study, trained: Variable
) -> Iterator[Record]:
    if not own.levels:
        yield _compared_number(study, sample, own, development, trained)
    outside = np.nan if own.unseen is None else int(sample.people[own.unseen].sum())
    for (_, here), (_, there) in zip(_levels(own), _levels(trained), strict=True):
        moments = (
            _moments(1.0 * here, sample.people),
            _moments(1.0 * there, development.train.people),
        )
        yield {"difference": _difference(*moments), "outside": outside}


def _compared_number(
    study: Study, sample: Sample, own: Variable, development: Study, trained: Variable
) -> Record:
    sides = [(own, study, sample), (trained, development, development.train)]
    seen = trained.values[~np.isnan(trained.values)]
    beyond = (own.values < seen.min(initial=np.inf)) | (own.values > seen.max(initial=-np.inf))
    found: Record = {}
    if own.role in ("predictor", "prediction"):
        found["outside"] = int(sample.people[beyond].sum())
    if study.every_total or all(has_safe_spread(v.values, s.units_of(r)) for v, s, r in sides):
        found["difference"] = _difference(*(_moments(v.values, r.people) for v, _, r in sides))
    return found


def _moments(values: np.ndarray, people: np.ndarray) -> tuple[float, float]:
    known = ~np.isnan(values)
    if not known.any():
        return np.nan, np.nan
    mean = np.average(values[known], weights=people[known])
    return float(mean), float(np.average((values[known] - mean) ** 2, weights=people[known]))


def _difference(own: tuple[float, float], trained: tuple[float, float]) -> float:
    """The difference of the means, over the root of the mean of the two variances (Austin 2009)."""
    spread = np.sqrt((own[1] + trained[1]) / 2)
    return (own[0] - trained[0]) / spread if spread > 0 else np.nan


def cohort_table(records: list[Record]) -> pd.DataFrame:
    table = pd.DataFrame(records, columns=COLUMNS)
    texts = dict.fromkeys(("role", "variable", "level"), "")
    table = table.fillna(texts).astype(dict.fromkeys(("rows", "missing", "outside"), "Int64"))
    held = table.groupby(["role", "variable", "level"])["rows"].transform("max").fillna(1) > 0
    return table[held | ~table["level"].str.fullmatch(r"\(+other\)+")].reset_index(drop=True)
