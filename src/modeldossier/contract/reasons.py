"""Each row's leading reasons: the predictors whose SHAP values push its prediction furthest."""

from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from modeldossier.contract.averages import Averages, averages_of
from modeldossier.errors import InputError
from modeldossier.models.glm.scoring import ModelFile, family_of, own_entries, used_predictors
from modeldossier.terms.catalogue import kind_of
from modeldossier.terms.interaction import Interaction

MOST_REASONS = 100
_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Reasons:
    model: ModelFile
    averages: Averages
    count: int
    lowering: bool

    @staticmethod
    def are_wanted(model: ModelFile, count: int, lowering: bool) -> bool:
        if not isinstance(count, Integral) or not 0 <= count <= MOST_REASONS:
            raise InputError(f"--reasons takes a whole number up to {MOST_REASONS}, not {count!r}.")
        if not count:
            if lowering:
                raise InputError("--lowering says which reasons to give, so add --reasons N.")
            return False
        if family_of(model).per_class:
            raise InputError(
                "A multinomial model has no one prediction to give reasons for, since what raises "
                "one class's chance lowers another's. Leave out --reasons, or model one class "
                "against the rest."
            )
        return True

    @classmethod
    def asked(cls, model: ModelFile, dossier: Path, count: int, lowering: bool) -> "Reasons | None":
        """None if no reasons are asked for. A model that can't give them is refused."""
        if not cls.are_wanted(model, count, lowering):
            return None
        for entry in model["predictors"]:
            if "inputs" in entry and entry["kind"] != Interaction.kind:
                raise InputError(
                    f"{entry['name']} is a term of the kind {entry['kind']!r}, which can't be "
                    "shared out among its predictors. Leave out --reasons."
                )
        return cls(model, averages_of(model, dossier), count, lowering)

    @property
    def names(self) -> list[str]:
        used = used_predictors(self.model)
        return [name for name in own_entries(self.model) if name in used]

    @property
    def note(self) -> str:
        target, positive = self.model["target"], self.model["positive"]
        what = "prediction" if positive is None else f"chance that {target} is {positive}"
        return (
            f"The reasons are the predictors that most {'lower' if self.lowering else 'raise'} "
            f"each row's {what}, compared with the average training row."
        )

    def shares(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, names): exact SHAP values on the link's scale, against the training rows."""
        place = {name: j for j, name in enumerate(self.names)}
        shares, rounding = np.zeros((len(frame), len(place))), np.zeros(len(place))
        for entry in self.model["predictors"]:
            if not kind_of(entry).is_used(entry):
                continue
            average = self.averages[entry["name"]]
            part = kind_of(entry).score(entry, frame) - average["part"]
            if "inputs" in entry:
                lead = Interaction.lead_from(entry, frame, np.array(average["features"]))
                part = (part + np.hstack([lead, -lead])) / 2
            own = [place[name] for name in entry.get("inputs", [entry["name"]])]
            shares[:, own] += part
            rounding[own] += 1e-12 * abs(average["part"][0])
        # A missing number is filled with its mean, and rounding must not make a reason of that.
        rounding = rounding + 1e-12 * np.abs(shares).sum(axis=1, keepdims=True)
        return np.where(np.abs(shares) > rounding, shares, 0)

    def columns(self, frame: pd.DataFrame, scored: np.ndarray) -> list[pa.Array]:
        """Each is empty where a row has no more reasons, or is not `scored`."""
        names = self.names
        codes = np.zeros((self.count, len(frame)), dtype=np.int32)
        step = max(_CELLS_AT_ONCE // max(len(names), 1), 10_000)
        for start in range(0, len(frame), step):
            with np.errstate(all="ignore"):  # Such a row is flagged.
                push = self.shares(frame.iloc[start : start + step]) * (-1 if self.lowering else 1)
            rows = np.arange(len(push))
            for found in codes[: len(names), start : start + step]:
                best = push.argmax(axis=1)
                found[:] = (best + 1) * (push[rows, best] > 0)
                push[rows, best] = 0
        return [pa.DictionaryArray.from_arrays(found * scored, ["", *names]) for found in codes]
