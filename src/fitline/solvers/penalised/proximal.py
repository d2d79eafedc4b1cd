"""The elastic net by Nesterov's proximal gradient method, at many strengths side by side.

A step for all of them is one matrix product. That beats a factorisation for each strength
wherever the columns are not strongly correlated.
"""

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.solvers.penalised.newton import shrink
from fitline.solvers.penalised.problems import Problem

MOST_CONDITION = 100  # Beyond this it takes more steps than a factorisation costs.
_PRECISION = 1e-13
_MOST_STEPS = 500


def minimise(problem: Problem, l1: Floats, l2: Floats) -> Floats:
    """A row of weights for each pair of strengths."""
    least, greatest = problem.curvatures
    root = np.sqrt((least + l2) / (greatest + l2))[:, None]
    momentum, rate = (1 - root) / (1 + root), 1 / (greatest + l2[:, None])
    weights = ahead = np.zeros((len(l1), len(problem.lengths)))
    for _ in range(_MOST_STEPS):
        moved = rate * shrink(problem.pull(ahead) + greatest * ahead, l1[:, None])
        step, weights = moved - weights, moved
        if np.vdot(step, step) <= _PRECISION**2 * np.vdot(weights, weights):
            break
        ahead = weights + momentum * step
    return weights
