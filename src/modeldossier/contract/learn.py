"""Record how the table was read, and what is usual on its training rows, but no row's value."""

from dataclasses import asdict
from math import ceil, floor, log, log10
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.config.table import TableOptions
from modeldossier.contract.schema import ColumnContract, Contract
from modeldossier.models.glm.scoring import ModelFile, offset_of, own_entries
from modeldossier.privacy import FEWEST_UNITS, safe_quantiles
from modeldossier.reading.columns import numbers
from modeldossier.reading.form import Form
from modeldossier.reading.table import Table
from modeldossier.study.study import Study

_FEWEST_UNITS = 10
_MOST_EXTREMES = 2000
_REACH = 4.0
"""How far the usual range goes, in SDs of a normal or lognormal column."""


def learn_contract(model: ModelFile, table: Table, study: Study, options: TableOptions) -> Contract:
    train, entries = study.train, own_entries(model)
    units = study.units_of(train)
    usual: dict[str | None, dict[str, Any]] = {model["target"]: {}, model["weights"]: {}}
    usual[model["exposure"]] = usual_numbers(train.exposure, units) if model["exposure"] else {}
    usual |= {model.get(key): {} for key in ("per", "counts", "trials")}
    if offset := offset_of(model):
        given = numbers(table.frame[offset.column][train.rows], "offset")
        usual[offset.column] = usual_numbers(given, units)
    for block, column in zip(study.plain.blocks, train.values.T, strict=True):
        predictor, blank = block.inputs[0], np.isnan(column)
        learned = blank.sum() >= study.min_level_rows
        facts: dict[str, Any] = {"missing_share": _share(blank) if learned else 0.0}
        if predictor.levels is None:
            facts |= usual_numbers(predictor.ordinary(column), units)
        else:
            listed = pd.Index(predictor.levels).isin(list(entries[block.name]["levels"]))
            codes = column[~blank].astype(np.intp)
            shared = _in_several_units(codes, units[~blank], len(listed))
            facts["unlisted_share"] = _share(~(listed & shared)[codes])
        usual[block.name] = facts
    columns = {
        name: ColumnContract(**asdict(table.forms.get(name, Form())), **facts)
        for name, facts in usual.items()
        if name is not None
    }
    return Contract(table=options, delimiter=table.delimiter, columns=columns)


def _in_several_units(codes: np.ndarray, units: np.ndarray, levels: int) -> np.ndarray:
    """A level that only one unit has shows how often a new unit will bring a new level."""
    one = np.zeros(levels, dtype=units.dtype)
    one[codes] = units
    return np.bincount(codes[one[codes] != units], minlength=levels) > 0


def _share(mask: np.ndarray) -> float:
    return ceil(100 * mask.mean()) / 100 if len(mask) else 0.0


def usual_numbers(values: np.ndarray, units: np.ndarray) -> dict[str, Any]:
    known = ~np.isnan(values)
    values, units = values[known], units[known]
    facts: dict[str, Any] = {"usual": usual_range(values, units)}
    # With fewer, a decile would be close to one unit's value.
    if _are_enough(units[values != 0], 3 * _FEWEST_UNITS):
        deciles = np.quantile(np.abs(values[values != 0]), [0.1, 0.9])
        facts["sizes"] = tuple(float(f"{size:.0e}") for size in deciles)
    return facts


def usual_range(values: np.ndarray, units: np.ndarray) -> tuple[float, float] | None:
    """Round bounds well past all but the few most extreme units, which have no part in them."""
    if not _are_enough(units, _FEWEST_UNITS):
        return None
    low, high, stretch = _inner_range(values, units)
    positive = values > 0
    if low >= 0 and _are_enough(units[positive], _FEWEST_UNITS):
        # Amounts are skewed, so they are stretched by ratios.
        logs = np.log(values[positive])
        first, last, stretch = _inner_range(logs, units[positive])
        first = min(first, log(low)) if low else first
        with np.errstate(over="ignore"):
            least, most = np.exp(_stretched(logs, first, last, stretch))
        return _rounded(float(least) if low > 0 else 0.0, min(float(most), 1e300))
    return _rounded(*_stretched(values, low, high, stretch))


def _are_enough(units: np.ndarray, fewest: int) -> bool:
    return any(len(pd.unique(part)) >= fewest for part in (units[:1000], units))


def _inner_range(values: np.ndarray, units: np.ndarray) -> tuple[float, float, float]:
    """About the fifth unit's value from each end, and the factor that takes it to `_REACH`."""
    count = len(pd.unique(units[: 50 * _MOST_EXTREMES]))
    rank = FEWEST_UNITS if count >= 50 else 3
    ends = []
    for signed in (values, -values):
        near = np.argpartition(signed, min(_MOST_EXTREMES, len(signed) - 1))[:_MOST_EXTREMES]
        near = near[np.argsort(signed[near], kind="stable")]
        if rank == FEWEST_UNITS and len(end := safe_quantiles(signed[near], units[near], [0])):
            # The stretch can be undone, so it starts from a point that is no unit's own value.
            ends.append(float(end[0] if signed is values else -end[0]))
            continue
        firsts = near[~pd.Series(units[near]).duplicated().to_numpy()]
        ends.append(float(values[firsts[rank - 1] if len(firsts) >= rank else near[-1]]))
    return ends[0], ends[1], max(_REACH / -NormalDist().inv_cdf(rank / (count + 1)), 1.25)


def _stretched(values: np.ndarray, low: float, high: float, by: float) -> tuple[float, float]:
    middle = min(max(float(np.median(values)), low), high)
    return middle - by * (middle - low), middle + by * (high - middle)


def _rounded(low: float, high: float) -> tuple[float, float]:
    """Outward, to two digits of the bound or of the width, whichever is finer."""

    def outward(bound: float, direction: Any) -> float:
        if abs(bound) < 1e-300:
            return 0.0
        step = 10.0 ** (floor(log10(min(abs(bound), high - low or abs(bound)))) - 1)
        # A logarithm's rounding error must not move a bound such as 1 by a whole step.
        return float(f"{direction(round(bound / step, 6)) * step:.14g}")

    return outward(low, floor), outward(high, ceil)
