"""The largest rate at which MSE descent still settles."""

import math

import numpy as np

from fitline.numeric.moments import Moments
from fitline.solvers.descent.axes import Axes


def stable_rate(
    moments: Moments, intercept: bool, scale: bool = False, momentum: float = 0.0
) -> float:
    """Full-batch descent converges at any fixed rate below this, and at none above it."""
    width = len(moments.mean) - 1
    axes = Axes.scaled(moments, intercept) if scale else Axes.plain(width, intercept)
    steepest = float(np.linalg.eigvalsh(axes.products(moments)[:-1, :-1])[-1])
    return (1 + momentum) / steepest if steepest > 0 else math.inf
