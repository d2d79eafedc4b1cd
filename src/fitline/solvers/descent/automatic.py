"""Descent that tunes itself: a line search sets each rate, and the gradients set the momentum.

This is the method of conjugate gradients. A kink is first rounded widely, then less and less;
Huber's scale is estimated again whenever the weights have caught up with it.
"""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from fitline.numeric.arrays import EPSILON, Floats
from fitline.numeric.losses import Huber, Loss, Squared
from fitline.numeric.ramp import Ramp
from fitline.solvers.descent.batches import Sweeper
from fitline.solvers.descent.huber_scale import rescaled
from fitline.solvers.descent.line_search import best_rate
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.descent.surfaces import Height, Surface
from fitline.solvers.descent.trail import Gauge, Step

_SQUARED_TOLERANCE = 1e-14
_HUBER_TOLERANCE = 1e-10
_KINK_TOLERANCE = 1e-5  # The share of the loss that a rounded kink may cost.
_NARROWING = 4
_STALE = 0.9


def steps(surface: Surface, point: Floats, loss: Loss, settings: GradientDescent) -> Iterator[Step]:
    walker, given = _Walker(surface, point, settings), settings.tolerance
    if isinstance(loss, Squared):
        tolerance = _SQUARED_TOLERANCE if given is None else given
        yield from walker.settle(loss, Ramp.of(loss), tolerance)
    elif isinstance(loss, Huber):
        loss = yield from _huber(walker, loss, _HUBER_TOLERANCE if given is None else given)
    else:
        yield from _kinked(walker, loss, _KINK_TOLERANCE if given is None else given)
    value, gradient, _ = surface.at(walker.point, loss, Ramp.of(loss))
    yield Step(walker.point, value, gradient, 0.0, loss)


def _huber(walker: "_Walker", given: Huber, tolerance: float) -> Generator[Step, None, Huber]:
    # A wide scale comes first, so that like the exact fit this sets out from near least squares.
    widest = 10 * walker.gauge.spread * walker.gauge.stretch
    loss, change = (replace(given, scale=widest), 1.0) if given.scale is None else (given, 0.0)
    while True:
        before = walker.point
        yield from walker.settle(loss, Ramp.of(loss), max(tolerance, 1e-3 * change))
        if not change or (walker.point is before and 1e-3 * change <= tolerance):
            return loss
        old, loss = loss, rescaled(given, walker.surface, walker.point)
        change = abs(loss.threshold - old.threshold) / (max(loss.threshold, old.threshold) or 1.0)


def _kinked(walker: "_Walker", loss: Loss, tolerance: float) -> Iterator[Step]:
    rounding = walker.gauge.spread
    while rounding > 64 * EPSILON * walker.gauge.spread:
        height = yield from walker.settle(loss, Ramp.of(loss, rounding), tolerance / 100)
        # A wild outlier can be nearly all of the loss, and must not excuse a rough fit.
        line = walker.surface.axes.line(walker.point)
        errors = np.abs(line.residuals(walker.surface.survey.sample.block))
        usual_loss = min(height.loss, 10 * float(np.quantile(errors, 0.75)))
        if height.slack <= tolerance * usual_loss:
            return
        rounding = min(rounding, height.loss) / _NARROWING


class _Walker:
    def __init__(self, surface: Surface, point: Floats, settings: GradientDescent) -> None:
        self.surface, self.point, self.gauge = surface, point, Gauge(surface)
        self._sweeper = Sweeper(surface, settings.batch, settings.seed) if settings.batch else None

    def settle(self, loss: Loss, ramp: Ramp, tolerance: float) -> Generator[Step, None, Height]:
        """Step until a fresh gradient is within the tolerance, or is only rounding error."""
        height = self.surface.at(self.point, loss, ramp)
        while not self._is_flat(height.gradient, loss, ramp, tolerance):
            height = yield from self._run(height, loss, ramp, tolerance)
            height = self.surface.afresh(height, self.point, loss, ramp)
        return height

    def _run(
        self, height: Height, loss: Loss, ramp: Ramp, tolerance: float
    ) -> Generator[Step, None, Height]:
        rate, gradient = 1 / ramp.stiffness, height.gradient
        direction = downhill = self._downhill(gradient, ramp)
        is_bent = not isinstance(loss, Squared) and self._sweeper is None
        # Momentum goes stale where the curvature changes, so a run there is short.
        for _ in range(len(gradient) * (100 if isinstance(loss, Squared) else 4)):
            slope = float(direction @ gradient)
            section = self.surface.along(self.point, direction, slope, ramp)
            rate = best_rate(section, slope, rate, flatness=0.01)
            yield Step(self.point, height.loss, gradient, rate, loss)

            move, last_gradient, last_slope = rate * direction, gradient, downhill @ gradient
            self.point = self.point + move
            height = self.surface.onward(height, move, self.point, loss, ramp)
            gradient = height.gradient
            if self._is_flat(gradient, loss, ramp, tolerance):
                break
            downhill = self._downhill(gradient, ramp)
            # Fletcher and Reeves's momentum; Polak and Ribière's copes with a sweep's randomness.
            news = gradient if self._sweeper is None else gradient - last_gradient
            direction = downhill + max(float(downhill @ news / last_slope), 0.0) * direction
            # Powell's test: gradients that are far from perpendicular show stale momentum.
            is_stale = is_bent and abs(downhill @ last_gradient) > _STALE * abs(downhill @ gradient)
            if is_stale or not direction @ gradient < 0:
                direction = downhill
        return height

    def _downhill(self, gradient: Floats, ramp: Ramp) -> Floats:
        if self._sweeper is None:
            return -gradient
        return self._sweeper.downhill(self.point, gradient, ramp)

    def _is_flat(self, gradient: Floats, loss: Loss, ramp: Ramp, tolerance: float) -> bool:
        rounding = 4 * EPSILON * self.gauge.size(self.point) * math.sqrt(len(gradient))
        noise = rounding * ramp.stiffness / self.gauge.pull(loss)
        return self.gauge.steepness(gradient, loss) <= max(tolerance, noise)
