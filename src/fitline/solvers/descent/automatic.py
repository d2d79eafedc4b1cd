"""Descent that tunes itself: a line search sets each rate, and the gradients set the momentum.

This is the method of conjugate gradients. A kink is first rounded widely, then less and less;
Huber's scale is estimated again whenever the weights have caught up with it.
"""

import math
from collections.abc import Generator, Iterator

from fitline.numeric.arrays import EPSILON, Floats
from fitline.numeric.losses import Huber, Loss, Squared
from fitline.solvers.descent.batches import Sweeper
from fitline.solvers.descent.huber_scale import needs_scale, with_scale
from fitline.solvers.descent.line_search import best_rate
from fitline.solvers.descent.ramp import Ramp
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.descent.surfaces import Height, Surface
from fitline.solvers.descent.trail import Gauge, Step

_SQUARED_TOLERANCE = 1e-14
_HUBER_TOLERANCE = 1e-10
_KINK_TOLERANCE = 1e-5  # The share of the loss that a rounded kink may cost.
_NARROWING = 4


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
    loss = with_scale(given, walker.surface, walker.point)
    change = 1.0 if needs_scale(given) else 0.0
    while True:
        before = walker.point
        yield from walker.settle(loss, Ramp.of(loss), max(tolerance, 1e-3 * change))
        if not change or (walker.point is before and 1e-3 * change <= tolerance):
            return loss
        old, loss = loss, with_scale(given, walker.surface, walker.point)
        change = abs(loss.threshold - old.threshold) / (max(loss.threshold, old.threshold) or 1.0)


def _kinked(walker: "_Walker", loss: Loss, tolerance: float) -> Iterator[Step]:
    rounding = walker.gauge.spread
    while rounding > 64 * EPSILON * walker.gauge.spread:
        height = yield from walker.settle(loss, Ramp.of(loss, rounding), tolerance / 100)
        if height.slack <= tolerance * height.loss:
            return
        rounding = min(rounding, height.loss) / _NARROWING


class _Walker:
    def __init__(self, surface: Surface, point: Floats, settings: GradientDescent) -> None:
        self.surface, self.point, self.gauge = surface, point, Gauge(surface)
        self._sweeper = Sweeper(surface, settings.batch, settings.seed) if settings.batch else None

    def settle(self, loss: Loss, ramp: Ramp, tolerance: float) -> Generator[Step, None, Height]:
        """Step until the gradient is within the tolerance, or is only rounding error."""
        rate, last = 1 / ramp.stiffness, None
        while True:
            height = self.surface.at(self.point, loss, ramp)
            gradient = height.gradient
            steepness = self.gauge.steepness(gradient, loss)
            if steepness <= tolerance or steepness <= self._noise(loss, ramp):
                return height
            downhill = (
                -gradient
                if self._sweeper is None
                else self._sweeper.downhill(self.point, gradient, ramp)
            )
            direction = downhill
            if last is not None:
                last_gradient, last_slope, last_direction = last
                momentum = max(downhill @ (gradient - last_gradient) / last_slope, 0.0)
                direction = downhill + momentum * last_direction
                if not direction @ gradient < 0:
                    direction = downhill
            section = self.surface.along(self.point, direction, ramp)
            rate = best_rate(section, direction @ gradient, rate, flatness=0.01)
            yield Step(self.point, height.loss, gradient, rate, loss)
            self.point = self.point + rate * direction
            last = gradient, downhill @ gradient, direction

    def _noise(self, loss: Loss, ramp: Ramp) -> float:
        """The steepness that rounding the weights alone can cause."""
        size = self.gauge.size(self.point)
        return (
            4 * EPSILON * size * math.sqrt(len(self.point)) * ramp.stiffness / self.gauge.pull(loss)
        )
