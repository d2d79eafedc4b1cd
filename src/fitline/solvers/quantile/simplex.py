"""The simplex method with long steps, which ends on an exact vertex and proves it optimal.

A small fit is a few hundred NumPy calls, so methods such as `dot` stand in for slower spellings.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fitline.numeric.arrays import EPSILON, Floats, Ints, Mask, row_squares
from fitline.numeric.cholesky import independent
from fitline.numeric.sampling import uniform
from fitline.numeric.selection import typical_size
from fitline.solvers.quantile.problem import Problem

_JITTER = 1e-11  # Parts tied rows, so that pivots cannot cycle. It is not in the answer.
_NEAREST = 128


@dataclass(frozen=True)
class Vertex:
    """An optimal fit, through as many rows as it has weights."""

    rows: Ints
    inverse: Floats
    """Takes residuals of `rows` to the step that clears them."""
    sides: Floats
    """1 for a row above the fit, -1 below, 0 for `rows`."""
    level_edges: Floats
    """Directions, a column each, in which the loss is level until another row is met."""

    def is_unique(self, columns: Floats, on_fit: Mask) -> bool:
        """False if an edge stays level for some distance, as no tied row stands in its way."""
        if not self.level_edges.size:
            return True
        tied = columns[:, on_fit]
        approach = self.level_edges.T @ tied * self.sides[on_fit]
        rounding = 1e-9 * (np.abs(self.level_edges.T) @ np.abs(tied))
        return bool((approach > rounding).any(axis=1).all())


def finish(problem: Problem, start: Floats) -> Vertex | None:
    """The optimum, sought from the step `start`. None if the rows do not hold the fit in place."""
    walk = _Walk(problem, start)
    for _ in range(50 + len(start)):
        pivots = 0
        while (leaving := walk.leaving()) is not None and pivots < 50 + len(start):
            if not walk.pivot(leaving):
                return None
            pivots += 1
        # Updates gather rounding error, so only freshly computed duals count as proof.
        if pivots:
            walk.refresh()
        if walk.leaving() is None:
            return walk.vertex()
    return None


class _Walk:
    """The fit passes through `rows`. A row of -1 is a placeholder, which must leave."""

    def __init__(self, problem: Problem, start: Floats) -> None:
        self.problem, self.columns = problem, problem.columns
        residuals = problem.after(start)
        lengths = np.sqrt(row_squares(self.columns.T))
        self.rounding = 4 * EPSILON * (float(lengths.sum()) + sum(map(abs, problem.pull.tolist())))
        sizes = np.abs(problem.residuals) + np.abs(residuals)
        if np.count_nonzero(sizes) < len(sizes):
            sizes[sizes == 0] = typical_size(sizes) or 1.0
        self.residuals = residuals + sizes * _jitters(len(sizes).bit_length())[: len(sizes)]
        self.rows, self.matrix = _nearest_rows(self.columns, residuals, lengths)
        self.sides = np.zeros(len(residuals))
        self.refresh()

    def refresh(self) -> None:
        self.inverse = np.linalg.inv(self.matrix).astype(np.float64, copy=False)
        real = self.rows >= 0
        self.residuals -= self.inverse.dot(self.residuals[self.rows] * real).dot(self.columns)
        # A residual of exactly zero keeps the side that the pivots gave it.
        self.sides = np.copysign(1.0, np.where(self.residuals, self.residuals, self.sides))
        self.sides[self.rows[real]] = 0.0
        # Duals are kept less their midpoint, so that each must end within ±1/2.
        shifted = 0.5 * self.sides + (self.problem.level - 0.5)
        self.pull = self.columns.dot(shifted) + self.problem.pull

    def leaving(self) -> int | None:
        """The place in `rows` that gives the steepest descent, or None at the optimum."""
        self.duals = -self.pull.dot(self.inverse)
        if self.rows[first := int(self.rows.argmin())] < 0:
            return first
        self.lengths = np.sqrt(np.vecdot(self.inverse.T, self.inverse.T))
        slopes = (np.abs(self.duals) - 0.5) / self.lengths
        steepest = int(slopes.argmax())
        return steepest if slopes[steepest] > self.rounding else None

    def pivot(self, place: int) -> bool:
        """Release one row, and move along that edge for as long as the loss falls."""
        old, dual = int(self.rows[place]), float(self.duals[place])
        side = 1.0 if dual > 0 else -1.0
        slope = abs(dual) - 0.5 * (old >= 0)
        edge = self.inverse[:, place].copy()
        falls = (-side * edge).dot(self.columns)
        approach = falls * self.sides
        slack = self.rounding * max(map(abs, edge.tolist()))
        passed = _rows_met(approach, self.residuals, slope - slack, slack)
        if passed is None:
            return False
        new, crossed = int(passed[-1]), self.sides[passed]
        self.residuals -= falls * (abs(self.residuals[new]) / approach[new])
        entering = self.columns[:, new]
        self.sides[passed] = -crossed
        crossed[-1] /= 2
        self.pull -= self.columns.take(passed, axis=1).dot(crossed)
        self.sides[new] = 0.0
        if old >= 0:
            self.sides[old] = side
            self.pull += 0.5 * side * self.matrix[place]
        shares = entering.dot(self.inverse)
        edge /= shares[place]
        self.inverse -= edge[:, None] * shares
        self.inverse[:, place], self.matrix[place], self.rows[place] = edge, entering, new
        return True

    def vertex(self) -> Vertex:
        is_level = np.abs(self.duals) > 0.5 - 16 * self.rounding * self.lengths
        edges = (self.inverse * -np.sign(self.duals)).compress(is_level, axis=1)
        return Vertex(self.rows, self.inverse, self.sides, edges)


def _rows_met(approach: Floats, residuals: Floats, slope: float, slack: float) -> Ints | None:
    """The rows that an edge meets, in order, up to the one that uses up its downward slope."""
    ahead = (approach > slack).nonzero()[0]
    times = np.abs(residuals[ahead]) / approach[ahead]
    count = _NEAREST
    while True:
        if is_all := 4 * count >= len(ahead):
            met = ahead[times.argsort()]
        else:
            soonest = times.argpartition(count)[:count]
            met = ahead[soonest[times[soonest].argsort()]]
        last = approach[met].cumsum().searchsorted(slope)
        if last < len(met):
            return met[: last + 1]
        if is_all:
            return None
        count *= 8


def _nearest_rows(columns: Floats, residuals: Floats, lengths: Floats) -> tuple[Ints, Floats]:
    """The independent ones among the rows nearest the fit, then placeholders; and their matrix."""
    width = len(columns)
    if len(residuals) < width:
        return np.full(width, -1), np.eye(width)
    distances = np.full(len(lengths), np.inf)
    np.divide(np.abs(residuals), lengths, out=distances, where=lengths > 0)
    rows = distances.argpartition(width - 1)[:width]
    matrix = columns.take(rows, axis=1).T.copy()
    kept = independent(matrix.dot(matrix.T), 1e-8 * lengths[rows] ** 2)
    if np.count_nonzero(kept) < width:
        frame = np.linalg.qr(matrix[kept].T, mode="complete")[0]
        rows[~kept], matrix[~kept] = -1, frame[:, kept.sum() :].T
    return rows, matrix


@cache
def _jitters(bits: int) -> Floats:
    return _JITTER * (uniform(np.arange(2**bits), seed=2) - 0.5)
