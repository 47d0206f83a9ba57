"""Whether an own model was fitted on this study's test rows, as far as any file can show."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from modeldossier.config.models import HASHES, SPLIT
from modeldossier.config.schema import Config
from modeldossier.contract.earlier import EarlierDossiers, as_known
from modeldossier.disclosure import Disclosure
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.models.own.engine import ModelError
from modeldossier.models.own.model import OwnModel
from modeldossier.reading.table import Table
from modeldossier.refresh.hashes import combine, hash_rows
from modeldossier.study.study import Study
from modeldossier.wording import counted

_BEYOND_CHANCE = 1e-6


def with_seen_rows(model: OwnModel, table: Table, study: Study, config: Config) -> OwnModel:
    """A model that is found to have seen test rows counts as fitted on all rows."""
    if not model.is_held_out:
        return model
    counts = list(_seen(model, table, study, config))
    if seen := max(filter(None, counts), default=0):
        text = (
            f"The config says `fitted_on: {model.fitted_on}`, but the {model.label} was fitted on "
            f"{seen:,} of the {counted(len(np.unique(study.test.rows)), f'{study.held} row')}. "
            "To hold rows out, give both studies the same `split.column` or `id`."
        )
        note = Disclosure("fitted_on_test_rows", "model", "serious", text)
        return _noted(replace(model, origin="all_rows"), note)
    if counts and None not in counts:
        text = f"No {study.held} row was found among those that the {model.label} was fitted on."
        return _noted(model, Disclosure("fitted_on", "model", "note", text))
    stated = f"The config states that the {model.label} was fitted on "
    if model.fitted_on == "other_data":
        text = f"{stated}none of these rows. That could not be checked."
    elif column := config.split.column or (not config.split.key and config.split.time):
        text = f"{stated}the training rows alone, as {column} sets them. That could not be checked."
    else:
        text = (
            f"{stated}the training rows alone, but this run drew those rows itself. Unless the "
            "model took them from an earlier run on the same table, it has seen test rows, and its "
            "figures flatter it. Name that run's tables/split.csv under the model's `split`, or "
            "mark the rows in a column and name it in `split.column`."
        )
        return _noted(model, Disclosure("training_rows_unknown", "model", "serious", text))
    return _noted(model, Disclosure("fitted_on", "model", "note", text))


def _noted(model: OwnModel, note: Disclosure) -> OwnModel:
    return replace(model, notes=(*model.notes, note))


def _seen(model: OwnModel, table: Table, study: Study, config: Config) -> Iterator[int | None]:
    """For each source, how many test rows it was fitted on, or None if that can't be told."""
    options, test = config.models[model.name], np.unique(study.test.rows)
    if options.split:
        fitted = _fitted_rows(options.split)
        # The table may have grown since, but a longer list of rows is another table's.
        is_ours = len(fitted) <= len(table.frame)
        yield int(fitted.reindex(test, fill_value=False).sum()) if is_ours else None
    elif isinstance(model.engine, EarlierDossiers):
        for index, part in enumerate(model.engine.parts):
            split, hashes = (options.earlier_rows.get(f"{key}_{index}") for key in (SPLIT, HASHES))
            if split is None:
                yield None
                continue
            fitted = _fitted_rows(split, part.get("final_fit") == "all_rows")
            if hashes is None:
                yield int(fitted.reindex(test, fill_value=False).sum())
            else:
                yield _recognized(part, hashes, fitted.to_numpy(), table, test)


def _fitted_rows(split: Path, with_test: bool = False) -> pd.Series:
    try:
        sides = pd.read_csv(split, usecols=["row", "sample"], index_col="row")["sample"]
    except ValueError:
        raise ModelError(f"{split.name} is not a dossier's tables/split.csv.") from None
    return sides.isin(["train", "both", *["test"] * with_test])


def _recognized(
    model: ModelFile, file: Path, fitted: np.ndarray, table: Table, test: np.ndarray
) -> int | None:
    from scipy.stats import binom

    with np.load(file) as saved:
        (key, _, *predictors), keys, theirs = saved["names"].tolist(), saved["key"], saved["values"]
    frame = as_known(model, table.as_written(test)).frame
    if len(theirs) != len(fitted) or not set(predictors) <= set(frame):
        return None
    if key := key if key in table.frame else "":
        frame[key] = table.frame.loc[test, key].array
    # The outcome plays no part: it may be another one, or have been filled in since.
    ours = hash_rows(frame, [key, predictors[0], *predictors], np.ones(len(frame), bool), False)
    if key:
        return int(np.isin(combine(ours.key, ours.values), combine(keys, theirs)[fitted]).sum())
    found = int(np.isin(ours.values, theirs[fitted]).sum())
    # Different rows can have the same values. Its own rows show how often that happens.
    chance = (pd.Series(theirs[fitted]).duplicated(keep=False).sum() + 1) / (fitted.sum() + 1)
    if binom.sf(found - 1, len(test), chance) < _BEYOND_CHANCE:
        return found
    return 0 if chance < 0.05 else None
