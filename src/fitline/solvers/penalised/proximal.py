"""The elastic net by proximal gradient steps with Polyak's momentum, at many strengths at once.

A step for all of them is one matrix product. That beats a factorisation for each strength
wherever the columns are not strongly correlated. The caller certifies what comes out.
"""

import numpy as np

from fitline.numeric.arrays import Array, Floats
from fitline.solvers.penalised.newton import shrink
from fitline.solvers.penalised.problems import Problem

MOST_CONDITION = 100  # Beyond this it takes more steps than a factorisation costs.
_STAGES = (np.float32, 3e-6), (np.float64, 1e-10)  # Single precision is twice as fast.
_MOST_STEPS = 100


def minimise(problem: Problem, l1: Floats, l2: Floats) -> Floats:
    """A row of weights for each pair of strengths."""
    (least, greatest), size = problem.curvatures, np.abs(problem.covariances).max()
    # In these units every number is near one, which single precision needs.
    gram = problem.gram(np.arange(len(problem.lengths))) / greatest
    l1, l2 = l1[:, None] / size, l2[:, None] / greatest
    low, high = np.sqrt(least / greatest + l2), np.sqrt(1 + l2)
    rate, momentum = 4 / (high + low) ** 2, ((high - low) / (high + low)) ** 2
    terms = gram, problem.covariances / size, rate, rate * l1, 1 - rate * l2, momentum
    weights = np.zeros((len(l1), len(gram)))
    for dtype, precision in _STAGES:
        weights = _descend(precision, *(array.astype(dtype) for array in (weights, *terms)))
    return weights * (size / greatest)


def _descend(precision: float, weights: Array, *terms: Array) -> Array:
    gram, covariances, rate, threshold, decay, momentum = terms
    step = np.zeros_like(weights)
    for _ in range(_MOST_STEPS):
        moved = rate * (covariances - weights @ gram)
        moved += decay * weights
        moved += momentum * step
        moved = shrink(moved, threshold)
        step, weights = moved - weights, moved
        # A step longer than the weights could be shows that the curvature was misjudged.
        if not precision**2 * np.vdot(weights, weights) < np.vdot(step, step) < 1e12:
            break
    return weights
