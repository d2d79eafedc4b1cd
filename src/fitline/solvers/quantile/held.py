"""Exact and rough fits to rows that are held in memory."""

from dataclasses import dataclass

import numpy as np

from fitline.errors import FitlineError
from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.losses import Quantile
from fitline.numeric.products import Frame, weighted
from fitline.numeric.selection import typical_size
from fitline.solvers.quantile import interior, simplex
from fitline.solvers.quantile.problem import Problem

_SIMPLEX_WIDTH = 5  # Up to here, pivots alone are the quicker way.
_MOST_RESTARTS = 40


@dataclass(frozen=True)
class Optimum:
    line: Line
    loss: float
    """The weighted sum of pinball losses."""
    is_unique: bool


def unverified() -> FitlineError:
    return FitlineError(
        "The quantile fit could not be proved optimal. Look for columns that are nearly "
        'combinations of others, or for extreme row weights; or try loss="huber".'
    )


def optimal_vertex(problem: Problem) -> simplex.Vertex | None:
    width, count = problem.columns.shape
    if width <= _SIMPLEX_WIDTH or width * count < 2000:
        return simplex.finish(problem, np.zeros(width))
    return simplex.finish(problem, interior.approach(problem, closeness=1 / count)[0])


def noise_of(frame: Frame, line: Line, residuals: Floats) -> float:
    """Residuals up to this size count as zero."""
    return max(frame.rounding(line) + 1e-12 * typical_size(residuals), 1e-290)


def columns_of(frame: Frame, block: Block) -> Floats:
    return np.ascontiguousarray(frame.basis.rows(block).T)


def _snapped_residuals(frame: Frame, block: Block, line: Line) -> Floats:
    residuals = line.residuals(block)
    residuals[np.abs(residuals) <= frame.rounding(line)] = 0.0
    return residuals


def solve(frame: Frame, block: Block, line: Line, level: float) -> Optimum:
    """The exact fit to all of `block`."""
    columns = weighted(block, columns_of(frame, block))
    no_pull, residuals = np.zeros(len(columns)), _snapped_residuals(frame, block, line)
    for _ in range(_MOST_RESTARTS):
        problem = Problem(columns, weighted(block, residuals), level, no_pull)
        if (vertex := optimal_vertex(problem)) is None:
            break
        before = typical_size(residuals)
        line = frame.basis.moved(line, vertex.inverse @ problem.residuals[vertex.rows])
        residuals = _snapped_residuals(frame, block, line)
        # A start that outliers had dragged far away blurs the residuals: go again from here.
        after = typical_size(residuals)
        if before <= 100 * after or after == 0:
            on_fit = np.abs(residuals) <= 100 * noise_of(frame, line, residuals)
            loss = float(weighted(block, Quantile(level).value(residuals)).sum())
            return Optimum(line, loss, vertex.is_unique(columns, on_fit))
    raise unverified()
