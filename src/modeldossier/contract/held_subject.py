"""A subject that a dossier can hold as plain data: a rating table, or earlier dossiers' models."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.contract.earlier import EarlierDossiers
from modeldossier.contract.examine import Misfit, Oddity, examine, is_exposure
from modeldossier.contract.model_file import checked
from modeldossier.contract.reasons import Reasons
from modeldossier.errors import InputError
from modeldossier.models.glm.scoring import ModelFile, family_of, offset_of, own_entries, shift_of
from modeldossier.models.own.engine import Engine
from modeldossier.models.own.meaning import Meaning
from modeldossier.models.own.model import OwnModel
from modeldossier.models.own.tariff import Part, RatingTable
from modeldossier.models.own.tariff_axis import Axis
from modeldossier.models.own.terms import additive_terms
from modeldossier.privacy import has_safe_mean
from modeldossier.reading.table import Table
from modeldossier.study.study import Study

Facts = Mapping[str, Any]
_MEANING = ("scale", "outputs", "flipped", "includes_exposure", "add_offset")


def as_data(model: OwnModel, study: Study) -> dict[str, Any] | None:
    """None for a model that only its own library can run."""
    if not isinstance(model.engine, RatingTable | EarlierDossiers):
        return None
    frame, units = model.frame(study.train), study.units_of(study.train)
    terms = additive_terms(model.engine, model.meaning, frame)
    terms = {name: part[:, 0] for name, part in terms.items() if np.ptp(part)}
    averages = {name: np.average(part, weights=study.train.weights) for name, part in terms.items()}
    is_shown = study.every_total or all(has_safe_mean(part, units) for part in terms.values())
    found = {
        "engine": asdict(model.engine),
        "meaning": {key: getattr(model.meaning, key) for key in _MEANING},
        "text": [name for name, column in frame.items() if column.dtype.kind == "O"],
        "averages": averages if is_shown else {},
    }
    return _plain(found)


def _plain(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they are words. A pair of powers is written "1 0"."""
    if isinstance(value, Mapping):
        keys = (" ".join(map(str, key)) if isinstance(key, tuple) else key for key in value)
        return dict(zip(keys, map(_plain, value.values()), strict=True))
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def _numbers(given: Any) -> np.ndarray:
    return np.array(given, dtype=object).astype(float)


def _axis(given: Facts) -> Axis:
    edges = None if given["edges"] is None else _numbers(given["edges"])
    low, high = map(float, given["valid"])
    words = {key: tuple(given[key]) for key in ("levels", "missing")}
    changed = {"special": _numbers(given["special"]), "edges": edges, "valid": (low, high)}
    return Axis(**{**given, **words, **changed})


def _part(given: Facts) -> Part:
    terms = {tuple(map(int, key.split())): _numbers(own) for key, own in given["terms"].items()}
    line, at = np.array(given["line"], dtype=int), _numbers(given["at"])
    return Part(tuple(given["names"]), given["output"], line, at, terms)


def _engine(kind: str, given: Facts) -> Engine:
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}
    if kind == "dossier":
        fields["parts"] = tuple(map(checked, given["parts"]))
        return EarlierDossiers(**fields)
    fields["axes"] = {name: _axis(axis) for name, axis in given["axes"].items()}
    fields |= {"base": _numbers(given["base"]), "parts": tuple(map(_part, given["parts"]))}
    return RatingTable(**fields)


@dataclass(frozen=True)
class HeldSubject:
    file: ModelFile
    """The dossier's model.json, with only the columns that the subject needs."""
    engine: Engine
    meaning: Meaning

    @classmethod
    def of(cls, file: ModelFile) -> "HeldSubject":
        held = file["subject"]["held"]
        try:
            engine = _engine(file["subject"]["kind"], held["engine"])
            meaning = Meaning(family_of(file), scorecard=None, **held["meaning"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(
                "model.json has a subject that this version can't score. Upgrade modeldossier."
            ) from None
        entries = [entry for name, entry in own_entries(file).items() if name in engine.inputs]
        needed = {"predictors": entries, "offset": file["offset"] if meaning.add_offset else None}
        return cls(file | needed, engine, meaning)

    @property
    def to_read(self) -> ModelFile:
        """Its inputs that are no predictors are read too, although nothing is known of them."""
        text, known = self.file["subject"]["held"]["text"], own_entries(self.file)
        further = (name for name in self.engine.inputs if name not in known)
        entries = [{"name": n, "levels": []} if n in text else {"name": n} for n in further]
        return self.file | {"predictors": [*self.file["predictors"], *entries]}

    def examine(self, table: Table) -> tuple[list[Oddity], list[Misfit]]:
        """What the GLM does with an odd value is not what the subject does, so that is not said."""
        oddities, misfits = examine(self.file, table)
        oddities = [replace(oddity, outcome="") for oddity in oddities]
        for name in self.engine.inputs:
            unread = () if name in own_entries(self.file) else table.doubts.get(name, ())
            oddities += [Oddity(name, doubt.rows, doubt.fault) for doubt in unread]
        if isinstance(self.engine, RatingTable):
            for names, part in self.engine.contributions(self.seen(table)).items():
                if (lacking := np.isnan(part.sum(axis=1))).any():
                    fault = "has no line in the rating table"
                    oddities.append(Oddity(names[0], lacking, fault, "so it is not scored"))
        return oddities, misfits

    def seen(self, table: Table) -> pd.DataFrame:
        return table.as_written(table.frame.index.to_numpy())

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        family, exposure = self.meaning.family, self.file["exposure"]
        with np.errstate(all="ignore"):
            means = self.meaning.means(self.engine.run(frame))
            if offset := offset_of(self.file):
                shift = shift_of(offset, frame[offset.column].to_numpy(float))
                means = family.mean(family.linear(means) + shift[:, None])
        if exposure and not self.meaning.includes_exposure:
            amounts = frame[exposure].to_numpy(float)
            means = means * np.where(is_exposure(amounts), amounts, np.nan)[:, None]
        names = self.file["classes"] if family.per_class else ["prediction"]
        return pd.DataFrame(means, frame.index, names)

    def reasons(self, count: int, lowering: bool) -> Reasons | None:
        if not Reasons.are_wanted(self.file, count, lowering):
            return None
        averages = self.file["subject"]["held"]["averages"]
        if not averages or not averages.keys() <= set(self.engine.inputs):
            raise InputError(
                f"The {self.file['subject']['label']} can't give reasons. That takes a sum of "
                "effects, each of one predictor, whose averages the dossier may hold. Leave out "
                "--reasons."
            )
        return _SubjectReasons(self.file, averages, count, lowering, self)


@dataclass(frozen=True)
class _SubjectReasons(Reasons):
    subject: HeldSubject

    @property
    def names(self) -> list[str]:
        return list(self.averages)

    def shares(self, frame: pd.DataFrame) -> np.ndarray:
        terms = additive_terms(self.subject.engine, self.subject.meaning, frame)
        shares = np.hstack([terms[name] - self.averages[name] for name in self.names])
        return np.where(np.abs(shares) > 1e-12, shares, 0)
