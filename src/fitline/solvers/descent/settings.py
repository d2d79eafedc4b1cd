"""The settings of gradient descent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from fitline.errors import FitlineError, counted, listed
from fitline.numeric.arrays import Floats


@dataclass(frozen=True)
class GradientDescent:
    """With a `rate` or `line_search`, the textbook's descent. Otherwise it tunes itself.

    Args:
        rate: The fixed rate: each step moves the weights by -rate * gradient.
        start: Weights in `names` order and the data's units, or "random". Zeros by default.
        steps: The most steps to take: 1,000 for the textbook's descent, or else 20,000.
        scale: Whether to step on centred and scaled columns. The textbook's descent does not.
        batch: Rows in a mini-batch. A step is then one sweep through all the rows.
        momentum: The share of each move that is added to the next.
        decay: The rate after t steps is rate / (1 + decay * t).
        line_search: Take the rate that lowers the loss most, at each step.
        tolerance: Stop once the gradient on scaled columns, free of units, is this small.
        seed: For a random start and the order of mini-batches.
    """

    rate: float | None = None
    start: Sequence[float] | Floats | Literal["random"] | None = None
    steps: int | None = None
    scale: bool | None = None
    batch: int | None = None
    momentum: float = 0.0
    decay: float = 0.0
    line_search: bool = False
    tolerance: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, kind, low, high, wanted in _RANGES:
            value = getattr(self, name)
            is_unset = value is None and getattr(GradientDescent, name) is None
            if not (is_unset or (isinstance(value, kind) and low <= value < high)):
                raise FitlineError(f"Descent's `{name}` must be {wanted}, not {value!r}.")
        if self.scale not in (None, True, False):
            raise FitlineError(f"Descent's `scale` must be True or False, not {self.scale!r}.")
        if self.start is not None and not (isinstance(self.start, str) and self.start == "random"):
            object.__setattr__(self, "start", tuple(as_weights(self.start, "start").tolist()))
        if self.rate is None and (self.momentum or self.decay):
            raise FitlineError("`momentum` and `decay` change a fixed rate. Give a `rate` too.")
        if self.line_search and not (self.rate is None and self.batch is None):
            raise FitlineError(
                "A line search finds each rate from all the rows. Leave out `rate` and `batch`."
            )

    @property
    def is_textbook(self) -> bool:
        return self.rate is not None or self.line_search

    @property
    def is_scaled(self) -> bool:
        return not self.is_textbook if self.scale is None else self.scale

    @property
    def most_steps(self) -> int:
        if self.steps is not None:
            return self.steps
        return 1_000 if self.is_textbook else 20_000


_RANGES: tuple[tuple[str, Any, float, float, str], ...] = (
    ("rate", Real, math.ulp(0), math.inf, "a positive number"),
    ("steps", Integral, 0, math.inf, "a whole number, 0 or more"),
    ("batch", Integral, 1, math.inf, "a whole number of rows, 1 or more"),
    ("momentum", Real, 0, 1, "at least 0 and below 1"),
    ("decay", Real, 0, math.inf, "0 or more"),
    ("tolerance", Real, 0, 1, "at least 0 and below 1"),
    ("seed", Integral, 0, math.inf, "a whole number, 0 or more"),
)


def as_weights(given: Any, setting: str) -> Floats:
    """A user's weights as a vector of finite numbers."""
    try:
        weights = np.array(given, dtype=np.float64, ndmin=1)
        if weights.ndim == 1 and np.isfinite(weights).all():
            return weights
    except (TypeError, ValueError):
        pass
    raise FitlineError(
        f"`{setting}` takes a finite number for each weight, as in [0, 0.5], not {given!r}."
    )


def augmented(given: Any, setting: str, names: Sequence[str], intercept: bool) -> Floats:
    """A user's weights, one for each of `names`, with a zero first if there is no intercept."""
    weights = as_weights(given, setting)
    if len(weights) != len(names):
        is_one_short = intercept and len(weights) == len(names) - 1
        raise FitlineError(
            f"`{setting}` has {counted(len(weights), 'weight')}, but the model has "
            f"{len(names):,}: {listed(names)}."
            + (' For a model with no intercept, write "y ~ 0 + x".' if is_one_short else "")
        )
    return weights if intercept else np.append(0.0, weights)
