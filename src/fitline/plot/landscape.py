"""The loss as a function of the weights, laid out for drawing. Weight vectors are augmented."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitline.api.model import Model
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import CACHE_CELLS, Block
from fitline.numeric.losses import Huber, Loss
from fitline.numeric.moments import Moments
from fitline.numeric.source import Blocks
from fitline.solvers.descent.weighing import Weighing

SHADES = ("#5B9FCB", "#A9CFE8", "#DCEBF5", "#FBFCFD")
"""From the bottom of the bowl to its rim: pale enough for any path to show."""
_RINGS, _RAYS = 24, 96
_CURVE_POINTS = 241


def scaled_loss(model: Model) -> Loss:
    """A model's loss; for Huber's, at the scale that the fit ended with."""
    loss, scale = model.unchecked.loss, model.unchecked.solution.scale
    return replace(loss, scale=scale) if isinstance(loss, Huber) and scale is not None else loss


def within(path: Floats, window: Floats) -> Floats:
    """A path up to where it is far out of view: renderers fail on huge coordinates."""
    is_near = np.abs(path - window.mean(axis=0)) <= 100 * np.ptp(window, axis=0)
    return path[np.logical_and.accumulate(is_near.reshape(len(path), -1).all(axis=1))]


@dataclass(frozen=True)
class Mesh:
    """The loss on rings about its lowest point. Each array has a row per ring."""

    first: Floats
    second: Floats
    loss: Floats

    @property
    def levels(self) -> Floats:
        """Heights for contours, which crowd towards the bottom of the bowl."""
        return np.unique(np.append(self.loss[:-1:2].mean(axis=1), self.loss.max() * 1.001 + 1e-300))


@dataclass(frozen=True)
class Landscape:
    block: Block
    """A bounded number of rows."""
    loss: Loss
    counts: bool = False
    """Whether row weights count repeats."""

    def losses(self, coefs: Floats) -> Floats:
        """The mean loss at each row of `coefs`."""
        used = np.flatnonzero(np.ptp(coefs, axis=0))
        held = coefs[0].copy()
        held[used] = 0.0
        stretch, shares = self._weighing
        rest = stretch * (self.block.y - self.block.times(held))
        columns = np.ascontiguousarray(stretch * self.columns(used).T)
        chunks = np.array_split(coefs[:, used], -(-len(coefs) * len(rest) // CACHE_CELLS))
        sums = [self.loss.value(rest - c @ columns) @ shares for c in chunks if len(c)]
        return np.concatenate(sums)

    def gradient(self, coef: Floats) -> Floats:
        stretch, shares = self._weighing
        errors = stretch * (self.block.y - self.block.times(coef))
        return self.block.transposed_times(self.loss.gradient(errors) * stretch * shares)

    def columns(self, at: Ints | list[int]) -> Floats:
        """Some columns of the design, where 0 is the column of ones."""
        return self.block.times((np.arange(self.block.width + 1)[:, None] == at).astype(float))

    @cached_property
    def _weighing(self) -> tuple[Floats | float, Floats]:
        target = Block.of(np.empty((len(self.block), 0)), self.block.y, self.block.weights)
        weighing = Weighing.of(Blocks([target], counts=self.counts), Moments.of(target), self.loss)
        return weighing.stretch(target), weighing.shares(target)

    def typical_miss(self, coef: Floats) -> float:
        """A change in the predictions that is worth showing: the target's or the errors' size."""
        errors = self.block.y - self.block.times(coef)
        return max(float(np.sqrt(np.mean(errors**2))), float(np.std(self.block.y))) or 1.0

    def curve(self, coef: Floats, at: int, values: Floats) -> Floats:
        """The loss as weight `at` takes each of `values`, and the others stay as in `coef`."""
        coefs = np.tile(coef, (len(values), 1))
        coefs[:, at] = values
        return self.losses(coefs)

    def tangent(self, coef: Floats, at: int, values: Floats) -> tuple[Floats, Floats, float]:
        """The ends, their heights and the slope of a short tangent to the curve over `values`."""
        slope, run = self.gradient(coef)[at], np.array([-0.14, 0.14]) * np.ptp(values)
        return coef[at] + run, self.losses(coef[None]) + slope * run, slope

    def around(self, coef: Floats, at: int) -> Floats:
        """Values of one weight that span the bottom of its curve, and reach past `coef`."""
        reach = self.typical_miss(coef) / (float(np.sqrt(np.mean(self.columns([at]) ** 2))) or 1.0)
        offsets = np.linspace(-2 * reach, 2 * reach, _CURVE_POINTS)
        lowest = self.curve(coef, at, coef[at] + offsets).argmin()
        return coef[at] + offsets[lowest] + offsets


@dataclass(frozen=True)
class Bowl:
    """A landscape over two of its weights, with any others at their optimum.

    Distance is the root mean square change in the predictions. Rings at equal distances follow
    even the narrowest valley, which a square grid would step over.
    """

    landscape: Landscape
    optimum: Floats
    pair: list[int]

    @property
    def center(self) -> Floats:
        return self.optimum[self.pair]

    @cached_property
    def _rounding(self) -> Floats:
        """The matrix that takes a change in the weights to coordinates in which rings are round."""
        columns = self.landscape.columns(self.pair)
        sizes = np.sqrt(np.mean(columns**2, axis=0))
        sizes[sizes == 0] = 1.0
        spread, turn = np.linalg.eigh((columns / sizes).T @ (columns / sizes) / len(columns))
        return sizes[:, None] * turn * np.sqrt(np.maximum(spread, 1e-14))

    def distance(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):  # A path that diverged may end at infinity.
            return np.hypot(*((points - self.center) @ self._rounding).T)

    def reach(self, paths: list[Floats]) -> float:
        """A distance that holds every start, and the first few steps of a path that diverges."""
        near = [self.landscape.typical_miss(self.optimum)]
        for distances in map(self.distance, paths):
            near.append(distances[distances <= 2 * distances[0]].max(initial=0.0))
        return max(near)

    def rings(self, radii: Floats) -> Floats:
        angles = np.linspace(0, 2 * np.pi, _RAYS + 1)
        circle = np.column_stack((np.cos(angles), np.sin(angles)))
        return self.center + radii[:, None, None] * (circle @ np.linalg.inv(self._rounding))

    def window(self, paths: list[Floats]) -> Floats:
        """The lower and the upper corner of a view of the optimum and the paths."""
        reach = self.reach(paths)
        seen = [path[self.distance(path) <= reach] for path in paths]
        points = np.concatenate([self.rings(np.array([0.2 * reach]))[0], *seen])
        margin = 0.12 * np.ptp(points, axis=0)
        return np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])

    def covering(self, window: Floats) -> Mesh:
        corners = np.array([(first, second) for first in window[:, 0] for second in window[:, 1]])
        return self.mesh(1.02 * self.distance(corners).max(), crowding=1.7)

    def mesh(self, radius: float, crowding: float = 1.0) -> Mesh:
        points = self.rings(radius * np.linspace(0, 1, _RINGS + 1) ** crowding)
        losses = self.losses(points.reshape(-1, 2)).reshape(points.shape[:2])
        return Mesh(points[..., 0], points[..., 1], losses)

    def losses(self, points: Floats) -> Floats:
        coefs = np.tile(self.optimum, (len(points), 1))
        coefs[:, self.pair] = points
        return self.landscape.losses(coefs)
