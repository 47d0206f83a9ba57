"""What the refit changes against an earlier dossier. None of it bears on a refresh's status."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.errors import InputError
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.scoring import ModelFile, family_of
from modeldossier.refresh.censored import share_by
from modeldossier.refresh.watched import rates
from modeldossier.terms.block import Entry
from modeldossier.terms.catalogue import kind_of
from modeldossier.terms.factor import Factor
from modeldossier.terms.linear import Linear, special_label
from modeldossier.wording import percent

_COEFFICIENTS = ["against", "class", "predictor", "level", "before", "after", "change_per_sd"]
_CHANGES = ["against", "predictor", "change", "text"]
_PREDICTIONS = ["against", "rows", "threshold", "share_moved", "median_move", "p95_move", "text"]
WHOLE = "(SD of its effect)"
_ENDS = ("", "_low", "_high")


@dataclass(frozen=True)
class Edition:
    """A dossier's model and tables."""

    model: ModelFile
    tables: Mapping[str, pd.DataFrame]


def sample_size(tables: Mapping[str, pd.DataFrame], sample: str) -> int:
    """How many rows a dossier had for "train" or for "test"."""
    return int(tables["summary"].set_index("key")["fact"][f"rows_{sample}"])


def held_out_size(tables: Mapping[str, pd.DataFrame]) -> int:
    """The rows behind its held-out figures. With no hold-out, those are the training rows."""
    return sample_size(tables, "test") or sample_size(tables, "train")


def refit_tables(
    earlier: Mapping[str, Edition], refit: Edition, frame: pd.DataFrame, close: Container[str] = ()
) -> dict[str, pd.DataFrame]:
    """Against those in `close` no coefficient is given: a few rows made its whole change."""
    coefficients, changes, predictions = [], [], []
    frame = frame.replace([np.inf, -np.inf], np.nan)  # Rows without an outcome may hold these.
    for against, old in earlier.items():
        rows = [(against, *row) for row in _coefficients(old, refit, frame) if against not in close]
        coefficients += sorted(rows, key=lambda row: -abs(np.nan_to_num(row[-1])))
        found = (*_selection(old.model, refit.model), *_verdicts(old, refit), *_ranks(old, refit))
        changes += [(against, *row) for row in found]
        moves = _predictions(
            old.model, _at_horizon_of(old, refit), frame, sized=against not in close
        )
        predictions += [(against, *row) for row in moves]
    return {
        "refit_coefficients": pd.DataFrame(coefficients, columns=_COEFFICIENTS),
        "refit_changes": pd.DataFrame(changes, columns=_CHANGES),
        "refit_predictions": pd.DataFrame(predictions, columns=_PREDICTIONS),
    }


def _at_horizon_of(old: Edition, new: Edition) -> ModelFile:
    """The refit, with its risks by the earlier model's last horizon."""
    was, now = (family_of(edition.model).horizons[-1:] for edition in (old, new))
    if was == now or not len(hazard := new.tables["baseline_hazard"]):
        return new.model
    share = max(float(share_by(hazard, was[0])), 1e-12)
    return new.model | {"intercept": np.add(new.model["intercept"], np.log(share))}


def _by_name(model: ModelFile) -> dict[str, dict[str, Any]]:
    return {predictor["name"]: predictor for predictor in model["predictors"]}


def _effect(predictor: Mapping[str, Any], level: str) -> np.ndarray:
    """A term's coefficient by its label, as scoring would apply it."""
    if predictor["kind"] == Linear.kind:
        special = {special_label(float(v)): e for v, e in predictor.get("special", {}).items()}
        return np.array(special.get(level, predictor["missing" if level else "coefficient"]))
    fallback = predictor["missing" if level.strip("()") == "missing" else "other"]
    return np.array(predictor["levels"].get(level, fallback))


def _unused(predictor: Mapping[str, Any]) -> dict[str, Any]:
    """A predictor as it acts in a model that does not have it."""
    zero = [0.0] * len(predictor["missing"])
    zeros = dict.fromkeys(("coefficient", "missing", "other"), zero)
    return {**predictor, "levels": {}, "special": {}, **zeros}


def _coefficients(
    old: Edition, new: Edition, frame: pd.DataFrame
) -> Iterator[tuple[str, str, str, float, float, float]]:
    """The refit's are re-expressed against the earlier reference: the commonest may change."""
    scaling = pd.concat([new.tables["scaling"], old.tables["scaling"]])
    sd = dict(
        zip(zip(scaling["predictor"], scaling["level"], strict=True), scaling["sd"], strict=True)
    )
    several = family_of(old.model).per_class
    if several and old.model["classes"] != new.model["classes"]:
        return
    earlier, refitted = _by_name(old.model), _by_name(new.model)
    classes = old.model["classes"] if several else [""]
    for name, either in (earlier | refitted).items():
        pair = [side.get(name) for side in (earlier, refitted)]
        # The terms of a curve depend on where it was cut, so two fits' terms can't be compared.
        by_term = {entry["kind"] for entry in pair if entry} in ({Linear.kind}, {Factor.kind})
        # An earlier model may name people, or one unit's level, that the refit no longer does.
        unnamed = {*(pair[0] or {}).get("levels", ())} - {*(pair[1] or {}).get("levels", ())}
        if not by_term or (unnamed and not pair[1]):
            for label, size in zip(classes, _whole_effects(pair, frame), strict=False):
                yield label, name, WHOLE, size[0], size[1], size[2]
            continue
        before, after = (entry or _unused(either) for entry in pair)
        reference = before.get("reference")
        for level in dict.fromkeys([*before["terms"], *after["terms"], after.get("reference")]):
            if level is None or level == reference or level in unnamed:
                continue
            was, now = _effect(before, level), _effect(after, level)
            if reference is not None:
                now = now - _effect(after, reference)
            for k, label in enumerate(classes):
                change = (now[k] - was[k]) * sd.get((name, level), np.nan)
                yield label, name, level, was[k], now[k] + 0.0, change


