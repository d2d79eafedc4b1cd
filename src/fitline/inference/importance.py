"""How much each column and term matters, from what a saved model holds."""

import math

import numpy as np

from fitline.errors import FitlineError
from fitline.inference import shapley
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, Ints, row_norms
from fitline.numeric.losses import Squared


def vif(fitted: Fitted) -> dict[str, float]:
    """The diagonal of the inverse of the columns' correlation matrix. NaN for a dropped column."""
    kept, root, lengths = _factor(fitted, "variance inflation factors")
    factors = np.full(len(fitted.coef), np.nan)
    if fitted.plan.formula.intercept:
        factors[kept] = np.square(root).sum(axis=0)
    else:
        factors[kept] = _vif_about_means(fitted, kept, root, lengths)
    return _by_name(fitted, factors[1:])


def _vif_about_means(fitted: Fitted, kept: Ints, root: Floats, lengths: Floats) -> Floats:
    """Without an intercept the factor is of uncentered columns, so the means are taken out here."""
    profile, inverse = fitted.profile, np.linalg.inv(root)
    ones = (math.sqrt(profile.weight) * profile.mean[kept - 1] * lengths) @ inverse
    pull, left_of_ones = (inverse @ ones) ** 2, 1 - ones @ ones
    if left_of_ones < 1e-12:  # Some columns add up to a constant, as a full set of categories does.
        return np.where(pull > 1e-12, np.inf, profile.squares[kept - 1] * lengths**2)
    return profile.squares[kept - 1] * lengths**2 * (1 + pull / left_of_ones)


def standardized(fitted: Fitted) -> dict[str, float]:
    """Each slope, in standard deviations of the target per standard deviation of its column."""
    profile, solution = fitted.profile, fitted.solution
    is_lost = ~np.isfinite(profile.squares) | (
        (profile.squares < 1e-290) & (profile.low < profile.high)
    )
    with np.errstate(all="ignore"):
        spreads = np.where(is_lost, np.nan, np.sqrt(profile.squares))
        if is_lost.any() and solution.basis is not None and fitted.plan.formula.intercept:
            kept, root, lengths = _factor(fitted, "spreads")  # Holds what squares cannot.
            spreads[kept - 1], spreads[-1] = row_norms(root.T) / lengths, solution.total_norm
        return _by_name(fitted, fitted.coef[1:] * spreads[:-1] / spreads[-1])


def shares(fitted: Fitted, seed: int = 0) -> dict[str, float]:
    """Each term's Shapley share of the R² of least squares, whatever the fit's own loss."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise FitlineError(f"The seed is a whole number, 0 or more, not {seed!r}.")
    kept, root, lengths = _factor(fitted, "shares of R²")
    names = fitted.plan.formula.term_names
    if fitted.solution.total_norm == 0:
        return dict.fromkeys(names, math.nan)
    spans = zip(names, fitted.plan.spans, strict=True)
    groups = {name: root[:, (span.start <= kept) & (kept < span.stop)] for name, span in spans}
    # By name, so that sampled orders do not depend on the formula's.
    present = sorted(name for name, columns in groups.items() if columns.size)
    target = _target(fitted, kept, root, lengths)
    found = shapley.shares([groups[name] for name in present], target, seed)
    return dict.fromkeys(names, 0.0) | dict(zip(present, map(float, found), strict=True))


def _factor(fitted: Fitted, wanted: str) -> tuple[Ints, Floats, Floats]:
    """The independent columns' indices, then R and s such that X * s = U @ R for orthonormal U.

    X is centered if there is an intercept. Each row of R's inverse has length 1.
    """
    basis = fitted.solution.basis
    if basis is None:
        raise FitlineError(f"A fit by {fitted.method} has no {wanted}. Fit by least squares.")
    kept = np.flatnonzero(~np.isnan(fitted.coef[1:])) + 1
    inverse = basis.transform[kept, int(fitted.plan.formula.intercept) :]
    lengths = row_norms(inverse)
    return kept, np.asarray(np.linalg.inv(inverse / lengths[:, None])), lengths


def _target(fitted: Fitted, kept: Ints, root: Floats, lengths: Floats) -> Floats:
    """The coordinates on U of the target, scaled to length 1."""
    solution, profile = fitted.solution, fitted.profile
    if isinstance(fitted.loss, Squared) and solution.history is None:
        return root @ (fitted.coef[kept] / lengths / solution.total_norm)
    products = profile.with_target
    if not fitted.plan.formula.intercept:
        products = products + profile.weight * profile.mean * profile.mean[-1]
    return np.asarray(np.linalg.solve(root.T, products[kept - 1] * lengths / solution.total_norm))


def _by_name(fitted: Fitted, values: Floats) -> dict[str, float]:
    return dict(zip(fitted.plan.augmented_names[1:], values.tolist(), strict=True))
