"""Exact least squares from the cross-products, refined by precise passes where they fall short.

The solver keeps combinations of the columns of Z = [1, X, y] and their Gram matrix. At first
they are the centered columns. If that matrix cannot give eleven digits, each column that is
nearly a combination of earlier ones, and y, is replaced by what is left of it, and a precise pass
measures the replacements. Only those few columns cost anything.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.numeric import precise
from fitline.numeric.arrays import EPSILON, Floats, Mask
from fitline.numeric.basis import Basis, Line
from fitline.numeric.cholesky import inverse_root
from fitline.numeric.moments import Moments
from fitline.numeric.source import Source
from fitline.solvers.solution import Solution

TOLERANCE = 1e-11  # The relative error that the first pass may leave.
DATA_NOISE = 32 * EPSILON  # Covers values that were saved with 15 digits.
SMALLEST_PIVOT = 1e-12  # Below this a pivot is mostly rounding error.
_SUSPECT_GROWTH = 1e3
_MOST_PASSES = 12


def solve(source: Source, moments: Moments) -> Solution:
    # Label columns have no range, so their means stand for their size.
    ends = moments.low, moments.high, moments.offset
    values = [abs(value) for end in ends for value in end.tolist() if value]
    if max(values, default=1.0) > 1e100 or min(values, default=1.0) < 1e-100:
        sizes = np.abs(ends).max(axis=0)
        if not 1e-100 <= sizes[sizes > 0].min() <= sizes.max() <= 1e100:
            return _solve_rescaled(source, sizes)
    system = _System(moments, source.intercept)
    if not system.first_pass_suffices():
        for _ in range(_MOST_PASSES):
            system.refine(source)
            if system.has_settled():
                break
    return system.solution()


def solve_from(moments: Moments, intercept: bool) -> Solution:
    """For rows that are gone: the cross-products' own answer, which no pass can refine."""
    return _System(moments, intercept).solution()


def _solve_rescaled(source: Source, sizes: Floats) -> Solution:
    """For columns whose squares overflow or underflow. Powers of two change no digit."""
    factors = np.append(1.0, 1 / precise.power_of_two_above(sizes))
    rescaled = source.map(lambda block: block.rescaled(factors))
    found = solve(rescaled, rescaled.reduce(Moments.of))
    assert found.basis is not None
    columns, unit = factors[:-1], 1 / float(factors[-1])
    center = found.line.center / columns[1:]
    with np.errstate(over="ignore"):
        coef = found.line.coef * (columns * unit)
    return replace(
        found,
        line=Line(center, found.line.level * unit, coef),
        basis=Basis(center, found.basis.transform * columns[:, None], found.basis.intercept_row),
        train_loss=found.train_loss * unit * unit,
        residual_norm=found.residual_norm * unit,
        total_norm=found.total_norm * unit,
    )


