"""The one pass of a penalised fit: the rows while they are fewer than the columns, then sums."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate

import numpy as np

from fitline.errors import FitlineError
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import Block
from fitline.numeric.folds import FoldMoments, assign
from fitline.numeric.moments import typical_row
from fitline.numeric.sampling import Sample
from fitline.solvers.penalised.parts import Listed, Part, Summed
from fitline.solvers.penalised.penalties import ElasticNet

_MOST_SUMS = 2**28  # 2 GB of cross-products, over all the folds.


class Gathered(ABC):
    """A first-pass statistic from which any fold, and the rest without it, can be had."""

    @property
    @abstractmethod
    def finite(self) -> bool: ...

    @abstractmethod
    def __add__(self, other: "Gathered") -> "Gathered": ...

    @abstractmethod
    def recoded(self, columns: Ints, width: int) -> "Gathered": ...

    @abstractmethod
    def summed(self) -> "KeptSums": ...

    @abstractmethod
    def sampled(self) -> Block:
        """A bounded number of the rows."""

    @abstractmethod
    def extremes(self) -> tuple[Floats, Floats]:
        """The least and greatest of each number column and of the target."""

    @abstractmethod
    def whole(self) -> Part: ...

    @abstractmethod
    def splits(self) -> Iterator[tuple[int, Part, Part]]:
        """Each fold that has rows, and not all of them: its number, the other rows, its own."""


def gather(penalty: ElasticNet, block: Block) -> Gathered:
    if len(block) <= block.width:
        return KeptRows(penalty, block.detached())
    return KeptSums.of(penalty, block)


def fold_of_row(penalty: ElasticNet, block: Block) -> Ints:
    return assign(block.positions(), penalty.folds, penalty.seed)


@dataclass(frozen=True)
class KeptSums(Gathered):
    folds: FoldMoments
    sample: Sample

    @classmethod
    def of(cls, penalty: ElasticNet, block: Block) -> "KeptSums":
        if (sums := penalty.folds * block.width**2) > _MOST_SUMS:
            raise FitlineError(
                f"{penalty.folds} folds of {block.width:,} columns need {sums * 8e-9:.1f} GB for "
                "each thread. Use fewer features, or fewer folds, as in Lasso(folds=3)."
            )
        folds = FoldMoments.of(block, fold_of_row(penalty, block), penalty.folds)
        return cls(folds, Sample.of(block))

    @property
    def finite(self) -> bool:
        return self.folds.finite

    def __add__(self, other: Gathered) -> Gathered:
        other = other.summed()
        return KeptSums(self.folds + other.folds, self.sample + other.sample)

    def recoded(self, columns: Ints, width: int) -> "KeptSums":
        return KeptSums(self.folds.recoded(columns, width), self.sample.recoded(columns, width))

    def summed(self) -> "KeptSums":
        return self

    def sampled(self) -> Block:
        return self.sample.block

    def extremes(self) -> tuple[Floats, Floats]:
        used = [moments for moments in self.folds.each if moments.count]
        return np.min([m.low for m in used], axis=0), np.max([m.high for m in used], axis=0)

    def whole(self) -> Part:
        return Summed(self.folds.total)

    def splits(self) -> Iterator[tuple[int, Part, Part]]:
        used = {fold: moments for fold, moments in enumerate(self.folds.each) if moments.count}
        if len(used) < 2:
            return
        # Running sums from both ends give every complement in a few additions each.
        later = list(accumulate(list(used.values())[:0:-1]))
        earlier: list = []
        for fold, moments in used.items():
            others = earlier + ([later.pop()] if later else [])
            yield fold, Summed(reduce(operator.add, others)), Summed(moments)
            earlier = [reduce(operator.add, [*earlier, moments])]


@dataclass(frozen=True)
class KeptRows(Gathered):
    penalty: ElasticNet
    block: Block

    @property
    def finite(self) -> bool:
        values = [term.values for term in self.block.coded if term.values is not None]
        return all(np.isfinite(cells).all() for cells in (*self.block.dense, self.block.y, *values))

    def __add__(self, other: Gathered) -> Gathered:
        if isinstance(other, KeptRows):
            return gather(self.penalty, Block.stack([self.block, other.block]))
        return self.summed() + other

    def recoded(self, columns: Ints, width: int) -> "KeptRows":
        return KeptRows(self.penalty, self.block.recoded(columns, width))

    def summed(self) -> KeptSums:
        return KeptSums.of(self.penalty, self.block)

    def sampled(self) -> Block:
        return self.block

    def extremes(self) -> tuple[Floats, Floats]:
        block, at = self.block, self.block.tile_at()[1:] - 1
        low, high = (
            np.bincount(at, np.append(end(block.dense[0], axis=0), end(block.y)))
            for end in (np.min, np.max)
        )
        return low.astype(np.float64), high.astype(np.float64)

    def whole(self) -> Part:
        return self._part(np.arange(len(self.block)))

    def splits(self) -> Iterator[tuple[int, Part, Part]]:
        folds = fold_of_row(self.penalty, self.block)
        for fold in np.unique(folds) if np.ptp(folds) else ():
            others, own = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            yield int(fold), self._part(others), self._part(own)

    @cached_property
    def _shifted(self) -> tuple[Floats, Floats]:
        shift = typical_row(self.block)[1:]
        return np.column_stack((self.block.matrix()[:, 1:], self.block.y)) - shift, shift

    def _part(self, rows: Ints) -> Part:
        (cells, shift), weights = self._shifted, self.block.weights
        return Listed(cells[rows], shift, np.ones(len(rows)) if weights is None else weights[rows])
