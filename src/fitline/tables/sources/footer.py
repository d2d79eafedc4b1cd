"""Finds where the table ends: footnotes, and rows of totals or averages."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fitline.errors import listed
from fitline.tables.cells.tally import is_value, sort_of
from fitline.tables.records import Batch, Places
from fitline.tables.sources.layout import Layout, Row, skipped
from fitline.tables.sources.totals import MEAN, SUBTOTAL, TOTAL, adds_up, subtotals

TAIL_ROWS = 30
_MOST_SUMMARIES = 3

_FOOTNOTE = re.compile(
    r"[*†‡©]|# |//|```|\(\d+ rows?\)|(sources?|notes?|출처|자료|주)\s*[:)]"
    r"|(generated|exported|printed|copyright|end of)\b",
    re.I,
)

# The cells above a line, in blocks of text columns named by their positions.
Above = Callable[[int], Iterable[Batch]]


class Footer(NamedTuple):
    start: int | None
    """Its first line, if there is one."""
    notes: tuple[str, ...]
    subtotals: Sequence[int] = ()
    """The lines within the table that are not data."""


def find_footer(tail: Sequence[Row], layout: Layout, above: Above, places: Places) -> Footer:
    rows = [row for row in tail if row.filled and row.line >= layout.first_line]
    end = _footnotes_start(rows, layout)
    notes = [skipped(rows[end:], "below the table", places)] if rows[end:] else []
    for start in _summary_starts(rows[:end], layout):
        if all(adds_up(row, layout, above(rows[start].line)) for row in rows[start:end]):
            summary = skipped(rows[start:end], "as a summary of the rows above", places)
            return Footer(rows[start].line, (summary, *notes))
    first_note = rows[end].line if rows[end:] else None
    # Where a table has subtotals, its last group ends in one.
    if any(SUBTOTAL.search(cell) for row in rows[max(end - 1, 0) : end] for cell in row.cells) and (
        found := subtotals(layout, above(first_note or rows[-1].line + 1))
    ):
        shown = listed((str(row.line) for row in found), most=5)
        summary = f"Skipped {places.noun}s {shown} of {places.file} as totals of the rows above."
        return Footer(first_note, (summary, *notes), [row.line for row in found])
    if end and any(map(TOTAL.match, rows[end - 1].cells)):
        notes.append(
            f"Kept {places.noun} {rows[end - 1].line} of {places.file} as data: it is named "
            "like a total, but its numbers are not the sums of the rows above."
        )
    return Footer(first_note, tuple(notes))


def _footnotes_start(rows: Sequence[Row], layout: Layout) -> int:
    end = len(rows)
    while end and not _holds_data(rows[end - 1], layout):
        end -= 1
    # Of the rows without a number, any before the first sure footnote are data with gaps.
    while end < len(rows) and not _is_footnote(rows[end], rows[end - 1] if end else None, layout):
        end += 1
    return end


def _summary_starts(rows: Sequence[Row], layout: Layout) -> range:
    """Where rows of totals or averages could start, going by their labels."""
    end = first = len(rows)
    while first > max(end - _MOST_SUMMARIES, 0) and _summary_word(rows[first - 1]):
        first -= 1
    if any(MEAN.match(cell) for row in rows[:first] for cell in row.cells):
        # "Average" is one of the labels here, as in Poor, Average, Good.
        first = end - any(TOTAL.match(cell) for row in rows[-1:] for cell in row.cells)
    if first == end > 0 and _has_no_label(rows[-1], layout):
        first -= 1
    return range(first, end)


def _holds_data(row: Row, layout: Layout) -> bool:
    values = [is_value(row.cell(index)) for index in layout.measured]
    if _FOOTNOTE.match(row.cell(0)):
        # A sentence may hold separators and years, but a label such as *new starts a full row.
        return (
            len(row.cells) == layout.width
            and any(values)
            and 0 not in layout.measured
            and (all(values) or len(row.filled) >= len(layout.columns) - 1)
        )
    return any(values) or (not layout.measured and len(row.filled) == len(layout.columns) > 1)


def _is_footnote(row: Row, previous: Row | None, layout: Layout) -> bool:
    first = min(layout.columns.values(), default=0)
    text = row.cell(first) or row.cell(0)
    if _FOOTNOTE.match(text):
        return bool(layout.measured) or len(row.filled) < len(layout.columns) or text == "```"
    if sort_of(text).type != "text" or len(row.filled) > 1 or len(layout.columns) == 1:
        return False
    set_apart = previous is not None and row.line > previous.line + 1
    return first in layout.measured or (set_apart and bool(layout.measured))


def _summary_word(row: Row) -> bool:
    return any(TOTAL.match(cell) or MEAN.match(cell) for cell in row.cells)


def _has_no_label(row: Row, layout: Layout) -> bool:
    positions = list(layout.columns.values())
    labels = [index for index in positions if index not in layout.measured]
    return not any(row.cell(index) for index in labels or positions[:1])
