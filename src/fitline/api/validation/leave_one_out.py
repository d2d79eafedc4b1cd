"""Exact leave-one-out errors of least squares, from one fit and each row's leverage."""

import numpy as np

from fitline.api.validation import scores
from fitline.api.validation.scores import Totals
from fitline.inference.fitted import Profile
from fitline.numeric.arrays import beside, namespace, to_host
from fitline.numeric.block import Block
from fitline.numeric.leverage import FULL_LEVERAGE, leverages
from fitline.numeric.moments import Moments
from fitline.solvers import least_squares
from fitline.sources.planned import PlannedSource


def totals(source: PlannedSource, moments: Moments) -> Totals:
    """A row that alone determines a weight, as the only one of its category does, is not scored."""
    solution, plan, counts = least_squares.solve(source, moments), source.plan, source.counts
    line, basis, weight = solution.line, solution.basis, moments.weight
    assert basis is not None
    mean = scores.target_mean(source, Profile.of(moments))

    def score(block: Block) -> Totals:
        xp, leverage = namespace(block.y), to_host(leverages(basis, block, counts))
        seen = np.flatnonzero(leverage < FULL_LEVERAGE)
        block, unseen = scores.without_unseen(block, seen, counts)
        y = xp.astype(block.y, xp.float64)
        predicted = y - (y - line.predict(block)) / beside(1 - leverage[seen], y)
        actual = scores.in_units(plan, y)
        own = 1.0 if counts or block.weights is None else block.weights
        baseline = mean - (actual - mean) * own / (weight - own)
        return unseen + Totals.of(
            actual, scores.in_units(plan, predicted), baseline, block.weights, counts
        )

    return source.reduce(score)
