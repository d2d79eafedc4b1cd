"""Some consecutive rows of a table, as typed columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fitline.numeric.arrays import Ints, Mask
from fitline.tables import Batch


@dataclass(frozen=True)
class Piece:
    columns: dict[str, Any]
    """NumPy arrays for numbers, with NaN for a gap; Polars series for labels."""
    rows: range | Ints
    """Each row's position in the whole input."""
    batch: Batch
    start: int
    """The position of the batch's first row."""
    heavy: bool = False

    @classmethod
    def of(
        cls, batch: Batch, start: int, rows: range | None = None, heavy: bool = False
    ) -> "Piece":
        """`rows` counts within the batch."""
        frame = batch.frame
        if rows is None or len(rows) == frame.height:
            rows = range((frame if frame.width or batch.input is None else batch.input).height)
        else:
            frame = frame.slice(rows.start, len(rows))
        columns = {
            column.name: column.to_numpy() if column.dtype.is_numeric() else column
            for column in frame.get_columns()
        }
        return cls(columns, range(start + rows.start, start + rows.stop), batch, start, heavy)

    def __len__(self) -> int:
        return len(self.rows)

    def positions(self) -> Ints:
        rows = self.rows
        return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows

    def where(self, index: int) -> str:
        return self.batch.places.where(int(self.rows[index]) - self.start)

    def kept(self, keep: Mask) -> "Piece":
        indices = np.flatnonzero(keep)
        mask = pl.Series(keep)
        columns = {
            name: column.filter(mask) if isinstance(column, pl.Series) else column.take(indices)
            for name, column in self.columns.items()
        }
        return replace(self, columns=columns, rows=self.positions()[indices])

    def filled(self, fills: dict[str, float | str]) -> "Piece":
        columns = dict(self.columns)
        for name, fill in fills.items():
            if (missing := self.gaps(name)) is None:
                continue
            if isinstance(column := columns[name], pl.Series):
                columns[name] = column.cast(pl.String).fill_null(fill)
            else:
                columns[name] = np.where(missing, np.float64(fill), column)
        return replace(self, columns=columns)

    def gaps(self, name: str) -> Mask | None:
        """Which cells of a column are gaps, or None if none is."""
        column = self.columns[name]
        if isinstance(column, pl.Series):
            return column.is_null().to_numpy() if column.null_count() else None
        has_gaps = column.dtype.kind == "f" and np.isnan(column.min(initial=0.0))
        return np.isnan(column) if has_gaps else None

    def labels(self, name: str) -> pl.Series:
        column = self.columns[name]
        if isinstance(column, pl.Series):
            return column
        numbers = pl.Series(np.asarray(column, dtype=np.float64) + 0.0, nan_to_null=True)
        return numbers.cast(pl.String).str.strip_suffix(".0")
