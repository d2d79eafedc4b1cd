"""The exact optimum of any loss."""

from fitline.numeric.losses import Huber, Loss, Squared
from fitline.numeric.source import Source
from fitline.numeric.survey import Survey
from fitline.solvers.solution import Solution


def solve(source: Source, survey: Survey, start: Solution, loss: Loss) -> Solution:
    """`start` is the least-squares fit. The other solvers load only when they are needed."""
    if isinstance(loss, Squared):
        return start
    if isinstance(loss, Huber):
        from fitline.solvers import huber

        return huber.solve(source, survey, start, loss)
    from fitline.solvers import quantile

    return quantile.solve(source, survey, start, loss)
