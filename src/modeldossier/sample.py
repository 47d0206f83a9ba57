"""Rows as arrays: what the statistics work on."""

from dataclasses import dataclass, replace

import numpy as np

from modeldossier.intervals import effective_units


@dataclass(frozen=True)
class Predictor:
    name: str
    levels: tuple[str, ...] | None = None
    """A factor's labels by code, in order of first appearance, so that names decide nothing."""
    special: tuple[float, ...] = ()
    """Numbers that are codes and not amounts, such as -999 for "no file"."""
    range: tuple[float | None, ...] = ()
    """The lowest and the highest number that can be real, if the config gives them."""
    unnamed: frozenset[int] = frozenset()
    """The codes of the levels that so few units hold that to name one would point to them."""
    is_lone: bool = False
    """Whether a number is the same in all but one or two units, whose values a slope would show."""
    fill: float | None = None
    """What stands in for a missing number, where the mean would give an outlier away."""
    positive: bool = False
    """Whether a model takes its logarithm, so that only numbers above zero can be real."""
    sizes: tuple[int, ...] = ()
    """Under `Sample.counts`, a factor's training rows at each level, and last those with none."""

    def is_special(self, values: np.ndarray) -> np.ndarray:
        return np.isin(values, self.special)

    def is_outside(self, values: np.ndarray) -> np.ndarray:
        """Which values count as missing because of `range`. A special value never does."""
        low, high = self.range or (None, None)
        below = (values < (-np.inf if low is None else low)) | (self.positive & (values <= 0))
        return (below | (values > (np.inf if high is None else high))) & ~self.is_special(values)

    def ordinary(self, values: np.ndarray) -> np.ndarray:
        """The values that are amounts, with NaN in place of the others."""
        if not (self.special or self.range or self.positive):
            return values
        return np.where(self.is_special(values) | self.is_outside(values), np.nan, values)


@dataclass(frozen=True)
class Sample:
    values: np.ndarray
    """(rows, predictors): a number, or a level's code. NaN is missing.

    Special values are kept as they are, so take a number's amounts from `Predictor.ordinary`.
    """
    y: np.ndarray
    """(rows, K). For the Tweedie family, the outcome per unit of exposure."""
    weights: np.ndarray
    """Mean 1 over the training rows. For the Tweedie family, times exposure."""
    offset: np.ndarray
    """What is added to the linear predictor: the Poisson family's log exposure, and `shift`."""
    exposure: np.ndarray
    cluster: np.ndarray
    """Rows that share a number are not independent, and stay together."""
    stratum: np.ndarray
    """The class, or whether the outcome is above zero: what splits keep in balance."""
    rows: np.ndarray
    """Row numbers in the user's table."""
    crossed: np.ndarray | None = None
    """In a panel, the grouping that cuts across `cluster`: blocks of time, or else the units."""
    moment: np.ndarray | None = None
    """Each row's place among the distinct times, where the outcome depends on time."""
    shift: np.ndarray | None = None
    """The part of `offset` that the config's `offset` gives, on the link's scale."""
    counts: np.ndarray | None = None
    """How many identical rows each stands for, where they are too many to write out one by one.

    The weights include them.
    """
    serial: np.ndarray | None = None
    """Tells rows apart where `counts` or `trials` makes several from one row of the table."""
    follow_up: np.ndarray | None = None
    """The time to the event, where `y` is 1, or to censoring."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray) -> "Sample":
        """Rows by mask or by index. Each predictor's values stay contiguous."""
        index = np.flatnonzero(rows) if rows.dtype == bool else rows
        arrays = {name: a for name, a in vars(self).items() if a is not None}
        return Sample(**{name: a.T.take(index, axis=-1).T for name, a in arrays.items()})

    def joined(self, other: "Sample") -> "Sample":
        """These rows, and then the other's."""
        arrays = {
            name: (a, getattr(other, name)) for name, a in vars(self).items() if a is not None
        }
        return Sample(**{name: np.hstack([a.T, b.T]).T for name, (a, b) in arrays.items()})

    @property
    def people(self) -> np.ndarray:
        """How many rows of the expanded table each row is. It is 1, unless there are `counts`."""
        return np.ones(len(self), dtype=np.int64) if self.counts is None else self.counts

    @property
    def size(self) -> int:
        """The number of rows to tell a reader."""
        return int(self.people.sum())

    def outcomes(self, rows: np.ndarray) -> "Sample":
        """Like `take`, without the cost of copying the predictors."""
        return replace(self, values=self.values[:, :0]).take(rows)

    def effective_size(self, stratum: int | None = None) -> float:
        """How many equal, independent units the rows, or those of one stratum, are worth."""
        weights = self.rate_weights if stratum is None else self.weights * (self.stratum == stratum)
        return min(effective_units(weights, grouping) for grouping in self.groupings)

    @property
    def groupings(self) -> list[np.ndarray]:
        """What every standard error must allow for: `cluster`, and in a panel `crossed` too."""
        return [self.cluster] if self.crossed is None else [self.cluster, self.crossed]

    @property
    def multiplier(self) -> np.ndarray:
        """(rows, 1): what turns a rate per unit of exposure into an expected `y`."""
        return np.exp(self.offset if self.shift is None else self.offset - self.shift)[:, None]

    @property
    def at_risk(self) -> np.ndarray:
        """What a total of `y` is divided by, for a rate: the exposure, or the time followed."""
        return self.multiplier[:, 0] if self.follow_up is None else self.follow_up

    @property
    def at_unit_exposure(self) -> "Sample":
        """The same rows, for which a model predicts rates. They keep the config's offset."""
        return replace(self, offset=np.zeros(len(self)) if self.shift is None else self.shift)

    @property
    def rate(self) -> np.ndarray:
        """`y` per unit of exposure."""
        return self.y / self.multiplier

    @property
    def rate_weights(self) -> np.ndarray:
        return self.weights * self.multiplier[:, 0]

    @property
    def outcome_sd(self) -> float:
        """Weighted, with divisor n."""
        return float(np.sqrt(np.cov(self.y[:, 0], aweights=self.weights, ddof=0)))

    @property
    def mean_rate(self) -> np.ndarray:
        """(K,): the mean outcome per unit of exposure. The null model is `Family.null`."""
        return np.average(self.rate, axis=0, weights=self.rate_weights)
