"""Parses regular text at the speed of Polars, and declines whatever Polars could misread."""

import numpy as np
import polars as pl

from fitline.tables.sources.dialect import Dialect

_POINT_STAND_IN = "\x1f"


class QuickParser:
    """Reads every column, because Polars notices a row with too many cells only then."""

    def __init__(self, dialect: Dialect, width: int, marks: dict[int, str | None]) -> None:
        """`marks` gives the decimal mark of each position that may be parsed as a number."""
        self._dialect, self._width = dialect, width
        self._comma = "," in marks.values() and dialect.separator != ","
        mark = "," if self._comma else "."
        # A column under another mark, or none, is quick only while it holds whole numbers.
        self._numbers: dict[int, pl.DataType] = {
            index: pl.Float64() if own == mark else pl.Int64() for index, own in marks.items()
        }

    def parse(self, text: bytes) -> pl.DataFrame | None:
        """One row for each line, in columns named by position, or None."""
        quoted = b'"' in text
        if not text or (quoted and not self._has_regular_quotes(text)):
            return None
        numbers = self._numbers  # Pieces are parsed side by side, and another may replace it.
        frame = self._read(text, numbers) if numbers else None
        if frame is None and (frame := self._read(text, {})) is not None:
            self._numbers = {
                index: dtype
                for index, dtype in numbers.items()
                if self._is_bare(frame.to_series(index), dtype)
            }
        if frame is None:
            return None
        if quoted and frame.height != _count(text, "\n") + (not text.endswith(b"\n")):
            return None
        if self._dialect.spaces and frame[:, -1].null_count() > frame[:, 0].null_count():
            return None
        return frame

    def _has_regular_quotes(self, text: bytes) -> bool:
        padded = self._dialect.separator.encode() + b' "'
        return _count(text, '"') % 2 == 0 and not (b" " in text and padded in text)

    def _is_bare(self, cells: pl.Series, dtype: pl.DataType) -> bool:
        """Whether the column is worth trying as numbers in the next piece."""
        if self._comma:
            cells = cells.str.replace_many([".", ","], [_POINT_STAND_IN, "."])
        return cells.cast(dtype, strict=False).null_count() == cells.null_count()

    def _read(self, text: bytes, numbers: dict[int, pl.DataType]) -> pl.DataFrame | None:
        comma = self._comma and bool(numbers)
        # Even with decimal commas Polars takes 1.234 for a fraction, so points are hidden from it.
        hidden = comma and b"." in text
        if hidden:
            if _POINT_STAND_IN.encode() in text:
                return None
            text = text.replace(b".", _POINT_STAND_IN.encode())
        try:
            frame = pl.read_csv(
                text,
                has_header=False,
                separator=self._dialect.separator,
                quote_char='"' if b'"' in text else None,
                schema={str(index): numbers.get(index, pl.String) for index in range(self._width)},
                decimal_comma=comma,
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            return None
        if hidden:
            restored = pl.col(pl.String).str.replace_all(_POINT_STAND_IN, ".", literal=True)
            return frame.with_columns(restored)
        return frame


def _count(text: bytes, character: str) -> int:
    """Several times as fast as bytes.count."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))
