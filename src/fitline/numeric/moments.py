"""Weighted means and cross-products of [X, y], which merge without losing digits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.numeric.arrays import Floats, Ints, column_ranges, namespace, sums_at, to_host
from fitline.numeric.block import Block, sums_by_code

KERNEL_COLUMNS = 256  # From here on BLAS is as fast.


@dataclass(frozen=True)
class Moments:
    """Vectors have one entry per feature, then one for the target."""

    count: int
    weight: float
    shift: Floats
    offset: Floats
    """The mean is `shift + offset`. In one double it would blur data such as timestamps."""
    scatter: Floats
    """Cross-products about the mean."""
    mass: Floats
    """The sums of squares that were really formed, to which rounding errors are proportional."""
    low: Floats
    high: Floats
    """The range of each dense column. Label columns have 0 for both."""

    @classmethod
    def of(cls, block: Block) -> "Moments":
        shift = typical_row(block)
        with np.errstate(all="ignore"):  # Gaps and overflow are found from the result.
            return cls.from_products(len(block), shift, *cross_products(block, shift))

    @classmethod
    def from_products(
        cls, count: int, shift: Floats, gram: Floats, low: Floats, high: Floats
    ) -> "Moments":
        """From what `cross_products` gives. It uses up `gram`."""
        weight, sums = float(gram[0, 0]), gram[0, 1:]
        offset = sums / (weight or 1.0)
        mass = gram.diagonal()[1:].copy()
        scatter = gram[1:, 1:]
        scatter -= sums[:, None] * offset
        return cls(count, weight, shift[1:], offset, scatter, mass, low[1:], high[1:])

    @property
    def mean(self) -> Floats:
        return self.shift + self.offset

    @property
    def finite(self) -> bool:
        return all(map(math.isfinite, self.offset.tolist()))

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        weight = self.weight + other.weight
        with np.errstate(all="ignore"):
            gap = (other.shift - self.shift) + (other.offset - self.offset)
            scatter = np.outer(gap, gap * (self.weight / weight * other.weight))
            scatter += self.scatter
            scatter += other.scatter
            return Moments(
                self.count + other.count,
                weight,
                self.shift,
                self.offset + gap * (other.weight / weight),
                scatter,
                self.mass + other.mass,
                np.minimum(self.low, other.low),
                np.maximum(self.high, other.high),
            )

    def recoded(self, columns: Ints, width: int) -> "Moments":
        """Move augmented column j to `columns[j]`: columns that meet add up, and 0 discards."""
        to = np.append(columns[1:], width + 1)

        def moved(values: Floats) -> Floats:
            return sums_at(to, values, width + 2)[1:]

        pairs = (to[:, None] * (width + 2) + to).ravel()
        scatter = sums_at(pairs, self.scatter.ravel(), (width + 2) ** 2)
        return Moments(
            self.count,
            self.weight,
            moved(self.shift),
            moved(self.offset),
            scatter.reshape(width + 2, width + 2)[1:, 1:],
            moved(self.mass),
            moved(self.low),
            moved(self.high),
        )


def typical_row(block: Block) -> Floats:
    """A shift for [1, X, y] near each dense column's middle, so that sums do not cancel."""
    shift = np.zeros(block.width + 2)
    if len(block):
        few = slice(0, len(block), -(-len(block) // 15))
        pieces = [to_host(piece[few, :]) for piece in (*block.dense, block.y[:, None])]
        cells = np.concatenate(pieces, axis=1, dtype=np.float64)
        cells.sort(axis=0)
        shift[block.tile_at()[1:] if block.coded else slice(1, None)] = cells[len(cells) // 2]
    return shift


def cross_products(block: Block, shift: Floats) -> tuple[Floats, Floats, Floats]:
    """Z' W Z for Z = [1, X, y] - shift, then the least and greatest of each unshifted column.

    The shift must be zero for the ones and for label columns.
    """
    at = block.tile_at()
    if block.is_compiled and len(at) <= KERNEL_COLUMNS:
        from fitline.numeric import gram_kernels

        dense, by_code, low, high = gram_kernels.cross_products(block, shift[at])
    else:
        dense, by_code, low, high = _by_tiles(block, shift)
    if len(at) == len(shift):
        return dense, low, high

    gram = _label_products(block)
    gram[:-1, at] = by_code
    gram[at, :-1] = by_code.T
    gram[np.ix_(at, at)] = dense
    return gram, sums_at(at, low, len(shift)), sums_at(at, high, len(shift))


def _by_tiles(block: Block, shift: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    xp, shifts = namespace(block.y), shift[block.tile_at()]
    size = len(shifts)
    gram, by_code = np.zeros((size, size)), np.zeros((block.width + 1 if block.coded else 0, size))
    low: Any = np.inf
    high: Any = -np.inf
    for rows, tile in block.tiles(shift):
        least, greatest = column_ranges(tile)
        low, high = np.minimum(low, least), np.maximum(high, greatest)
        if block.coded:
            weighted = tile if block.weights is None else tile * block.weights[rows, None]
            coded = [term.take(rows) for term in block.coded]
            by_code += sums_by_code(coded, weighted, block.width)
        if block.weights is not None:
            tile *= xp.sqrt(block.weights[rows, None])
        gram += to_host(tile.T @ tile)
    return gram, by_code, low + shifts, high + shifts


def _label_products(block: Block) -> Floats:
    """The products of label columns with each other, counted by pairs of codes."""
    size = block.width + 2
    gram = np.zeros((size, size))
    for index, first in enumerate(block.coded):
        for second in block.coded[index:]:
            factors = [f for f in (block.weights, first.values, second.values) if f is not None]
            values = np.prod(factors, axis=0) if factors else None
            if second is first:
                gram.flat[:: size + 1] += np.bincount(first.codes, values, size)
            elif len(block):
                (down, rows), (across, columns) = _span(first.codes), _span(second.codes)
                table = np.bincount(down * len(columns) + across, values, len(rows) * len(columns))
                table = table.reshape(len(rows), len(columns))
                gram[np.ix_(rows, columns)] += table
                gram[np.ix_(columns, rows)] += table.T
    return gram


def _span(codes: Ints) -> tuple[Ints, Ints]:
    """Codes renumbered from zero, and the columns that the new numbers stand for."""
    used = np.bincount(codes) > 0
    return (np.cumsum(used) - 1)[codes], np.flatnonzero(used)
