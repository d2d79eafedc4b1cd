"""Folds for cross-validation, and the cross-products of each one from a single pass."""

import operator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from fitline.numeric.arrays import Ints
from fitline.numeric.block import Block
from fitline.numeric.moments import Moments, typical_row
from fitline.numeric.sampling import uniform

_DEALS = 1024
_KERNEL_COLUMNS = 1024  # Of all folds together, whose tiles must stay in cache.
_CELLS_AT_ONCE = 2**21  # Bounds the copies that NumPy makes of a fold's rows.


def assign(positions: Ints, folds: int, seed: int = 0) -> Ints:
    """Each row's fold, from its position in the whole input alone.

    Every run of `folds` neighbours is dealt to the folds in a random order, so their sizes differ
    by at most one row until rows are dropped.
    """
    if not len(positions):
        return np.zeros(0, dtype=np.int32)
    first, last = int(positions.min()) // folds, int(positions.max()) // folds
    count = max(1, min(_DEALS, 2**14 // folds))
    picks = (uniform(np.arange(first, last + 1), seed) * count).astype(np.intp)
    if len(picks) < count:
        dealt = _deals(picks, folds, seed)
    else:
        dealt = _deals(np.arange(count), folds, seed).take(picks, axis=0)
    return dealt.ravel().take(positions - first * folds)


def _deals(numbers: Ints, folds: int, seed: int) -> Ints:
    """A shuffle of the folds for each number."""
    keys = uniform(~(numbers[:, None] * folds + np.arange(folds)), seed)
    return np.argsort(keys, axis=1).astype(np.int32)


def members(fold_of_row: Ints, folds: int) -> list[Ints]:
    """The ascending indices of each fold's rows."""
    # NumPy sorts 16-bit keys in linear time.
    order = np.argsort(fold_of_row.astype(np.min_scalar_type(folds)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(fold_of_row, minlength=folds))[:-1])


@dataclass(frozen=True)
class FoldMoments:
    each: tuple[Moments, ...]

    @classmethod
    def of(cls, block: Block, fold_of_row: Ints, folds: int) -> "FoldMoments":
        if block.is_compiled and not block.coded and folds * block.width <= _KERNEL_COLUMNS:
            from fitline.numeric import fold_kernels

            shift, counts = typical_row(block), np.bincount(fold_of_row, minlength=folds).tolist()
            with np.errstate(all="ignore"):  # Gaps and overflow are found from the result.
                products = fold_kernels.cross_products(block, shift, fold_of_row, folds)
                pairs = zip(counts, products, strict=True)
                return cls(tuple(Moments.from_products(n, shift, *each) for n, each in pairs))
        block = replace(block, tags={})
        step = max(_CELLS_AT_ONCE // (len(block.dense_at) + 1), 4096 * folds)
        starts = range(0, max(len(block), 1), step if block.on_host else max(len(block), 1))
        runs = (slice(start, start + starts.step) for start in starts)
        return reduce(
            operator.add, (cls._of_run(block.take(run), fold_of_row[run], folds) for run in runs)
        )

    @classmethod
    def _of_run(cls, block: Block, fold_of_row: Ints, folds: int) -> "FoldMoments":
        return cls(tuple(Moments.of(block.take(rows)) for rows in members(fold_of_row, folds)))

    @property
    def total(self) -> Moments:
        return reduce(operator.add, self.each)

    def without(self, fold: int) -> Moments:
        """The rows of every other fold. They are added up, since subtracting would lose digits."""
        return reduce(operator.add, self.each[:fold] + self.each[fold + 1 :])

    @property
    def finite(self) -> bool:
        return all(moments.finite for moments in self.each)

    def __add__(self, other: "FoldMoments") -> "FoldMoments":
        return FoldMoments(tuple(map(operator.add, self.each, other.each)))

    def recoded(self, columns: Ints, width: int) -> "FoldMoments":
        return FoldMoments(tuple(moments.recoded(columns, width) for moments in self.each))
