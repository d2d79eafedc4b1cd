"""Finds where the table starts within a text file or a sheet, and names its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from fitline.errors import FitlineError, counted, listed
from fitline.tables.cells.labels import trimmed
from fitline.tables.cells.numbers import UNIT, tidy
from fitline.tables.cells.tally import is_value, sort_of
from fitline.tables.records import Places, quoted
from fitline.tables.sources.source import saved_indexes

MOST_COLUMNS = 20_000
_PROFILE_ROWS = 12
_UNIT_WORDS = re.compile(
    r"[(\[].*[)\]]|:?-+:?|=+|[ymd]{1,4}([-/.][ymd]{1,4}){2}|\w{1,4}/\w{1,4}[²³]?|[shlvwk]|pcs|count"
    r"|(unit|year|month|day|hour|minute|second|dollar|euro|met(er|re)|acre|room)s?|percent|won",
    re.IGNORECASE,
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(str.strip, self.cells))

    @property
    def height(self) -> int:
        return 1 + sum(cell.count("\n") for cell in self.cells)

    def cell(self, index: int) -> str:
        return self.cells[index].strip() if index < len(self.cells) else ""


@dataclass(frozen=True)
class Layout:
    width: int  # The most cells that a row may have.
    columns: dict[str, int]  # Positions by name. Empty columns without a name are left out.
    measured: frozenset[int]  # The positions that hold numbers or dates.
    first_line: int  # Where the data starts.
    row_numbers: set[str]
    notes: tuple[str, ...]


def find_layout(
    head: Sequence[Row], header: bool | None, places: Places, spaced: bool = False
) -> Layout:
    """The layout of a table, from its first rows. `spaced` if white space separates its cells."""
    rows = [row for row in head if row.filled]
    if not rows:
        raise FitlineError(f"{places.file} is empty. Check that it was saved or exported in full.")
    if max(len(row.cells) for row in rows) > MOST_COLUMNS:
        raise FitlineError(
            f"{places.file} has over {MOST_COLUMNS:,} columns, which is the limit. "
            "Check that it has one row to a line."
        )
    uncommented = [row for row in rows if not _is_comment(row)] or rows
    usual = median_high(len(row.filled) for row in uncommented)
    measured = _measured([row for row in uncommented if 2 * len(row.filled) > usual])
    start = _start(rows, measured, usual)
    if header is None:
        header = _is_header(rows[start], rows[start + 1 :], measured)
    notes = [skipped(rows[:start], "above the table", places)] if start else []
    body = rows[start + header :]
    if header and body and _is_units(body[0], measured):
        notes.append(skipped([body.pop(0)], "as a row of units", places))
    last_above = rows[len(rows) - len(body) - 1]
    first_line = body[0].line if body else last_above.line + last_above.height
    titles = _titles(rows[start], body, spaced) if header else [""] * _usual_width(body)
    columns = _columns(titles, body)
    if not header:
        notes.append(f"{places.file} has no header, so its columns are {listed(columns, 3)}.")
    if empty := len(titles) - len(columns):
        notes.append(f"Skipped {counted(empty, 'empty column')} in {places.file}.")
    row_numbers = saved_indexes(list(columns))
    if header:
        row_numbers |= _row_names(columns, titles, body)
    measured = measured.intersection(columns.values())
    return Layout(len(titles), columns, measured, first_line, row_numbers, tuple(notes))


def skipped(rows: Sequence[Row], why: str, places: Places) -> str:
    text = quoted(" ".join(rows[0].filled))
    if len(rows) == 1:
        return f"Skipped {places.noun} {rows[0].line} of {places.file} {why}: {text}."
    span = f"{places.noun}s {rows[0].line} to {rows[-1].line}"
    return f"Skipped {span} of {places.file} {why}, from {text}."


def _is_comment(row: Row) -> bool:
    first = row.cell(0)
    return first.startswith(("#", "//", "```", "sep=")) and sort_of(first).type != "gap"


def _measured(rows: Sequence[Row]) -> frozenset[int]:
    """The positions where numbers or dates outnumber words, in rows well below any titles."""
    sample = rows[min(1, len(rows) - 1) :][: 4 * _PROFILE_ROWS][-_PROFILE_ROWS:]
    balance: dict[int, int] = {}
    seen = set()
    for row in sample:
        for index, cell in enumerate(row.cells):
            if is_value(cell):
                seen.add(index)
                balance[index] = balance.get(index, 0) + 2
            elif sort_of(cell).type != "gap":
                balance[index] = balance.get(index, 0) - 1
    return frozenset(index for index in seen if balance[index] >= 0)


def _words_and_values(row: Row, measured: frozenset[int]) -> tuple[int, int]:
    """How many of the row's cells in the measured columns are words, and how many are values."""
    types = Counter(sort_of(row.cell(index)).type for index in measured)
    return types["text"] + types["yes_no"], types["number"] + types["date"]


