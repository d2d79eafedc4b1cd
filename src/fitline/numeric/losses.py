"""Pointwise losses of the error y - f. They know nothing of X.

`gradient` and `curvature` are derivatives with respect to the prediction f.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np

from fitline.errors import FitlineError
from fitline.numeric.arrays import Floats


class Loss(ABC):
    """A subclass is a frozen dataclass, known to `as_loss` and to saved models by its `key`."""

    key: ClassVar[str]
    name: ClassVar[str]
    kinds: ClassVar[dict[str, type["Loss"]]] = {}

    def __init_subclass__(cls, key: str) -> None:
        cls.key, Loss.kinds[key] = key, cls

    @property
    @abstractmethod
    def estimates(self) -> str:
        """What a fit by this loss estimates, such as "the median"."""

    @abstractmethod
    def value(self, error: Floats) -> Floats: ...

    @abstractmethod
    def gradient(self, error: Floats) -> Floats: ...

    @abstractmethod
    def curvature(self, error: Floats) -> Floats: ...


@dataclass(frozen=True)
class Squared(Loss, key="mse"):
    """The squared error, whose minimiser is the mean."""

    name = "MSE"
    estimates = "the mean"

    def value(self, error: Floats) -> Floats:
        return error * error

    def gradient(self, error: Floats) -> Floats:
        return -2.0 * error

    def curvature(self, error: Floats) -> Floats:
        return np.full_like(error, 2.0)


@dataclass(frozen=True)
class Absolute(Loss, key="mae"):
    """The absolute error, whose minimiser is the median."""

    name = "MAE"
    estimates = "the median"
    level = 0.5

    def value(self, error: Floats) -> Floats:
        return np.abs(error)

    def gradient(self, error: Floats) -> Floats:
        return -np.sign(error)

    def curvature(self, error: Floats) -> Floats:
        return np.zeros_like(error)


@dataclass(frozen=True)
class Quantile(Loss, key="quantile"):
    """The pinball loss, whose minimiser is the quantile at `level`."""

    level: float = 0.5
    name = "pinball loss"

    def __post_init__(self) -> None:
        if not (isinstance(self.level, Real) and 0 < self.level < 1):
            raise FitlineError(f"A quantile lies between 0 and 1, as in 0.9, not {self.level!r}.")

    @property
    def estimates(self) -> str:
        percent = f"{100 * self.level:.10g}"
        endings = {} if percent in ("11", "12", "13") else {"1": "st", "2": "nd", "3": "rd"}
        ordinal = percent + endings.get(percent[-1], "th")
        return "the median" if self.level == 0.5 else f"the {ordinal} percentile"

    def value(self, error: Floats) -> Floats:
        return error * (self.level - (error < 0))

    def gradient(self, error: Floats) -> Floats:
        return (0.5 - self.level) * (error != 0) - 0.5 * np.sign(error)

    def curvature(self, error: Floats) -> Floats:
        return np.zeros_like(error)


@dataclass(frozen=True)
class Huber(Loss, key="huber"):
    """Half the squared error up to `k` scales from the fit, and linear beyond.

    Without a `scale`, a fit estimates it as median |residual| / 0.6745.
    """

    k: float = 1.345
    scale: float | None = None
    name = "Huber loss"
    estimates = "a mean that resists outliers"

    def __post_init__(self) -> None:
        if not (isinstance(self.k, Real) and 0 < self.k < math.inf):
            raise FitlineError(f"Huber's k must be a positive number, not {self.k!r}.")
        if not (self.scale is None or (isinstance(self.scale, Real) and self.scale >= 0)):
            raise FitlineError(f"Huber's scale must be a positive number, not {self.scale!r}.")

    @property
    def threshold(self) -> float:
        return self.k * (1.0 if self.scale is None else self.scale)

    def value(self, error: Floats) -> Floats:
        clipped = -self.gradient(error)
        return clipped * (error - 0.5 * clipped)

    def gradient(self, error: Floats) -> Floats:
        return -np.clip(error, -self.threshold, self.threshold)

    def curvature(self, error: Floats) -> Floats:
        return (np.abs(error) <= self.threshold).astype(np.float64)


def as_loss(loss: Loss | str) -> Loss:
    """A loss, from itself or from text such as "mae" or "quantile:0.9"."""
    if isinstance(loss, Loss):
        return loss
    name, *numbers = str(loss).lower().split(":")
    try:
        return Loss.kinds[name](*map(float, numbers))
    except FitlineError:
        raise
    except (KeyError, TypeError, ValueError):
        raise FitlineError(f"Unknown loss {loss!r}. Use mse, mae, quantile:0.9 or huber.") from None
