"""What an own model's output means, and so how it becomes the expected outcome of each row."""

from dataclasses import dataclass

import numpy as np

from modeldossier.config.models import Scale
from modeldossier.config.scorecard import ScorecardOptions
from modeldossier.families.family import LARGEST_ETA, Family
from modeldossier.sample import Sample


@dataclass(frozen=True)
class Meaning:
    family: Family
    scale: Scale
    scorecard: ScorecardOptions | None
    outputs: tuple[int, ...]
    """Which of the engine's outputs gives each of the study's."""
    flipped: bool = False
    """Whether the one output is for the class that is not the study's event."""
    includes_exposure: bool = False
    add_offset: bool = False
    floor: float = 0.0
    """What takes the place of a rate of zero, where the loss of that is infinite."""

    def means(self, output: np.ndarray) -> np.ndarray:
        """(rows, ..., K), on the outcome's scale. They may be impossible."""
        means = output[..., list(self.outputs)]
        if self.scale == "points" and self.scorecard:
            log_odds = (means - self.scorecard.at_even_odds) / self.scorecard.per_log_odds
            means = self.family.mean(log_odds)
        elif self.scale == "link":
            means = self.family.mean(means)
        elif self.scale == "log":
            means = np.exp(np.minimum(means, LARGEST_ETA))
        elif self.scale == "percent":
            means = means / 100
        return 1 - means if self.flipped else means

    def expected(self, output: np.ndarray, sample: Sample) -> np.ndarray:
        """Real rows were checked, but a row that a shuffle makes up may get an impossible value."""
        means = np.clip(self.means(output), *self.family.mean_range)
        by_row = (-1, *(1,) * (means.ndim - 1))
        if self.includes_exposure:
            means = means / sample.exposure.reshape(by_row)
        if self.floor:
            means = np.where(means < 1e-100, self.floor, means)
        if self.add_offset:
            return self.family.expected(means, sample)
        return means * sample.multiplier.reshape(by_row)
