"""Prediction ranges learned from errors: their size and shape follow the prediction."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.numeric.arrays import Floats, Ints

_TAIL = np.array([0.0005, 0.0025, 0.005, 0.0125, 0.025, 0.05, 0.1, 0.25])
PROBABILITIES = np.concatenate((_TAIL, [0.5], 1 - _TAIL[::-1]))
_MOST_BANDS = 12
_SHAPE_ROWS = 400  # Tails take more rows to measure than sizes do, so neighbouring bands share.
_SMALLEST_SIZE = 0.02  # Of the largest band's, so that a band of exact fits divides nothing by 0.


@dataclass(frozen=True)
class Spread:
    """Quantiles of the error, at `PROBABILITIES`, at a few predictions. It assumes no normality."""

    middles: Floats
    quantiles: Floats
    reason: str
    """Said in the output, as in "the range follows the uneven spread"."""

    @classmethod
    def learn(cls, predictions: Floats, errors: Floats, reason: str, symmetric: bool) -> "Spread":
        """`errors` should be held-out ones, or residuals widened to stand for them."""
        if len(errors) < 2 or not (np.isfinite(errors).all() and np.isfinite(predictions).all()):
            return cls(np.zeros(1), np.full((1, len(PROBABILITIES)), np.nan), reason)
        order = np.argsort(predictions, kind="stable")
        predictions, errors = predictions[order], errors[order]
        knots, centers, sizes = _trend(predictions, errors, symmetric)
        standard = errors - np.interp(predictions, knots, centers)
        if sizes.any():
            standard /= np.interp(predictions, knots, sizes)
        shapes = [_quantiles(standard[_near(predictions, knot)], symmetric) for knot in knots]
        # Each band has fitted itself to these errors, so new ones are a little larger.
        sizes *= 1 + 2 * (len(knots) - 1) / len(errors)
        return cls(knots, centers[:, None] + sizes[:, None] * np.array(shapes), reason)

    def offsets(self, predictions: Floats, level: float) -> tuple[Floats, Floats]:
        """What to add to each prediction for the two ends of its range."""
        reach = 2 * math.atanh(level)  # The log odds of the upper end.
        ends = np.array(
            [_extended([-reach, reach], _log_odds(PROBABILITIES), row) for row in self.quantiles]
        )
        lower, upper = (np.interp(predictions, self.middles, end) for end in ends.T)
        return lower, upper


def bands(values: Floats, count: int) -> list[Ints]:
    """The rows in about `count` equal bands of rising value. Equal values stay together."""
    order = np.argsort(values, kind="stable")
    rising, size = values[order], len(values) / count
    aims = rising[(size * np.arange(1, count)).astype(int)]
    cuts = [0]
    for cut in np.union1d(*(np.searchsorted(rising, aims, side) for side in ("left", "right"))):
        if min(cut - cuts[-1], len(values) - cut) >= size / 2:
            cuts.append(cut)
    return np.split(order, cuts[1:])


def band_count(rows: int) -> int:
    return max(1, min(math.isqrt(rows) // 3, _MOST_BANDS))


def _trend(predictions: Floats, errors: Floats, symmetric: bool) -> tuple[Floats, Floats, Floats]:
    """Some rising predictions, with the center and the mean size of the errors at each."""
    groups = bands(predictions, band_count(len(errors)))
    knots = np.array([predictions[rows].mean() for rows in groups])
    centers = np.array([0.0 if symmetric else np.median(errors[rows]) for rows in groups])
    sizes = np.array(
        [_typical_size(errors[rows] - center) for rows, center in zip(groups, centers, strict=True)]
    )
    sizes = np.maximum(sizes, _SMALLEST_SIZE * sizes.max())
    if len(groups) < 3 or not (np.diff(knots) > 0).all():
        return knots, centers, sizes
    # The outer bands are the widest, so the trend from the middle carries on to their far ends.
    ends, middle = np.array([predictions.min(), predictions.max()]), len(groups) // 2
    outer = sizes[[0, -1]]
    beyond = (ends - knots[[0, -1]]) / (knots[[0, -1]] - knots[middle])
    first, last = np.clip(outer + beyond * (outer - sizes[middle]), 0.7 * outer, 3 * outer)
    return (
        np.concatenate((ends[:1], knots, ends[1:])),
        np.pad(centers, 1, mode="edge"),
        np.concatenate(([first], sizes, [last])),
    )


def _typical_size(errors: Floats) -> float:
    """The mean size, with the largest cut down to the next, so that one mistake cannot set it."""
    sizes = np.sort(np.abs(errors))
    return float(np.minimum(sizes, sizes[-2]).mean())


def _near(rising: Floats, knot: float) -> slice:
    """The rows around `knot` from which its shape is learned. Equal values stay together."""
    count = min(max(_SHAPE_ROWS, len(rising) // _MOST_BANDS), len(rising))
    middle = (np.searchsorted(rising, knot) + np.searchsorted(rising, knot, "right")) // 2
    start = np.clip(middle - count // 2, 0, len(rising) - count)
    first, last = rising[start], rising[start + count - 1]
    return slice(np.searchsorted(rising, first), np.searchsorted(rising, last, "right"))


def _quantiles(errors: Floats, symmetric: bool) -> Floats:
    # A new error falls below the k-th of n with chance k / (n + 1), whatever their distribution.
    chances = np.arange(1, len(errors) + 1) / (len(errors) + 1)
    if symmetric:
        sizes, odds = np.sort(np.abs(errors)), _log_odds(0.5 + chances / 2)
        rising, odds = np.concatenate((-sizes[::-1], sizes)), np.concatenate((-odds[::-1], odds))
    else:
        rising, odds = np.sort(errors), _log_odds(chances)
    return _extended(_log_odds(PROBABILITIES), odds, rising)


def _log_odds(probabilities: Floats) -> Floats:
    return np.log(probabilities / (1 - probabilities))


def _extended(at: Floats | list[float], odds: Floats, quantiles: Floats) -> Floats:
    """Quantiles at other log odds. Past the known ones, the tails fall off exponentially."""
    median = np.interp(0.0, odds, quantiles)
    stretch = np.maximum(np.abs(at) / odds[-1], 1.0)
    return median + (np.interp(at, odds, quantiles) - median) * stretch
