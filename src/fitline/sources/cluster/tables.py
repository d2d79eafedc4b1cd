"""The pieces of a table, and how a function is run over them on a cluster."""

import operator
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import accumulate
from typing import Any

from fitline.design.piece import Piece
from fitline.errors import FitlineError
from fitline.sources.cluster.parts import Files, Partitions
from fitline.sources.cluster.workers import Workers, stays_on_cluster
from fitline.sources.planned import HEAVY_CLUSTER_CELLS
from fitline.sources.rows import Result, Rows
from fitline.tables import Census, Kind, Reading, Table


def open_rows(data: Any, reading: Reading | None, client: Any) -> "ClusterRows":
    workers = Workers(client)
    opened = Partitions if hasattr(type(data), "__dask_graph__") else Files
    return ClusterRows(opened(data, reading, workers), workers)


class ClusterRows(Rows):
    on_cluster = True

    def __init__(self, parts: Files | Partitions, workers: Workers) -> None:
        super().__init__(parts.table)
        self.parts, self.workers = parts, workers

    @property
    def in_memory(self) -> bool:
        return False

    def pieces(self, kinds: dict[str, Kind], keep_input: bool = False) -> Iterator[Piece]:
        raise stays_on_cluster()

    def reduce(
        self,
        kinds: dict[str, Kind],
        function: Callable[[Piece], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        tables = self.parts.tables(list(kinds))
        lengths = self.parts.lengths(tables)
        heavy = sum(lengths) * len(kinds) >= HEAVY_CLUSTER_CELLS
        job = partial(_reduce_part, kinds, heavy, function, merge)
        parts = zip(tables, accumulate(lengths[:-1], initial=0), lengths, strict=True)
        return self.workers.reduce(job, merge, list(parts))

    def settle(self, wanted: dict[str, Any]) -> dict[str, Kind]:
        return self.table.settle(self.workers.reduce(*self.census_job(wanted)), wanted)

    def census_job(
        self, wanted: dict[str, Any]
    ) -> tuple[Callable[[Table], Census], Callable[[Census, Census], Census], list[tuple[Any]]]:
        """The arguments for `Workers` to take a census with. Any text may show a decimal mark."""
        parts = [(table,) for table in self.parts.tables([*wanted, *self.parts.text_columns])]
        return operator.methodcaller("census", wanted), operator.add, parts


def pieces_of(
    table: Table,
    kinds: dict[str, Kind],
    start: int = 0,
    heavy: bool = False,
    keep_input: bool = False,
) -> Iterator[Piece]:
    """One part's pieces. Dask's threads work on other parts, so these are not split further."""
    for batch in table.batches(kinds, keep_input):
        piece = Piece.of(batch, start, heavy=heavy)
        start += len(piece)
        yield piece


def _reduce_part(
    kinds: dict[str, Kind],
    heavy: bool,
    function: Callable[[Piece], Result],
    merge: Callable[[Result, Result], Result],
    table: Table,
    start: int,
    length: int,
) -> Result:
    def counted_pieces() -> Iterator[Piece]:
        read = 0
        for piece in pieces_of(table, kinds, start, heavy):
            read += len(piece)
            yield piece
        if read != length:
            raise FitlineError(
                f"A part of {table.name} had {length:,} rows, and now has {read:,}. The data must "
                "not change during a fit: persist a Dask frame that is random, or save it first."
            )

    return reduce(merge, map(function, counted_pieces()))
