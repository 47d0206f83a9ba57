"""Actual against expected outcomes across the values of each predictor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from modeldossier.evaluation.cells import shown_cells
from modeldossier.privacy import FEWEST_UNITS, safe_quantiles
from modeldossier.reading.columns import in_natural_order
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.terms.catalogue import Plain
from modeldossier.terms.factor import Factor
from modeldossier.terms.linear import special_label

MOST_BANDS = 12
_MOST_CHARTED = 14
_TEST_ROWS_A_BAND = 30
_FIGURES = ("exposure", "actual", "expected")


@dataclass(frozen=True)
class Cut:
    """One predictor's cells. Every table of totals is made of these, so none gives another away."""

    block: Plain
    edges: np.ndarray
    order: Sequence[str] = ()
    """An ordered factor's levels."""

    @property
    def levels(self) -> list[str]:
        """Each cell's label, which is empty for a band."""
        if isinstance(self.block, Factor):
            return [term.label for term in self.block.slot_terms]
        special = map(special_label, self.block.inputs[0].special)
        return [*[""] * (len(self.edges) + 1), *special, "(missing)"]

    def cell(self, column: np.ndarray) -> np.ndarray:
        if isinstance(self.block, Factor):
            return self.block.slot(column)
        predictor = self.block.inputs[0]
        cell = np.searchsorted(self.edges, column, "right")
        cell[np.isnan(predictor.ordinary(column))] = len(self.levels) - 1
        for place, value in enumerate(predictor.special, len(self.edges) + 1):
            cell[column == value] = place
        return cell

    def charted(self, column: np.ndarray) -> "Cut":
        """With the smallest of too many bands each joined to its smaller neighbour."""
        edges = self.edges.tolist()
        sizes = np.bincount(self.cell(column), minlength=len(edges) + 1)[: len(edges) + 1].tolist()
        while len(edges) >= _MOST_CHARTED:
            small = int(np.argmin(sizes))
            sides = [place for place in (small - 1, small) if 0 <= place < len(edges)]
            gone = min(sides, key=lambda place: sizes[place] + sizes[place + 1])
            sizes[gone : gone + 2] = [sizes[gone] + sizes[gone + 1]]
            del edges[gone]
        return replace(self, edges=np.array(edges))

    def described(self) -> pd.DataFrame:
        """The cells in their natural order, indexed by their numbers."""
        table = pd.DataFrame({"predictor": self.block.name, "level": self.levels})
        if not isinstance(self.block, Factor):
            lower, upper = np.append(-np.inf, self.edges), np.append(self.edges, np.inf)
            return table.assign(lower=pd.Series(lower), upper=pd.Series(upper))
        named = [term.label for term in self.block.slot_terms if term.kind == "level"]
        place = {level: index for index, level in enumerate(self.order or in_natural_order(named))}
        ranks = [place.get(level, len(place)) for level in self.levels]
        return table.iloc[np.argsort(ranks, kind="stable")].assign(lower=np.nan, upper=np.nan)


def cut_of(study: Study, predictor: int, edges: Sequence[float], order: Sequence[str]) -> Cut:
    """A number keeps the model's `edges`, and gains round ones where its bands are wide."""
    block = study.plain.blocks[predictor]
    if isinstance(block, Factor):
        return Cut(block, np.empty(0), order)
    values = block.inputs[0].ordinary(study.train.values[:, predictor])
    bands = int(np.clip(len(study.test) // _TEST_ROWS_A_BAND, 2, MOST_BANDS))
    known = np.sort(values[~np.isnan(values)])
    units = study.units_of(study.train)
    points = safe_quantiles(values, units, np.linspace(0, 1, bands + 1), rounded=True)
    taken, kept = [0, len(known), *np.searchsorted(known, edges)], list(edges)
    for point in _past_ties(values, units, points, len(known) / bands):
        below = np.searchsorted(known, point)
        if np.abs(np.array(taken) - below).min() >= len(known) / bands / 2:
            taken.append(below)
            kept.append(point)
    return Cut(block, np.sort(kept))


def _past_ties(
    values: np.ndarray, units: np.ndarray, points: np.ndarray, band: float
) -> Iterator[float]:
    """The points, and an edge just above each one that is common enough to fill a band alone."""
    for point in points.tolist():
        yield point
        if (values == point).sum() >= band and (values > point).any():
            following = float(values[values > point].min())
            if len(np.unique(units[values == following])) >= FEWEST_UNITS:
                yield following
            else:
                # Well short of the next value, which is one unit's own.
                step = 10.0 ** (np.floor(np.log10(following - point)) - 1)
                yield float(f"{(np.floor(point / step + 1e-9) + 1) * step:.14g}")


def withheld_cells(
    study: Study, sample: Sample, cell: np.ndarray, count: int, finer: np.ndarray
) -> np.ndarray:
    """The rating table has totals of the `finer` cells, which these must not give away."""
    if sample is not study.train and not study.is_refitted:
        finer = cell
    hidden = np.bincount(cell, ~shown_cells(study, sample, finer)[finer], count) > 0
    # Withheld cells are safe together, so one band may hold them all, if it is safe itself.
    return hidden & ((hidden.sum() > 1) | ~shown_cells(study, sample, cell, count))


def ledger_weights(study: Study, sample: Sample) -> np.ndarray:
    """In the user's own unit, so that totals match a ledger."""
    return sample.weights * study.weight_unit


def one_way_table(
    study: Study, cuts: Sequence[Cut], predicted: Mapping[str, Mapping[str, np.ndarray]]
) -> pd.DataFrame:
    """`predicted` is by sample, and then by model."""
    parts: dict[tuple[str, str], list[pd.DataFrame]] = {}
    samples = {"train": study.train, "test": study.test}
    expected = {
        side: {m: study.family.expected_outcome(samples[side], p) for m, p in by_model.items()}
        for side, by_model in predicted.items()
    }
    for j, fine in enumerate(cuts):
        cut = fine.charted(study.train.values[:, j])
        cells = {side: cut.cell(sample.values[:, j]) for side, sample in samples.items()}
        count, described = len(cut.levels), cut.described()
        described = described[
            described.index.isin(np.concatenate(list(map(pd.unique, cells.values()))))
        ]
        for side, sample in samples.items():
            cell, weights = cells[side], ledger_weights(study, sample)
            rows = np.bincount(cell, sample.people, count).astype(int)
            withheld = withheld_cells(study, sample, cell, count, fine.cell(sample.values[:, j]))
            for model, means in expected[side].items():
                for k, name in enumerate(study.output_classes):
                    amounts = sample.at_risk, sample.y[:, k], means[:, k]
                    totals = np.array([np.bincount(cell, weights * a, count) for a in amounts])
                    totals[:, withheld] = np.nan
                    figures = {"rows": rows, **dict(zip(_FIGURES, totals, strict=True))}
                    columns = {key: column.to_numpy() for key, column in described.items()}
                    columns |= {key: figure[described.index] for key, figure in figures.items()}
                    keys = {"model": model, "sample": side}
                    parts.setdefault((model, side), []).append(
                        pd.DataFrame(keys | columns | {"class": name})
                    )
    table = pd.concat([part for each in parts.values() for part in each], ignore_index=True)
    exposure = table["exposure"].where(table["exposure"] > 0)
    return table.assign(
        actual_rate=table["actual"] / exposure, expected_rate=table["expected"] / exposure
    )
