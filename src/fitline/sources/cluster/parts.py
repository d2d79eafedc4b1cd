"""The parts of a table on a cluster, and how a worker opens one: a file, or a frame's partition."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from typing import Any

from fitline.errors import FitlineError
from fitline.sources.cluster.workers import Workers
from fitline.tables import Batch, Places, Reading, Table, open_table
from fitline.tables.sources.frames import Frame
from fitline.tables.sources.source import HEAD_ROWS, Plain


class Files:
    """The client reads each file's first lines. Its rows are read by one worker."""

    def __init__(self, data: Any, reading: Reading | None, workers: Workers) -> None:
        self.table, self._workers = open_table(data, reading), workers
        self.text_columns: list[str] = []  # A worker has the whole file, so none need naming.
        self._parts = self.table.parts()
        if len(self.table.paths) < len(self._parts):
            raise FitlineError(
                "A cluster reads files or a Dask frame, but this data is on this machine only. "
                "Leave out the client, or save the data as files that the workers can read."
            )

    def tables(self, columns: Sequence[str] | None) -> list[Any]:
        return self._parts

    def lengths(self, tables: list[Any]) -> list[int]:
        return self._lengths

    @cached_property
    def _lengths(self) -> list[int]:
        return self._workers.reduce(_count_rows, operator.add, [(part,) for part in self._parts])


def _count_rows(table: Table) -> list[int]:
    return [table.count_rows()]


class Partitions:
    """The client sees the frame's types, and the first cells of its text columns."""

    def __init__(self, frame: Any, reading: Reading | None, workers: Workers) -> None:
        if not hasattr(type(frame), "columns") or frame.ndim != 2:
            raise FitlineError("A formula needs named columns. Give a Dask DataFrame.")
        open_table(frame._meta, reading)  # Refuses what no frame may have.
        self._frame, self._workers = frame, workers
        self._keys = {str(key): key for key in frame.columns}
        self.decimal = None if reading is None else reading.decimal
        self.text_columns = [
            str(key)
            for key, dtype in frame.dtypes.items()
            if dtype.kind in "OUST" and dtype.name != "category"
        ]
        self.table = Table([Frame(list(frame.columns), 0, self._head)], "the data", self.decimal)
        self._lengths: list[int] = []

    def _head(self, key: Any) -> Any:
        return (self._text_head if str(key) in self.text_columns else self._frame._meta)[key]

    @cached_property
    def _text_head(self) -> Any:
        first = self._delayed(self.text_columns)[0]
        return self._workers.reduce(
            lambda frame: [frame.head(HEAD_ROWS)], operator.add, [(first,)]
        )[0]

    def tables(self, columns: Sequence[str] | None) -> list[Any]:
        """A delayed table for each partition, with these columns or all of them."""
        from dask import delayed

        opened = delayed(partial(open_partition, self.decimal), name="open-partition", pure=False)
        return list(map(opened, self._delayed(columns), count()))

    def lengths(self, tables: list[Any]) -> list[int]:
        if len(self._lengths) != len(tables):
            # With no column to read, Parquet answers from its footers.
            bare = self._delayed([])
            parts = [(part,) for part in (bare if len(bare) == len(tables) else tables)]
            self._lengths = self._workers.reduce(_length, operator.add, parts)
        return self._lengths

    def _delayed(self, columns: Sequence[str] | None) -> list[Any]:
        from dask import config

        frame = self._frame
        if columns is not None:
            frame = frame[[self._keys[name] for name in dict.fromkeys(columns)]]
        # Tuning would join partitions differently for each choice of columns.
        with config.set({"optimization.tune.active": False}):
            return frame.to_delayed()


def _length(part: Any) -> list[int]:
    return [part.rows_estimate if isinstance(part, Table) else len(part)]


def open_partition(decimal: str | None, frame: Any, number: int) -> Table:
    return Table([_Partition(frame, number)], "the data", decimal)


class _Partition(Frame):
    """A pandas frame whose messages say which partition it is, as Dask numbers them."""

    def __init__(self, frame: Any, number: int) -> None:
        super().__init__(list(frame.columns), len(frame), frame.__getitem__)
        self._places = Places(f"partition {number}")

    def blocks(self, columns: Sequence[str], plain: Plain) -> Iterator[Batch]:
        return (replace(batch, places=self._places) for batch in super().blocks(columns, plain))
