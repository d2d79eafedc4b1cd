"""Exact median and quantile fits.

`held` solves rows in memory, by `interior` and then `simplex`. `zoom` reduces a larger job to a
few such problems, each made from one pass of `band`.
"""

from dataclasses import replace

import numpy as np

from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.losses import Absolute, Quantile
from fitline.numeric.products import Frame, weighted
from fitline.numeric.source import Source
from fitline.numeric.survey import Survey
from fitline.solvers.moving import arrived
from fitline.solvers.quantile import held, zoom
from fitline.solvers.solution import Solution

_NOT_UNIQUE = "The optimum is not unique: other weights nearby reach exactly the same loss."


def solve(source: Source, survey: Survey, start: Solution, loss: Absolute | Quantile) -> Solution:
    assert start.basis is not None
    if start.residual_norm == 0:
        return start
    frame, moments, level = Frame.of(start.basis, survey), survey.moments, float(loss.level)
    if start.basis.rank == 0:
        total = source.reduce(lambda block: _total_loss(block, loss))
        return replace(start, train_loss=total / moments.weight)
    line = _raised(start.line, survey.sample.block, level) if source.intercept else start.line
    if moments.count <= 4 * zoom.band_size(moments.count, start.basis.rank):
        everything = survey.sample.block
        if not survey.sample.is_everything:
            everything = Block.stack(source.reduce(lambda block: [block.detached()]))
        optimum = held.solve(frame, everything, line, level)
    else:
        optimum = zoom.solve(source, survey, frame, line, level)
    total = optimum.loss * (2 if isinstance(loss, Absolute) else 1)
    solution = arrived(start, frame, optimum.line, max(total, 0.0) / moments.weight)
    return solution if optimum.is_unique else replace(solution, notes=(_NOT_UNIQUE,))


def _total_loss(block: Block, loss: Absolute | Quantile) -> float:
    return float(weighted(block, loss.value(block.y.astype(np.float64))).sum())


def _raised(line: Line, sample: Block, level: float) -> Line:
    """`line`, lifted until `level` of the sample is below it."""
    place = int(level * len(sample))
    lift = float(np.partition(line.residuals(sample), place)[place])
    coef = line.coef.copy()
    coef[0] += lift
    return Line(line.center, line.level + lift, coef)
