"""Sorts the cells of a text column by what they could mean, and counts each sort."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from fitline.tables.cells import dates, numbers
from fitline.tables.records import Places

GAPS = frozenset(
    {"", "na", "none", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "?", ".", "-", "--"}
    | {"–", "—", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
YES_NO = {"yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_INFINITIES = frozenset(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity"))
_FEW = 256  # Up to here, Python takes less time over the cells than Polars takes to start.


class Sort(NamedTuple):
    """What a cell could mean. A number or date fits one way of writing, or the other, or both."""

    type: Literal["gap", "number", "date", "yes_no", "plus", "text"]
    fits: str = ""  # Decimal marks for a number; 'd' and 'm' for day or month first.
    doubt: str = ""  # Set where the two ways give different values: the mark, or 'order'.
    unit: str = ""


def is_gap(cell: str) -> bool:
    """Na, Nan and Nat are names, of sodium or of people. In any other case they are gaps."""
    return cell.lower() in GAPS and cell not in ("Na", "Nan", "Nat")


def is_value(cell: str) -> bool:
    return sort_of(cell).type in ("number", "date")


@lru_cache(maxsize=16_384)
def sort_of(cell: str) -> Sort:
    cell = numbers.tidy(cell)
    word = cell.lower()
    if is_gap(cell):
        return Sort("gap")
    if word in YES_NO:
        return Sort("yes_no")
    if word in _INFINITIES:
        return Sort("number", ".,")
    if spelling := numbers.spelling_of(numbers.shape_of(cell)):
        doubt = spelling.marks if spelling.decimals == ".," else ""
        return Sort("number", spelling.decimals, doubt, spelling.unit)
    day_first, month_first = dates.readings(cell)
    if day_first is None and month_first is None:
        return Sort("plus" if cell == "+" else "text")
    return _date_sort(day_first is not None, month_first is not None, day_first != month_first)


def _date_sort(day_first: bool, month_first: bool, differ: bool) -> Sort:
    doubt = "order" if day_first and month_first and differ else ""
    return Sort("date", "d" * day_first + "m" * month_first, doubt)


class Count(NamedTuple):
    cells: int
    variety: int  # Distinct cells: a lower bound, once batches are merged.
    example: str  # The first such cell.
    place: str = ""


@dataclass
class Tally:
    """The sorts of cell in a column, in order of first appearance."""

    counts: dict[Sort, Count] = field(default_factory=dict)

    def __add__(self, later: "Tally") -> "Tally":
        counts = dict(self.counts)
        for sort, count in later.counts.items():
            first = counts.setdefault(sort, count._replace(cells=0))
            variety = max(first.variety, count.variety)
            counts[sort] = first._replace(cells=first.cells + count.cells, variety=variety)
        return Tally(counts)

    def sorts(self, *types: str) -> list[Sort]:
        return [sort for sort in self.counts if sort.type in types]

    def cells(self, *types: str) -> int:
        return sum(self.counts[sort].cells for sort in self.sorts(*types))

    def variety(self, *types: str) -> int:
        return sum(self.counts[sort].variety for sort in self.sorts(*types))

    def located(self, cells: pl.Series, places: Places) -> "Tally":
        """The same, knowing where each example is, and in their order."""
        rows = {sort: cells.index_of(count.example) or 0 for sort, count in self.counts.items()}
        return Tally(
            {
                sort: self.counts[sort]._replace(place=places.where(row))
                for sort, row in sorted(rows.items(), key=lambda item: item[1])
            }
        )


def tally(cells: pl.Series, repeats: np.ndarray | None = None) -> Tally:
    """With `repeats`, the cells are distinct and each stands for that many."""
    if len(cells) > _FEW:
        return _summed(_in_bulk(cells, repeats))
    listed = cells.to_list()
    counts = (
        Counter(listed) if repeats is None else dict(zip(listed, repeats.tolist(), strict=True))
    )
    counts.pop(None, None)
    return _summed((sort_of(cell), times, 1, cell) for cell, times in counts.items())


Group = tuple[Sort, int, int, str]  # Its sort, cells, distinct cells and first cell.


def _summed(groups: Iterable[Group]) -> Tally:
    counts: dict[Sort, Count] = {}
    for sort, cells, variety, example in groups:
        if (first := counts.get(sort)) is not None:
            cells, variety, example = cells + first.cells, variety + first.variety, first.example
        counts[sort] = Count(cells, variety, example)
    return Tally(counts)


def _in_bulk(cells: pl.Series, repeats: np.ndarray | None) -> Iterator[Group]:
    """One cell speaks for all of its shape. Only dates depend on their digits."""
    rows = pl.DataFrame({"cell": cells.drop_nulls().cast(pl.String)})
    rows = rows.with_columns(repeats=1 if repeats is None else repeats)
    rows = rows.with_columns(tidy=numbers.tidied(rows["cell"]))
    rows = rows.with_columns(shape=numbers.shapes(rows["tidy"]))
    cell = pl.col("cell")
    summary = pl.col("repeats").sum(), cell.head(_FEW).n_unique().alias("variety"), cell.first()
    dated = []
    for shape, count, variety, first in (
        rows.group_by("shape", maintain_order=True).agg(summary).iter_rows()
    ):
        sort = sort_of(first)
        if sort.type in ("date", "text") and dates.is_shaped_like_date(shape):
            dated.append(shape)
        else:
            yield sort, count, variety, first
    if dated:
        rows = rows.filter(pl.col("shape").is_in(dated))
        day_first, month_first = dates.both_readings(rows["tidy"])
        ways = {
            "day": day_first.is_not_null(),
            "month": month_first.is_not_null(),
            "differ": day_first.ne_missing(month_first),
        }
        by_way = rows.with_columns(**ways).group_by(*ways, maintain_order=True).agg(summary)
        for day, month, differ, count, variety, first in by_way.iter_rows():
            sort = _date_sort(day, month, differ) if day or month else Sort("text")
            yield sort, count, variety, first


def decimal_marks(cells: pl.Series) -> frozenset[str]:
    """The marks that some number here can only be using as its decimal mark."""
    marked = cells.filter(cells.str.contains(r"^\W*[0-9][0-9\W]*$") & cells.str.contains("[.,]"))
    return frozenset(sort.fits for sort in tally(marked).sorts("number") if len(sort.fits) == 1)