def _start(rows: Sequence[Row], measured: frozenset[int], usual: int) -> int:
    """The index of the header or, if there is none, of the first row of data."""
    if not measured:
        widths = [len(row.filled) - _is_comment(row) for row in rows]
        return next((index for index, width in enumerate(widths) if 2 * width > usual), 0)
    headers, data = {}, []
    for index, row in enumerate(rows):
        words, values = _words_and_values(row, measured)
        filled = row.filled
        wide = 2 * len(filled) > usual
        if words and (wide or words > 1 or all(map(row.cell, measured - {0}))):
            set_apart = index > 0 and row.line > rows[index - 1].line + 1
            variety = min(len(set(filled)), usual)  # Group titles repeat, and names do not.
            headers[index] = (wide, not values, variety, not _is_comment(row), set_apart)
        if values and (len(filled) >= usual or not _is_comment(row)):
            data.append(index)
        if values > words and len(filled) >= usual:
            break
    return max(headers, key=headers.__getitem__, default=data[0] if data else 0)


def _is_header(row: Row, below: Sequence[Row], measured: frozenset[int]) -> bool:
    words, values = _words_and_values(row, measured)
    if words or not values:
        return True
    # Names can be numbers too: successive years, or the 0, 1, 2 that pandas writes.
    names = {index: row.cell(index) for index in sorted(measured) if row.cell(index)}
    if (
        len(names) < 2
        or not below
        or not all(re.fullmatch("[0-9]{1,4}", n) for n in names.values())
    ):
        return False
    numbers = [int(name) for name in names.values()]
    if any(after - before != 1 for before, after in pairwise(numbers)):
        return False
    under = [below[0].cell(index) for index in names]
    if numbers[0] == 0:
        return all("." in cell for cell in under)
    return 1900 <= numbers[0] <= 2100 and not any(re.fullmatch(r"(19|20)\d\d", c) for c in under)


def _is_units(row: Row, measured: frozenset[int]) -> bool:
    """Most cells must look like units, or a first row of dirty data would be lost."""
    words, values = _words_and_values(row, measured)
    if not words and not values:
        return all(set(cell) <= set("-–—:= ") for cell in row.cells)  # Dashes for "no unit".
    cells = list(map(tidy, row.filled))
    units = sum(bool(UNIT.fullmatch(cell) or _UNIT_WORDS.fullmatch(cell)) for cell in cells)
    return not values and 2 * units > len(cells)


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _titles(header: Row, body: Sequence[Row], spaced: bool) -> list[str]:
    """The header's cells, with blanks for the columns that every row has and it lacks."""
    titles = [trimmed(cell) for cell in header.cells]
    width = _usual_width(body)
    if titles[0] == "#" and len(titles) == width + 1:
        return titles[1:]  # NumPy writes its header as a comment.
    titles[0] = titles[0].removeprefix("# ")
    if width == len(titles) + 1:
        full = [row for row in body if len(row.cells) == width]
        if not any(row.cell(width - 1) for row in full):
            return [*titles, ""]
        if spaced and len(full) > 2 and all(row.cell(0) == str(n) for n, row in enumerate(body, 1)):
            return ["", *titles]  # R's write.table gives its row numbers no title.
    return titles


def _columns(titles: Sequence[str], body: Sequence[Row]) -> dict[str, int]:
    """Namesakes are all numbered, so that a formula cannot get the wrong one."""
    kept = [i for i, title in enumerate(titles) if title or any(row.cell(i) for row in body)]
    uses, columns = Counter(titles), {}
    for number, index in enumerate(kept, 1):
        name = titles[index]
        if not name or uses[name] > 1:
            name = f"{name or 'column'}_{number}"
            while name in uses or name in columns:
                name += "_"
        columns[name] = index
    return columns


def _row_names(columns: dict[str, int], titles: Sequence[str], body: Sequence[Row]) -> set[str]:
    """The first column, if it has no title and gives each row its own number or name."""
    for name, index in list(columns.items())[:1]:
        cells = [row.cell(index) for row in body]
        is_measurement = any(is_value(cell) and not cell.isdigit() for cell in cells)
        if not titles[index] and len(set(cells)) == len(cells) and not is_measurement:
            return {name}
    return set()
