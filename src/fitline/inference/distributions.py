"""Tail areas. SciPy takes as long to import as a small job takes to run, so it loads on use."""

import numpy as np

from fitline.errors import FitlineError
from fitline.numeric.arrays import Floats


def two_sided_p(t: Floats, degrees_of_freedom: float) -> Floats:
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(degrees_of_freedom, -np.abs(t)), dtype=np.float64)


def critical_t(level: float, degrees_of_freedom: float) -> float:
    """How many standard errors an interval reaches on each side."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.5 + checked_level(level) / 2))


def f_tail(statistic: float, numerator: float, denominator: float) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(numerator, denominator, statistic))


def checked_level(level: float) -> float:
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise FitlineError(f"The level lies between 0 and 1, as in 0.95, not {level!r}.")
    return float(level)
