"""Earlier dossiers as an own model: one, or the product of several, as frequency × severity."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.config.table import TableOptions
from modeldossier.contract.examine import examine
from modeldossier.contract.intake import take_in
from modeldossier.contract.model_file import model_file_in, open_model
from modeldossier.contract.schema import known_columns
from modeldossier.models.glm.scoring import (
    ModelFile,
    family_of,
    own_entries,
    score_table,
    used_predictors,
)
from modeldossier.models.own.engine import Contributions, Engine, ModelError, Setting
from modeldossier.reading.table import Table
from modeldossier.terms.catalogue import kind_of
from modeldossier.wording import counted, listed


def as_known(model: ModelFile, frame: pd.DataFrame) -> Table:
    """The model's columns, read as `dossier score` reads them."""
    return take_in(model, frame, TableOptions(), ()).table


@dataclass(frozen=True)
class EarlierDossiers(Engine):
    description = "GLM from an earlier run"
    is_additive = True

    parts: tuple[ModelFile, ...]
    allowed: tuple[str, ...]

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.parts[0]["classes"]) if len(self.parts) == 1 else ()

    @property
    def applies_offset(self) -> bool:
        return True

    def run(self, frame: pd.DataFrame, threads: int = 1) -> np.ndarray:
        with np.errstate(all="ignore"):
            each = [score_table(part, as_known(part, frame).frame) for part in self.parts]
        return np.prod([scores.to_numpy() for scores in each], axis=0)

    def contributions(self, frame: pd.DataFrame) -> Contributions | None:
        if len(self.parts) > 1 and any(part["link"] != "log" for part in self.parts):
            return None
        found: Contributions = {}
        for part in self.parts:
            known = as_known(part, frame).frame
            terms: Contributions = {(): np.tile(part["intercept"], (len(frame), 1))}
            for entry in part["predictors"]:
                names = tuple(entry.get("inputs", [entry["name"]]))
                terms[names] = terms.get(names, 0) + kind_of(entry).score(entry, known)
            found |= {names: found.get(names, 0) + term for names, term in terms.items()}
        return found

    def terms_scale(self, scale: str) -> str:
        return self.parts[0]["link"]

    def used(self, frame: pd.DataFrame) -> tuple[str, ...]:
        used: set[str] = set()
        for part in self.parts:
            used |= used_predictors(part) | (known_columns(part).columns.keys() - own_entries(part))
        return tuple(name for name in self.inputs if name in used)

    def check(self, frame: pd.DataFrame) -> None:
        for part in self.parts:
            for misfit in examine(part, as_known(part, frame))[1]:
                if misfit.column not in self.allowed:
                    raise ModelError(f"{misfit} If it is right as it is, list it under `allow`.")

    def remarks(self, frame: pd.DataFrame) -> Iterable[str]:
        names = [f"a {family_of(part).label} model of {part['target']}" for part in self.parts]
        yield f"It is {'the product of ' * (len(names) > 1)}{listed(names)}."
        found = (odd for part in self.parts for odd in examine(part, as_known(part, frame))[0])
        if flagged := [odd for odd in found if odd.flagged]:
            rows = int(np.any([odd.rows for odd in flagged], axis=0).sum())
            columns = listed(list(dict.fromkeys(odd.column for odd in flagged)))
            yield f"It meets values of {columns} that are unusual for it in {counted(rows, 'row')}."


def open_dossiers(setting: Setting) -> Engine:
    options, ours = setting.options, setting.family
    parts = [open_model(model_file_in(path)) for path in options.dossier]
    families = [family_of(part) for part in parts]
    if ours.per_class:
        fits = len(parts) == 1 and families[0].per_class
    elif ours.has_event:
        fits = all(family.has_event for family in families)
    else:
        fits = not all(family.has_classes for family in families)
        fits &= not any(family.per_class or family.is_censored for family in families)
    if not fits:
        kinds = " times ".join(f"a {family.label} model" for family in families)
        raise ModelError(f"It is {kinds}, which can't predict a {ours.label} outcome.")
    exposures = [part["exposure"] for part in parts if part["exposure"]]
    if len(exposures) > 1:
        raise ModelError(
            "More than one of its dossiers has an exposure, so their product would count it twice. "
            "Multiply a frequency by an average cost, which `per` gives."
        )
    if setting.exposure and exposures and options.includes_exposure is False:
        parts = [part | {"exposure": None} for part in parts]
    elif setting.exposure and exposures != [setting.exposure] and options.includes_exposure is None:
        raise ModelError(
            f"It was not fitted with the exposure {setting.exposure}. Set `includes_exposure: "
            "false` to take its rates as per unit of that, or `includes_exposure: true` to take "
            "its predictions as each row's total."
        )
    inputs = dict.fromkeys(name for part in parts for name in known_columns(part).columns)
    return EarlierDossiers(tuple(inputs), tuple(parts), options.allow)
