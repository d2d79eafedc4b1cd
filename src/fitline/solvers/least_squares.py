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
    sizes = np.maximum(np.abs(moments.low), np.abs(moments.high))
    if sizes.max() > 1e100 or sizes[sizes > 0].min(initial=1.0) < 1e-100:
        return _solve_rescaled(source, sizes)
    system = _System(moments, source.intercept)
    if not system.first_pass_suffices():
        for _ in range(_MOST_PASSES):
            system.refine(source)
            if system.has_settled():
                break
    return system.solution()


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
        size, weight = len(moments.mean) + 1, moments.weight
        self.center = moments.mean if intercept else np.zeros(size - 1)
        self.excess = (moments.shift - self.center) + moments.offset
        self.mixes = np.eye(size)
        self.mixes[0, 1:] = -self.center
        self.mixed = np.zeros(size, dtype=bool)
        means = np.append(float(intercept), self.excess)
        self.gram = means[:, None] * (weight * means)
        self.gram[1:, 1:] += moments.scatter
        squares = np.abs(self.gram.diagonal())
        self.total_norm = math.sqrt(squares[-1])
        self.norms = np.sqrt(squares + weight * self.mixes[0] ** 2 * intercept)
        self.cancellation = np.ones(size)
        np.divide(moments.mass, squares[1:], out=self.cancellation[1:], where=squares[1:] > 0)
        np.maximum(self.cancellation, 1.0, out=self.cancellation)
        self._factor()

    def _factor(self) -> None:
        squares = np.abs(self.gram.diagonal())
        lengths = np.sqrt(squares[:-1])
        lengths[lengths == 0] = 1.0
        # A column is dependent if what is left of it is within the rounding of its own values.
        self.noise = DATA_NOISE * self.norms
        if self.mixed.any():
            self.noise[self.mixed] = DATA_NOISE * (self.norms @ np.abs(self.mixes[:, self.mixed]))
        floors = (self.noise[:-1] / lengths) ** 2
        unit_gram = self.gram[:-1, :-1] / lengths
        unit_gram /= lengths[:, None]
        root = inverse_root(unit_gram, np.maximum(floors, SMALLEST_PIVOT))
        self.kept = root.diagonal() > 0
        self.dependent = ~self.kept & ((floors >= SMALLEST_PIVOT) | (squares[:-1] == 0))
        self.growth = np.einsum("ij,ij->j", root, root) * self.cancellation[:-1]
        root /= lengths[:, None]
        self.root = root
        self.explained = self.gram[:-1, -1] @ root
        self.residual_squares = max(float(squares[-1] - self.explained @ self.explained), 0.0)
        self.transform = self._unmixed(root)
        self.coef = self.transform @ self.explained - self.mixes[:-1, -1]
        self.sensitivity = np.sqrt(np.einsum("ij,ij->i", self.transform, self.transform))

    def _unmixed(self, root: Floats) -> Floats:
        """`mixes @ root`, using that most of `mixes` is the identity."""
        transform = root.copy()
        if (mixed := np.flatnonzero(self.mixed[:-1])).size:
            transform[mixed] = 0.0
            transform += self.mixes[:-1, mixed] @ root[mixed]
        transform[0] = self.mixes[0, :-1] @ root
        return transform

    def first_pass_suffices(self) -> bool:
        """Whether a bound on rounding error is small for every coefficient and standard error."""
        if not (self.kept | self.dependent).all():
            return False
        squares = np.abs(self.gram.diagonal()) * self.cancellation
        size = math.sqrt(squares[-1] + self.coef[1:] ** 2 @ squares[1:-1])
        growth, residual = float(self.growth.max()), math.sqrt(self.residual_squares)
        allowed = TOLERANCE / (2 * EPSILON)
        if growth > allowed or size * size > allowed * self.residual_squares:
            return False
        # A coefficient near zero is judged against the noise in the data instead.
        scales = np.maximum(np.abs(self.coef), 0.01 * residual * self.sensitivity)
        errors = self.sensitivity * (math.sqrt(growth) * size)
        errors[0] += abs(self.center[-1])
        return bool((errors <= allowed * scales).all())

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
        for column in np.flatnonzero(self.dependent & self.mixed[:-1])[::-1]:
            later = chosen[chosen > column]
            self.mixes[:, later] -= np.outer(self.mixes[:, column], self.mixes[column, later])
        products = source.reduce(partial(precise.gram_times, directions=self.mixes[:, chosen]))
        measured = precise.transposed_product(self.mixes, products)
        measured[0] *= self.intercept
        # Of an entry's two measurements, the one along the later, smaller column is the better.
        among = np.triu(measured[chosen])
        measured[chosen] = among + np.triu(among, 1).T
        self.gram[:, chosen], self.gram[chosen] = measured, measured.T
        self.mixed[chosen], self.cancellation[chosen] = True, 1.0
        self._factor()

    def has_settled(self) -> bool:
        if self._suspects().any() or self.mixes[:-1, -1][self.dependent].any():
            return False
        correction = float(np.linalg.norm(self.explained))
        errors = self.sensitivity * (correction * self.growth.max())
        is_small = correction**2 <= self.residual_squares and (errors <= np.abs(self.coef)).all()
        return bool(is_small or correction <= self.noise[-1] / 8)

    def solution(self) -> Solution:
        center, excess = self.center[:-1], self.excess[:-1] * self.intercept
        transform = self.transform if self.kept.all() else self.transform[:, self.kept]
        intercept_row = transform[0].copy()
        level = 0.0
        if self.intercept:
            transform[0] = -excess @ transform[1:]
            transform[0, 0] = intercept_row[0]
            level = float(self.center[-1] + (self.excess[-1] - excess @ self.coef[1:]))
        residual_norm = math.sqrt(self.residual_squares)
        if residual_norm <= self.noise[-1] / 32 or transform.shape[1] >= self.moments.count:
            residual_norm = 0.0
        return Solution(
            Line(center, level, self.coef),
            Basis(center, transform, intercept_row),
            train_loss=residual_norm**2 / self.moments.weight,
            residual_norm=residual_norm,
            total_norm=self.total_norm,
            dropped={
                int(column): self._determined_by(column)
                for column in np.flatnonzero(~self.kept)
                if column > 0
            },
        )

    def _determined_by(self, column: int) -> tuple[int, ...]:
        shares = (self.gram[:-1, column] @ self.root)[:column]
        mix = self.mixes[:column, column] - self.transform[:column, :column] @ shares
        matters = np.abs(mix) * self.norms[:column] > 1e-9 * self.norms[column]
        return tuple(map(int, np.flatnonzero(matters)))
