"""Huber's fit and its scale, by damped Newton steps.

Usually the scale can be re-estimated after every step. Where that settles slowly, each scale is
fitted to the end, and a secant search finds the scale that reproduces itself.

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
_LEAST_DAMPING = 1e-8
_MOST_STEPS = 500
_MOST_SCALES = 200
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
    frame = Frame.of(start.basis, survey)
    search = _Search(source, survey, frame, loss.k, start.residual_norm)
    fit = search.free(start.line) if loss.scale is None else search.fixed(start.line, loss.scale)
    train_loss = fit.value * fit.scale * fit.scale / survey.moments.weight
    warnings = () if fit.scale else (_ZERO_SCALE,)
    return replace(arrived(start, frame, fit.line, train_loss), scale=fit.scale, warnings=warnings)


def scale_of(residuals: Source, survey: Survey, line: Line) -> float:
    """Median |residual| / 0.6745, from a source whose target is the residuals of `line`."""
    counts, sample = residuals.counts, sampled_residuals(survey.sample, line)
    median = selection.quantile(
        residuals, lambda block: np.abs(standardised(block, counts)), 0.5, sample
    )
    return median / MEDIAN_OF_NORMAL


@dataclass(frozen=True)
class _Fit:
    """A line, with its loss, negative gradient and Newton step in units of the scale."""

    line: Line
    scale: float
    value: float
    pull: Floats
    step: Floats

    @classmethod
    def without_scale(cls, line: Line) -> "_Fit":
        return cls(line, 0.0, 0.0, np.empty(0), np.empty(0))


class _Search:
    def __init__(self, source: Source, survey: Survey, frame: Frame, k: float, norm: float) -> None:
        self.source, self.survey, self.frame, self.k = source, survey, frame, k
        self.rows = survey.moments.weight if source.counts else survey.moments.count
        self.first_scale = norm / math.sqrt(self.rows)
        self.damping = 0.1

    def free(self, line: Line) -> _Fit:
        last_length = math.inf
        while True:
            residuals = residuals_of(self.source, line)
            scale = scale_of(residuals, self.survey, line)
            if self._has_vanished(scale, line):
                return _Fit.without_scale(line)
            fit = self._measured(residuals, line, scale)
            if self._is_settled(fit):
                return fit
            length = float(np.linalg.norm(fit.step)) * scale
            if not length < 0.5 * last_length:
                return self._by_secants(self.fixed(line, scale))
            line, last_length = self.frame.basis.moved(line, fit.step * scale), length
            self.damping = max(self.damping / 5, 1e-3)

    def fixed(self, line: Line, scale: float) -> _Fit:
        fit, stride = self._measured(residuals_of(self.source, line), line, scale), 1.0
        for _ in range(_MOST_STEPS):
            if self._is_settled(fit, stride):
                return fit
            line = self.frame.basis.moved(fit.line, fit.step * (stride * scale))
            trial = self._measured(residuals_of(self.source, line), line, scale)
            # Slopes still show an overshoot where huge outliers hide it in the loss.
            before, after = float(fit.pull @ fit.step), float(trial.pull @ fit.step)
            if after >= 0 or (after > -0.5 * before and trial.value <= fit.value):
                self.damping = max(self.damping / (10 if stride == 1 else 1), _LEAST_DAMPING)
                fit, stride = trial, 1.0
            else:
                self.damping = min(1.0, 4 * self.damping)
                stride *= min(before / (before - after), 0.5)
        raise _unsettled()

    def _by_secants(self, fit: _Fit) -> _Fit:
        low, high, last, last_excess = 0.0, math.inf, None, 0.0
        for _ in range(_MOST_SCALES):
            scale, rounding = fit.scale, self._rounding(fit.line)
            excess = scale_of(residuals_of(self.source, fit.line), self.survey, fit.line) - scale
            if self._has_vanished(scale + excess, fit.line):
                return _Fit.without_scale(fit.line)
            low, high = (scale, high) if excess > 0 else (low, scale)
            change = excess
            if last is not None:
                moved = scale - last.scale
                slope = (excess - last_excess) / moved
                change = -excess / slope if slope < 0 else math.copysign(2 * moved, excess)
            if min(abs(change), high - low) <= 10 * _TOLERANCE * scale + rounding:
                return fit
            wanted = min(max(scale + change, scale / 10), 4 * scale)
            if not low < wanted < high:
                wanted = (low + high) / 2
            line = fit.line if last is None else _extrapolated(last, fit, wanted)
            last, last_excess, fit = fit, excess, self.fixed(line, wanted)
        raise _unsettled()

    def _measured(self, residuals: Source, line: Line, scale: float) -> _Fit:
        measure = partial(_measure, self.frame, self.k, self.source.counts, scale, self.damping)
        value, pull, curvature = residuals.reduce(measure, add_each)
        curvature.flat[:: len(pull) + 1] += 1e-15 * curvature.trace()
        return _Fit(line, scale, value, pull, np.linalg.solve(curvature, pull))

    def _rounding(self, line: Line) -> float:
        return self.frame.rounding(line) * math.sqrt(self.survey.moments.weight / self.rows)

    def _has_vanished(self, scale: float, line: Line) -> bool:
        """A scale that has fallen a long way stalls somewhat above the rounding error."""
        margin = 1e3 if scale < 1e-8 * self.first_scale else 4
        return scale <= margin * self._rounding(line)

    def _is_settled(self, fit: _Fit, stride: float = 1.0) -> bool:
        change = stride * float(np.linalg.norm(fit.step)) / math.sqrt(self.rows)
        return change <= _TOLERANCE + self._rounding(fit.line) / fit.scale


def _extrapolated(first: _Fit, second: _Fit, scale: float) -> Line:
    """While the same rows are outliers, the fit is linear in its scale."""
    share = (scale - second.scale) / (second.scale - first.scale)
    line = second.line
    level = line.level + share * (line.level - first.line.level)
    return Line(line.center, level, line.coef + share * (line.coef - first.line.coef))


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
    value = float(repeated @ errors - 0.5 * (repeated @ clipped))
    pull = frame.sums(block, weighted(block, shares * block.y)) / scale
    shares *= np.maximum(shares == 1, damping)
    return value, pull, frame.gram(block, weighted(block, shares))


def _unsettled() -> FitlineError:
    return FitlineError(
        'The Huber fit did not settle. Give it a larger `k` or `scale`, or use loss="mae".'
    )
