"""A user's own model as the one that a refresh watches."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from modeldossier.errors import InputError
from modeldossier.models.glm.scoring import own_entries
from modeldossier.models.link import on_link
from modeldossier.models.own.model import OwnModel, naming
from modeldossier.models.own.terms import additive_terms
from modeldossier.refresh.watched import Part, Watched
from modeldossier.sample import Sample
from modeldossier.terms.block import Entry

_PROBED_ROWS = 100


@dataclass(frozen=True)
class WatchedOwn(Watched):
    """`file` names it under `subject`, and gives the predictors' levels and forms."""

    model: OwnModel | None
    """None where the run lacks the very model that the dossier was about."""
    typed: pd.DataFrame
    """The table as the study reads it."""
    written: pd.DataFrame
    """The same rows as the file has them, which is how the model sees them."""
    classes: tuple[str, ...]
    """In the order of this run's study, for which the model was opened."""

    @property
    def name(self) -> str:
        return self.file["subject"]["name"]

    @property
    def floor(self) -> float:
        return OwnModel.probability_floor if self.family.has_classes else 0.0

    @property
    def is_at_hand(self) -> bool:
        return self.model is not None

    @cached_property
    def _further(self) -> dict[str, Entry]:
        """Its inputs that are no predictors, if the table still has them in the same kind."""
        return {
            name: entry
            for entry in self.file["subject"]["further"]
            if (name := entry["name"]) in self.written
            and self.written[name].dtype.kind == ("O" if "levels" in entry else "f")
        }

    @cached_property
    def entries(self) -> Mapping[str, Entry]:
        return own_entries(self.file) | self._further

    @cached_property
    def used(self) -> set[str]:
        return self.entries.keys() & self.file["subject"]["inputs"]

    def columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        further = self.written.loc[frame.index, list(self._further)]
        return pd.concat([frame[list(own_entries(self.file))], further], axis=1)

    @cached_property
    def _unchanged(self) -> pd.DataFrame:
        return self.columns(self.typed).replace([np.inf, -np.inf], np.nan)

    def _seen(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each row's own cells, except where `frame` has been given another value."""
        assert self.model is not None
        seen = self.written.loc[frame.index, list(self.model.engine.inputs)].reset_index(drop=True)
        for name in seen.columns.intersection(frame.columns):
            own, given = self._unchanged[name].loc[frame.index].to_numpy(), frame[name].to_numpy()
            changed = (own != given) & ~(pd.isna(own) & pd.isna(given))
            if changed.any():
                seen[name] = self._with_values(name, seen[name], changed, given[changed])
        return seen

    def _with_values(
        self, name: str, cells: pd.Series, changed: np.ndarray, values: np.ndarray
    ) -> pd.Series:
        if values.dtype.kind != "f":
            # A level is written as the table writes it, if any row still has it.
            spelt = pd.Series(self.written[name].to_numpy(), self._unchanged[name].to_numpy())
            spelt = spelt[~spelt.index.duplicated()]
            values = np.where(pd.Index(values).isin(spelt.index), spelt.reindex(values), values)
        if cells.dtype.kind == "f":
            amounts = cells.to_numpy(copy=True)
            amounts[changed] = pd.to_numeric(values, errors="coerce")
            return pd.Series(amounts)
        labels = cells.to_numpy(object, copy=True)
        labels[changed] = values
        return pd.Series(pd.Categorical(labels))

    def _output(self, frame: pd.DataFrame) -> np.ndarray:
        assert self.model is not None
        with naming(self.model.name):
            return self.model.engine.run(self._seen(frame))

    def rates(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A row that it has no answer for is NaN. Only one without an outcome can be such."""
        if self.model is None:
            return frame[[]]
        means = self.model.meaning.means(self._output(frame))
        if self.model.meaning.includes_exposure:
            exposure = self.typed.loc[frame.index, [self.file["exposure"]]].to_numpy(float)
            means = means / np.where(exposure > 0, exposure, np.nan)
        names = self.file["classes"] if self.family.per_class else ["prediction"]
        return pd.DataFrame(self._in_order(means), frame.index, names)

    def expected(self, frame: pd.DataFrame, sample: Sample) -> np.ndarray:
        assert self.model is not None
        return self._in_order(self.model.meaning.expected(self._output(frame), sample))

    def _in_order(self, figures: np.ndarray) -> np.ndarray:
        """From the classes in this run's order to those in the dossier's."""
        if not self.family.per_class:
            return figures
        return figures[:, pd.Index(self.classes).get_indexer(self.file["classes"])]

    def eta(self, frame: pd.DataFrame) -> np.ndarray:
        eta = self._eta(frame)
        return np.where(np.isnan(eta), np.nanmedian(eta, axis=0), eta)

    def _eta(self, frame: pd.DataFrame) -> np.ndarray:
        assert self.model is not None
        means, floor = self.rates(frame).to_numpy(), self.model.meaning.floor
        return on_link(self.family, np.maximum(means, floor) if floor else means)

    def shift(
        self, name: str, frame: pd.DataFrame, restored: pd.DataFrame, eta: np.ndarray
    ) -> np.ndarray | None:
        try:
            return np.nan_to_num(eta - self._eta(restored))
        except InputError:  # It may refuse a level that no row has any more.
            return None

    def parts(self, frame: pd.DataFrame) -> dict[str, Part]:
        assert self.model is not None
        terms = additive_terms(self.model.engine, self.model.meaning, self._seen(frame))
        return {name: partial(self._in_order, part) for name, part in terms.items()}

    def level_effects(self, name: str, levels: pd.Series) -> np.ndarray:
        some = self._unchanged.head(_PROBED_ROWS)
        probes = some.iloc[np.tile(np.arange(len(some)), len(levels))]
        probes = probes.assign(**{name: levels.to_numpy().repeat(len(some))})
        try:
            eta = np.nan_to_num(self._eta(probes)[:, -1]) if len(probes) else np.empty(0)
        except InputError:
            return np.zeros(len(levels))
        return eta.reshape(len(levels), len(some)).mean(axis=1)
