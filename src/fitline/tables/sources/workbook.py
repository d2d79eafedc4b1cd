"""A sheet of an Excel or OpenDocument workbook, read whole through calamine."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fitline.errors import FitlineError, listed
from fitline.tables.cells.convert import spelled
from fitline.tables.cells.tally import is_value
from fitline.tables.records import Batch, Places, Reading, option
from fitline.tables.sources import grid
from fitline.tables.sources.footer import TAIL_ROWS, find_footer
from fitline.tables.sources.layout import Row, find_layout
from fitline.tables.sources.source import HEAD_ROWS, Plain, Source

_MIDNIGHT = r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$"


class Workbook(Source):
    custom = "point"

    def __init__(self, path: Path, name: str, reading: Reading) -> None:
        import fastexcel

        self.name = name
        try:
            open_book = partial(fastexcel.read_excel, path.read_bytes())
            sheet, notes = _choose_sheet(open_book(), reading.sheet, name)
            cells, stored = _cells(open_book, sheet)
        except (fastexcel.FastExcelError, OSError, pl.exceptions.PanicException) as error:
            reason = str(error).partition("\n")[0][:200]
            raise FitlineError(
                f"Cannot read {name} as a workbook: {reason}. Unpack it if it is an archive; "
                "otherwise remove any password and save it again."
            ) from error
        places = Places(name)
        layout = find_layout(_rows(cells, 0, HEAD_ROWS), reading.header, places)
        start = layout.first_line - 1
        tail = _rows(cells, max(grid.used_height(cells) - TAIL_ROWS, 0), TAIL_ROWS)
        below = replace(places, first=layout.first_line)

        def body(frame: pl.DataFrame, end: int | None) -> Batch:
            return Batch(frame[start : None if end is None else end - 1], None, below, (), 1)

        footer = find_footer(tail, layout, lambda end: [body(cells, end)], places)
        text, numbers = (
            grid.without(body(frame, footer.start), footer.subtotals) for frame in (cells, stored)
        )
        typed = pl.DataFrame(list(map(_typed, text.frame, numbers.frame)))
        self.names, self.row_numbers = list(layout.columns), layout.row_numbers
        block = replace(text, frame=typed, notes=notes + layout.notes + footer.notes)
        self._block = grid.named(block, layout, self.names)

    @property
    def rows_estimate(self) -> int:
        return self._block.frame.height

    def head(self, name: str) -> pl.Series:
        return self._block.frame.get_column(name)

    def blocks(self, columns: Sequence[str], plain: Plain) -> Iterator[Batch]:
        yield self._block


def _choose_sheet(book: Any, given: str | int | None, name: str) -> tuple[str, tuple[str, ...]]:
    sheets: list[str] = book.sheet_names
    if given is not None:
        by_position = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        choices = by_position | {sheet.casefold(): sheet for sheet in sheets}
        chosen = (by_position if isinstance(given, int) else choices).get(str(given).casefold())
        if chosen is None:
            raise FitlineError(
                f"{name} has no sheet {given!r}. Give {option('sheet')} one of "
                f"{listed(map(repr, sheets))}, or a position counted from 1."
            )
        return chosen, ()
    if not sheets:
        raise FitlineError(f"{name} has no sheets. Check that it was saved in full.")
    if len(sheets) == 1:
        return sheets[0], ()
    chosen = next((sheet for sheet in sheets if _holds_table(book, sheet)), sheets[0])
    return chosen, (f"Read sheet '{chosen}' of {name}; choose another with {option('sheet')}.",)


def _holds_table(book: Any, sheet: str) -> bool:
    """Whether the sheet is visible and has rows of numbers, unlike a cover or a page of notes."""
    loaded = book.load_sheet(sheet, header_row=None, n_rows=HEAD_ROWS, dtypes="string")
    rows = [row.filled for row in _rows(pl.DataFrame(loaded), 0, HEAD_ROWS)]
    with_numbers = sum(len(row) > 1 and any(map(is_value, row)) for row in rows)
    return loaded.visible == "visible" and with_numbers > 2


def _cells(open_book: Callable[[], Any], sheet: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every cell as text, and the cells that are stored as numbers, by position from row 1."""

    def load(dtype: str) -> pl.DataFrame:
        loaded = open_book().load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
        return pl.DataFrame(loaded)

    # As text, calamine rounds numbers; as floats, it parses text too. Only a cell that is
    # stored as a number can also be loaded as a truth value.
    cells, stored = {}, {}
    with ThreadPoolExecutor(3) as pool:
        loads = zip(*pool.map(load, ("string", "float", "boolean")), strict=True)
    for index, (text, number, truth) in enumerate(loads):
        is_number = truth.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
        stored[str(index)] = exact = number.set(~is_number, None)
        # A fourth decimal keeps a stored 1.234 from passing for thousands among text.
        shown = spelled(exact).str.replace(r"^(-?[1-9][0-9]{0,2}\.[0-9]{3})$", "${1}0")
        cells[str(index)] = shown.fill_null(text.str.replace(_MIDNIGHT, "$1"))
    return pl.DataFrame(cells), pl.DataFrame(stored)


def _rows(cells: pl.DataFrame, start: int, count: int) -> list[Row]:
    rows = enumerate(cells.slice(start, count).iter_rows(), start + 1)
    return [Row(number, [cell or "" for cell in row]) for number, row in rows]


def _typed(text: pl.Series, stored: pl.Series) -> pl.Series:
    """A column that holds only stored numbers, or only dates, keeps that type."""
    if text.null_count() == len(text):
        return text
    if stored.null_count() == text.null_count():
        whole = stored.cast(pl.Int64, strict=False)
        return whole if whole.cast(pl.Float64).equals(stored) else stored
    if text.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$").all():
        days = text.str.to_date("%Y-%m-%d", strict=False)
        return days if days.null_count() == text.null_count() else text
    return text
