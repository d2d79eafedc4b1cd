"""The normal equations of many groups, solved side by side.

As in `least_squares`, a system holds the Gram matrix of some combinations Z @ mixes of the columns
of Z = [1, X, y]. Eliminating turns each combination into what is left of it after the earlier
ones. The last is then the residual, so its mix holds the coefficients. The last axis of every
array runs over the groups.
"""

from dataclasses import dataclass

import numpy as np

from fitline.numeric.arrays import EPSILON, Floats, Ints, Mask
from fitline.numeric.group_moments import GroupMoments, packing
from fitline.solvers.least_squares import DATA_NOISE, SMALLEST_PIVOT, TOLERANCE

_LEAST_SIZE, _GREATEST_SIZE = 1e-100, 1e100  # Beyond these, squares may underflow or overflow.


@dataclass(frozen=True)
class Estimates:
    """Augmented, with NaN for a dropped column."""

    coef: Floats
    unit_errors: Floats
    """The standard errors for a residual standard deviation of 1."""
    residual_norm: Floats

    @classmethod
    def empty(cls, width: int, groups: int) -> "Estimates":
        shape = width + 1, groups
        return cls(np.empty(shape), np.empty(shape), np.empty(groups))

    def put(self, groups: slice | Ints, found: "Estimates") -> None:
        self.coef[:, groups], self.unit_errors[:, groups] = found.coef, found.unit_errors
        self.residual_norm[groups] = found.residual_norm


@dataclass(frozen=True)
class Mixes:
    """Combinations of each group's columns, for a precise pass to measure."""

    weights: Floats
    """Unit upper triangular: [i, j] is column i's share of combination j."""
    norms: Floats
    """The length of each column of Z."""

    def take(self, groups: slice | Ints | Mask) -> "Mixes":
        return Mixes(self.weights[..., groups], self.norms[..., groups])


