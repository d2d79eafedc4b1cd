"""Turns a column, typed or text, into the numbers, days or labels that its kind asks for."""

import numpy as np
import polars as pl

from fitline.errors import FitlineError
from fitline.spellings import encode_labels, hashed
from fitline.tables.cells import dates, numbers
from fitline.tables.cells.labels import trimmed, without_point
from fitline.tables.cells.tally import YES_NO, Tally, is_gap, tally
from fitline.tables.records import ColumnType, Kind

_EXACT_INTEGERS = 2.0**63


def declared_type(column: pl.Series) -> ColumnType | None:
    """The type that a column's dtype declares. None for text, whose cells must be read."""
    dtype = column.dtype
    if dtype.is_numeric() or isinstance(dtype, pl.Boolean | pl.Duration | pl.Null):
        return "number"
    if isinstance(dtype, pl.String):
        return None
    if isinstance(dtype, pl.Date | pl.Datetime):
        return "date"
    if isinstance(dtype, pl.Categorical | pl.Enum | pl.Time):
        return "label"
    raise FitlineError(
        f"Column '{column.name}' holds values of type {dtype}, which are not numbers, dates or "
        "labels. Convert it, or leave it out of the formula."
    )


def is_ready(declared: ColumnType | None, wanted: str | None) -> bool:
    """Whether a column of this declared type needs no reading as text."""
    return declared in ("number", "date") and wanted in (None, declared)


def unnamed(column: pl.Series) -> pl.Series:
    """Polars takes names such as * and ^a$ for patterns, even in the methods of a Series."""
    return column.alias("cell")


def text_of(column: pl.Series, type: str | None) -> pl.Series | None:
    """The column as text, unless its dtype already gives it the type that is wanted."""
    if is_ready(declared_type(column), type):
        return None
    column = unnamed(column)
    if type in (None, "label") and isinstance(column.dtype, pl.Categorical | pl.Enum):
        return column
    if column.dtype.is_float() or column.dtype.is_decimal():
        return spelled(column if column.dtype.is_float() else column.cast(pl.Float64))
    if isinstance(column.dtype, pl.Datetime):
        return column.cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")
    return column.dt.to_string() if column.dtype == pl.Duration else column.cast(pl.String)


def spelled(floats: pl.Series) -> pl.Series:
    """Floats as the shortest text that reads back the same, and 3 for 3.0."""
    value = pl.first().fill_nan(None)
    is_whole = (value == value.floor()) & (value.abs() < _EXACT_INTEGERS)
    whole = pl.when(is_whole).then(value.cast(pl.Int64, strict=False).cast(pl.String))
    return floats.to_frame().select(whole.otherwise(value.cast(pl.String))).to_series()


def from_typed(column: pl.Series) -> pl.Series:
    """Numbers or days from a column for which `text_of` gives None. Numbers are not copied."""
    dtype = column.dtype
    if dtype.is_float() or dtype.is_integer():
        return column
    column = unnamed(column)
    return dates.from_temporal(column) if dtype.is_temporal() else column.cast(pl.Float64)


def from_text(
    cells: pl.Series, kind: Kind, bare_mark: str | None = None
) -> tuple[pl.Series, Tally]:
    """The values, which hold only if every sort of cell in the tally suits the kind.

    Bare numbers are taken on trust if they are whole, or if `bare_mark` is their point.
    """
    if kind.type == "label":
        return _labels(cells, kind)
    if kind.type == "date":
        day_first, month_first = dates.both_readings(numbers.tidied(cells))
        return day_first if kind.day_first else month_first, tally(cells)
    if kind.yes_no:
        words = numbers.tidied(cells).str.to_lowercase()
        return words.replace_strict(YES_NO, default=None, return_dtype=pl.Float64), tally(cells)
    return _numbers(cells, kind, bare_mark)


def _numbers(cells: pl.Series, kind: Kind, bare_mark: str | None) -> tuple[pl.Series, Tally]:
    """Polars reads the plain cells. Only the others are tallied and taken apart."""
    bare = cells.str.strip_chars()
    values = bare.cast(pl.Float64, strict=False)
    odd = values.is_null() & cells.is_not_null()
    if kind.unit and not numbers.is_currency(kind.unit):
        odd = cells.is_not_null()
    elif bare_mark != ".":
        odd |= bare.str.contains(".", literal=True)
    rows = odd.arg_true()
    if rows.is_empty():
        return values, Tally()
    found = tally(cells.gather(rows))
    if found.sorts("number"):
        tidy = numbers.tidied(cells.gather(rows))
        taken = numbers.values(tidy, kind.decimal or ".")
        values = values.scatter(rows, taken.fill_null(tidy.cast(pl.Float64, strict=False)))
    return values, found


def _labels(cells: pl.Series, kind: Kind) -> tuple[pl.Series, Tally]:
    cells = hashed(cells)
    spellings, codes = encode_labels(cells)
    changes = {}
    for spelling in spellings.to_list():
        word = trimmed(spelling)
        is_label = not is_gap(word) or word.lower() in kind.spared
        if (label := without_point(spelling) if is_label else None) != spelling:
            changes[spelling] = label
    found = tally(spellings, repeats=np.bincount(codes + 1)[1:])
    return cells.cast(pl.String).replace(changes) if changes else cells, found
