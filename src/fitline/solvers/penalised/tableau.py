"""The lasso by an active-set method, which is exact however strongly the columns are correlated.

The tableau T is the Gram matrix swept on the active columns. The state holds each active column's
weight and each other column's pull, c - Gw. Raising an active column's pull by 1, or lowering
another's weight by 1, adds that column of T to the state. Entering or leaving is one sweep, which
changes T by a matrix of rank one. Every move lowers the objective, so no active set comes back.
"""

import numpy as np

from fitline.numeric.arrays import EPSILON, Floats
from fitline.numeric.cholesky import inverse_root

_SMALLEST_PIVOT = 1e-13
_PENDING_SWEEPS = 96  # Applied to T together, as one matrix product.
_MOST_ENTRIES_PER_COLUMN = 10  # Only rounding error could use these up.


class Tableau:
    """Minimises w·Gw / 2 - c·w + strength |w|₁. It overwrites `gram`, whose diagonal is not 0."""

    def __init__(self, gram: Floats, covariances: Floats, strength: float, start: Floats) -> None:
        size = len(gram)
        self._units = 1 / np.sqrt(gram.diagonal())
        gram *= self._units
        gram *= self._units[:, None]
        covariances = covariances * self._units
        self._slack = 8 * EPSILON * np.abs(covariances).max()
        self._strength, self._bounds = strength, strength * self._units
        self._sweeps, self._pivots = np.empty((_PENDING_SWEEPS, size)), np.empty(_PENDING_SWEEPS)
        self._pending = 0

        active = np.flatnonzero(start)
        rows, root = gram[active], np.empty((0, 0))
        if len(active):
            root = inverse_root(rows[:, active], np.full(len(active), _SMALLEST_PIVOT))
        self._signs = np.zeros(size)
        self._signs[active] = np.sign(start[active]) * (root.diagonal() > 0)
        weights = np.abs(self._signs) * start / self._units
        pull = covariances - weights[active] @ rows
        self._state = np.where(self._signs, weights, pull)
        rows[np.arange(len(active)), active] -= 1.0
        swept = root.T @ rows
        gram -= swept.T @ swept
        gram.flat[:: size + 1] -= 2 * np.abs(self._signs)
        self._table = gram

        self._aim(np.where(self._signs, self._signs * self._bounds - pull, 0.0))
        self._slide(1.0)
        self._aim(self._signs * self._units)

    def minimise(self, strength: float) -> Floats:
        """The weights at this strength, starting from those at the last."""
        change, self._strength = strength - self._strength, strength
        self._bounds = strength * self._units
        self._slide(change)
        for _ in range(_MOST_ENTRIES_PER_COLUMN * len(self._state)):
            excess = np.where(self._signs, 0.0, np.abs(self._state) - self._bounds)
            if excess[worst := int(excess.argmax())] <= self._slack:
                break
            self._enter(worst)
        return np.where(self._signs, self._state * self._units, 0.0)

    def _aim(self, rates: Floats) -> None:
        """Set how fast a slide changes the active pulls."""
        self._apply_sweeps()
        self._rates, self._tangent = rates, self._table @ rates

    def _slide(self, distance: float) -> None:
        """Bring the active pulls to their bounds, which lie `distance` times their rates away."""
        while True:
            share, leaving = self._advance(distance * self._tangent)
            if leaving is None:
                return
            distance *= 1 - share
            self._leave(leaving, distance)

    def _enter(self, column: int) -> None:
        """Grow a column's weight until its pull is back at the bound."""
        sign, weight = (1.0 if self._state[column] > 0 else -1.0), 0.0
        bound = sign * self._bounds[column]
        while True:
            entries = self._column(column)
            growth = (self._state[column] - bound) / max(entries[column], _SMALLEST_PIVOT)
            share, leaving = self._advance(entries * -growth)
            weight += share * growth
            if leaving is None:
                break
            self._leave(leaving, 0.0)
        # If the active columns determine this one, act as if it had a tiny ridge penalty.
        entries[column] = max(entries[column], _SMALLEST_PIVOT)
        self._signs[column], self._state[column] = sign, weight
        self._rates[column] = sign * self._units[column]
        speed = (self._tangent[column] - self._rates[column]) / entries[column]
        self._tangent -= speed * entries
        self._tangent[column] = speed
        self._sweep(column, entries, -1.0)

    def _leave(self, column: int, distance: float) -> None:
        entries, rate = self._column(column), self._rates[column]
        self._state[column] = self._signs[column] * self._bounds[column] - distance * rate
        self._signs[column] = self._rates[column] = 0.0
        speed = self._tangent[column] / entries[column]
        self._tangent -= speed * entries
        self._tangent[column] = rate - speed
        self._sweep(column, entries, 1.0)

    def _advance(self, step: Floats) -> tuple[float, int | None]:
        """Take a step, or the share of it that brings a first weight to zero; and say which."""
        moved = self._state + step
        crossing = (moved * self._signs < 0).nonzero()[0]
        if not len(crossing):
            self._state = moved
            return 1.0, None
        before = np.maximum(self._state[crossing] * self._signs[crossing], 0.0)
        shares = before / (before + np.abs(moved[crossing]))
        first = shares.argmin()
        self._state += shares[first] * step
        return float(shares[first]), int(crossing[first])

    def _column(self, column: int) -> Floats:
        sweeps = self._sweeps[: self._pending]
        return self._table[column] - (sweeps[:, column] / self._pivots[: self._pending]) @ sweeps

    def _sweep(self, column: int, entries: Floats, direction: float) -> None:
        self._pivots[self._pending] = entries[column]
        entries[column] += direction
        self._sweeps[self._pending] = entries
        self._table[column, column] += 2 * direction
        self._pending += 1
        if self._pending == _PENDING_SWEEPS:
            self._apply_sweeps()

    def _apply_sweeps(self) -> None:
        if self._pending:
            sweeps = self._sweeps[: self._pending]
            self._table -= (sweeps.T / self._pivots[: self._pending]) @ sweeps
            self._pending = 0