class Systems:
    def __init__(self, moments: GroupMoments, intercept: bool, measured: Mixes | None) -> None:
        """`moments` are those of Z or, after a precise pass, of the combinations `measured`."""
        self._count = moments.count
        with np.errstate(all="ignore"):  # Whatever overflows is not trusted.
            gram, center = self._gram(moments, intercept)
            squares = np.abs(np.einsum("jjg->jg", gram))
            self._mass = np.maximum(moments.mass, squares)
            if measured is None:
                norms = np.sqrt(squares + moments.products[0] * center**2)
                lengths = norms
            else:
                norms = measured.norms
                lengths = np.einsum("ig,ijg->jg", norms, np.abs(measured.weights))
            left = self._eliminate(gram, (DATA_NOISE * lengths) ** 2)
            self._growth = np.einsum("ijg,ijg,ig->jg", left, left, self._mass)
            left[0] -= np.einsum("ig,ijg->jg", center, left)
            weights = (
                left if measured is None else np.einsum("ikg,kjg->ijg", measured.weights, left)
            )
            self.mixes = Mixes(weights, norms)
            is_extreme = _is_extreme(moments, norms, first_pass=measured is None)
            self.estimates, is_accurate = self._estimates(center[-1], measured is None)
            pivots = np.einsum("jjg->jg", gram)
            was_orthogonal = (self._growth <= 4 * pivots)[0 if intercept else 1 :].all(axis=0)
        self.is_trusted: Mask = is_accurate & ~is_extreme
        # Where measuring the new mixes would tell no more.
        self.is_hopeless: Mask = is_extreme | (was_orthogonal & (measured is not None))

    @staticmethod
    def _gram(moments: GroupMoments, intercept: bool) -> tuple[Floats, Floats]:
        """Cross-products about a center: the shift or, without an intercept, zero."""
        gram = moments.products[packing(len(moments.shift))]
        if intercept:
            return gram, moments.shift
        shift, sums = moments.shift, gram[0].copy()
        gram += shift[:, None] * (sums + sums[0] * shift) + sums[:, None] * shift
        gram[0] = gram[:, 0] = 0.0
        return gram, np.zeros_like(shift)

    def _eliminate(self, gram: Floats, noise: Floats) -> Floats:
        """The mixes that make the combinations orthogonal, passing over dependent ones."""
        size, groups = noise.shape
        left = np.zeros_like(gram)
        left[range(size), range(size)] = 1.0
        self._inverse_pivots = np.zeros((size - 1, groups))
        self._rank = np.zeros(groups, dtype=np.int64)
        self._is_clear = np.ones(groups, dtype=bool)
        for j, inverse in enumerate(self._inverse_pivots):
            rounding, has_room = SMALLEST_PIVOT * self._mass[j], self._rank < self._count
            kept = (gram[j, j] > np.maximum(rounding, noise[j])) & has_room
            # A small pivot proves a column dependent only if it was measured finely enough.
            self._is_clear &= kept | (noise[j] >= rounding) | ~has_room | (j == 0)
            self._rank += kept
            np.divide(1.0, gram[j, j], out=inverse, where=kept)
            shares = gram[j, j + 1 :] * inverse
            for i in range(j + 1, size):
                gram[i, i:] -= gram[j, i] * shares[i - j - 1 :]
            left[: j + 1, j + 1 :] -= left[: j + 1, j, None] * shares
        self._residual_squares = np.maximum(gram[-1, -1], 0.0)
        return left

    def _estimates(self, target_center: Floats, first_pass: bool) -> tuple[Estimates, Mask]:
        """The answers, and whether a bound on their rounding error is small."""
        weights, kept = self.mixes.weights, self._inverse_pivots > 0
        coef, spread = 0.0 - weights[:-1, -1], weights[:-1, :-1]
        unit_errors = np.sqrt(np.einsum("ijg,ijg,jg->ig", spread, spread, self._inverse_pivots))
        rounding = EPSILON * np.maximum(2.0, np.sqrt(self._count) / 4)  # Sums run row by row.
        growth = (self._growth[:-1] * self._inverse_pivots).max(axis=0)
        target_squares = self._growth[-1]

        is_exact = self._rank >= self._count
        zero = DATA_NOISE / 32 * self.mixes.norms[-1]
        is_perfect = self._residual_squares + rounding * target_squares <= zero**2
        residual = np.sqrt(self._residual_squares) * ~(is_exact | is_perfect)
        errors = unit_errors * (rounding * np.sqrt(growth * target_squares))
        errors[0] += EPSILON * np.abs(target_center)
        # A coefficient near zero is judged against the noise in the data instead. After a precise
        # pass it is allowed only the rounding of a long sum, which no further pass would mend.
        share = 0.01 if first_pass else np.minimum(0.01, 32 * (rounding - 2 * EPSILON) / TOLERANCE)
        scales = np.maximum(np.abs(coef), share * residual * unit_errors)
        is_accurate = (errors <= TOLERANCE * scales).all(axis=0)
        is_accurate &= is_exact | (rounding * target_squares <= TOLERANCE * self._residual_squares)
        is_accurate |= is_perfect
        is_accurate &= self._is_clear & (rounding * growth <= TOLERANCE)
        is_accurate &= ((unit_errors == 0) & (coef == 0) | kept).all(axis=0)
        coef[~kept] = unit_errors[~kept] = np.nan
        return Estimates(coef, unit_errors, residual), is_accurate


def _is_extreme(moments: GroupMoments, norms: Floats, first_pass: bool) -> Mask:
    is_ordinary = norms < _GREATEST_SIZE
    if first_pass:
        is_zero = (moments.shift == 0) & (moments.products[: len(norms)] == 0) & (norms == 0)
        is_ordinary &= (norms > _LEAST_SIZE) | is_zero
        is_ordinary[0] = True
    return np.asarray(~is_ordinary.all(axis=0))
