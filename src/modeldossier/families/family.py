"""What a family knows: its outcome, link, loss, metrics and solver, and the words for its effects.

Outcomes, linear predictors and means all end in an axis of length K: the number of classes for
the multinomial family (whose outcome is one-hot), and 1 for the others.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from modeldossier.families.risk_sets import RiskSets
from modeldossier.sample import Sample

# exp() of this is finite even when squared.
LARGEST_ETA = 300.0


@dataclass(frozen=True)
class Moves:
    """How far each row's prediction moves, and from what size a move counts."""

    sizes: np.ndarray
    threshold: float
    limit: str
    """The threshold in words."""
    largest: str

    @property
    def share(self) -> float:
        return float(np.mean(self.sizes > self.threshold))


class Family(ABC):
    # Its words.
    name: ClassVar[str]
    label: ClassVar[str]
    link: ClassVar[str]
    """Only a name, for readers and model.json. Families that share a link differ in much else."""
    ratio: ClassVar[str] = ""
    """What exp(coefficient) is called."""
    deviance_name: ClassVar[str] = "mean deviance"

    # Its outcome.
    needs: ClassVar[str] = "finite"
    """What `invalid` asks of a numeric outcome."""
    has_classes: ClassVar[bool] = False
    has_event: ClassVar[bool] = False
    """Whether there are two classes, and the one output is the chance of the second."""
    per_class: ClassVar[bool] = False
    """Whether each class has an output, so that only differences between the outputs matter."""
    counts: ClassVar[bool] = False
    is_censored: ClassVar[bool] = False
    """Whether the outcome is a time to an event. A prediction is then not the expected `y`."""
    takes_exposure: ClassVar[bool] = False
    exposure_use: ClassVar[str] = ""
    """A clause on how the GLM takes the exposure."""
    takes_offset: ClassVar[bool] = True
    in_outcome_units: ClassVar[bool] = False
    """Whether the linear predictor is in the outcome's units, so that effects are differences."""
    mean_range: ClassVar[tuple[float, float]]

    # Its metrics, by their names in performance.csv.
    metrics: ClassVar[tuple[str, ...]]
    headline_metrics: ClassVar[tuple[str, ...]]
    """Those that lead the report, in order of preference."""
    loss_metric: ClassVar[str] = "deviance"
    """The metric that is the mean of `loss`."""

    # Its solvers.
    glmnet_routine: ClassVar[Literal["gaussnet", "lognet", "fishnet", "coxnet"] | None] = None
    """Without one, the whole path is found by Newton's method."""
    least_squares: ClassVar[bool] = False
    """Whether the loss is quadratic, so that one step solves it and nothing can be separated."""
    tree_rule_loss: ClassVar[Literal["squared", "logistic", "power"]]
    """The loss of the one-predictor lasso in a tree rule."""
    r_family: ClassVar[str]
    """The `family` argument of R's glmnet, in refit.R."""

    power: float = 0.0
    """Where there are no classes, the variance is proportional to mean ** power."""
    horizons: tuple[float, ...] = ()
    """Under censoring, the times by which risks are given. Predictions are for the last."""

    @property
    def tweedie_power(self) -> float | None:
        """The power, if it is the user's choice."""
        return None

    @property
    def loss_name(self) -> str:
        return self.deviance_name

    @property
    def fixed_dispersion(self) -> bool:
        """Whether the mean alone gives the variance."""
        return self.has_classes or self.counts

    def invalid(self, outcome: np.ndarray) -> np.ndarray:
        """Which numeric outcomes this family can't take."""
        return ~np.isfinite(outcome)

    def expose(
        self, y: np.ndarray, weights: np.ndarray, exposure: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The outcome, the weights and the offset that allow for each row's exposure."""
        return y / exposure[:, None], weights * exposure, np.zeros(len(y))

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray:
        """The inverse of the link function."""

    @abstractmethod
    def linear(self, mean: np.ndarray) -> np.ndarray:
        """The link function."""

    def net(self, sample: Sample) -> Sample:
        """Rows without the config's offset, from which a learner finds what the offset leaves."""
        if sample.shift is None:
            return sample
        y, weights = self.absorb(sample.y, sample.weights, sample.shift)
        return replace(
            sample, y=y, weights=weights, offset=sample.offset - sample.shift, shift=None
        )

    def absorb(
        self, y: np.ndarray, weights: np.ndarray, shift: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outcome and the weights that take the place of an offset."""
        raise NotImplementedError(f"The {self.name} family takes no offset.")

    def expected(self, rates: np.ndarray, sample: Sample) -> np.ndarray:
        """From rates that were learned on `net` rows, (rows, ..., K), to the expected `y`."""
        by_row = (-1, *(1,) * max(rates.ndim - 1, 1))
        if sample.shift is not None:
            rates = self.mean(self.linear(rates) + sample.shift.reshape(by_row))
        return rates * sample.multiplier.reshape(by_row)

    def null_rate(self, sample: Sample) -> np.ndarray:
        """(K,): the fit of an intercept alone, at an exposure of 1 and no offset."""
        return self.net(sample).mean_rate

    def null(self, sample: Sample) -> np.ndarray:
        """(rows, K): what that fit expects of each row."""
        return self.expected(self.null_rate(sample), sample)

    def eta_unit(self, sample: Sample) -> float:
        """The scale of the linear predictor."""
        return self.net(sample).outcome_sd if self.in_outcome_units else 1.0

    def contrasts(self, effects: np.ndarray) -> np.ndarray:
        """Effects on the linear predictor, (..., K), less any part that changes no prediction."""
        return effects

    @abstractmethod
    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Each row's unit deviance."""

    def misfit(self, y: np.ndarray, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """What the solver minimizes, (rows, any): half the deviance, up to a constant.

        A family takes it from `eta` where a rounded mean would cap the loss of a badly missed row.
        """
        return self.deviance(y, mean)[:, None] / 2

    def loss(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """What importance is measured in."""
        return self.deviance(y, mean)

    def deviances(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """Each row's deviance. Under censoring it depends on the other rows of the sample."""
        return self.deviance(sample.y, predicted)

    def losses(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """The same for `loss`."""
        return self.loss(sample.y, predicted)

    def expected_outcome(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """What to set against `sample.y`. Under censoring, these rows give the baseline hazard."""
        return predicted

    def reported(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions as a reader is shown them."""
        return predicted

    def risk_sets(self, sample: Sample) -> RiskSets | None:
        """Under censoring, what the likelihood is made of."""
        return None

    def baseline(self, sample: Sample, predicted: np.ndarray) -> tuple[float, np.ndarray]:
        """The factor that the fit leaves open in a model's predictions, and `Model.timing`."""
        return 1.0, np.ones(1)

    def row_by_row(
        self, sample: Sample, predict: Callable[[], np.ndarray]
    ) -> tuple["Family", np.ndarray]:
        """A family whose `loss` measures changes to these predictions one row at a time.

        With it comes the (rows, 1) factor that turns a prediction into that family's mean.
        """
        return self, np.ones((len(sample), 1))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """The outcome's variance, up to the dispersion."""
        return mean**self.power

    def score(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Minus the derivative of half the deviance, with respect to the linear predictor."""
        return y - mean

    def curvature(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The second derivative. With `y = mean` it is the Fisher information."""
        return self.variance(mean)

    def floored(self, rates: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Keep predictions above `floor`, if the loss of a prediction of zero is infinite."""
        return rates

    @abstractmethod
    def moves(self, before: np.ndarray, after: np.ndarray, outcome_sd: float) -> Moves:
        """How two models' predictions differ."""

    def average_name(self, outcome_class: str) -> str:
        """What the average of one output is called."""
        return "mean outcome"
