"""The loss as a function of a point: from cross-products, held rows or passes over a source."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.block import Block
from fitline.numeric.losses import Loss, Squared
from fitline.numeric.moments import Moments
from fitline.numeric.source import Source, add_each
from fitline.numeric.survey import Survey
from fitline.solvers.descent.axes import Axes
from fitline.solvers.descent.ramp import Ramp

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
    def __init__(self, source: Source, moments: Moments, axes: Axes) -> None:
        self.source, self.moments, self.axes = source, moments, axes

    @abstractmethod
    def at(self, point: Floats, loss: Loss, ramp: Ramp) -> Height: ...

    @abstractmethod
    def along(self, point: Floats, direction: Floats, ramp: Ramp) -> Section: ...


def surface_for(source: Source, survey: Survey, axes: Axes, loss: Loss) -> Surface:
    moments = survey.moments
    if isinstance(loss, Squared):
        return Bowl(source, moments, axes)
    if moments.count * len(axes.units) <= HELD_CELLS:
        return HeldRows(source, moments, axes)
    return Passes(source, moments, axes)


class Bowl(Surface):
    """MSE from the cross-products, so that a step reads no rows."""

    def __init__(self, source: Source, moments: Moments, axes: Axes) -> None:
        super().__init__(source, moments, axes)
        products = axes.products(moments)
        self._hessian, self._tilt = 2 * products[:-1, :-1], 2 * products[-1, :-1]
        self._at_zero = float(products[-1, -1])

    def at(self, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        gradient = self._hessian.dot(point) - self._tilt
        return Height(self._at_zero + 0.5 * point.dot(gradient - self._tilt), gradient)

    def along(self, point: Floats, direction: Floats, ramp: Ramp) -> Section:
        bent = self._hessian @ direction
        slope = (self._hessian @ point - self._tilt) @ direction
        curvature = bent @ direction
        return lambda distance: (slope + distance * curvature, curvature)


class HeldRows(Surface):
    """A design that is small enough to write out once."""

    def __init__(self, source: Source, moments: Moments, axes: Axes) -> None:
        super().__init__(source, moments, axes)
        block = Block.stack(source.reduce(lambda block: [block.detached()]))
        self._design, self._target = written_out(block, axes)
        self._shares = _shares(block, moments.weight)

    def at(self, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        errors = self._target - self._design @ point
        value, pulls, slack = _weighed(errors, self._shares, loss, ramp)
        return Height(value, -(pulls @ self._design), slack)

    def along(self, point: Floats, direction: Floats, ramp: Ramp) -> Section:
        errors = self._target - self._design @ point
        return partial(_section, errors, self._design @ direction, self._shares, ramp)


class Passes(Surface):
    """Each look at the surface is one pass over the source."""

    def at(self, point: Floats, loss: Loss, ramp: Ramp) -> Height:
        axes, weight = self.axes, self.moments.weight

        def of_block(block: Block) -> tuple[float, Floats, float]:
            with np.errstate(all="ignore"):
                errors = _errors(block, axes, point)
                value, pulls, slack = _weighed(errors, _shares(block, weight), loss, ramp)
                return value, -block.transposed_times(pulls, axes.center) * axes.units, slack

        return Height(*self.source.reduce(of_block, add_each))

    def along(self, point: Floats, direction: Floats, ramp: Ramp) -> Section:
        axes, weight = self.axes, self.moments.weight
        both = np.column_stack((point * axes.units, direction * axes.units))

        def of_block(distance: float, block: Block) -> tuple[float, float]:
            fits, changes = block.times(both, axes.center).T
            errors = _target(block, axes) - fits
            with np.errstate(all="ignore"):
                return _section(errors, changes, _shares(block, weight), ramp, distance)

        return lambda distance: self.source.reduce(partial(of_block, distance), add_each)


def written_out(block: Block, axes: Axes) -> tuple[Floats, Floats]:
    """The design and the target of a bounded number of rows, on these axes."""
    design = block.matrix()
    design -= np.append(0.0, axes.center)
    design *= axes.units
    return design, _target(block, axes)


def _target(block: Block, axes: Axes) -> Floats:
    return np.subtract(block.y, axes.origin, dtype=np.float64)


def _errors(block: Block, axes: Axes, point: Floats) -> Floats:
    return _target(block, axes) - block.times(point * axes.units, axes.center)


def _shares(block: Block, weight: float) -> Floats:
    return np.full(len(block), 1 / weight) if block.weights is None else block.weights / weight


def _weighed(errors: Floats, shares: Floats, loss: Loss, ramp: Ramp) -> tuple[float, Floats, float]:
    value, pulls = float(shares @ loss.value(errors)), shares * ramp.pull(errors)
    return value, pulls, value - float(pulls @ errors)


def _section(
    errors: Floats, changes: Floats, shares: Floats, ramp: Ramp, distance: float
) -> tuple[float, float]:
    pulls, weighted = ramp.pull(errors - distance * changes), shares * changes
    on_parabola = (ramp.low < pulls) & (pulls < ramp.high)
    return -(pulls @ weighted), ramp.stiffness * ((changes * on_parabola) @ weighted)
