"""Hold a table to a model's contract: which rows are odd, and which columns do not fit at all."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import log

import numpy as np
import pandas as pd

from modeldossier.config.specification import Offset
from modeldossier.contract.schema import ColumnContract, contract_of
from modeldossier.models.glm.scoring import (
    ModelFile,
    offset_of,
    own_entries,
    shift_of,
    specification_of,
    used_predictors,
)
from modeldossier.reading.table import Table
from modeldossier.sample import Predictor
from modeldossier.study.rows import meets_rule, rule_in_words
from modeldossier.terms.block import Entry
from modeldossier.terms.linear import Linear
from modeldossier.wording import counted, exact, figure, listed

# Fewer rows than this say too little about a column, and each is flagged as it would be in a batch.
FEWEST_ROWS = 10
_OFF_SCALE, _FAR_OFF_SCALE = 5, 50


@dataclass(frozen=True)
class Oddity:
    column: str
    rows: np.ndarray
    """A mask."""
    fault: str
    """What follows the column's name, such as "is missing"."""
    outcome: str = ""
    """What became of those rows, if that needs saying."""
    flagged: bool = True
    """False for what the model has seen often enough."""


@dataclass(frozen=True)
class Misfit:
    column: str
    fault: str
    mend: str
    evident: bool = False
    """The column is written in another way. No change in the population could explain it."""
    discreet: str = ""
    """The fault without the labels or values that it quotes, which may be one unit's."""

    def __str__(self) -> str:
        return f"Column {self.column!r} does not fit the model: {self.fault}. {self.mend}"


Finding = Oddity | Misfit


def examine(
    model: ModelFile, table: Table, needed: Collection[str] = ()
) -> tuple[list[Oddity], list[Misfit]]:
    """A column that no prediction uses can have odd rows, but is no misfit unless `needed`."""
    contract, exposure, entries = contract_of(model), model["exposure"], own_entries(model)
    empty = np.full(len(table.frame), len(entries) > 1)
    for name in entries:
        empty &= table.frame[name].isna().to_numpy() if empty.any() else False
    found: list[Finding] = [Oddity("Every predictor", empty, "is missing")]
    # Spreadsheets save empty rows below a table, which say nothing about any one column.
    judged = ~empty | empty.all()
    for name, entry in entries.items():
        known, blank = contract.column(name), table.frame[name].isna().to_numpy()
        if "levels" in entry:
            found += _of_labels(entry, table.frame[name], known)
        else:
            found += _of_numbers(Linear.predictor_of(entry), table, known)
        for doubt in table.doubts.get(name, ()):
            blank = blank & ~doubt.rows
        found += _of_blanks(name, blank, judged, known)
    if exposure:
        found += _of_exposure(exposure, table, judged, contract.column(exposure))
    used, misfits = {*used_predictors(model), *needed, exposure}, dict[str, Misfit]()
    if "subject" in model:  # A refresh runs that in the GLM's place.
        used = {*model["subject"]["inputs"], *needed, exposure}
    if offset := offset_of(model):
        found += _of_offset(offset, table, judged, contract.column(offset.column))
        used.add(offset.column)
    for name, rule in specification_of(model).rows.items():
        # Other columns are not asked for: a model of the claims' cost scores policies without any.
        if name in entries:
            outside = ~meets_rule(table.frame[name], rule) & judged
            fault = f"is not {rule_in_words(rule)}, as it was in all of the model's rows"
            found.append(Oddity(name, outside, fault))
    for finding in found:
        if isinstance(finding, Misfit) and finding.column in used:
            misfits.setdefault(finding.column, finding)
    oddities = [one for one in found if isinstance(one, Oddity) and one.rows.any()]
    return oddities, list(misfits.values())


def fits_alone(name: str, table: Table, known: ColumnContract) -> bool:
    """Whether a numeric column is on the scale that this contract knows."""
    return not misfits_alone(name, table.frame[name].to_numpy(), known)


def misfits_alone(name: str, values: np.ndarray, known: ColumnContract) -> list[Misfit]:
    return [found for found in _of_amounts(name, values, None, known) if isinstance(found, Misfit)]


def _of_labels(entry: Entry, column: pd.Series, known: ColumnContract) -> Iterator[Finding]:
    name, codes, labels = entry["name"], column.cat.codes.to_numpy(), column.cat.categories
    strange = ~labels.isin(list(entry["levels"]))
    unlisted, present = np.append(strange, False)[codes], int((codes >= 0).sum())
    like = "the pooled rare levels" if any(entry["other"]) else "the reference level"
    yield Oddity(name, unlisted, "has a rare or unseen level", f"scored like {like}")
    # Where most of the training rows had a rare level, all of a batch may well have one.
    expected = (known.unlisted_share or 0) >= 0.5
    if not expected and _far_more(int(unlisted.sum()), present, known.unlisted_share):
        rows = np.bincount(codes[unlisted], minlength=len(labels))
        # A rare label could name a person.
        commonest = np.argsort(-rows, kind="stable")[:3]
        common = [repr(labels[j]) for j in commonest if rows[j] >= FEWEST_ROWS]
        fault = f"it has a level that the model does not list in {_among(rows.sum(), present)}"
        yield Misfit(
            name,
            fault + (f", such as {listed(common)}" if common else ""),
            f"Write its levels as the model has them: {listed([*map(repr, entry['levels'])], 5)}.",
            evident=bool(rows.sum() == present and np.count_nonzero(rows) > 1),
            discreet=fault,
        )


