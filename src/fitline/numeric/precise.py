"""Products to about 28 digits, at the speed of a few ordinary ones.

Each factor is cut into slices of 20 bits. Products of slices, and sums of up to 8,192 of them,
fit a double exactly, so BLAS computes them without error.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fitline.numeric.arrays import Array, Floats, beside, namespace, to_host
from fitline.numeric.block import Block, Coded

_KERNEL_CELLS = 1024
_BITS = 20
_EXACT_TERMS = 2 ** (53 - 2 * _BITS)


@dataclass(frozen=True)
class Pair:
    """Numbers held as the unevaluated sum of two doubles."""

    high: Array
    low: Array

    @classmethod
    def sum(cls, a: Array, b: Array) -> "Pair":
        """Knuth's error-free sum."""
        total = a + b
        share = total - a
        return cls(total, (a - (total - share)) + (b - share))

    def __add__(self, other: "Pair") -> "Pair":
        top = Pair.sum(self.high, other.high)
        return Pair.sum(top.high, top.low + (self.low + other.low))

    def summed(self) -> "Pair":
        """The sum along the last axis, whose length is a power of two."""
        high, low = self.high, self.low
        if high.shape[-1] == 1:
            return Pair(high[..., 0], low[..., 0])
        return (
            Pair(high[..., ::2], low[..., ::2]) + Pair(high[..., 1::2], low[..., 1::2])
        ).summed()

    def times(self, factor: Array) -> "Pair":
        """Dekker's error-free product, plus the low part's."""
        (a, a_low), (b, b_low) = _halves(self.high), _halves(factor)
        product = self.high * factor
        error = ((a * b - product) + a * b_low + a_low * b) + a_low * b_low
        return Pair(product, error + self.low * factor)


def _halves(value: Array) -> tuple[Array, Array]:
    stretched = value * (2.0**27 + 1)
    high = stretched - (stretched - value)
    return high, value - high


def power_of_two_above(sizes: Floats) -> Floats:
    return np.ldexp(1.0, np.clip(np.frexp(sizes)[1], -1021, 1023))


def _column_units(matrix: Array) -> Floats:
    xp = namespace(matrix)
    return power_of_two_above(to_host(xp.max(xp.abs(matrix), axis=0)))


def _slices(values: Array, unit: Array) -> list[Array]:
    """Two slices on fixed grids below `unit`, and what is left."""
    parts = []
    for bits in (_BITS, 2 * _BITS):
        rounder = unit * (1.5 * 2.0 ** (52 - bits))
        part = values + rounder
        part -= rounder
        values = values - part
        parts.append(part)
    return [*parts, values]


def _product(multiply: Callable[[int, Array], Array], right: Pair) -> Pair:
    """A @ right, where `multiply(i, B)` is slice i of A times B."""
    xp, count = namespace(right.high), right.high.shape[1]
    first, second, rest = _slices(right.high, beside(_column_units(right.high), right.high))
    rest = rest + right.low
    top = multiply(0, xp.concat([first, second, rest], axis=1))
    middle = multiply(1, xp.concat([first, second + rest], axis=1))
    small = top[:, 2 * count :] + middle[:, count:] + multiply(2, right.high)
    exact = Pair.sum(top[:, count : 2 * count], middle[:, :count])
    return exact + Pair.sum(top[:, :count], small)


def transposed_product(left: Floats, right: Pair) -> Floats:
    """left' @ right, rounded once."""
    rows = power_of_two_above(np.abs(right.high).max(axis=1))[:, None]
    balanced = left * rows
    parts = _slices(balanced, _column_units(balanced))
    scaled = Pair(right.high / rows, right.low / rows)
    return _product(lambda index, other: parts[index].T @ other, scaled).high


def gram_times(block: Block, directions: Floats) -> Pair:
    """Z' W Z @ directions for Z = [1, X, y], without rounding Z' W Z."""
    if block.is_compiled and directions.size <= _KERNEL_CELLS and not (block.coded or block.powers):
        from fitline.numeric import precise_kernels

        return Pair(*precise_kernels.gram_times(block, directions)).summed()
    total = Pair(np.zeros_like(directions), np.zeros_like(directions))
    step = _EXACT_TERMS if block.on_host else max(len(block), 1)
    for start in range(0, len(block), step):
        part = block.take(slice(start, start + step))
        for rows, tile in part.tiles():
            for at in range(0, tile.shape[0], _EXACT_TERMS):
                few = slice(at, min(at + _EXACT_TERMS, tile.shape[0]))
                total += _tile_gram_times(part.take(rows).take(few), tile[few, :], directions)
    return total


def _tile_gram_times(block: Block, tile: Array, directions: Floats) -> Pair:
    xp, at = namespace(tile), block.tile_at()
    units = np.full(len(directions), 2.0)
    units[at] = _column_units(tile)
    dense = _slices(tile, beside(units[at], tile))
    for column, base, exponent in block.powers:
        dense[2][:, 1 + column] += _rounding_of_power(
            tile[:, 1 + column], tile[:, 1 + base], exponent
        )
    labels = _label_slices(block, units)

    def times(index: int, other: Array) -> Array:
        unscaled = other / beside(units[:, None], tile)
        on_tile = unscaled[at] if block.coded else unscaled
        return labels[index].add_coded_times(unscaled, dense[index] @ on_tile)

    def transposed_times(index: int, other: Array) -> Floats:
        sums = np.zeros((len(units), other.shape[1]))
        sums[:-1] = labels[index].coded_transposed_times(other)
        sums[at] = to_host(dense[index].T @ other)
        return sums

    # Scaling by the columns' units puts every product of slices on one grid.
    scaled = beside(directions * units[:, None], tile)
    combined = _product(times, Pair(scaled, xp.zeros_like(scaled)))
    if block.weights is not None:
        combined = combined.times(block.weights[:, None])
    return _product(transposed_times, combined)


def _label_slices(block: Block, units: Floats) -> list[Block]:
    """The label terms' three slices. Fills in their `units`."""
    slices: list[list[Coded]] = [[], [], []]
    for term in block.coded:
        if term.values is None:
            slices[0].append(term)
            continue
        unit = power_of_two_above(np.abs(term.values).max())
        units[term.codes[term.codes > 0]] = unit
        for terms, values in zip(slices, _slices(term.values, unit), strict=True):
            terms.append(Coded(term.codes, values))
    return [replace(block, coded=tuple(terms)) for terms in slices]


def _rounding_of_power(rounded: Array, base: Array, exponent: int) -> Array:
    power = Pair(base, 0.0 * base)
    for _ in range(exponent - 1):
        power = power.times(base)
    return (power.high - rounded) + power.low
