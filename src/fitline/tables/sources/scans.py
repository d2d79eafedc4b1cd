"""Tables that Polars streams by itself: Parquet, Arrow IPC, JSON Lines and lazy frames."""

import codecs
import glob
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl

from fitline.errors import FitlineError
from fitline.tables.records import Batch, Places
from fitline.tables.sources.source import HEAD_ROWS, Plain, Source, saved_indexes

_BATCH_CELLS = 1_500_000


def _without_mark(path: Path) -> bytes:
    return path.read_bytes().removeprefix(codecs.BOM_UTF8)


def _json(path: Path) -> str | bytes:
    """Polars cannot scan past the byte-order mark that Windows tools write."""
    with path.open("rb") as file:
        return _without_mark(path) if file.read(3) == codecs.BOM_UTF8 else glob.escape(str(path))


_SCANNERS: dict[str, Callable[[Path], pl.LazyFrame]] = {
    "Parquet": lambda path: pl.scan_parquet(path, glob=False, hive_partitioning=False),
    "Arrow IPC": lambda path: pl.scan_ipc(path, glob=False, hive_partitioning=False),
    "an Arrow stream": lambda path: pl.read_ipc_stream(path.read_bytes()).lazy(),
    # Every line has a say in the types, so that a late decimal is not cut to a whole number.
    "JSON Lines": lambda path: pl.scan_ndjson(_json(path), infer_schema_length=None),
    "JSON": lambda path: pl.read_json(_without_mark(path), infer_schema_length=None).lazy(),
}


class Scan(Source):
    def __init__(self, data: Path | pl.LazyFrame, name: str, format: str) -> None:
        self._data, self.name, self._format = data, name, format
        with self._reading():
            self._schema = self._lazy.collect_schema()
        self.names = self._schema.names()
        self.row_numbers = saved_indexes(self.names)

    @cached_property
    def _lazy(self) -> pl.LazyFrame:
        return _SCANNERS[self._format](self._data) if isinstance(self._data, Path) else self._data

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_lazy"}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            reason = str(error).partition("\n")[0][:200]
            raise FitlineError(
                f"Cannot read {self.name} as {self._format}: {reason}. "
                "Check that it is whole, or save it again."
            ) from error

    @cached_property
    def rows_estimate(self) -> int:
        if not isinstance(self._data, Path):
            return _BATCH_CELLS  # Counting a lazy frame's rows would run its whole query.
        with self._reading():
            return self._lazy.select(pl.len()).collect().item()

    @cached_property
    def _first_text(self) -> pl.DataFrame:
        with self._reading():
            return self._lazy.select(pl.col(pl.String)).head(HEAD_ROWS).collect()

    def count_rows(self) -> int:
        return self.rows_estimate if isinstance(self._data, Path) else super().count_rows()

    def head(self, name: str) -> pl.Series:
        if self._schema[name] == pl.String:
            return self._first_text.get_column(name)
        return pl.Series(name, dtype=self._schema[name])  # Its dtype says all that a guess needs.

    def blocks(self, columns: Sequence[str], plain: Plain) -> Iterator[Batch]:
        position = {name: index for index, name in enumerate(self.names)}
        # In any order but the file's, Polars would hold twice as many batches in its queues.
        query = self._lazy.select(pl.nth(sorted(position[name] for name in columns) or [0]))
        file = self.name if isinstance(self._data, Path) else None
        total, done = max(self.rows_estimate, 1), 0
        # Row groups as they stand need no copy to join them, unless they are very wide.
        size = None if len(columns) <= 32 else _BATCH_CELLS // len(columns)
        with self._reading():
            for frame in query.collect_batches(chunk_size=size):
                places = Places(file, first=done + 1)
                done += frame.height
                yield Batch(frame, None, places, (), min(done / total, 1.0))
            if not done:
                yield Batch(query.collect_schema().to_frame(), None, Places(file), (), 1.0)