def _of_blanks(
    name: str, blank: np.ndarray, judged: np.ndarray, known: ColumnContract
) -> Iterator[Finding]:
    rare, count, rows = known.missing_share == 0, int((blank & judged).sum()), int(judged.sum())
    yield Oddity(name, blank, "is missing", "which was rare in training" if rare else "", rare)
    # Where the model has learned what a blank means, a batch may well hold mostly such rows.
    if (rare or count == rows) and _far_more(count, rows, known.missing_share):
        yield Misfit(name, f"it is missing in {_among(count, rows)}", "Fill it in.")


def _of_numbers(predictor: Predictor, table: Table, known: ColumnContract) -> Iterator[Finding]:
    name, values = predictor.name, table.frame[predictor.name].to_numpy()
    yield from _of_doubts(name, table, "scored as missing")
    infinite = np.isinf(values)
    outside = predictor.is_outside(values) & ~infinite
    yield Oddity(name, infinite, "is infinite", "scored as missing")
    if _far_more(count := int(infinite.sum()), len(values), 0):
        yield Misfit(name, f"it is infinite in {_among(count, len(values))}", "Correct it.")
    if outside.any():
        low, high = (None if end is None else exact(end) for end in predictor.range or [None] * 2)
        bounds = f"{low} to {high}" if low and high else f"from {low}" if low else f"up to {high}"
        fault = f"is outside the range that the config allows ({bounds})"
        if predictor.positive:
            fault = "is zero or negative, and so has no logarithm" + f", or {fault}" * bool(
                low or high
            )
        yield Oddity(name, outside, fault, "scored as missing")
        count, present = int(outside.sum()), int((~np.isnan(values)).sum())
        if _far_more(count, present, known.missing_share):
            yield Misfit(name, f"it {fault} in {_among(count, present)}", _mend(known))
    amounts = predictor.ordinary(np.where(infinite, np.nan, values) if infinite.any() else values)
    yield from _of_amounts(name, amounts, table.percentages.get(name), known)


def _of_exposure(
    name: str, table: Table, judged: np.ndarray, known: ColumnContract
) -> Iterator[Finding]:
    values = table.frame[name].to_numpy()
    yield from _of_doubts(name, table, "")
    unusable = ~is_exposure(values)
    fault = "is missing, negative or infinite"
    yield Oddity(name, unusable, fault, "so there is no prediction")
    count, rows = int((unusable & judged).sum()), int(judged.sum())
    if count == rows > 0 or _far_more(count, rows, 0):
        fault = f"it {fault} in {_among(count, rows)}"
        yield Misfit(name, fault, "Give each row its exposure, or 1 for the rate per unit.")
    # An exposure of 1 asks for the rate, whatever the training rows had.
    amounts = np.where(unusable | (values == 0) | (values == 1), np.nan, values)
    yield from _of_amounts(name, amounts, table.percentages.get(name), known)


def _of_offset(
    offset: Offset, table: Table, judged: np.ndarray, known: ColumnContract
) -> Iterator[Finding]:
    name, values = offset.column, table.frame[offset.column].to_numpy()
    yield from _of_doubts(name, table, "")
    unusable, neutral = np.isnan(shift_of(offset, values)), int(offset.multiplier is not None)
    fault = "is missing, infinite or not above zero" if neutral else "is missing or infinite"
    yield Oddity(name, unusable, fault, "so there is no prediction")
    count, rows = int((unusable & judged).sum()), int(judged.sum())
    if count == rows > 0 or _far_more(count, rows, 0):
        mend = f"Give each row its offset, or {neutral} for a prediction without one."
        yield Misfit(name, f"it {fault} in {_among(count, rows)}", mend)
    amounts = np.where(unusable | (values == neutral), np.nan, values)
    yield from _of_amounts(name, amounts, table.percentages.get(name), known)


