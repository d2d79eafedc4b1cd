"""The update that a course teaches: every weight moves against its gradient, all together."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.losses import Huber, Loss
from fitline.numeric.ramp import Ramp
from fitline.solvers.descent.batches import Sweeper
from fitline.solvers.descent.huber_scale import rescaled
from fitline.solvers.descent.line_search import best_rate
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.descent.surfaces import Surface
from fitline.solvers.descent.trail import EVERY_STEP_UNTIL, Gauge, Step

TOLERANCE = 1e-12


def steps(
    surface: Surface, point: Floats, given: Loss, settings: GradientDescent
) -> Iterator[Step]:
    tolerance = TOLERANCE if settings.tolerance is None else settings.tolerance
    gauge, move, rate = Gauge(surface), np.zeros_like(point), 1.0
    sweeper = Sweeper(surface, settings.batch, settings.seed) if settings.batch else None
    loss, ramp = given, Ramp.of(given)
    for number in count():
        if isinstance(given, Huber):
            loss = rescaled(given, surface, point)
            ramp = Ramp.of(loss)
        value, gradient, _ = surface.at(point, loss, ramp)
        # On a long run, looking costs more than stepping.
        looks = number < EVERY_STEP_UNTIL or not number % 100
        is_flat = looks and gauge.steepness(gradient, loss) < tolerance
        if settings.rate is not None:
            rate = settings.rate / (1 + settings.decay * number)
        elif is_flat or not gradient.any():
            rate = 0.0
        else:
            slope = -float(gradient @ gradient)
            rate = best_rate(surface.along(point, -gradient, slope, ramp), slope, rate, 1e-12)
        yield Step(point, value, gradient, rate, loss)

        # Momentum may be carrying the weights through the bottom.
        if is_flat and (not settings.momentum or _is_slight(move, point, tolerance)):
            return
        if sweeper is not None:
            point, move = sweeper.sweep(point, move, ramp, rate, settings.momentum)
        elif settings.momentum:
            move = settings.momentum * move - rate * gradient
            point = point + move
        else:
            point = point - rate * gradient


def _is_slight(move: Floats, point: Floats, tolerance: float) -> bool:
    return bool(move @ move <= tolerance * (point @ point))
