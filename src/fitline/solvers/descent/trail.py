"""Follows a descent step by step, keeps its history, and stops it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.losses import Huber, Loss, Squared
from fitline.solvers.descent.axes import Axes, spreads
from fitline.solvers.descent.surfaces import Surface

EVERY_STEP_UNTIL = 10_000
_RUNAWAY = 1e20  # Times a poor loss.


class Step(NamedTuple):
    point: Floats
    loss: float
    gradient: Floats
    rate: float
    """Of the move that leaves this point."""
    criterion: Loss
    """The loss that was measured, with the scale that Huber's had by then."""


@dataclass(frozen=True)
class Trail:
    numbers: list[int]
    steps: list[Step]
    stop: Literal["settled", "out of steps", "ran away"]


class Gauge:
    """Measures a gradient free of units, so that a crawl on unscaled columns never looks flat."""

    def __init__(self, surface: Surface) -> None:
        moments, intercept = surface.moments, surface.source.intercept
        self._axes, self._scaled = surface.axes, Axes.scaled(moments, intercept)
        self._is_scaled = np.array_equal(self._axes.center, self._scaled.center) and bool(
            ((self._axes.units == self._scaled.units) | (self._axes.units == 0)).all()
        )
        self.spread = float(spreads(moments, intercept)[-1]) or abs(float(moments.mean[-1])) or 1.0
        mean_weight = moments.weight / moments.count
        self.stretch = math.sqrt(mean_weight) if surface.weighing.stretches else 1.0

    def steepness(self, gradient: Floats, loss: Loss) -> float:
        if not self._is_scaled:
            gradient = self._scaled.gradient(gradient, self._axes)
        return math.sqrt(gradient @ gradient) / self.pull(loss)

    def pull(self, loss: Loss) -> float:
        """How hard a typical row pulls on a poor fit."""
        if isinstance(loss, Squared):
            return 2 * self.spread
        if isinstance(loss, Huber):
            return min(loss.threshold / self.stretch or math.inf, self.spread)
        return 1.0

    def poor_loss(self, first: Step) -> float:
        """The loss at the start, or that of a useless fit if the start was a good one."""
        return max(first.loss, self.spread * self.pull(first.criterion))

    def size(self, point: Floats) -> float:
        """The largest of a point's terms, in the target's units."""
        scaled = point if self._is_scaled else self._scaled.moved(point, self._axes)
        return float(np.abs(scaled).max())


def follow(steps: Iterator[Step], most: int, gauge: Gauge) -> Trail:
    """Keep every step at first, then 900 for each tenfold, and the last."""
    kept: dict[int, Step] = {}
    due = 0
    for number, step in enumerate(steps):
        if not number:
            ceiling = _RUNAWAY * gauge.poor_loss(step)
        elif not step.loss < ceiling:
            if np.isfinite([step.loss, *step.gradient]).all():
                kept[number] = step
            return Trail(list(kept), list(kept.values()), "ran away")
        if number == most:
            return Trail([*kept, number], [*kept.values(), step], "out of steps")
        if number == due:
            kept[number] = step
            due += 1 if number < EVERY_STEP_UNTIL else 10 ** (len(str(number)) - 3)
    kept[number] = step
    return Trail(list(kept), list(kept.values()), "settled")
