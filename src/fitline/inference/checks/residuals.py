"""A bounded number of rows beside a fit, as every check and figure of it needs them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import Block
from fitline.numeric.losses import Huber, Squared
from fitline.numeric.sampling import SAMPLE_ROWS, Sample

_FALSE_ALARMS = 0.002  # For each check, so that all together seldom speak by chance.
_MOST_COLUMNS = 50


@dataclass(frozen=True)
class Residuals:
    fitted: Fitted
    block: Block
    """With one dense matrix, as `Block.detached` makes it."""

    @classmethod
    def of_sample(cls, fitted: Fitted, sample: Sample) -> "Residuals":
        """Rows that have counts are repeated, so that each row stands for as many as any other."""
        block, counts = sample.block, sample.block.weights
        if not fitted.counts or counts is None or not len(block):
            return cls(fitted, block)
        total = counts.sum()
        # A sample's repeats add no evidence about the rows that were left out of it.
        size = round(
            min(total if sample.is_everything else total**2 / (counts @ counts), SAMPLE_ROWS)
        )
        picks = np.searchsorted(np.cumsum(counts), (np.arange(size) + 0.5) * (total / size))
        return cls(fitted, replace(block.take(picks), weights=None))

    def __len__(self) -> int:
        return len(self.block)

    @cached_property
    def predictions(self) -> Floats:
        return np.asarray(self.fitted.solution.line.predict(self.block))

    @cached_property
    def errors(self) -> Floats:
        return np.asarray(self.block.y - self.predictions)

    @cached_property
    def root_weights(self) -> Floats:
        weights = self.block.weights
        return np.ones(len(self)) if weights is None or self.fitted.counts else np.sqrt(weights)

    @cached_property
    def weighted(self) -> Floats:
        """Errors that have one spread, if the model and its row weights are right."""
        return self.errors * self.root_weights

    @cached_property
    def scores(self) -> Floats:
        """How hard each row pulls on the fit. Where the model is right, they average zero."""
        loss = self.fitted.loss
        if isinstance(loss, Huber):
            loss = replace(loss, scale=self.fitted.solution.scale)
        pulls = self.weighted if isinstance(loss, Squared) else -loss.gradient(self.weighted)
        return within_one(pulls)

    @cached_property
    def numbers(self) -> tuple[list[str], Floats]:
        """The names and values of the number columns; of many, those that move the fit most."""
        fitted, at = self.fitted, self.block.dense_at
        low, high = fitted.profile.low[at - 1], fitted.profile.high[at - 1]
        chosen = np.sort(
            largest(np.abs(fitted.solution.line.coef[at]) * (high - low), _MOST_COLUMNS)
        )
        names = fitted.plan.augmented_names
        return [names[column] for column in at[chosen]], self.block.dense[0][:, chosen]


def largest(values: Floats, count: int) -> Ints:
    """The indices of the `count` largest values, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def within_one(values: Floats) -> Floats:
    """Each column over its largest size, so that no square overflows or underflows."""
    sizes = np.abs(values).max(axis=0, initial=0.0)
    return np.asarray(values / np.where(sizes > 0, sizes, 1.0))


def standardised(values: Floats) -> Floats:
    """Each column with mean 0 and standard deviation 1, or all 0 if it is constant."""
    centered = within_one(values - values[0])
    centered -= centered.mean(axis=0)
    deviations = np.sqrt((centered**2).mean(axis=0))
    return np.asarray(centered / np.where(deviations > 0, deviations, 1.0))


def is_clear(t: float, freedom: float, tests: int = 1) -> bool:
    """Whether chance would seldom give so large a t statistic in any of `tests` tries."""
    z = math.sqrt((freedom - 0.5) * math.log1p(t * t / freedom))  # Wallace's approximation.
    return math.erfc(z / math.sqrt(2)) * tests < _FALSE_ALARMS
