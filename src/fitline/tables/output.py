"""Writes predictions as CSV, TSV, Parquet or a workbook: streamed, and whole or not at all."""

import datetime
import gzip
import math
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from fitline.atomic import replacing
from fitline.errors import FitlineError, require
from fitline.tables.cells.convert import unnamed
from fitline.tables.cells.tally import decimal_marks

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767

_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}
_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^\s*[-+][$€£¥₩]?[0-9.,\s]*([eE][-+]?[0-9]+)?[%€]?\s*$"


def write_table(
    path: str | os.PathLike[str], frames: Iterable[pl.DataFrame], inputs: Sequence[Path] = ()
) -> int:
    """Write frames of one schema in the format that the suffix names, and count their rows.

    The path "-" means CSV on standard output.
    """
    rows = 0

    def counting() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for frame in frames:
            rows += frame.height
            yield frame

    if os.fspath(path) == "-":
        for text in _delimited(counting(), ","):
            _print(text)
        return rows
    target = Path(path).expanduser()
    if target.is_file() and any(each.exists() and target.samefile(each) for each in inputs):
        raise FitlineError(f"{path} is also the input. Write to another file.")
    name = target.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in _SEPARATORS and not name.endswith((".parquet", ".xlsx")):
        raise FitlineError(f"Cannot write {path}. End its name in .csv, .tsv, .parquet or .xlsx.")
    with replacing(path) as scratch, scratch.open("wb") as file:
        if suffix == ".parquet":
            _write_parquet(file, counting())
        elif suffix == ".xlsx":
            _write_workbook(file, counting())
        else:
            for text in _delimited(counting(), _SEPARATORS[suffix]):
                file.write(gzip.compress(text, 6) if name.endswith(".gz") else text)
    return rows


def _print(text: bytes) -> None:
    """As UTF-8 whatever the locale, unless standard output takes only text, as in a notebook."""
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
    else:
        sys.stdout.write(text.decode())


def _flat(column: pl.Series) -> pl.Series:
    """The column in a type that a cell can hold."""
    column = unnamed(column)
    if column.dtype.is_nested() or isinstance(column.dtype, pl.Object | pl.Binary | pl.Duration):
        cells = [None if value is None else str(value) for value in column.to_list()]
        return pl.Series(column.name, cells, dtype=pl.String)
    return column.cast(pl.String) if isinstance(column.dtype, pl.Categorical | pl.Enum) else column


def _defused(column: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running text as a formula. Numbers need none."""
    if column.dtype != pl.String or not (risky := column.str.contains(_FORMULA)).any():
        return column
    risky = (risky & ~column.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + column).zip_with(risky, column)


def _delimited(frames: Iterable[pl.DataFrame], separator: str) -> Iterator[bytes]:
    for number, frame in enumerate(frames):
        if not number:
            names = _defused(pl.Series(frame.columns, dtype=pl.String)).to_frame().transpose()
            yield names.write_csv(separator=separator, include_header=False).encode()
        cells = pl.DataFrame(
            {str(index): _defused(_flat(column)) for index, column in enumerate(frame)}
        )
        yield cells.write_csv(separator=separator, include_header=False).encode()


def _write_parquet(file: IO[bytes], frames: Iterable[pl.DataFrame]) -> None:
    """Polars cannot append to Parquet, so the frames wait on disk and are streamed from there."""
    with tempfile.TemporaryDirectory(prefix="fitline-") as folder:
        try:
            parts = []
            for index, frame in enumerate(frames):
                parts.append(Path(folder, f"{index}.parquet"))
                frame.write_parquet(parts[-1], compression="lz4", statistics=False)
            whole = pl.scan_parquet(parts, glob=False) if parts else pl.LazyFrame()
            whole.sink_parquet(file)
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error).partition("\n")[0]) from error


def _write_workbook(file: IO[bytes], frames: Iterable[pl.DataFrame]) -> None:
    xlsxwriter = require("xlsxwriter", "excel")
    with tempfile.TemporaryDirectory(prefix="fitline-", ignore_cleanup_errors=True) as folder:
        options = {"constant_memory": True, "remove_timezone": True, "tmpdir": folder}
        book = xlsxwriter.Workbook(file, options)
        sheet = book.add_worksheet()
        formats = {
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
        }
        try:
            for row, values in enumerate(_sheet_rows(frames)):
                for column, value in enumerate(values):
                    if isinstance(value, str):
                        _check_limit(len(value), EXCEL_CHARACTERS, "characters in a cell")
                        sheet.write_string(row, column, value)
                    elif value is not None:
                        sheet.write(row, column, value, formats.get(type(value)))
            book.close()
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise OSError(str(error)) from error


def _sheet_rows(frames: Iterable[pl.DataFrame]) -> Iterator[Iterable[Any]]:
    rows = 1
    for index, frame in enumerate(frames):
        rows += frame.height
        _check_limit(rows, EXCEL_ROWS, "rows")
        _check_limit(frame.width, EXCEL_COLUMNS, "columns")
        body = zip(*map(_sheet_cells, frame), strict=True)
        yield from chain([] if index else [frame.columns], body)


def _sheet_cells(column: pl.Series) -> list[Any]:
    """Text that spells a number becomes one, unless digits would be lost, as from 007."""
    column = _flat(column)
    cells = column.to_list()
    if column.dtype == pl.String:
        plain = column.str.contains(r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$")
        if "." not in decimal_marks(column):
            plain &= ~column.str.contains(".", literal=True)  # 1.234 may hold thousands.
        return [
            float(cell) if is_plain else cell for cell, is_plain in zip(cells, plain, strict=True)
        ]
    if column.dtype.is_float():
        return [x if x is None or math.isfinite(x) else None if x != x else str(x) for x in cells]
    if column.dtype.is_integer():
        return [str(x) if x is not None and abs(x) >= 10**15 else x for x in cells]
    return cells


def _check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise FitlineError(
            f"A workbook holds at most {limit:,} {what}. Write to .csv or .parquet instead."
        )
