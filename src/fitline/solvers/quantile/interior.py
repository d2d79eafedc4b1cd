"""Mehrotra's interior-point method, which gets near the optimum in a few steps at any width."""

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.selection import typical_size
from fitline.solvers.quantile.problem import Problem

_MOST_STEPS = 30
_SOFTNESS = 4.0  # At the start, kinks are rounded off over this many typical residuals.
_STRIDE = 0.995  # The share of the way to the boundary that a step may go.


def approach(problem: Problem, closeness: float) -> tuple[Floats, bool]:
    """A step whose duality gap per row is `closeness` of a typical residual, and if it got there.

    Nothing is taken on trust from here: the simplex method has the last word.
    """
    tail = 2 * min(problem.level, 1 - problem.level)
    # A band's rows lie near its fit already. Otherwise an extreme quantile's are far from it.
    scale = _SOFTNESS * typical_size(problem.residuals) * (1.0 if problem.pull.any() else tail)
    if scale == 0:
        return np.zeros(len(problem.pull)), False
    with np.errstate(all="ignore"):  # An unbounded problem runs away, which the gap shows.
        path = _Path(problem, scale)
        for _ in range(_MOST_STEPS):
            try:
                path.advance()
            except np.linalg.LinAlgError:
                break
            if not path.gap < 1e6:
                return np.zeros(len(problem.pull)), False
            if path.imbalance < 1e-2 and path.gap < closeness * tail * path.typical_residual():
                return path.step * scale, True
            if path.gap < 1e-10:
                break
    return path.step * scale, False


class _Path:
    """Each residual is parts[0] - parts[1]. Its dual has room[0] above, and room[1] below.

    At the optimum parts * room is zero. The path starts centered on the present fit, so a fit
    that is already close stays close, and the size of an outlier does not matter.
    """

    def __init__(self, problem: Problem, scale: float) -> None:
        self.problem = problem
        self.step = np.zeros(len(problem.pull))
        self.gap, self.imbalance = 0.5, 1.0
        residuals = problem.residuals / scale
        sizes = np.minimum(np.abs(residuals), 1e100)
        lesser = 0.5 + 0.5 / (np.sqrt(sizes * sizes + 1.0) + sizes)
        self.parts = np.maximum(np.array((residuals, -residuals)), 0.0) + lesser
        self.room = self.gap / self.parts
        self._scaled = np.empty_like(problem.columns)

    def typical_residual(self) -> float:
        return typical_size(self.parts[0] - self.parts[1])

    def advance(self) -> None:
        columns, parts, room = self.problem.columns, self.parts, self.room
        stiffness = parts / room
        ease = 1.0 / (stiffness[0] + stiffness[1])
        scaled = np.multiply(columns, np.sqrt(ease), out=self._scaled)
        normal = scaled @ scaled.T
        normal.flat[:: len(normal) + 1] *= 1 + 1e-13
        duals = self.problem.level - room[0]

        def direction(aims: Floats) -> tuple[Floats, Floats, Floats]:
            """Newton's changes, where `aims` is what each part would become in its present room."""
            force = (aims[1] - aims[0]) * ease
            step = np.linalg.solve(normal, columns @ (force + duals) + self.problem.pull)
            rise = force - ease * (step @ columns)
            room_change = np.array((-rise, rise))
            return step, room_change, aims - stiffness * room_change

        _, room_change, parts_change = direction(-parts)
        dual_stride, stride = _stride(room, room_change), _stride(parts, parts_change)
        hoped = np.vdot(room + dual_stride * room_change, parts + stride * parts_change) / room.size
        target = self.gap * min(hoped / self.gap, 1.0) ** 3
        step, room_change, parts_change = direction(
            (target - room_change * parts_change) / room - parts
        )
        dual_stride, stride = _stride(room, room_change), _stride(parts, parts_change)
        room += dual_stride * room_change
        parts += stride * parts_change
        self.step += stride * step
        self.imbalance *= 1 - dual_stride
        self.gap = float(np.vdot(room, parts)) / room.size


def _stride(values: Floats, changes: Floats) -> float:
    """The longest stride, up to 1, that keeps `values` positive."""
    return _STRIDE / max(_STRIDE, -float((changes / values).min()))
