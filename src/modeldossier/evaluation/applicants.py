"""The test rows as applicants: who turned out bad, and whom a cut-off approves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modeldossier.evaluation.shares import Share, share_of
from modeldossier.privacy import is_safe
from modeldossier.study.revealing import private_amounts
from modeldossier.study.study import Study

NO_FIGURES = (np.nan, np.nan, np.nan)
_LAST_BITS = 1e-12


@dataclass(frozen=True)
class Applicants:
    study: Study
    event_is_good: bool

    def risk(self, of_event: np.ndarray) -> np.ndarray:
        """From the event, or its chance, (rows, 1), to the bad outcome or its chance, (rows,)."""
        return 1 - of_event[:, 0] if self.event_is_good else of_event[:, 0]

    def as_cutoff(self, risk: float) -> float:
        """A chance of the event, rounded so that it is no one row's prediction."""
        return float(f"{1 - risk if self.event_is_good else risk:.2g}")

    @cached_property
    def bad(self) -> np.ndarray:
        return self.risk(self.study.test.y) > 0

    @cached_property
    def everyone(self) -> np.ndarray:
        return np.ones(len(self.study.test), dtype=bool)

    def approved(self, predicted: np.ndarray, cutoff: float) -> np.ndarray:
        """A prediction at the cut-off or above it is taken to foretell the event."""
        return (predicted[:, 0] >= cutoff * (1 - _LAST_BITS)) == self.event_is_good

    def count(self, rows: np.ndarray) -> int:
        return int(self.study.test.people[rows].sum())

    def share(self, happened: np.ndarray, among: np.ndarray) -> Share:
        batched = bool(self.study.dependence.batches)
        return share_of(self.study.test, happened, among, batched=batched)

    def bad_rate(self, among: np.ndarray) -> tuple[float, float, float]:
        return self.share(self.bad, among).figures if among.any() else NO_FIGURES

    def may_show(self, rows: np.ndarray) -> bool:
        """Whether the totals of these rows, by mask or by position, may be known."""
        units, amounts = self._private
        if self.study.every_total or not len(units[rows]):
            return True
        return is_safe(units[rows], *(amount[rows] for amount in amounts))

    @cached_property
    def _private(self) -> tuple[np.ndarray, list[np.ndarray]]:
        study = self.study
        return study.units_of(study.test), private_amounts(study.family, study.test)
