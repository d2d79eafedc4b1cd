"""Cross-products for each of many groups, each about a row of its own.

The last axis of every array runs over the groups, so NumPy works along it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import polars as pl

from fitline.errors import FitlineError
from fitline.numeric import group_keys
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import Block

MOST_CELLS = 2**28  # 2 GB.
_EXPANDED_CELLS = 2**20


@dataclass(frozen=True)
class GroupMoments:
    """For Z = [1, X, y] - shift. A block's tags are its groups' keys."""

    keys: pl.DataFrame
    count: Ints
    shift: Floats
    """Zero for the ones. A column that is constant in a group is exactly zero about it."""
    products: Floats
    """The upper triangle of Z' W Z, row by row."""
    mass: Floats
    """The sums of squares that were really formed, to which rounding errors are proportional."""

    @classmethod
    def of(cls, block: Block) -> "GroupMoments":
        keys, codes = group_keys.encode(list(block.tags.values()))
        _refuse_too_many(keys.height, block.width + 2)
        if block.heavy and not block.coded:
            from fitline.numeric import group_kernels

            count, shift, products = group_kernels.group_products(block, codes, keys.height)
        else:
            count = np.bincount(codes, minlength=keys.height)
            shift, products = _in_numpy(block, codes, keys.height)
        return cls(keys, count, shift, products, products[packing(len(shift)).diagonal()])

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.products[: len(self.shift)]).all())

    def __add__(self, other: "GroupMoments") -> "GroupMoments":
        if not (self.keys.height and other.keys.height):
            return self if self.keys.height else other
        both = pl.concat([self.keys, other.keys], how="vertical_relaxed")
        keys, codes = group_keys.encode(both.get_columns())
        _refuse_too_many(keys.height, len(self.shift))
        mine, theirs = np.split(codes, [self.keys.height])
        first, second = self._spread(keys, mine), other._spread(keys, theirs)
        shift = np.where(first.count > 0, first.shift, second.shift)
        products = second._about(shift)
        with np.errstate(all="ignore"):
            products += first.products
            return _merged(
                keys, first.count + second.count, shift, products, first.mass + second.mass
            )

    def _spread(self, keys: pl.DataFrame, places: Ints) -> "GroupMoments":
        """These groups at their places among more keys, with zeros for the others."""
        if self.keys.height == keys.height:
            return self
        own = np.zeros(keys.height, dtype=np.int64)
        own[places] = np.arange(len(places))
        is_absent = np.ones(keys.height, dtype=bool)
        is_absent[places] = False
        absent = np.flatnonzero(is_absent)
        arrays = [array.take(own, axis=-1) for array in self._arrays]
        for array in arrays:
            array[..., absent] = 0
        return GroupMoments(keys, *arrays)

    def _about(self, shift: Floats) -> Floats:
        """The products about another shift."""
        size, products = len(shift), np.empty_like(self.products)
        with np.errstate(all="ignore"):
            gap, sums = self.shift - shift, self.products[:size]
            products[:size] = sums + gap * sums[0]
            for cell, (i, j) in enumerate(_pairs(size)):
                if i:
                    np.add(
                        self.products[cell], gap[i] * products[j] + sums[i] * gap[j], products[cell]
                    )
        return products

    def regrouped(self, keys: pl.DataFrame) -> "GroupMoments":
        """Give each group a new key. Groups that meet are merged, about the first one's shift."""
        keys, codes = group_keys.encode(keys.get_columns())
        shift = self.shift.take(group_keys.first_rows(codes, keys.height), axis=1)

        def added(rows: Floats) -> Floats:
            return np.array([np.bincount(codes, row, keys.height) for row in rows])

        count = np.bincount(codes, self.count, keys.height).astype(np.int64)
        products = added(self._about(shift.take(codes, axis=1)))
        return _merged(keys, count, shift, products, added(self.mass))

    def recoded(self, columns: Ints, width: int) -> "GroupMoments":
        """Move augmented column j to `columns[j]`: columns that meet add up, and 0 discards."""
        _refuse_too_many(self.keys.height, width + 2)
        to = np.append(columns, width + 1)
        stays = np.flatnonzero((to > 0) | (np.arange(len(to)) == 0))
        down, across = np.meshgrid(stays, stays, indexing="ij")
        is_upper = to[down] <= to[across]
        down, across = down[is_upper], across[is_upper]

        def moved(values: Floats, sources: Ints, targets: Ints) -> Floats:
            total = np.zeros((targets.max() + 1, self.keys.height))
            for source, target in zip(sources, targets, strict=True):
                total[target] += values[source]
            return total

        cells = packing(len(to))[down, across], packing(width + 2)[to[down], to[across]]
        return GroupMoments(
            self.keys,
            self.count,
            moved(self.shift, stays, to[stays]),
            moved(self.products, *cells),
            moved(self.mass, stays, to[stays]),
        )

    def take(self, groups: slice) -> "GroupMoments":
        return GroupMoments(self.keys[groups], *(array[..., groups] for array in self._arrays))

    @property
    def _arrays(self) -> tuple[Any, ...]:
        return self.count, self.shift, self.products, self.mass


def _merged(
    keys: pl.DataFrame, count: Ints, shift: Floats, products: Floats, mass: Floats
) -> GroupMoments:
    np.maximum(mass, products[packing(len(shift)).diagonal()], out=mass)
    return GroupMoments(keys, count, shift, products, mass)


def _pairs(size: int) -> list[tuple[int, int]]:
    """The entries of a packed upper triangle, in order."""
    return list(combinations_with_replacement(range(size), 2))


@cache
def packing(size: int) -> Ints:
    """Where each entry of a symmetric matrix stands in its packed upper triangle."""
    cells = np.zeros((size, size), dtype=np.int64)
    cells[np.triu_indices(size)] = np.arange(size * (size + 1) // 2)
    return np.maximum(cells, cells.T)


def expanded(block: Block) -> Iterator[tuple[slice, Floats]]:
    """[1, X, y] written out, a row for each column, a bounded number of rows at a time."""
    step = max(_EXPANDED_CELLS // (block.width + 2), 256)
    for start in range(0, len(block), step):
        rows = slice(start, start + step)
        yield rows, _written_out(block.take(rows))


def _written_out(block: Block) -> Floats:
    columns = np.empty((block.width + 2, len(block)))
    columns[:-1], columns[-1] = block.matrix().T, block.y
    return columns


def _in_numpy(block: Block, codes: Ints, groups: int) -> tuple[Floats, Floats]:
    block, pairs = replace(block, tags={}), _pairs(block.width + 2)
    shift = _written_out(block.take(group_keys.first_rows(codes, groups)))
    shift[0] = 0.0
    products = np.zeros((len(pairs), groups))
    with np.errstate(all="ignore"):  # Gaps and overflow are found from the result.
        for rows, columns in expanded(block):
            own = codes[rows]
            columns -= shift.take(own, axis=1)
            weighted = columns if block.weights is None else columns * block.weights[rows]
            for total, (i, j) in zip(products, pairs, strict=True):
                total += np.bincount(own, weighted[i] * columns[j], groups)
    return shift, products


def _refuse_too_many(groups: int, size: int) -> None:
    if groups * size * size // 2 > MOST_CELLS:
        raise FitlineError(
            f"{groups:,} groups with {size - 2:,} columns each need more than 2 GB for their sums. "
            "Use fewer features or categories, or fit some of the groups at a time."
        )
