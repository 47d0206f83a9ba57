"""profile.csv: finer bins than the PSI's, so that tails and rare values have bins of their own."""

from collections.abc import Mapping
from math import sqrt

import numpy as np
import pandas as pd

from modeldossier.contract.schema import contract_of
from modeldossier.privacy import FEWEST_UNITS, safe_quantiles
from modeldossier.refresh.bins import Population, as_modelled, bin_effects, bin_of, well_held
from modeldossier.refresh.refit import sample_size
from modeldossier.refresh.watched import Watched
from modeldossier.terms.linear import Linear

COLUMNS = ["predictor", "kind", "level", "upper", "rows", "design_effect"]
Profiles = dict[str, pd.DataFrame]
"""The bins of each predictor on which a prediction depends."""


def profile_table(model: Watched, rows: Population, bins: pd.DataFrame) -> pd.DataFrame:
    """Every level has a bin. A number has those of `bins`, with each tail cut again and again."""
    used, contract, coarse = model.used, contract_of(model.file), _by_predictor(bins)
    parts = []
    for name, entry in model.entries.items():
        if name not in used:
            continue
        column = as_modelled(entry, rows.frame[name])
        if "levels" in entry:
            cells = [("level", level, np.nan) for level in entry["levels"]]
            cells.append(("other", "", np.nan))
        else:
            predictor = Linear.predictor_of(entry)
            values = predictor.ordinary(column.to_numpy())
            given = coarse[name]["upper"][coarse[name]["kind"] == "range"].tolist()[:-1]
            edges = _with_tails(given, values, rows.cluster)
            edges = _fenced(edges, contract.column(name).usual)
            cells = [("special", "", value) for value in predictor.special]
            cells += [("range", "", edge) for edge in (*edges, np.inf)]
        part = pd.DataFrame([*cells, ("missing", "", np.nan)], columns=COLUMNS[1:4])
        which = bin_of(part, column)
        part["rows"] = np.bincount(which, minlength=len(part))
        part["design_effect"] = bin_effects(which, rows.cluster, len(part)).round(1)
        parts.append(part.assign(predictor=name))
    return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)


def profiles_of(model: Watched, tables: Mapping[str, pd.DataFrame]) -> Profiles:
    """A dossier that was sealed without a profile gets one from its bins, means and SDs."""
    if "profile" in tables:
        kept = tables["profile"].groupby("predictor", sort=False)
        return {name: bins for name, bins in kept if model.is_at_hand and name in model.entries}
    used, scaling = model.used, tables["scaling"].query("level == ''")
    found = {name: bins for name, bins in _by_predictor(tables["bins"]).items() if name in used}
    # No row lies further from the mean than the root of their number, in SDs (Samuelson, 1968).
    reach = sqrt(sample_size(tables, "train"))
    for name, mean, sd in scaling[["predictor", "mean", "sd"]].to_numpy():
        if name in found and sd > 0:
            found[name] = _with_empty_ends(found[name], mean - reach * sd, mean + reach * sd)
    return found


def _by_predictor(bins: pd.DataFrame) -> Profiles:
    return dict(list(bins[bins["of"] == "predictor"].groupby("predictor", sort=False)))


def _with_tails(edges: list[float], values: np.ndarray, units: np.ndarray) -> list[float]:
    """Cuts at about the 10th, 20th, 40th... row from each end, up to the outer deciles."""
    known = ~np.isnan(values)
    values, units = values[known], units[known]
    shares = 2 * FEWEST_UNITS * 2.0 ** np.arange(20) / max(len(values), 1)
    shares = shares[shares < 0.08]
    cuts = safe_quantiles(values, units, [*shares, *(1 - shares)], rounded=True)
    return well_held(cuts.tolist(), values, units, fixed=edges)


def _fenced(edges: list[float], usual: tuple[float, float] | None) -> list[float]:
    """The ends of the usual range, which model.json gives anyway, close the outer bins."""
    if usual is None:
        return edges
    low, high = usual
    # A bin holds its upper edge, and rows at the lower bound, such as zeros, are usual.
    low = float(f"{low - (high - low or 1) / 1000:.14g}")
    below = [low] if not edges or low < edges[0] else []
    return [*below, *edges, *([high] if not edges or high > edges[-1] else [])]


def _with_empty_ends(bins: pd.DataFrame, low: float, high: float) -> pd.DataFrame:
    ranges = bins[bins["kind"] == "range"]
    if not (low < ranges["upper"].iloc[0] and (ranges["upper"].iloc[:-1] < high).all()):
        return bins
    empty = ranges.iloc[:1].assign(rows=0)
    closed = ranges.assign(upper=ranges["upper"].clip(upper=high))
    parts = [empty.assign(upper=low), closed, empty.assign(upper=np.inf)]
    return pd.concat([bins[bins["kind"] == "special"], *parts, bins.iloc[-1:]], ignore_index=True)
