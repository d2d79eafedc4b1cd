"""The small values that pass between the reader and its callers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from fitline.errors import FitlineError

ColumnType = Literal["number", "date", "label"]

_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "bar": "|",
    "space": " ",
    "whitespace": " ",
}


@dataclass(frozen=True)
class Reading:
    """Overrides for how a table is read. Whatever is left as None is found from the table.

    encoding: any name that Python knows, such as "cp1252" or "shift_jis".
    separator: one character, or "tab", or "space" for columns aligned by white space.
    decimal: the decimal mark, "." or ",".
    header: whether the first row of the table holds the names of its columns.
    sheet: the name of a workbook's sheet, or its position counted from 1.
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            mark = _SEPARATOR_NAMES.get(str(self.separator), str(self.separator))
            if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
                raise _refusal("separator", self.separator, "one ASCII sign, 'tab' or 'space'")
            object.__setattr__(self, "separator", mark)
        if self.decimal not in (None, ".", ","):
            raise _refusal("decimal", self.decimal, "'.' or ','")
        if self.header not in (None, True, False):
            raise _refusal("header", self.header, "True or False")
        if isinstance(self.sheet, bool) or not isinstance(self.sheet, str | int | None):
            raise _refusal("sheet", self.sheet, "a name, or a position counted from 1")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding).decode(self.encoding, "replace")
            except (LookupError, TypeError, ValueError):
                raise _refusal("encoding", self.encoding, "a name such as cp1252") from None


def option(field: str) -> str:
    """How to set a field of `Reading`, on the command line and in Python."""
    flag = "no-header" if field == "header" else field
    return f"--{flag} (in Python, reading=Reading({field}=...))"


def _refusal(field: str, value: object, allowed: str) -> FitlineError:
    return FitlineError(f"{option(field)} takes {allowed}, not {value!r}.")


@dataclass(frozen=True)
class Kind:
    """How one column's cells are read. A spelling left as None is not yet decided."""

    type: ColumnType
    decimal: str | None = None
    unit: str = ""  # The currency, percent sign or unit beside the numbers.
    yes_no: bool = False
    day_first: bool | None = None
    spared: frozenset[str] = frozenset({"na", "none"})  # Gap words that are labels here.
    inferred: bool = False  # The cells chose the type, so later cells may choose another.
    settled: bool = False  # Every cell had its say.


class Misguessed(Exception):
    """Later cells contradict a kind guessed from the first rows: take a census and start again."""


@dataclass(frozen=True)
class Places:
    """Where the rows of a batch stand in the input."""

    file: str | None = None
    noun: str = "row"
    first: int = 1
    numbers: np.ndarray | None = None  # Only where the rows are not consecutive.

    def lines(self, indices: np.ndarray) -> np.ndarray:
        """The line or row numbers, counted from 1, of these rows of the batch."""
        return self.first + np.asarray(indices) if self.numbers is None else self.numbers[indices]

    def where(self, index: int) -> str:
        """'line 12 of houses.csv', or 'row 3'."""
        place = f"{self.noun} {self.lines(np.array([index]))[0]}"
        return f"{place} of {self.file}" if self.file else place


@dataclass
class Batch:
    """Consecutive rows of a table."""

    frame: pl.DataFrame
    input: pl.DataFrame | None
    places: Places
    notes: tuple[str, ...]
    progress: float


def quoted(cell: str, most: int = 60) -> str:
    """A cell as messages show it: cut short, with unprintable characters spelled out."""
    return repr(cell if len(cell) <= most else cell[:most] + "...")
