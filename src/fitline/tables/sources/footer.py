"""Finds where the table ends: footnotes, and rows of totals or averages."""

import re
from collections.abc import Callable, Iterable, Sequence

import polars as pl

from fitline.tables.cells import numbers
from fitline.tables.cells.tally import is_value, sort_of
from fitline.tables.records import Places
from fitline.tables.sources.layout import Layout, Row, skipped

TAIL_ROWS = 30
_MOST_SUMMARIES = 3

_TOTAL = re.compile(
    r"\W*(grand |sub-?)?(total[se]?|sum(me|a)?|gesamt|totaal"
    r"|합계|총계|계|合計|合计|总计)\b",
    re.I,
)
_MEAN = re.compile(r"\W*(average|avg|mean|평균|平均)\W*$", re.I)
_FOOTNOTE = re.compile(
    r"[*†‡©]|# |//|```|\(\d+ rows?\)|(sources?|notes?|출처|자료|주)\s*[:)]"
    r"|(generated|exported|printed|copyright|end of)\b",
    re.I,
)

# The cells above a line, in blocks of text columns named by their positions.
Above = Callable[[int], Iterable[pl.DataFrame]]


def find_footer(
    tail: Sequence[Row], layout: Layout, above: Above, places: Places
) -> tuple[int | None, tuple[str, ...]]:
    """The line at which the footer starts, if there is one, and notes on what it holds."""
    rows = [row for row in tail if row.filled and row.line >= layout.first_line]
    end = _footnotes_start(rows, layout)
    notes = [skipped(rows[end:], "below the table", places)] if rows[end:] else []
    for start in _summary_starts(rows[:end], layout):
        if all(_adds_up(row, layout, above(rows[start].line)) for row in rows[start:end]):
            summary = skipped(rows[start:end], "as a summary of the rows above", places)
            return rows[start].line, (summary, *notes)
    if end and any(map(_TOTAL.match, rows[end - 1].cells)):
        notes.append(
            f"Kept {places.noun} {rows[end - 1].line} of {places.file} as data: it is named "
            "like a total, but its numbers are not the sums of the rows above."
        )
    return rows[end].line if rows[end:] else None, tuple(notes)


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
    if any(_MEAN.match(cell) for row in rows[:first] for cell in row.cells):
        # "Average" is one of the labels here, as in Poor, Average, Good.
        first = end - any(_TOTAL.match(cell) for row in rows[-1:] for cell in row.cells)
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
    return any(_TOTAL.match(cell) or _MEAN.match(cell) for cell in row.cells)


def _has_no_label(row: Row, layout: Layout) -> bool:
    positions = list(layout.columns.values())
    labels = [index for index in positions if index not in layout.measured]
    return not any(row.cell(index) for index in labels or positions[:1])


def _adds_up(row: Row, layout: Layout, blocks: Iterable[pl.DataFrame]) -> bool:
    """A row named Total needs one matching sum, as it may also hold rates. Others need all."""
    cells = {i: row.cell(i) for i in layout.measured if sort_of(row.cell(i)).type == "number"}
    sums = {(index, mark): 0.0 for index in cells for mark in sort_of(cells[index]).fits}
    counts = dict.fromkeys(sums, 0)
    for block in blocks if cells else ():
        for index, mark in sums:
            values = numbers.values(numbers.tidied(block.get_column(str(index))), mark)
            sums[index, mark] += float(values.sum())
            counts[index, mark] += values.count()
    is_mean = any(map(_MEAN.match, row.cells))
    matching = {
        index
        for (index, mark), total in sums.items()
        if (count := counts[index, mark]) > 1
        and _agrees(cells[index], mark, *((total / count, 1) if is_mean else (total, count)))
    }
    return bool(matching) and (any(map(_TOTAL.match, row.cells)) or len(matching) == len(cells))


def _agrees(cell: str, mark: str, expected: float, terms: int) -> bool:
    """Allows for a total that was worked out before its terms were rounded for show."""
    shown = numbers.values(numbers.tidied(pl.Series([cell])), mark).item()
    if not shown:
        return False
    places = len(re.sub(r"\D", "", cell.partition(mark)[2])) + 2 * ("%" in cell)
    rounding = min(10.0**-places * (terms**0.5 - 0.5), 0.005 * abs(shown))
    return abs(shown - expected) <= max(rounding, 1e-9 * abs(shown))
