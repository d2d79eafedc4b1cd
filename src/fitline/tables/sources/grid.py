"""What text files and sheets share: rows of cells by position, some of them empty."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fitline.errors import FitlineError
from fitline.tables.records import Batch, Places, option, quoted
from fitline.tables.sources.layout import Layout, Row
from fitline.tables.sources.source import frame_from


def frame_of(rows: Sequence[Row], width: int) -> pl.DataFrame:
    """Text columns named by position. A short row ends in gaps."""
    padded = [
        row.cells if len(row.cells) == width else (row.cells + [""] * width)[:width] for row in rows
    ]
    columns = zip(*padded, strict=True) if rows else [()] * width
    return pl.DataFrame(
        [
            pl.Series(str(index), [cell or None for cell in cells], dtype=pl.String)
            for index, cells in enumerate(columns)
        ]
    )


def too_many_cells(place: str, cells: int, width: int) -> FitlineError:
    return FitlineError(
        f"There are {cells} cells on {place}, but the table has {width} columns. Put quotes "
        f"around any cell that holds the separator, or check {option('separator')}."
    )


def _is_blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.str.strip_chars(" \t\r\u00a0\0\x1a").fill_null("") == ""
    return column.is_null()


def _blank_rows(frame: pl.DataFrame) -> pl.Series | None:
    """Which rows are empty, or None if none is: a column without gaps soon shows that."""
    blank = None
    for column in sorted(
        frame, key=lambda column: (column.dtype == pl.String, column.null_count())
    ):
        blank = _is_blank(column) if blank is None else blank & _is_blank(column)
        if not blank.any():
            return None
    return blank


def used_height(frame: pl.DataFrame) -> int:
    """The number of rows down to the last that is not empty."""
    blank = _blank_rows(frame)
    return (
        frame.height
        if blank is None
        else int(np.flatnonzero(~blank.to_numpy()).max(initial=-1)) + 1
    )


def without(block: Batch, lines: Sequence[int]) -> Batch:
    """The block's rows that are not on these lines."""
    if not lines:
        return block
    numbers = block.places.lines(np.arange(block.frame.height))
    kept = ~np.isin(numbers, lines)
    places = replace(block.places, numbers=numbers[kept])
    return replace(block, frame=block.frame.filter(kept), places=places)


def named(block: Batch, layout: Layout, columns: Sequence[str]) -> Batch:
    """The block's rows that are not empty, in these columns, under their names."""
    frame, places, notes = block.frame, block.places, block.notes
    for index in set(range(layout.width)).difference(layout.columns.values()):
        _check_empty(frame.to_series(index), places)
    # In a lone column, an empty row is a gap, and predictions must keep its place.
    if layout.width > 1 and (blank := _blank_rows(frame)) is not None:
        frame = frame.filter(~blank)
        places = replace(places, numbers=places.lines(np.flatnonzero(~blank.to_numpy())))
        notes += (f"Skipped the empty rows in {places.file}.",)
    chosen = {name: frame.to_series(layout.columns[name]) for name in columns}
    return Batch(frame_from(chosen, frame.height), None, places, notes, block.progress)


def _check_empty(column: pl.Series, places: Places) -> None:
    if column.null_count() < len(column) and len(rows := (~_is_blank(column)).arg_true()):
        raise FitlineError(
            f"There is {quoted(str(column[rows[0]]))} on {places.where(rows[0])}, in a column "
            "that has no name and is empty above. Name the column, or check that row for a "
            "cell too many."
        )
