"""Errors that are not the independent, normal noise that the textbook assumes."""

import math

import numpy as np

from fitline.inference.checks.residuals import Residuals, is_clear, standardised, within_one
from fitline.inference.spread import band_count, bands

_CORRELATED = 0.2
_NORMAL_RATIO = math.sqrt(2 / math.pi)  # Geary's: the mean size over the root mean square.
_NORMAL_RATIO_DEVIATION = math.sqrt(1 - 3 / math.pi)  # For one row.
_HEAVY_RATIO = 0.74  # About that of Student's t with five degrees of freedom.


def serial_correlation(rows: Residuals, head: Residuals) -> str | None:
    """A slow drift shows in the sample, and a short memory in the input's first rows."""
    covariance = rows.fitted.covariance
    is_allowed_for = covariance is None or covariance.kind.startswith(("clustered", "Newey"))
    steps = np.diff(rows.block.y)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    # Sorting by the target lines up the errors of any fit, unless its trend is the fit's own.
    if is_allowed_for or rows.fitted.counts or (is_sorted and rows.fitted.r_squared < 0.99):
        return None
    correlation = max(_neighbour_correlation(rows), _neighbour_correlation(head))
    if correlation < _CORRELATED:
        return None
    return (
        f"Serial correlation: neighbouring rows have similar errors (r = {correlation:.2f}), "
        "so the standard errors are probably too small. Try errors=NeweyWest(lags) for rows in "
        "time order, or errors=Cluster(column) for rows in groups."
    )


def _neighbour_correlation(rows: Residuals) -> float:
    """Zero unless it is clear."""
    if len(rows) < 3:
        return 0.0
    scores = standardised(rows.scores).clip(-3, 3)
    products = scores[1:] * scores[:-1]
    if not products.any() or not is_clear(
        products.sum() / np.linalg.norm(products), len(rows) ** 2
    ):
        return 0.0
    return float(products.sum() / (scores @ scores))


def heavy_tails(rows: Residuals, is_uneven: bool) -> str | None:
    sizes = np.abs(within_one(rows.weighted))
    if rows.fitted.rank > rows.fitted.n_rows / 4:
        return None  # The rows' leverages then shape the residuals more than the noise does.
    is_free = sizes > 1e-12  # A row that has a category to itself is fitted exactly.
    sizes = sizes[is_free]
    if len(sizes) < 3:
        return None
    if is_uneven:  # A mix of narrow and wide errors has heavy tails that neither has.
        for band in bands(rows.predictions[is_free], band_count(len(sizes))):
            sizes[band] /= sizes[band].mean()
    ratio = sizes.mean() / math.sqrt(np.mean(sizes**2))
    z = (_NORMAL_RATIO - ratio) * math.sqrt(len(sizes)) / _NORMAL_RATIO_DEVIATION
    if ratio > _HEAVY_RATIO or not is_clear(z, len(sizes)):
        return None
    worst = np.sort(sizes)[-math.ceil(len(sizes) / 20) :]
    return (
        f"Heavy tails: the worst 5% of rows hold {worst @ worst / (sizes @ sizes):.0%} of the "
        "squared error, against 28% for normal errors. Look for mistakes in the data, or try "
        'loss="huber".'
    )
