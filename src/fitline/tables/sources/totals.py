"""Tells rows of totals from data, by their words and by their sums."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fitline.tables.cells import numbers
from fitline.tables.cells.tally import sort_of
from fitline.tables.records import Batch
from fitline.tables.sources.layout import Layout, Row

_WORDS = (
    r"(grand |sub-?|zwischen)?"
    r"(total[se]?|sum(me|a)?|gesamt|totaal|합계|총계|소계|계|合計|合计|总计|小計|小计)"
)
TOTAL = re.compile(rf"\W*{_WORDS}\b", re.I)
SUBTOTAL = re.compile(rf"(?i)\b({_WORDS}|ergebnis|요약)\b")  # As in "North Total".
MEAN = re.compile(r"\W*(average|avg|mean|평균|平均)\W*$", re.I)
_MOST_COLUMNS = 40  # Each one takes a few milliseconds to try.
_MOST_NESTED = 1000  # The subtotals that one of a higher level may span, unless it spans all.


def adds_up(row: Row, layout: Layout, blocks: Iterable[Batch]) -> bool:
    """A row named Total needs one matching sum, as it may also hold rates. Others need all."""
    cells = {i: row.cell(i) for i in layout.measured if sort_of(row.cell(i)).type == "number"}
    sums = {(index, mark): 0.0 for index in cells for mark in sort_of(cells[index]).fits}
    counts, is_mean = dict.fromkeys(sums, 0), any(map(MEAN.match, row.cells))
    for block in blocks if cells else ():
        for index, mark in sums:
            values = _values(block.frame.to_series(index), mark)
            sums[index, mark] += float(values.sum())
            counts[index, mark] += values.count() if is_mean else int((values != 0).sum())
    matching = {
        index: count
        for (index, mark), total in sums.items()
        if (count := counts[index, mark])
        and _agrees(
            cells[index],
            mark,
            _values(pl.Series([cells[index]]), mark).item(),
            *((total / count, 1) if is_mean else (total, count)),
        )
    }
    # A sum of one term is no evidence: a column of 0 and 1 would often give it.
    is_borne_out = any(count > 1 for count in matching.values())
    return is_borne_out and (any(map(TOTAL.match, row.cells)) or len(matching) == len(cells))


def subtotals(layout: Layout, blocks: Iterable[Batch]) -> list[Row]:
    """The rows named like totals, if in some column each sums those above, and not by chance."""
    rows: list[Row] = []
    columns = [
        _Column(index, mark) for index in sorted(layout.measured)[-_MOST_COLUMNS:] for mark in ".,"
    ]
    for block in blocks:
        is_named = pl.any_horizontal(pl.all().str.contains(SUBTOTAL.pattern).fill_null(False))
        named = block.frame.select(is_named).to_series().to_numpy()
        lines, found = block.places.lines(np.flatnonzero(named)), block.frame.filter(named).rows()
        new = [Row(int(n), [c or "" for c in row]) for n, row in zip(lines, found, strict=True)]
        columns = [column for column in columns if column.bears_out(block.frame, named, new)]
        if not columns:
            return []
        rows += new
    return rows if any(column.true_sums > 1 for column in columns) else []


class _Column:
    """Running sums and counts of a column's data, kept as they stood at each subtotal."""

    def __init__(self, index: int, mark: str) -> None:
        self._index, self._mark = index, mark
        self.true_sums = 0  # Of several terms. A zero or a lone term may match by chance.
        self._stops, self._reached = [np.zeros(2)], np.zeros(2)

    def bears_out(self, frame: pl.DataFrame, named: np.ndarray, rows: list[Row]) -> bool:
        values = _values(frame.to_series(self._index), self._mark).to_numpy()
        is_data = ~named & np.isfinite(values) & (values != 0)
        terms = np.column_stack((np.where(is_data, values, 0.0), is_data))
        running = np.vstack((self._reached, terms)).cumsum(axis=0)
        self._reached = running[-1]
        for row, shown, here in zip(rows, values[named], running[1:][named], strict=True):
            spans = (here - stop for stop in [*self._stops[:-_MOST_NESTED:-1], self._stops[0]])
            agrees = partial(_agrees, row.cell(self._index), self._mark, shown)
            counts = (
                count
                for total, count in spans
                if total == shown or (count and agrees(total, count))
            )
            if (count := next(counts, None)) is None:
                return False
            self.true_sums += bool(count > 1 and shown)
            self._stops.append(here)
        return True


def _values(cells: pl.Series, mark: str) -> pl.Series:
    return numbers.values(numbers.tidied(cells), mark)


def _agrees(cell: str, mark: str, shown: Any, expected: float, terms: float) -> bool:
    """Allows for a total that was worked out before its terms were rounded for show."""
    if not shown:
        return False
    places = len(re.sub(r"\D", "", cell.partition(mark)[2])) + 2 * ("%" in cell)
    rounding = min(10.0**-places * (terms**0.5 - 0.5), 0.005 * abs(shown))
    return bool(abs(shown - expected) <= max(rounding, 1e-9 * abs(shown)))
