"""The rate that lowers a convex loss most along one direction."""

import math

from fitline.solvers.descent.surfaces import Section

_MOST_TRIALS = 80


def best_rate(section: Section, first_slope: float, guess: float, flatness: float) -> float:
    """Newton's method on the slope, kept inside a bracket, until the slope has all but gone."""
    low, high, rate = 0.0, math.inf, guess
    for _ in range(_MOST_TRIALS):
        slope, curvature = section(rate)
        newton = rate - slope / curvature if curvature > 0 else math.nan
        if abs(slope) <= flatness * abs(first_slope):
            return float(newton if low < newton < high else rate)
        low, high = (rate, high) if slope < 0 else (low, rate)
        if newton == rate or high - low <= flatness * low:
            break
        if low < newton < high:
            rate = newton
        else:
            rate = 4 * low if math.isinf(high) else (low + high) / 2 if low else high / 4
    return float(rate)
