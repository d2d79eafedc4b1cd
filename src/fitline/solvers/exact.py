"""The exact optimum of any loss."""

from functools import singledispatch

from fitline.errors import FitlineError
from fitline.numeric.losses import Absolute, Huber, Loss, Quantile, Squared
from fitline.numeric.source import Source
from fitline.numeric.survey import Survey
from fitline.solvers.solution import Solution


def solve(source: Source, survey: Survey, start: Solution, loss: Loss) -> Solution:
    """`start` is the least-squares fit."""
    return start if isinstance(loss, Squared) else optimum(loss, source, survey, start)


@singledispatch
def optimum(loss: Loss, source: Source, survey: Survey, start: Solution) -> Solution:
    """A loss registers its solver here. These load theirs only when it is needed."""
    raise FitlineError(f"No solver is registered for the {loss.name}.")


@optimum.register
def _(loss: Huber, source: Source, survey: Survey, start: Solution) -> Solution:
    from fitline.solvers import huber

    return huber.solve(source, survey, start, loss)


@optimum.register
def _(loss: Absolute | Quantile, source: Source, survey: Survey, start: Solution) -> Solution:
    from fitline.solvers import quantile

    return quantile.solve(source, survey, start, loss)
