"""Every loss as one shape: a parabola near zero that continues as two straight lines."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.errors import FitlineError
from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.losses import Absolute, Huber, Loss, Quantile, Squared
from fitline.numeric.products import weighted


@dataclass(frozen=True)
class Ramp:
    """An error pulls the prediction by `stiffness` times itself, within `low` and `high`."""

    stiffness: float
    low: float
    high: float

    @classmethod
    def of(cls, loss: Loss, rounding: float = 0.0) -> "Ramp":
        """A kink is replaced by a parabola over errors of about `rounding`."""
        if isinstance(loss, Squared):
            return cls(2.0, -math.inf, math.inf)
        if isinstance(loss, Huber):
            return cls(1.0, -loss.threshold, loss.threshold)
        if not isinstance(loss, Absolute | Quantile):
            raise FitlineError(f'Descent cannot follow the {loss.name}. Use solver="exact".')
        stiffness = 1 / rounding if rounding else np.finfo(float).max
        size = 2.0 if isinstance(loss, Absolute) else 1.0
        return cls(float(stiffness), size * (loss.level - 1), size * loss.level)

    def pull(self, errors: Floats) -> Floats:
        with np.errstate(over="ignore"):  # At a kink, every error is beyond the parabola.
            pulls = errors * self.stiffness
        return pulls.clip(self.low, self.high, out=pulls)

    def on(self, block: Block, line: Line, stretch: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """The residuals times `stretch`, and [1, X - center]' @ their weighted pulls."""
        if block.is_compiled and not block.coded and np.isscalar(stretch) and stretch == 1:
            from fitline.numeric import row_kernels

            return row_kernels.pulled(block, line, self.stiffness, self.low, self.high)
        residuals = stretch * line.residuals(block)
        pulls = weighted(block, stretch * self.pull(residuals))
        return residuals, block.transposed_times(pulls, line.center)
