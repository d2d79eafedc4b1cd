"""Seeded choices of rows that depend only on a row's position in the whole input."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import Block

SAMPLE_ROWS = 4096
_SAMPLE_CELLS = 2**18
_PAGE = 2**14


def uniform(positions: Ints, seed: int = 0) -> Floats:
    """A number in [0, 1) for each position (the SplitMix64 hash)."""
    state = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state += np.uint64((seed + 1) * 0xD1342543DE82EF95 % 2**64)
    for bits, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(bits)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    return (state >> np.uint64(11)) * 2.0**-53


def chosen(rows: range | Ints, share: float) -> Ints:
    """The indices of a random `share` of `rows`. A smaller share picks a subset of a larger.

    Each page of positions is ranked by one fixed shuffle, rotated by the page's hash. So the
    rows of low rank can be listed without visiting the others.
    """
    if share >= 1 or not len(rows):
        return np.arange(len(rows))
    first, stop = int(rows[0]), int(rows[-1]) + 1
    pages = np.arange(first // _PAGE, (stop - 1) // _PAGE + 1)
    rotation, tie_break = np.divmod(uniform(pages) * _PAGE, 1.0)
    rotation, (order, ranks) = rotation.astype(np.int64), _shuffle()
    wanted = np.ceil(share * _PAGE - tie_break)  # Of each page's rows.
    if len(rows) < 4 * share * (stop - first):  # So few that each can be looked up.
        positions = np.asarray(rows)
        page = positions // _PAGE - pages[0]
        return np.flatnonzero(ranks[(positions - rotation[page]) & (_PAGE - 1)] < wanted[page])
    order = order[: int(share * _PAGE) + 1]
    positions = ((order + rotation[:, None]) & (_PAGE - 1)) + _PAGE * pages[:, None]
    positions[wanted < len(order), -1] = -1
    positions = np.sort(positions, axis=None)
    positions = positions[slice(*positions.searchsorted((first, stop)))]
    if len(rows) == stop - first:
        return positions - first
    rows = np.asarray(rows)
    found = np.searchsorted(rows, positions)
    return found[rows[found] == positions]


@cache
def _shuffle() -> tuple[Ints, Ints]:
    """A page's places in order of rank, and the rank of each place."""
    order = np.argsort(uniform(np.arange(_PAGE), seed=1))
    return order, np.argsort(order)


@dataclass(frozen=True)
class Sample:
    """About `size` random rows out of `count`, the same however the rows were split."""

    block: Block
    count: int
    size: int
    slack: int = 1
    """Up to this many times `size`, every row is kept."""

    @classmethod
    def of(cls, block: Block, size: int | None = None) -> "Sample":
        """Without a size: fewer rows of wide data, and all where choosing would cost more."""
        slack = 1 if size else 3
        size = size or min(max(_SAMPLE_CELLS // (len(block.dense_at) + 1), 512), SAMPLE_ROWS)
        return cls(_thinned(block, len(block), size, slack).detached(), len(block), size, slack)

    @property
    def is_everything(self) -> bool:
        return len(self.block) == self.count

    def __add__(self, other: "Sample") -> "Sample":
        count = self.count + other.count
        both = _thinned(Block.stack([self.block, other.block]), count, self.size, self.slack)
        return Sample(both, count, self.size, self.slack)

    def recoded(self, columns: Ints, width: int) -> "Sample":
        return replace(self, block=self.block.recoded(columns, width))


def _thinned(block: Block, count: int, size: int, slack: int) -> Block:
    return block if count <= slack * size else block.take(chosen(block.rows, size / count))
