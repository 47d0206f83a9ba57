"""Whose prediction rises and whose falls, if a new model replaces the current one."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from modeldossier.evaluation.cells import public_outcome_sd, shown_cells
from modeldossier.evaluation.one_way import Cut, ledger_weights, withheld_cells
from modeldossier.evaluation.performance import Evaluation
from modeldossier.study.study import Study

AS_IS, REBALANCED = "as_is", "rebalanced"
_SIZES = np.array([0.02, 0.05, 0.1, 0.25, 0.5])
_MOVE = 1
"""The place in `_SIZES` from which a row counts as rising or falling."""
_WHOLE = pd.DataFrame({"predictor": [""], "level": "(all)", "lower": np.nan, "upper": np.nan})
_COLUMNS = [
    *("model", "against", "class", "basis", "adjustment", "predictor", "level", "lower", "upper"),
    *("rows", "exposure", "share", "current", "new", "change", "move", "falling", "rising"),
]


def dislocation_table(
    study: Study, evaluation: Evaluation, current: str, cuts: Mapping[int, Cut]
) -> pd.DataFrame:
    """`cuts` has the predictors to tabulate by, under their places in the study."""
    test, family, predictions = study.test, study.family, evaluation.predictions
    sizes = _SIZES
    if family.in_outcome_units:
        # Such an outcome can be zero or below, so a change is a difference and not a percentage.
        sd = public_outcome_sd(study, study.train) or 1.0
        sizes = np.array([float(f"{size * sd:.1g}") for size in _SIZES])
    edges, exposure = np.append(-sizes[::-1], sizes), _exposure(study)
    ends = {"lower": np.append(-np.inf, edges), "upper": np.append(edges, np.inf)}
    bands = pd.DataFrame({"predictor": "", "level": "", **ends})
    whole = _WHOLE, np.zeros(len(test), dtype=int), shown_cells(study, test, 0 * test.stratum)
    rates = {name: family.reported(made) / test.multiplier for name, made in predictions.items()}
    by_predictor, parts = list(_predictor_cells(study, cuts)), []
    for model in (name for name in evaluation.labels if name != current):
        for name, old, new in zip(
            study.output_classes, rates[current].T, rates[model].T, strict=True
        ):
            for basis, adjustment, adjusted in _bases(study, old, new):
                # Rounded, so that a rise of exactly 5% is in one band for every row.
                change = np.round(_change(study, old, adjusted) / sizes[0], 9)
                band = np.searchsorted(np.round(edges / sizes[0], 9), change, "right")
                falls, rises = band < len(sizes) - _MOVE, band > len(sizes) + _MOVE
                amounts = [exposure, exposure * old, exposure * adjusted]
                amounts += [test.people * falls, test.people * rises]
                keys: dict[str, object] = {
                    "model": model,
                    "against": current,
                    "class": name,
                    "basis": basis,
                }
                keys |= {"adjustment": adjustment, "move": sizes[_MOVE]}
                by_size = bands, band, shown_cells(study, test, band, len(bands))
                parts += [
                    _totals(study, *cells, amounts).assign(**keys)
                    for cells in (whole, by_size, *by_predictor)
                ]
    table = pd.concat(parts, ignore_index=True)[_COLUMNS]
    # The two bases' bands can differ by one row, whose predictions their totals would give.
    table.loc[(table["predictor"] == "") & (table["level"] == ""), "current":"change"] = np.nan
    return table


def _exposure(study: Study) -> np.ndarray:
    return ledger_weights(study, study.test) * study.test.multiplier[:, 0]


def _bases(
    study: Study, old: np.ndarray, new: np.ndarray
) -> Iterator[tuple[str, float, np.ndarray]]:
    """The new predictions as they are, and with the same total as the old ones."""
    before, after = (float(np.average(rate, weights=_exposure(study))) for rate in (old, new))
    if study.family.in_outcome_units:
        yield AS_IS, 0.0, new
        yield REBALANCED, before - after, new + before - after
    else:
        factor = before / after if after else 1.0
        yield AS_IS, 1.0, new
        yield REBALANCED, factor, new * factor


def _change(study: Study, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    if study.family.in_outcome_units:
        return new - old
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(new == old, 0.0, new / old - 1)


def _predictor_cells(
    study: Study, cuts: Mapping[int, Cut]
) -> Iterator[tuple[pd.DataFrame, np.ndarray, np.ndarray]]:
    """The one-way charts' cells, which are withheld where those are."""
    for j, fine in cuts.items():
        cut, column = fine.charted(study.train.values[:, j]), study.test.values[:, j]
        cell, described = cut.cell(column), cut.described()
        hidden = withheld_cells(study, study.test, cell, len(cut.levels), fine.cell(column))
        yield described[described.index.isin(cell)], cell, ~hidden


def _totals(
    study: Study,
    described: pd.DataFrame,
    cell: np.ndarray,
    shown: np.ndarray,
    amounts: Sequence[np.ndarray],
) -> pd.DataFrame:
    rows = np.bincount(cell, study.test.people, len(shown)).astype(int)
    totals = np.array([np.bincount(cell, amount, len(shown)) for amount in amounts])
    totals[:, ~shown & (rows > 0)] = np.nan
    exposure, old, new, falling, rising = totals
    divisor = np.where(exposure > 0, exposure, np.nan)
    figures = {
        **{"rows": rows, "exposure": exposure, "share": exposure / amounts[0].sum()},
        **{"current": old, "new": new, "change": _change(study, old / divisor, new / divisor)},
        **{"falling": falling / np.maximum(rows, 1), "rising": rising / np.maximum(rows, 1)},
    }
    return described.join(pd.DataFrame(figures))
