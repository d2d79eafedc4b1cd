"""Predictions that are made by a cluster's workers, and stay with them."""

import operator
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fitline.api import predicting
from fitline.errors import FitlineError, warn
from fitline.inference.fitted import Fitted
from fitline.inference.ranges import Interval
from fitline.sources.cluster import ClusterRows, open_rows
from fitline.sources.cluster.arrays import by_rows
from fitline.sources.cluster.parts import open_partition
from fitline.sources.cluster.tables import pieces_of
from fitline.sources.cluster.workers import unwrapped
from fitline.sources.opening import is_table
from fitline.sources.rows import Rows
from fitline.tables import Census, Kind, Reading, Table, write_table

_SUFFIXES = (".parquet", ".csv", ".tsv")
_RANGE_TYPES = {"prediction": float, "lower": float, "upper": float, "note": "string"}


def predict(
    fitted: Fitted, data: Any, interval: Interval | None, reading: Reading | None = None
) -> Any:
    """A lazy Dask array or series of predictions or, with ranges, a lazy frame."""
    if is_table(data):
        return _for_frame(fitted, data, interval, reading)
    matrix = by_rows(data)
    predicting.features_matrix(fitted.plan, np.empty((0, matrix.shape[1])))
    on_chunk = partial(_for_chunk, fitted, interval)
    if interval is None:
        return matrix.map_blocks(on_chunk, drop_axis=1, meta=np.empty(0))
    from dask import dataframe, delayed

    parts = map(delayed(on_chunk, name="predict", pure=False), matrix.to_delayed().ravel())
    return dataframe.from_delayed(list(parts), meta=_no_predictions(interval))


def _for_chunk(fitted: Fitted, interval: Interval | None, chunk: Any) -> Any:
    values = predicting.predict(fitted, chunk, interval, None)
    return values if interval is None else _in_pandas(values, None)


def _for_frame(
    fitted: Fitted, frame: Any, interval: Interval | None, reading: Reading | None
) -> Any:
    rows = open_rows(frame, reading, None)
    names, wanted = predicting.columns_to_read(fitted.plan, rows)
    census = None
    if any(name in rows.parts.text_columns for name in wanted):
        # What 1,234 or NA means depends on the whole column, never on its partition.
        census = rows.workers.plan(*rows.census_job(wanted))
    decimal = None if reading is None else reading.decimal
    on_partition = partial(_for_partition, fitted, interval, names, wanted, decimal)
    needed = frame[[key for key in frame.columns if str(key) in wanted]]
    return needed.map_partitions(
        on_partition, census, meta=_no_predictions(interval), enforce_metadata=False
    )


def _for_partition(
    fitted: Fitted,
    interval: Interval | None,
    names: dict[str, str],
    wanted: dict[str, Any],
    decimal: str | None,
    frame: Any,
    census: Census | None,
    partition_info: dict[str, Any] | None = None,
) -> Any:
    table = open_partition(decimal, frame, partition_info["number"] if partition_info else 0)

    def job(kinds: dict[str, Kind]) -> predicting.Predicted:
        (piece,) = pieces_of(table, kinds)
        rows = predicting.NewRows.of_piece(fitted.plan, piece, names)
        return predicting.predict_rows(fitted, interval, rows)

    if census is None:
        found = Rows(table).with_kinds(wanted, job)
    else:
        found = job(table.settle(unwrapped(census), wanted))
    warn(predicting.failure_notes(found.failures))
    return _in_pandas(found.values, frame.index)


def _in_pandas(values: Any, index: Any) -> Any:
    import pandas as pd

    if isinstance(values, np.ndarray):
        return pd.Series(values, index, name="prediction")
    columns = {column.name: column.to_numpy() for column in values}
    return pd.DataFrame(columns, index).astype(_RANGE_TYPES)


def _no_predictions(interval: Interval | None) -> Any:
    return _in_pandas(
        np.empty(0) if interval is None else pl.DataFrame(schema=list(_RANGE_TYPES)), None
    )


def write(fitted: Fitted, rows: Rows, interval: Interval, path: str | os.PathLike[str]) -> None:
    """Make `path` a folder, with a file for each part. It appears whole or not at all."""
    assert isinstance(rows, ClusterRows)
    interval.check(fitted)
    folder = _new_folder(path)
    scratch = folder.with_name(f".{os.urandom(6).hex()}{folder.suffix}")
    names, wanted = predicting.columns_to_read(fitted.plan, rows)
    tables = rows.parts.tables(None)
    digits = len(str(len(tables) - 1))
    files = [scratch / f"part-{number:0{digits}}{folder.suffix}" for number in range(len(tables))]

    def job(kinds: dict[str, Kind]) -> Counter[str]:
        on_part = partial(_write_part, fitted, interval, names, kinds)
        return rows.workers.reduce(on_part, operator.add, list(zip(tables, files, strict=True)))

    try:
        scratch.mkdir()
        failures = rows.with_kinds(wanted, job)
        for unfinished in set(scratch.iterdir()).difference(files):  # From a worker that died.
            unfinished.unlink()
        scratch.replace(folder)
    except OSError as error:
        raise FitlineError(
            f"Cannot write {path}: {error.strerror or error}. Check the folder and its permissions."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    warn(predicting.failure_notes(failures))


def _new_folder(path: str | os.PathLike[str]) -> Path:
    folder = Path(path).expanduser().absolute()
    if folder.suffix.lower() not in _SUFFIXES:
        raise FitlineError(
            "On a cluster the workers write the predictions, into a new folder that they all "
            "reach. Give its name (-o), ending in .parquet, .csv or .tsv."
        )
    if folder.exists():
        raise FitlineError(
            f"{path} exists, and a cluster writes a new folder. Remove it, or choose another name."
        )
    return folder


def _write_part(
    fitted: Fitted,
    interval: Interval,
    names: dict[str, str],
    kinds: dict[str, Kind],
    table: Table,
    file: Path,
) -> Counter[str]:
    failures: Counter[str] = Counter()

    def frames() -> Iterator[pl.DataFrame]:
        for piece in pieces_of(table, kinds, keep_input=True):
            found = predicting.annotated(fitted, interval, names, piece)
            failures.update(found.failures)
            yield found.values

    write_table(file, frames())
    return failures
