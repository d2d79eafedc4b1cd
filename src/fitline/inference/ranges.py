"""Predictions for a block of new rows, with their ranges and warnings of extrapolation."""

from dataclasses import dataclass, replace

import numpy as np

from fitline.errors import FitlineError
from fitline.inference.covariance import Covariance
from fitline.inference.distributions import checked_level, critical_t
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, is_extreme, row_norms
from fitline.numeric.block import Block
from fitline.numeric.leverage import runs, squared_lengths
from fitline.numeric.losses import Squared


@dataclass(frozen=True)
class Interval:
    level: float = 0.95
    kind: str = "observation"
    method: str | None = None

    def __post_init__(self) -> None:
        checked_level(self.level)
        if self.kind not in ("observation", "mean"):
            raise FitlineError(f'The kind is "observation" or "mean", not {self.kind!r}.')
        if self.method not in (None, "classical"):
            raise FitlineError(f'The method is "classical" or left out, not {self.method!r}.')

    def check(self, fitted: Fitted) -> None:
        is_textbook = isinstance(fitted.loss, Squared) and fitted.solution.basis is not None
        if self.method == "classical" and not is_textbook:
            raise FitlineError("The classical range is for least squares. Leave `method` out.")
        if self.kind == "mean" and fitted.covariance is None:
            raise FitlineError(
                f"A fit by {fitted.method} has no standard errors, so no range for the mean. "
                'Use kind="observation".'
            )

    def follows_spread(self, fitted: Fitted) -> bool:
        return self.kind == "observation" and self.method is None and fitted.spread is not None


def lengths(fitted: Fitted, block: Block, root: Floats | None = None) -> Floats:
    """The length of each row in orthonormal coordinates, times `root`: the root of its leverage."""
    basis = fitted.solution.basis
    if basis is None:
        return np.zeros(len(block))
    if root is not None:
        basis = replace(basis, transform=basis.transform @ root)
    with np.errstate(over="ignore"):
        squares = squared_lengths(basis, block)
    extreme = np.flatnonzero(is_extreme(squares))
    found = np.sqrt(squares, out=squares)
    if len(extreme):
        parts = runs(block.take(extreme), basis.rank)
        found[extreme] = np.concatenate([row_norms(basis.rows(part)) for part in parts])
    return found


def bounds(
    fitted: Fitted, block: Block, predictions: Floats, length: Floats, interval: Interval
) -> tuple[Floats, Floats]:
    """The ends of each row's range, in the units of the fit."""
    if interval.follows_spread(fitted):
        assert fitted.spread is not None
        lower, upper = fitted.spread.offsets(predictions, interval.level)
        widening = _with_own_noise(length * np.sqrt(fitted.profile.weight / fitted.n_rows))
        return predictions + lower * widening, predictions + upper * widening
    covariance = Covariance.classical(fitted.solution.residual_norm, fitted.degrees_of_freedom)
    if interval.kind == "observation":
        length = _with_own_noise(length)
    elif interval.method is None and fitted.covariance is not None:
        covariance = fitted.covariance
        length = length if covariance.root is None else lengths(fitted, block, covariance.root)
    reach = critical_t(interval.level, covariance.degrees_of_freedom) * covariance.scale * length
    return predictions - reach, np.add(predictions, reach, out=reach)


def _with_own_noise(length: Floats) -> Floats:
    squares = length * length  # Several times as fast as hypot.
    squares += 1.0
    return np.sqrt(squares, out=squares)
