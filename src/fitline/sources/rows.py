"""The pieces of a table, and how a function is run over them on this machine."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, TypeVar

from fitline.design.piece import Piece
from fitline.numeric.threads import ordered_map
from fitline.sources.planned import HEAVY_CELLS, shares
from fitline.tables import Batch, Kind, Misguessed, Table

Result = TypeVar("Result")


class Rows:
    """A cluster's rows override `pieces`, `reduce` and `settle`."""

    on_cluster = False

    def __init__(self, table: Table) -> None:
        self.table = table

    @property
    def in_memory(self) -> bool:
        return not self.table.streamed

    def pieces(self, kinds: dict[str, Kind], keep_input: bool = False) -> Iterator[Piece]:
        """At least one piece, in input order."""
        # A pass over a file is spent on reading: Numba would add 110 MB, and gain little.
        start, heavy = 0, self.in_memory and self.table.rows_estimate * len(kinds) >= HEAVY_CELLS
        batches = self.table.batches(kinds, keep_input)
        for batch in batches if self.in_memory else _with_progress(batches, self.table.name):
            count = (batch.frame if batch.input is None else batch.input).height
            for run in shares(count, max(len(kinds), 1)) if self.in_memory else [range(count)]:
                yield Piece.of(batch, start, run, heavy)
            start += count

    def reduce(
        self,
        kinds: dict[str, Kind],
        function: Callable[[Piece], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        return reduce(merge, ordered_map(function, self.pieces(kinds)))

    def settle(self, wanted: dict[str, Any]) -> dict[str, Kind]:
        """How each column is read, judged from all of its cells."""
        return self.table.settle(self.table.census(wanted), wanted)

    def with_kinds(
        self, wanted: dict[str, Any], job: Callable[[dict[str, Kind]], Result]
    ) -> Result:
        """Run `job` on what the first rows suggest, and again if later rows disagree."""
        try:
            return job(self.table.guess(wanted))
        except Misguessed:
            return job(self.settle(wanted))


def _with_progress(batches: Iterable[Batch], name: str) -> Iterator[Batch]:
    if sys.stderr is None or not sys.stderr.isatty():
        yield from batches
        return
    from tqdm import tqdm

    layout = "{desc} {bar} {percentage:3.0f}% {remaining} left"
    with tqdm(desc=f"Reading {name}", total=1.0, delay=1, leave=False, bar_format=layout) as bar:
        for batch in batches:
            bar.update(min(batch.progress, 1.0) - bar.n)
            yield batch
