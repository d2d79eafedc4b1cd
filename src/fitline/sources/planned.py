"""A source that knows its columns' names, and learns its plan on the first pass."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from fitline.design.plan import Plan
from fitline.design.tally import Tally
from fitline.design.training import RowRules
from fitline.numeric import threads
from fitline.numeric.arrays import Ints
from fitline.numeric.block import Block
from fitline.numeric.source import Source, Summary

HEAVY_CELLS = 2**18  # In memory, from here on, compiled kernels pay.
HEAVY_CLUSTER_CELLS = 2**24  # There, each worker must load them.
_THREADED_CELLS = 2**20
_MOST_CELLS = 2**25  # Keeps each task short, so that Ctrl-C is prompt and copies are small.


class PlannedSource(Source):
    """`plan`, `tally` and the notes are final once `first_pass` has run. It must run first."""

    plan: Plan
    tally: Tally
    rules: RowRules
    on_host: bool = True
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @abstractmethod
    def first_pass(self, statistic: Callable[[Block], Summary]) -> Summary:
        """Check the rows and find the levels, gathering a statistic on the way."""

    def where(self, position: int) -> str:
        """A row's place in words, such as "line 12 of houses.csv"."""
        return self.tally.where(position)


@dataclass(frozen=True)
class Nothing:
    """The statistic for a first pass that only checks the rows and finds the levels."""

    finite: bool = False

    @classmethod
    def of(cls, block: Block) -> "Nothing":
        return cls()

    def __add__(self, other: "Nothing") -> "Nothing":
        return self

    def recoded(self, columns: Ints, width: int) -> "Nothing":
        return self


def shares(rows: int, columns: int) -> list[range]:
    """Rows in memory cut into equal runs, the same number for each thread."""
    cells = rows * columns
    if cells < _THREADED_CELLS:
        return [range(rows)]
    workers = threads.count()
    tasks = -(-cells // (_MOST_CELLS * workers)) * workers
    size = -(-rows // max(1, min(tasks, rows // columns)))
    return [range(start, min(start + size, rows)) for start in range(0, rows, size)]
