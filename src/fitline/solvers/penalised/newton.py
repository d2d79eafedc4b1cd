"""Ridge and the elastic net by Newton's method on the dual, which moves many columns at once.

With a ridge term the dual is smooth: v·Gv / 2 + |shrink(c - Gv, l1)|² / (2 l2). A Newton step
guesses the signs of the weights from the pulls, and solves for the weights with those signs.
"""

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.solvers.penalised.problems import Problem

_MOST_STEPS = 40
_MOST_HALVINGS = 30


def shrink(values: Floats, amount: float | Floats) -> Floats:
    """Each value moved toward zero by `amount`, but not past it."""
    return values - np.minimum(np.maximum(values, -amount), amount)


def minimise(problem: Problem, l1: float, l2: float, start: Floats) -> Floats:
    """The weights, or `start` if the signs do not settle, as when `l2` is all but zero."""
    point, pull = start, problem.pull(start)
    if l1 == 0:
        return point + problem.solve(np.arange(len(point)), l2, pull - l2 * point)
    for _ in range(_MOST_STEPS):
        signs = np.sign(shrink(pull, l1))
        support = np.flatnonzero(signs)
        # Solving for a correction also mends the rounding error in `point`.
        weights = np.where(signs, point, 0.0)
        imbalance = pull if np.array_equal(weights, point) else problem.pull(weights)
        imbalance = imbalance - l1 * signs - l2 * weights
        weights[support] += problem.solve(support, l2, imbalance[support])
        next_pull = problem.pull(weights)
        if np.array_equal(np.sign(shrink(next_pull, l1)), signs):
            return weights
        step, change = weights - point, next_pull - pull
        share = _descending_share(point, step, pull, change, l1, l2)
        if share == 0:
            break
        point, pull = point + share * step, pull + share * change
    return start


def _descending_share(
    point: Floats, step: Floats, pull: Floats, change: Floats, l1: float, l2: float
) -> float:
    """The first of 1, 1/2, 1/4, ... of the step that lowers the dual, or 0."""
    slope, curvature, before = -(point @ change), -(step @ change), shrink(pull, l1)
    for share in 0.5 ** np.arange(_MOST_HALVINGS):
        after = shrink(pull + share * change, l1)
        rise = (after - before) @ (after + before) / (2 * l2)
        if share * (slope + share * curvature / 2) + rise < 0:
            return float(share)
    return 0.0