class _System:
    """The normal equations on the combinations Z @ `mixes`, the last of which is the target's."""

    def __init__(self, moments: Moments, intercept: bool) -> None:
        self.moments, self.intercept = moments, intercept
        size, weight = len(moments.shift) + 1, moments.weight
        self.center = moments.mean if intercept else np.zeros(size - 1)
        self.excess = (moments.shift - self.center) + moments.offset
        self.mixes = np.eye(size)
        self.mixes[0, 1:] = -self.center
        self.mixed: list[int] = []  # The columns that a precise pass has replaced.
        means = np.concatenate(([float(intercept)], self.excess))
        self.gram = means[:, None] * (weight * means)
        self.gram[1:, 1:] += moments.scatter
        squares = np.abs(self.gram.diagonal())
        self.total_norm = math.sqrt(squares[-1])
        self.norms = np.sqrt(squares + weight * intercept * self.mixes[0] ** 2)
        # Each column's rounding errors are in proportion to this sum of squares.
        self.mass = np.maximum(squares, np.concatenate(([0.0], moments.mass)))
        self._factor()

    def _factor(self) -> None:
        # A column is dependent if what is left of it is within the rounding of its own values.
        self.noise = DATA_NOISE * self.norms
        if self.mixed:
            self.noise[self.mixed] = DATA_NOISE * (self.norms @ np.abs(self.mixes[:, self.mixed]))
        noise_floor, rounding_floor = self.noise[:-1] ** 2, SMALLEST_PIVOT * self.mass[:-1]
        self.root = root = inverse_root(
            self.gram[:-1, :-1], np.maximum(noise_floor, rounding_floor)
        )
        self.kept = root.diagonal() > 0
        self.dependent = ~self.kept & (noise_floor >= rounding_floor)
        self.growth = np.einsum("i,ij,ij->j", self.mass[:-1], root, root)
        self.explained = self.gram[:-1, -1].dot(root)
        self.residual_squares = max(
            float(self.gram[-1, -1] - self.explained.dot(self.explained)), 0.0
        )
        self.transform = self._unmixed(root)
        self.coef = self.transform.dot(self.explained) - self.mixes[:-1, -1]
        self.sensitivity = np.sqrt(np.vecdot(self.transform, self.transform))

    def _unmixed(self, root: Floats) -> Floats:
        """`mixes @ root`, using that most of `mixes` is the identity."""
        transform = root.copy()
        if mixed := self.mixed[:-1]:
            transform[mixed] = 0.0
            transform += self.mixes[:-1, mixed] @ root[mixed]
        transform[0] = self.mixes[0, :-1].dot(root)
        return transform

    def first_pass_suffices(self) -> bool:
        """Whether a bound on rounding error is small for every coefficient and standard error."""
        if np.count_nonzero(self.kept | self.dependent) < len(self.kept):
            return False
        size = math.sqrt(self.mass[-1] + self.mass[1:-1].dot(self.coef[1:] ** 2))
        growth, allowed = max(self.growth.tolist()), TOLERANCE / (2 * EPSILON)
        if growth > allowed or size * size > allowed * self.residual_squares:
            return False
        errors = self.sensitivity * (math.sqrt(growth) * size / allowed)
        errors[0] += abs(self.center[-1]) / allowed
        # A coefficient near zero is judged against the noise in the data instead.
        noise = self.sensitivity * (0.01 * math.sqrt(self.residual_squares))
        return not np.count_nonzero(errors > np.maximum(np.abs(self.coef), noise))

    def _suspects(self) -> Mask:
        unsure = ~self.kept | (self.growth > _SUSPECT_GROWTH)
        leans_on_dropped = self.mixes[:-1, :-1][self.dependent].any(axis=0)
        return (unsure | leans_on_dropped) & ~self.dependent

    def refine(self, source: Source) -> None:
        """Replace the suspects and the target by their residuals, and measure those."""
        chosen = np.flatnonzero(np.append(self._suspects(), True))
        earlier = np.arange(len(self.root))[:, None] < chosen
        shares = (self.root.T @ self.gram[:-1, chosen]) * earlier
        self.mixes[:-1, chosen] -= self.transform @ shares
        for column in [at for at in reversed(self.mixed[:-1]) if self.dependent[at]]:
            later = chosen[chosen > column]
            self.mixes[:, later] -= np.outer(self.mixes[:, column], self.mixes[column, later])
        products = source.reduce(partial(precise.gram_times, directions=self.mixes[:, chosen]))
        measured = precise.transposed_product(self.mixes, products)
        measured[0] *= self.intercept
        # Of an entry's two measurements, the one along the later, smaller column is the better.
        among = np.triu(measured[chosen])
        measured[chosen] = among + np.triu(among, 1).T
        self.gram[:, chosen], self.gram[chosen] = measured, measured.T
        self.mixed = sorted({*self.mixed, *chosen.tolist()})
        self.mass[chosen] = np.abs(among.diagonal())
        self._factor()

    def has_settled(self) -> bool:
        if self._suspects().any() or self.mixes[:-1, -1][self.dependent].any():
            return False
        correction = float(np.linalg.norm(self.explained))
        errors = self.sensitivity * (correction * self.growth.max())
        is_small = correction**2 <= self.residual_squares and (errors <= np.abs(self.coef)).all()
        return bool(is_small or correction <= self.noise[-1] / 8)

    def solution(self) -> Solution:
        center, excess = self.center[:-1], self.excess[:-1]
        left_out = [column for column, kept in enumerate(self.kept.tolist()) if not kept]
        transform = self.transform[:, self.kept] if left_out else self.transform
        intercept_row = transform[0].copy()
        level = 0.0
        if self.intercept:
            transform[0] = -excess.dot(transform[1:])
            transform[0, 0] = intercept_row[0]
            level = float(self.center[-1] + (self.excess[-1] - excess.dot(self.coef[1:])))
        residual_norm = math.sqrt(self.residual_squares)
        is_exact = transform.shape[1] >= self.moments.count
        if is_exact or residual_norm <= EPSILON * self.norms[-1]:
            residual_norm = 0.0
        return Solution(
            Line(center, level, self.coef),
            Basis(center, transform, intercept_row),
            train_loss=residual_norm**2 / self.moments.weight,
            residual_norm=residual_norm,
            total_norm=self.total_norm,
            dropped={column: self._determined_by(column) for column in left_out if column},
        )

    def _determined_by(self, column: int) -> tuple[int, ...]:
        shares = (self.gram[:-1, column] @ self.root)[:column]
        mix = self.mixes[:column, column] - self.transform[:column, :column] @ shares
        matters = np.abs(mix) * self.norms[:column] > 1e-9 * self.norms[column]
        return tuple(map(int, np.flatnonzero(matters)))
