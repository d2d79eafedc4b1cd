"""The loss as a function of a point: from cross-products, held rows or passes over a source."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.leverage import runs
from fitline.numeric.losses import Loss, Squared
from fitline.numeric.ramp import Ramp
from fitline.numeric.source import Source, add_each
from fitline.numeric.survey import Survey
from fitline.solvers.descent.axes import Axes
from fitline.solvers.descent.weighing import Weighing

HELD_CELLS = 2**21

Section: TypeAlias = Callable[[float], tuple[float, float]]
"""The slope and the curvature of a ramp's loss, at a distance along a line."""


class Height(NamedTuple):
    loss: float
    gradient: Floats
    """Of the ramp's loss, which is the loss itself unless a kink was rounded."""
    slack: float = 0.0
    """Where that gradient is zero, the most by which rounding a kink raised the loss."""


class Surface(ABC):
    def __init__(self, source: Source, survey: Survey, axes: Axes, loss: Loss) -> None:
        self.source, self.survey, self.moments, self.axes = source, survey, survey.moments, axes
        self.weighing = Weighing.of(source, survey.moments, loss)

    def written_out(self, block: Block) -> tuple[Floats, Floats]:
        """The design and the target of a bounded number of rows, on these axes."""
        design, stretch = block.matrix(), self.weighing.stretch(block)
        design -= np.append(0.0, self.axes.center)
        design *= self.axes.units
        if isinstance(stretch, np.ndarray):
            design *= stretch[:, None]
        return design, stretch * _target(block, self.axes)

    @abstractmethod
    def at(self, point: Floats, loss: Loss, ramp: Ramp) -> Height: ...

    @abstractmethod
    def along(self, point: Floats, direction: Floats, slope: float, ramp: Ramp) -> Section:
        """The section that leaves `point` with that slope."""

    def onward(self, last: Height, move: Floats, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        """The height at `point`, which `move` reached from the `last` height."""
        return self.at(point, loss, ramp)

    def afresh(self, last: Height, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        """The `last` height, without the rounding errors that `onward` carried into it."""
        return last


def surface_for(source: Source, survey: Survey, axes: Axes, loss: Loss) -> Surface:
    if isinstance(loss, Squared):
        return Bowl(source, survey, axes, loss)
    is_small = survey.moments.count * len(axes.units) <= HELD_CELLS
    return (HeldRows if is_small else Passes)(source, survey, axes, loss)


class Bowl(Surface):
    """MSE from the cross-products, so that a step reads no rows."""

    def __init__(self, source: Source, survey: Survey, axes: Axes, loss: Loss) -> None:
        super().__init__(source, survey, axes, loss)
        products = axes.products(survey.moments)
        self._hessian, self._tilt = 2 * products[:-1, :-1], 2 * products[-1, :-1]
        self._at_zero = float(products[-1, -1])

    def at(self, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        gradient = self._hessian.dot(point) - self._tilt
        return Height(self._at_zero + 0.5 * point.dot(gradient - self._tilt), gradient)

    def onward(self, last: Height, move: Floats, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        # A gradient that is carried forward has no fresh rounding error to upset the momentum.
        gradient = last.gradient + self._hessian @ move
        return Height(last.loss + float(move @ (last.gradient + gradient)) / 2, gradient)

    def afresh(self, last: Height, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        return self.at(point, loss, ramp)

    def along(self, point: Floats, direction: Floats, slope: float, ramp: Ramp) -> Section:
        curvature = float(direction @ self._hessian @ direction)
        return lambda distance: (slope + distance * curvature, curvature)


class HeldRows(Surface):
    """A design that is small enough to write out once."""

    def __init__(self, source: Source, survey: Survey, axes: Axes, loss: Loss) -> None:
        super().__init__(source, survey, axes, loss)
        block = Block.stack(source.reduce(lambda block: [block.detached()]))
        self._design, self._target = self.written_out(block)
        self._shares = self.weighing.shares(block)

    def at(self, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        errors = self._target - self._design @ point
        value, pulls, slack = _weighed(errors, self._shares, loss, ramp)
        return Height(value, -(pulls @ self._design), slack)

    def along(self, point: Floats, direction: Floats, slope: float, ramp: Ramp) -> Section:
        errors = self._target - self._design @ point
        return partial(_section, errors, self._design @ direction, self._shares, ramp)


class Passes(Surface):
    """Each look at the surface is one pass over the source."""

    def at(self, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        axes, weighing = self.axes, self.weighing
        line = Line(axes.center, point[0] * axes.units[0], point * axes.units)

        def of_rows(block: Block) -> tuple[float, Floats, float]:
            stretch, shares = weighing.stretch(block), weighing.shares(block)
            weights = None if weighing.stretches else block.weights
            rows = replace(block, y=_target(block, axes), weights=weights)
            errors, sums = ramp.on(rows, line, stretch)
            value, _, slack = _weighed(errors, shares, loss, ramp)
            return value, sums * (-axes.units / weighing.total), slack

        return Height(*self.source.reduce(partial(_in_runs, of_rows), add_each))

    def along(self, point: Floats, direction: Floats, slope: float, ramp: Ramp) -> Section:
        axes, weighing = self.axes, self.weighing
        both = np.column_stack((point * axes.units, direction * axes.units))

        def of_rows(distance: float, block: Block) -> tuple[float, float]:
            fits, changes = block.times(both, axes.center).T
            stretch = weighing.stretch(block)
            errors, changes = stretch * (_target(block, axes) - fits), stretch * changes
            return _section(errors, changes, weighing.shares(block), ramp, distance)

        return lambda distance: self.source.reduce(
            partial(_in_runs, partial(of_rows, distance)), add_each
        )


def _in_runs(sums_of: Callable[[Block], tuple[Any, ...]], block: Block) -> tuple[Any, ...]:
    """Short runs keep the many arrays of a value for each row in cache."""
    with np.errstate(all="ignore"):
        return reduce(add_each, map(sums_of, runs(block, 1)))


def _target(block: Block, axes: Axes) -> Floats:
    return np.subtract(block.y, axes.origin, dtype=np.float64)


def _weighed(errors: Floats, shares: Floats, loss: Loss, ramp: Ramp) -> tuple[float, Floats, float]:
    value, pulls = float(shares @ loss.value(errors)), shares * ramp.pull(errors)
    return value, pulls, value - float(pulls @ errors)


def _section(
    errors: Floats, changes: Floats, shares: Floats, ramp: Ramp, distance: float
) -> tuple[float, float]:
    pulls, weighted = ramp.pull(errors - distance * changes), shares * changes
    on_parabola = (ramp.low < pulls) & (pulls < ramp.high)
    return -float(pulls @ weighted), ramp.stiffness * float((changes * on_parabola) @ weighted)