def _whole_effects(pair: list[Entry | None], frame: pd.DataFrame) -> list[list[float]]:
    """By output, the SD over the rows of a block's part before, after, and of the difference."""
    entries = [entry for entry in pair if entry]
    needed = {name for entry in entries for name in entry.get("inputs", [entry["name"]])}
    if not needed <= set(frame):
        return []
    try:
        parts = (kind_of(entry).score(entry, frame) if entry else np.zeros(1) for entry in pair)
        was, now = np.broadcast_arrays(*parts)
    except InputError:  # The previous dossier may have read the column as another kind.
        return []
    sizes = np.std([was, now, now - was], axis=1).T
    return [[float(f"{size:.2g}") for size in row] for row in sizes]


def _selection(old: ModelFile, new: ModelFile) -> Iterator[tuple[str, str, str]]:
    earlier, refitted = _by_name(old), _by_name(new)
    for name in earlier | refitted:
        before, after = earlier.get(name), refitted.get(name)
        what = "an interaction" if "inputs" in (before or after or {}) else "a predictor"
        if before is None:
            yield name, "added", f"Is {what} now, and was not."
        elif after is None:
            yield name, "dropped", f"Is no longer {what}."
        elif ("levels" in before) != ("levels" in after):
            was, now = ("a factor" if "levels" in side else "a number" for side in (before, after))
            yield name, "kind", f"Was read as {was}, and now as {now}."
        elif before["kind"] != after["kind"]:
            yield (
                name,
                "shape",
                f"Its terms were of the kind {before['kind']}, and are {after['kind']}.",
            )
        elif (entered := kind_of(after).is_used(after)) != kind_of(before).is_used(before):
            text = f"Is {'now' if entered else 'no longer'} selected by the GLM."
            yield name, "entered" if entered else "left", text
        elif before["kind"] == Linear.kind and (_effect(before, "") * _effect(after, "") < 0).any():
            yield name, "sign", "Its coefficient has changed sign."


def _verdicts(old: Edition, new: Edition) -> Iterator[tuple[str, str, str]]:
    if "verdicts" in old.tables and "verdicts" in new.tables:
        both = new.tables["verdicts"].merge(old.tables["verdicts"], on="predictor")
        for row in both[both["verdict_x"] != both["verdict_y"]].itertuples():
            text = f"Its verdict was {row.verdict_y}, and is {row.verdict_x}."
            yield row.predictor, "verdict", text.replace("_", " ")


def _ranks(old: Edition, new: Edition) -> Iterator[tuple[str, str, str]]:
    """Only moves whose 90% rank ranges do not meet."""
    ranged = (edition.tables["importance"].dropna(subset="rank_low") for edition in (new, old))
    both = pd.merge(*ranged, on=["measure", "model", "class", "predictor", "group"])
    apart = (both["rank_low_x"] > both["rank_high_y"]) | (both["rank_high_x"] < both["rank_low_y"])
    for row in both[apart].to_dict("records"):
        now, was = (
            "{:.0f} ({:.0f} to {:.0f})".format(*(row[f"rank{end}_{side}"] for end in _ENDS))
            for side in "xy"
        )
        model = Glm.label if row["model"] == Glm.name else row["model"]
        yield row["predictor"], "rank", f"By {row['measure']} ({model}) it ranked {was}, now {now}."


def _predictions(
    old: ModelFile, new: ModelFile, frame: pd.DataFrame, *, sized: bool
) -> Iterator[tuple[object, ...]]:
    try:
        before, after = rates(old, frame), rates(new, frame)
    except InputError:  # The previous dossier may need a column that has since gone.
        return
    was, now = (side.to_numpy() for side in before.align(after, fill_value=0))
    family = family_of(old)
    sd = float(frame[old["target"]].std()) if family.in_outcome_units else np.nan
    moves = family.moves(was, now, sd)
    text = f"{percent(moves.share)} of the table's predictions move by more than {moves.limit}."
    # In full, each would be one row's own move, and the threshold would give the outcome's SD.
    sizes = (moves.threshold, *np.quantile(moves.sizes, [0.5, 0.95]))
    threshold, *typical = (float(f"{size:.2g}") for size in sizes)
    yield len(frame), threshold, moves.share, *(typical if sized else [np.nan] * 2), text
