"""What a table needs from each format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from fitline.tables.cells.convert import unnamed
from fitline.tables.cells.labels import find_column
from fitline.tables.cells.tally import decimal_marks
from fitline.tables.cells.verdict import Custom
from fitline.tables.records import Batch

HEAD_ROWS = 200

# Columns that may come back as numbers if every cell is a bare one, and the decimal mark of each.
# Under None, only whole numbers are safe.
Plain = Mapping[str, str | None]


class Source(ABC):
    """One file or frame, as named columns of cells."""

    name: str
    names: list[str]
    row_numbers: set[str]
    path: Path | None = None
    streamed = True
    parses_numbers = False  # Whether `blocks` makes use of `plain`.
    custom: Custom = "open"

    @property
    @abstractmethod
    def rows_estimate(self) -> int: ...

    @abstractmethod
    def head(self, name: str) -> pl.Series:
        """At least the first HEAD_ROWS cells of a column, if it has so many."""

    @abstractmethod
    def blocks(self, columns: Sequence[str], plain: Plain) -> Iterator[Batch]:
        """All the rows of these columns, with cells as they are stored. Never no block at all."""

    def count_rows(self) -> int:
        return sum(block.frame.height for block in self.blocks(self.names[:1], {}))

    def find(self, name: str) -> str:
        return name if name in self._known else find_column(name, self.names, self.name)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.names)

    @property
    def text_columns(self) -> list[str]:
        return [name for name in self.names if self.head(name).dtype == pl.String]

    @cached_property
    def _text_head(self) -> pl.Series:
        heads = [self.head(name).head(HEAD_ROWS) for name in self.text_columns]
        return unnamed(pl.concat(heads)) if heads else pl.Series(dtype=pl.String)

    @cached_property
    def head_marks(self) -> frozenset[str]:
        """The decimal marks that the first rows show to be in use."""
        return decimal_marks(self._text_head)

    @cached_property
    def bare_mark(self) -> str | None:
        """The point, if it is safe to take 1.234 for a fraction in a column that began whole."""
        if self.custom == "ask":
            return None
        has_commas = self._text_head.str.contains(",", literal=True).any()
        return None if has_commas and "," in self.head_marks else "."


def saved_indexes(names: Sequence[str]) -> set[str]:
    """The columns in which pandas and R keep row numbers that had no name."""
    return {"", "Unnamed: 0", "...1", "__index_level_0__"}.intersection(names)


def frame_from(columns: Mapping[str, pl.Series], height: int) -> pl.DataFrame:
    """A frame of these columns under these names, which keeps its height even if it has none."""
    if not columns:
        return pl.DataFrame(height=height)
    if "" in columns:
        return pl.DataFrame(dict(columns))  # Slower, but from a list this name would be replaced.
    return pl.DataFrame([c if c.name == name else c.alias(name) for name, c in columns.items()])