def is_exposure(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (values >= 0)


def _of_doubts(name: str, table: Table, if_unread: str) -> Iterator[Finding]:
    unread = table.frame[name].isna().to_numpy()
    for doubt in table.doubts.get(name, ()):
        count, row = int(doubt.rows.sum()), int(np.argmax(doubt.rows))
        yield Oddity(name, doubt.rows, doubt.fault, if_unread if unread[row] else "")
        filled = int((doubt.rows | ~unread).sum())
        if (count >= 5 and count * 20 > filled) or count == filled > 1:
            fault = (
                f"in row {table.frame.index[row]}, {doubt.example!r} {doubt.fault}, and that holds "
                f"for {_among(count, filled)}"
            )
            discreet = f"a value {doubt.fault} in {_among(count, filled)}"
            yield Misfit(name, fault, doubt.mend, evident=True, discreet=discreet)


def _of_amounts(
    name: str, values: np.ndarray, percent: np.ndarray | None, known: ColumnContract
) -> Iterator[Finding]:
    sizes = np.abs(values)
    nonzero = sizes > 0
    if known.sizes and (known.unit == "%" or percent is not None):
        yield from _of_percentages(name, sizes, percent, known)
    if known.usual:
        low, high = known.usual
        unusual = (values < low) | (values > high)
        bounds = f"{exact(low)} to {exact(high)}"
        yield Oddity(name, unusual, f"is outside its usual range ({bounds})")
        count, present = int(unusual.sum()), int((~np.isnan(values)).sum())
        if _far_more(count, present, 0):
            beyond = np.maximum(low - values[unusual], values[unusual] - high)
            # The year or a base rate is shared by a batch, and moves on from the training rows.
            if len(pd.unique(beyond)) >= FEWEST_ROWS or np.median(beyond) > high - low > 0:
                fault = f"it is outside its usual range, {bounds}, in {_among(count, present)}"
                yield Misfit(name, fault, _mend(known))
    if known.sizes:
        (least, most), count = known.sizes, int(nonzero.sum())
        small, large = nonzero & (sizes < least / _OFF_SCALE), sizes > most * _OFF_SCALE
        if known.usual and known.usual[0] == 0:
            # A range that starts at zero does not show an amount in thousands.
            tiny = nonzero & (sizes < least / _FAR_OFF_SCALE)
            yield Oddity(name, tiny, f"is far smaller than most of its amounts ({exact(least)} up)")
        if count >= FEWEST_ROWS and 2 * max(small.sum(), large.sum()) > count:
            fault = (
                f"its values other than zero are typically {figure(np.median(sizes[nonzero]), 2)} "
                f"in size, and most of the model's were between {figure(least)} and {figure(most)}"
            )
            side = "larger" if large.sum() > small.sum() else "smaller"
            discreet = f"most of its values other than zero are far {side} than the model's were"
            yield Misfit(name, fault, _mend(known), discreet=discreet)


def _of_percentages(
    name: str, sizes: np.ndarray, percent: np.ndarray | None, known: ColumnContract
) -> Iterator[Finding]:
    """A sign that was lost or gained. A fraction in place of a percentage is the same number."""
    assert known.sizes
    signed = np.zeros(len(sizes), dtype=bool) if percent is None else percent
    changed, factor = (~signed, 0.01) if known.unit == "%" else (signed, 100)
    least, most = known.sizes[0] / 2, known.sizes[1] * 2
    fits, would_fit = ((least <= size) & (size <= most) for size in (sizes, sizes * factor))
    if known.usual:
        fits |= (known.usual[0] <= sizes) & (sizes <= known.usual[1]) & (len(sizes) < FEWEST_ROWS)
    rows = changed & would_fit & ~fits
    if known.unit == "%":
        fault, mend = "seems to have lost its per cent sign", "Write 7% as 7% or as 0.07."
    else:
        fault = "has a per cent sign that the model's values seem not to have had"
        mend = "7% is read as 0.07. If it means 7, remove the sign."
    # Beside cells that fit as they are, one that would fit a hundredfold is just an extreme one.
    if rows.sum() > (changed & fits).sum():
        yield Oddity(name, rows, fault)
        if rows.sum() * 2 > (count := (sizes > 0).sum()):
            yield Misfit(name, f"it {fault}, in {_among(rows.sum(), count)}", mend, evident=True)


def _mend(known: ColumnContract) -> str:
    if known.unit == "seconds":
        return "The model was fitted on durations, so give durations or seconds."
    return "Check its unit, and its decimal mark (`table.decimal`)."


def _far_more(count: int, rows: int, usual: float | None) -> bool:
    """Whether most of the rows that should be ordinary are odd, beyond what chance explains."""
    usual = min(max(0.5 if usual is None else usual, 0.01), 0.99)
    if rows < FEWEST_ROWS or (share := count / rows) <= (1 + usual) / 2:
        return False
    # Chernoff's bound on the binomial tail.
    rest = (1 - share) * log((1 - share) / (1 - usual)) if share < 1 else 0.0
    return rows * (share * log(share / usual) + rest) > log(1e4)


def _among(count: int, rows: int) -> str:
    return f"{count:,} of {counted(int(rows), 'row')}"
