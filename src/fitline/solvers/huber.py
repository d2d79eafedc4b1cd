"""Huber's fit, by damped Newton steps, with the scale re-estimated after each one.

As in R's `rlm`, a precision weight w multiplies its row's residual by sqrt(w).
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.errors import FitlineError
from fitline.numeric import selection
from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.losses import Huber
from fitline.numeric.products import Frame, residuals_of, sampled_residuals, standardised, weighted
from fitline.numeric.source import Source, add_each
from fitline.numeric.survey import Survey
from fitline.solvers.moving import arrived
from fitline.solvers.solution import Solution

MEDIAN_OF_NORMAL = 0.6745  # Of its absolute value, rounded as in `rlm`.
_TOLERANCE = 1e-10  # The change in the predictions, in scales.
_LEAST_DAMPING = 1e-6
_MOST_STEPS = 500
_ZERO_SCALE = (
    "At least half of the rows lie exactly on the fit, so Huber's scale is zero. "
    "The other rows have no say, and there are no standard errors."
)


def solve(source: Source, survey: Survey, start: Solution, loss: Huber) -> Solution:
    assert start.basis is not None
    if loss.scale is not None and not 0 < loss.scale < math.inf:
        raise FitlineError(f"Huber's scale must be a positive number, not {loss.scale!r}.")
    if start.residual_norm == 0:
        return replace(start, scale=loss.scale or 0.0)
    frame, weight = Frame.of(start.basis, survey), survey.moments.weight
    root_count = math.sqrt(weight if source.counts else survey.moments.count)
    line, stepper = start.line, _Stepper()
    for _ in range(_MOST_STEPS):
        residuals = residuals_of(source, line)
        scale = loss.scale or scale_of(residuals, survey, line)
        rounding = frame.rounding(line) * math.sqrt(weight) / root_count
        if loss.scale is None and scale <= 4 * rounding:
            return replace(arrived(start, frame, line, 0.0), scale=0.0, warnings=(_ZERO_SCALE,))
        measure = partial(_measure, frame, loss.k, source.counts, scale, stepper.damping)
        value, pull, curvature = residuals.reduce(measure, add_each)
        curvature.flat[:: len(pull) + 1] += 1e-15 * curvature.trace()
        step = np.linalg.solve(curvature, pull)
        enough = (_TOLERANCE + rounding / scale) * root_count
        if np.linalg.norm(step) <= enough:
            solution = arrived(start, frame, line, value * scale * scale / weight)
            return replace(solution, scale=scale)
        line = start.basis.moved(line, stepper.next(step * scale, pull, scale))
    raise FitlineError(
        f"The Huber fit did not settle in {_MOST_STEPS} steps. Fix its scale, as in "
        f'Huber(scale={scale:.3g}), or use loss="mae".'
    )


def scale_of(residuals: Source, survey: Survey, line: Line) -> float:
    """Median |residual| / 0.6745, from a source whose target is the residuals of `line`."""
    counts, sample = residuals.counts, sampled_residuals(survey.sample, line)
    median = selection.quantile(
        residuals, lambda block: np.abs(standardised(block, counts)), 0.5, sample
    )
    return median / MEDIAN_OF_NORMAL


def _measure(
    frame: Frame, k: float, counts: bool, scale: float, damping: float, block: Block
) -> tuple[float, Floats, Floats]:
    """The loss, its negative gradient and its curvature, all in units of the scale.

    Beyond k the true curvature is zero. Reweighted least squares, which is slow but sure, would
    use k / |error| there, and `damping` is the share of that to keep.
    """
    errors = standardised(block, counts) / scale
    clipped = np.clip(errors, -k, k)
    shares = k / np.maximum(np.abs(errors), k)
    repeated = weighted(block, clipped) if counts else clipped
    value = float(repeated @ (errors - 0.5 * clipped))
    pull = frame.sums(block, weighted(block, shares * block.y)) / scale
    shares *= (shares == 1) * (1 - damping) + damping
    return value, pull, frame.gram(block, weighted(block, shares))


@dataclass
class _Stepper:
    """Damps Newton's steps after an overshoot, and leaps to the end of a geometric series."""

    damping: float = 0.1
    last: Floats | None = None
    last_slope: float = 0.0
    last_ratio: float = math.nan

    def next(self, step: Floats, pull: Floats, scale: float) -> Floats:
        last, length = self.last, math.hypot(*step)
        self.last, ratio = step, math.nan
        if last is not None:
            last_length = math.hypot(*last)
            slope = float(pull @ (last / last_length)) * scale
            if slope < -0.5 * self.last_slope:
                # Go back to where the slope along the last step would have been zero.
                self.damping, self.last = min(1.0, max(30 * self.damping, 0.01)), None
                return last * (slope / (self.last_slope - slope))
            self.damping = max(self.damping / 5, _LEAST_DAMPING)
            if (step / length) @ (last / last_length) > 0.9999:
                ratio = length / last_length
        self.last_slope = float(pull @ (step / length)) * scale
        is_geometric = 0.3 < ratio < 1 and abs(ratio - self.last_ratio) < 0.02 * (1 - ratio)
        self.last_ratio = ratio
        if is_geometric:
            self.last = None
            return step / (1 - ratio)
        return step
