"""A table whose rows carry the keys of their groups, and those keys as users wrote them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fitline.design.piece import Piece
from fitline.design.training import RowRules
from fitline.errors import FitlineError
from fitline.sources.rows import Rows
from fitline.sources.table import TableSource
from fitline.tables import merge_spellings

_EXACT_INTEGERS = 2**53
_READ_AS_NUMBERS = (pl.Boolean, pl.Date, pl.Duration)


class KeyedSource(TableSource):
    """Its blocks' tags are the key columns, in order."""

    def __init__(
        self, formula: str, rows: Rows, rules: RowRules, intercept: bool, by: Sequence[str]
    ) -> None:
        tags = {f"key {number}": name for number, name in enumerate(by)}
        super().__init__(formula, rows, replace(rules, tags=tags), intercept)
        self.by = [rows.table.find(name) for name in by]
        self._stored = {name: rows.table.stored_type(name) for name in self.by}
        # As numbers, 007 would meet 7, and long IDs or close instants would meet each other.
        self._as_text = {
            name
            for name, dtype in self._stored.items()
            if not (dtype.is_integer() or dtype.is_float() or dtype in _READ_AS_NUMBERS)
        }

    def _wanted(self) -> dict[str, str | None]:
        factors = (self.formula.target, *self.formula.factors)
        in_formula = {name for factor in factors for name in factor.columns}
        return super()._wanted() | dict.fromkeys(self._as_text - in_formula, "label")

    def respell_long_keys(self, keys: pl.DataFrame) -> bool:
        """Whole numbers beside gaps arrive as floats. If that cost digits, read them as text."""
        rounded = {
            name
            for name, column in zip(self.by, keys, strict=True)
            if self._stored[name].is_integer() and column.dtype.is_float()
            if (column.abs() >= _EXACT_INTEGERS).any()
        }
        self._as_text |= rounded
        return bool(rounded)

    def every_key(self) -> pl.DataFrame:
        """The keys of all rows, even of those that a fit leaves out. It takes a pass."""
        kinds = {name: self.kinds[name] for name in self.by}
        return self.rows.reduce(kinds, partial(_keys_of, self.rules), _union)

    def tidied(self, keys: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
        """Keys with one spelling for each label, and notes on the merges."""
        notes: list[str] = []
        for name, column in zip(self.by, keys.get_columns(), strict=True):
            if column.dtype == pl.String:
                levels, merges = _merged(name, column.to_list())
                notes += merges
                if any(spelling != level for spelling, level in levels.items()):
                    keys = keys.with_columns(column.replace(levels))
        return keys, notes

    def typed(self, keys: pl.DataFrame) -> pl.DataFrame:
        """Keys under their columns' names, in the types that the table holds them in."""
        return pl.DataFrame(
            [self._typed(name, keys.to_series(at)).alias(name) for at, name in enumerate(self.by)]
        )

    def _typed(self, name: str, column: pl.Series) -> pl.Series:
        stored, is_text = self._stored[name], column.dtype == pl.String
        if self.kinds[name].type == "date":
            moments = _microseconds(column).cast(pl.Datetime("us"))
            is_daily = (column == column.floor()).all()
            return moments.cast(pl.Date) if is_daily and stored != pl.Datetime else moments
        if stored == pl.Duration and not is_text:
            return _microseconds(column).cast(pl.Duration("us")).cast(stored)
        if stored == pl.String:  # A text file has no types, so its cells decide.
            return _as_written(column) if self.rows.table.paths and is_text else column
        with suppress(pl.exceptions.PolarsError):  # A later file may hold another type.
            if is_text and stored.is_temporal():
                return _parsed(column, stored)
            if is_text and stored == pl.Boolean:
                return column == "true"
            typed = column.cast(stored)
            if is_text or (typed.cast(column.dtype) == column).all():
                return typed
        return column


def _microseconds(days: pl.Series) -> pl.Series:
    return (days.cast(pl.Float64) * 86_400e6).round().cast(pl.Int64)


def _merged(name: str, spellings: list[str]) -> tuple[dict[str, str], list[str]]:
    try:
        return merge_spellings(name, spellings, None)
    except FitlineError:  # Case may carry meaning, as in Aa and AA, so those groups stay apart.
        levels, notes = merge_spellings(name, spellings, "keep")
        return levels, [*notes, f"In {name}, groups that differ only in case are kept apart."]


def _as_written(text: pl.Series) -> pl.Series:
    """Numbers or dates, if they would be written just so. Otherwise the text."""
    whole = text.cast(pl.Int64, strict=False)
    dates = text.str.to_date("%Y-%m-%d", strict=False)
    for typed in (whole, dates):
        if typed.cast(pl.String).equals(text):
            return typed
    numbers = text.cast(pl.Float64, strict=False)
    is_plain = text.str.contains(r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$").all()
    return numbers if is_plain and numbers.n_unique() == text.n_unique() else text


def _parsed(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    if isinstance(dtype, pl.Datetime):
        # Midnight is spelled as a bare date.
        text = text.str.replace(r"^([0-9-]+)$", "$1 00:00:00")
        layout = "%Y-%m-%d %H:%M:%S%.f" + ("%:z" if dtype.time_zone else "")
        return text.str.to_datetime(layout, time_unit=dtype.time_unit, time_zone=dtype.time_zone)
    return text.str.to_time() if dtype == pl.Time else text.cast(dtype)


def _keys_of(rules: RowRules, piece: Piece) -> pl.DataFrame:
    gaps = [rows for name in piece.columns if (rows := piece.gaps(name)) is not None]
    tags = rules.tags_of(piece.kept(~np.logical_or.reduce(gaps)) if gaps else piece)
    columns = [tag if tag.dtype.is_numeric() else tag.cast(pl.String) for tag in tags.values()]
    return pl.DataFrame(columns).unique()


def _union(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([first, second], how="vertical_relaxed").unique()
