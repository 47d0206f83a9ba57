"""The rows, exposure, events and outcome behind each line of a rating table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from modeldossier.evaluation.cells import shown_cells
from modeldossier.evaluation.one_way import Cut, ledger_weights
from modeldossier.rating.shapes import Cell
from modeldossier.rating.tariff import Effects, Tariff
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.terms.factor import Factor


@dataclass(frozen=True)
class _Placed:
    """One sample's rows in one predictor's one-way cells."""

    cut: Cut
    column: np.ndarray
    cell: np.ndarray
    withheld: np.ndarray


def experience(study: Study, sample: Sample, tariff: Tariff, cuts: Sequence[Cut]) -> np.ndarray:
    """For each line: the rows, the exposure, each class's events, then each class's outcome.

    NaN is withheld.
    """
    family, weights, placed = study.family, ledger_weights(study, sample), {}
    actual = weights * sample.y.T[family.per_class :]
    if family.has_classes or family.counts:
        events = list(actual)
    else:
        events = [(sample.y[:, 0] > 0) * sample.people * (1 if family.takes_exposure else np.nan)]
    amounts = np.array([sample.people, weights * sample.at_risk, *events, *actual])
    for cut, column in zip(cuts, sample.values.T, strict=True):
        cell, count = cut.cell(column), len(cut.levels)
        withheld = ~shown_cells(study, sample, cell, count) & (np.bincount(cell, None, count) > 0)
        placed[cut.block.name] = _Placed(cut, column, cell, withheld)
    whole = amounts.sum(axis=1)
    if not shown_cells(study, sample, np.zeros(len(sample), dtype=np.intp))[0]:
        whole[1:] = np.nan
    tables = (_totals(study, sample, table, placed, amounts) for table in tariff.tables)
    totals = np.vstack([whole, *tables])
    totals[np.isnan(whole) & np.ones_like(totals, dtype=bool)] = np.nan
    return totals


def _totals(
    study: Study, sample: Sample, table: Effects, placed: Mapping[str, _Placed], amounts: np.ndarray
) -> np.ndarray:
    sides = [placed[axis.name] for axis in table.axes]
    homes = [_homes(side.cut, cells) for side, cells in zip(sides, table.cells, strict=True)]
    shape = tuple(map(len, table.cells))
    cell = np.ravel_multi_index([h[side.cell] for h, side in zip(homes, sides, strict=True)], shape)
    totals = np.column_stack([np.bincount(cell, amount, np.prod(shape)) for amount in amounts])
    filled = totals[:, 0] > 0
    if len(sides) == 1:
        # The withheld cells are safe together, and only so.
        if len(hidden := np.unique(homes[0][sides[0].withheld])) > 1:
            totals[hidden, 1:] = np.nan
    elif (
        any(s.withheld.any() for s in sides)
        or (filled != shown_cells(study, sample, cell, len(totals))).any()
    ):
        # In a grid, one withheld cell follows from the others in its row or in its column.
        totals[filled, 1:] = np.nan
    grid = totals.reshape(*shape, -1)
    for number, (side, cells) in enumerate(zip(sides, table.cells, strict=True)):
        np.moveaxis(grid, number, 0)[_counted_elsewhere(side, cells)] = np.nan
    places = [{id(cell): place for place, cell in enumerate(cells)} for cells in table.cells]
    return np.array(
        [grid[*(p[id(c)] for p, c in zip(places, line.cells, strict=True))] for line in table.lines]
    )


def _homes(cut: Cut, cells: Sequence[Cell]) -> np.ndarray:
    """For each one-way cell, the place of the table's cell that holds it."""
    place = {cell.key: number for number, cell in enumerate(cells)}
    if isinstance(cut.block, Factor):
        by_kind: dict[str, int] = {cell.kind: number for number, cell in enumerate(cells)}
        terms = cut.block.slot_terms
        return np.array([place.get((t.kind, t.label), by_kind[t.kind]) for t in terms])
    lowers = [cell.lower for cell in cells if cell.kind == "band"]
    bands = np.searchsorted(lowers, np.append(-np.inf, cut.edges), "right") - 1
    return np.append(bands, np.arange(len(lowers), len(cells)))


def _counted_elsewhere(side: _Placed, cells: Sequence[Cell]) -> np.ndarray:
    """Which cells have rows that are so few that they are counted with a pool."""
    block = side.cut.block
    if not isinstance(block, Factor):
        return np.zeros(len(cells), dtype=bool)
    levels = block.inputs[0].levels or ()
    listed = {cell.level for cell in cells if cell.kind == "level"}
    kinds = {
        ("missing", "") if np.isnan(code) else ("level", levels[int(code)])
        for code in np.unique(side.column)
    }
    held = {key if key[1] in listed or key[0] == "missing" else ("other", "") for key in kinds}
    own = {(term.kind, term.label * (term.kind == "level")) for term in block.slot_terms}
    return np.array([(c.kind, c.level * (c.kind == "level")) in held - own for c in cells])
