"""The one way that numerical code reaches rows: a function of a block, and a merge."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, Protocol, Self, TypeVar

from fitline.numeric.arrays import Ints
from fitline.numeric.block import Block
from fitline.numeric.threads import ordered_map

Result = TypeVar("Result")


class Statistic(Protocol):
    """A result that can be gathered on the first pass, while labels are still being found."""

    @property
    def finite(self) -> bool:
        """False if the rows may have held NaN or infinity, which the source then looks for."""

    def __add__(self, other: Self) -> Self: ...

    def recoded(self, columns: Ints, width: int) -> Self:
        """Move augmented column j to `columns[j]`: columns that meet add up, and 0 discards."""


Summary = TypeVar("Summary", bound=Statistic)


class Source(ABC):
    intercept: bool = True
    counts: bool = False
    """Whether row weights count repeats, rather than precision."""
    in_memory: bool = True
    """Whether a pass is cheap, and the blocks may be held at once."""

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """The blocks in input order. Prefer `reduce`, which also runs on threads and clusters."""

    def reduce(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        """One pass. Blocks may be empty. Neighbours merge in input order, in any grouping."""
        return reduce(merge, ordered_map(function, self.blocks()))

    def map(self, change: Callable[[Block], Block]) -> "Source":
        """These rows, with each block changed on its way to a statistic."""
        return _Mapped(self, change)


class Blocks(Source):
    """Blocks that are already in memory."""

    def __init__(self, blocks: Sequence[Block], intercept: bool = True, counts: bool = False):
        self._blocks, self.intercept, self.counts = blocks, intercept, counts

    def blocks(self) -> Iterator[Block]:
        return iter(self._blocks)


class _Mapped(Source):
    def __init__(self, source: Source, change: Callable[[Block], Block]) -> None:
        self._source, self._change = source, change
        self.intercept, self.counts = source.intercept, source.counts
        self.in_memory = source.in_memory

    def blocks(self) -> Iterator[Block]:
        return map(self._change, self._source.blocks())

    def reduce(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        change = self._change  # So that the closure can travel without the source.
        return self._source.reduce(lambda block: function(change(block)), merge)


def add_each(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    """A merge for tuples of sums."""
    return tuple(map(operator.add, first, second))
