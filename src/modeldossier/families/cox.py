"""The time to an event, which some rows are not followed long enough to see.

A model's one output is the row's cumulative hazard by the last horizon. So the linear predictor has
an intercept, which is the log of the baseline's, although the partial likelihood does not see it.
Given a baseline hazard, the events are Poisson counts with that hazard as their exposure.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from modeldossier.families.classes import risk_moves
from modeldossier.families.family import Family, Moves
from modeldossier.families.poisson import Poisson
from modeldossier.families.power import PowerFamily
from modeldossier.families.risk_sets import RiskSets
from modeldossier.sample import Sample

_LEAST_HAZARD = 1e-12
"""Stands for the hazard before the first event, as a share of the whole, since logs are taken."""


@dataclass(frozen=True)
class Cox(PowerFamily):
    name, label, ratio = "cox", "Cox", "hazard ratio"
    deviance_name = "partial-likelihood deviance"
    power, counts, is_censored = 1.0, True, True
    metrics = ("c_index", "auc", "brier", "actual_over_expected", "deviance", "deviance_explained")
    headline_metrics = ("c_index", "brier", "actual_over_expected", "deviance_explained")
    glmnet_routine = "coxnet"
    r_family = '"cox"'

    horizons: tuple[float, ...] = ()

    def risk_sets(self, sample: Sample) -> RiskSets:
        assert sample.follow_up is not None
        return RiskSets.of(sample.follow_up, sample.y[:, 0], sample.weights)

    def baseline(self, sample: Sample, predicted: np.ndarray) -> tuple[float, np.ndarray]:
        relative, horizons = predicted[:, 0], np.array([*self.horizons, np.inf])
        *found, whole = self.risk_sets(sample).cumulative_hazard(relative, horizons)
        hazards = np.maximum(found or [whole], _LEAST_HAZARD * (whole or 1.0))
        return float(hazards[-1]), hazards / hazards[-1]

    def _exposure(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        exposure = self.risk_sets(sample).exposure(predicted[:, 0])
        least = _LEAST_HAZARD / np.maximum(predicted[:, 0], 1)
        return np.where(exposure > 0, exposure, least)[:, None]

    def _offsets_alone(self, sample: Sample) -> np.ndarray:
        return np.exp(sample.offset)[:, None]

    def null_rate(self, sample: Sample) -> np.ndarray:
        return np.array([self.baseline(sample, self._offsets_alone(sample))[0]])

    def net(self, sample: Sample) -> Sample:
        """Counts, with the Nelson-Aalen hazard as their exposure (LeBlanc and Crowley 1992)."""
        relative = self._offsets_alone(sample)
        offset = np.log(self._exposure(sample, relative * self.null_rate(sample)) * relative)
        return replace(sample, offset=offset[:, 0], shift=None, follow_up=None)

    def row_by_row(
        self, sample: Sample, predict: Callable[[], np.ndarray]
    ) -> tuple[Family, np.ndarray]:
        return Poisson(), self._exposure(sample, predict())

    def expected_outcome(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        return predicted * self._exposure(sample, predicted)

    def reported(self, predicted: np.ndarray) -> np.ndarray:
        return -np.expm1(-predicted)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        raise NotImplementedError("Under censoring it depends on the other rows: use `deviances`.")

    def deviances(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        return self.risk_sets(sample).deviances(predicted[:, 0])

    def losses(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        return self.deviances(sample, predicted)

    def moves(self, before: np.ndarray, after: np.ndarray, outcome_sd: float) -> Moves:
        return risk_moves(self.reported(before), self.reported(after))

    def average_name(self, outcome_class: str) -> str:
        return "number of events"
