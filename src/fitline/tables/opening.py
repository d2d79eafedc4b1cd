"""Finds the source for whatever the user gave: paths, patterns, standard input or a frame."""

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import polars as pl

from fitline.errors import FitlineError, nearest
from fitline.tables.cells.convert import from_text
from fitline.tables.cells.numbers import is_currency
from fitline.tables.cells.tally import sort_of, tally
from fitline.tables.cells.verdict import Context, choose, suits
from fitline.tables.records import Reading, option, quoted
from fitline.tables.sources.decoding import opened
from fitline.tables.sources.delimited import Delimited
from fitline.tables.sources.frames import frame_source
from fitline.tables.sources.scans import Scan
from fitline.tables.sources.source import Source
from fitline.tables.sources.workbook import Workbook
from fitline.tables.table import Table

_TEXT, _WORKBOOK = "text", "a workbook"
# By content, since a pipe has no suffix and many an .xls file is text.
_SIGNATURES = {
    rb"PAR1[\x00-\x1f]": "Parquet",
    rb"ARROW1\x00": "Arrow IPC",
    rb"\xff\xff\xff\xff": "an Arrow stream",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": _WORKBOOK,
    rb'(\xef\xbb\xbf)?\s*\{\s*"': "JSON Lines",
    rb"(\xef\xbb\xbf)?\s*\[\s*\{": "JSON",
}
_OPTIONS = {_TEXT: {"encoding", "separator", "header"}, _WORKBOOK: {"header", "sheet"}}
_DEFAULTS = Reading()


def open_table(data: Any, reading: Reading | None = None) -> Table:
    """The table in a file, several files, standard input ("-"), a frame or a dict."""
    reading = _DEFAULTS if reading is None else reading
    if not isinstance(reading, Reading):
        raise FitlineError(f'reading takes a Reading, as in Reading(decimal=","), not {reading!r}.')
    if isinstance(data, Table):
        _check_options(reading, "an open table", "The data")
        return data
    given = data if isinstance(data, list | tuple) else [data]
    if given and all(isinstance(each, str | os.PathLike) for each in given):
        paths = [path for each in given for path in _expand(os.fsdecode(each))]
        sources = [_file_source(path, reading, alone=len(paths) == 1) for path in paths]
    else:
        _check_options(reading, "a frame", "The data")
        lazy = isinstance(data, pl.LazyFrame)
        sources = [Scan(data, "the data", "a lazy frame") if lazy else frame_source(data)]
    name = sources[0].name + (f" and {len(sources) - 1:,} more" if len(sources) > 1 else "")
    if not sources[0].names:
        raise FitlineError(f"There are no columns in {name}. Check that it is the right table.")
    return Table(sources, name, reading.decimal)


def _check_options(reading: Reading, format: str, name: str) -> None:
    for field in () if reading is _DEFAULTS else ("encoding", "separator", "header", "sheet"):
        if getattr(reading, field) is not None and field not in _OPTIONS.get(format, ()):
            raise FitlineError(f"{name} is {format}, so leave out {option(field)}.")


def _expand(given: str) -> list[str]:
    """A file of this very name comes before a pattern, so `data [1].csv` is itself."""
    path = os.path.expanduser(given)
    if os.path.isdir(path):
        example = os.path.join(given, "*.csv")
        raise FitlineError(f"{given} is a folder. Give a file, or a pattern such as '{example}'.")
    if given == "-" or os.path.exists(path):
        return [path]
    if "\0" not in path and (
        found := sorted(filter(os.path.isfile, glob.glob(path, recursive=True)))
    ):
        return found
    if "://" in given:
        raise FitlineError(f"{given} is a web address. Download the file and give its path.")
    folder, name = os.path.split(path)
    try:
        close = nearest(name, os.listdir(folder or "."))
    except (OSError, ValueError):
        close = None
    hint = f"Did you mean '{os.path.join(folder, close)}'?" if close else "Check the path."
    raise FitlineError(f"There is no file {quoted(given, 200)}. {hint}")


def _file_source(given: str, reading: Reading, alone: bool) -> Source:
    if given != "-" and os.path.isfile(given):
        source = _by_format(Path(given).absolute(), Path(given).name if alone else given, reading)
        source.path = Path(given)
        return source
    # A pipe can be read only once, and a fit may need a second pass.
    name = "standard input" if given == "-" else given
    if given == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise FitlineError("Nothing is piped to standard input. Pipe a table in, or give a file.")
    handle, spool = tempfile.mkstemp(prefix="fitline-")
    try:
        with open(handle, "wb") as copy, _stream(given) as stream:
            shutil.copyfileobj(stream, copy)
        source = _by_format(Path(spool), name, reading)
    except BaseException as error:
        os.unlink(spool)
        if isinstance(error, OSError):
            raise FitlineError(
                f"Cannot copy {name} to a temporary file: {error.strerror}. "
                "Set TMPDIR to a folder with room for it."
            ) from error
        raise
    weakref.finalize(source, Path(spool).unlink, missing_ok=True)
    return source


def _stream(given: str) -> Any:
    return nullcontext(sys.stdin.buffer) if given == "-" else open(given, "rb")


def _by_format(path: Path, name: str, reading: Reading) -> Source:
    with opened(path, name) as (content, _):
        start = content.read(256)
    format = next((each for magic, each in _SIGNATURES.items() if re.match(magic, start)), _TEXT)
    _check_options(reading, format, name)
    if format == _TEXT:
        return Delimited(path, name, reading)
    return Workbook(path, name, reading) if format == _WORKBOOK else Scan(path, name, format)


def as_cell(text: str, type: str) -> float:
    """The number, or the days since 1970, in one argument. NaN for a gap."""
    cells, sort = pl.Series([text.encode(errors="backslashreplace").decode()]), sort_of(text)
    kind = choose(tally(cells), type, Context(None, "point", frozenset))
    if sort.type == "date" == type and sort.doubt:
        raise FitlineError(
            f"{quoted(text)} could have its day or its month first. Write it as in 2024-01-31."
        )
    if not suits(kind, sort) or not (sort.unit in ("", "%") or is_currency(sort.unit)):
        example = "2024-01-31" if type == "date" else "1234.5"
        raise FitlineError(f"{quoted(text)} is not a {type}. Write it as in {example}.")
    value = from_text(cells, kind)[0].item()
    return float("nan") if value is None else value
