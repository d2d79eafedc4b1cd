"""A table: one or more sources, read as typed batches.

Kinds are guessed from the first rows so that a clean file is parsed once. Each batch checks the
guess. If it fails, a census of every cell settles the kinds, so where a cell stands never matters.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import polars as pl

from fitline.tables.cells.convert import declared_type, from_text, from_typed, text_of
from fitline.tables.cells.labels import find_column
from fitline.tables.cells.numbers import is_currency
from fitline.tables.cells.tally import Tally, decimal_marks, tally
from fitline.tables.cells.verdict import Context, choose, objection, suits
from fitline.tables.census import Census
from fitline.tables.records import Batch, ColumnType, Kind, Misguessed
from fitline.tables.sources.source import HEAD_ROWS, Source

Wanted = Mapping[str, str | None]

_DECLARED = {type: Kind(type) for type in ("number", "date", "label")}  # type: ignore[arg-type]


class Table:
    """Rows from files or a frame. The first source names the columns; the others are matched."""

    def __init__(self, sources: Sequence[Source], name: str, decimal: str | None) -> None:
        self._sources, self._decimal = sources, decimal
        self.name = name
        self.names = sources[0].names
        self.row_numbers = sources[0].row_numbers
        self.streamed = sources[0].streamed
        self.paths = [source.path for source in sources if source.path]

    @property
    def rows_estimate(self) -> int:
        return sum(source.rows_estimate for source in self._sources)

    def find(self, name: str) -> str:
        """The column of this name, give or take case, spaces and Unicode form."""
        return find_column(name, self.names, self.name)

    def parts(self) -> list["Table"]:
        """One picklable table per file."""
        return [Table([source], source.name, self._decimal) for source in self._sources]

    def guess(self, wanted: Wanted) -> dict[str, Kind]:
        """Kinds from the first rows. `wanted` gives each column's type, or None to infer it."""
        source, kinds = self._sources[0], {}
        for name, required in wanted.items():
            head = source.head(source.find(name))
            declared = declared_type(head)
            if declared is not None and declared == (required or declared) != "label":
                kinds[name] = _DECLARED[declared]
            else:
                text = text_of(head.head(HEAD_ROWS), required)
                assert text is not None
                kinds[name] = choose(tally(text), required or declared, self._head_context)
        return kinds

    @cached_property
    def _head_context(self) -> Context:
        source = self._sources[0]
        return Context(self._decimal, source.custom, lambda: source.head_marks)

    def census(self, wanted: Wanted) -> Census:
        """Count the sorts of cell in the wanted columns, in a full pass."""
        census = Census()
        for source in self._sources:
            own = {name: source.find(name) for name in wanted}
            others = [name for name in source.text_columns if name not in own.values()]
            for block in source.blocks([*dict.fromkeys(own.values()), *others], {}):
                census += _census(block, own, wanted)
        return census

    def settle(self, census: Census, wanted: Wanted) -> dict[str, Kind]:
        """The final kinds, or an error that names the cell which has no single meaning."""
        context = Context(self._decimal, self._sources[0].custom, lambda: census.marks)
        kinds = {}
        for name, required in wanted.items():
            cells = census.tallies.get(name, Tally())
            kind = choose(cells, required or census.declared.get(name), context)
            if error := objection(name, kind, cells):
                raise error
            kinds[name] = replace(kind, decimal=kind.decimal or ".", settled=True)
        return kinds

    def batches(self, kinds: Mapping[str, Kind], keep_input: bool = False) -> Iterator[Batch]:
        """The rows in order, typed. Raises Misguessed if the cells do not bear out a guess."""
        labels: dict[str, Tally] = {}
        for done, source in enumerate(self._sources):
            own = {name: source.find(name) for name in kinds}
            columns = source.names if keep_input else list(dict.fromkeys(own.values()))
            plain = {} if keep_input else self._plain(source, own, kinds)
            for block in source.blocks(columns, plain):
                typed, notes = [], list(block.notes)
                for name, kind in kinds.items():
                    column = block.frame.get_column(own[name])
                    if (text := text_of(column, kind.type)) is None:
                        column = from_typed(column)
                    else:
                        column, cells = from_text(text, kind)
                        if kind.type == "label":
                            labels[name] = labels.get(name, Tally()) + cells
                        elif not all(suits(kind, sort) for sort in cells.counts):
                            error = objection(name, kind, cells.located(text, block.places))
                            raise error if error and kind.settled else Misguessed(name)
                        notes += _notes(name, kind)
                    typed.append(column if column.name == name else column.alias(name))
                yield Batch(
                    pl.DataFrame(typed) if typed else pl.DataFrame(height=block.frame.height),
                    self._aligned(block.frame) if keep_input else None,
                    block.places,
                    tuple(notes),
                    (done + block.progress) / len(self._sources),
                )
        for name, cells in labels.items():
            self._confirm_labels(name, kinds[name], cells)

    def _plain(
        self, source: Source, own: Mapping[str, str], kinds: Mapping[str, Kind]
    ) -> dict[str, str | None]:
        """The columns that a source may parse as bare numbers itself, with their decimal marks."""
        usual = None if source.custom == "ask" else "."
        return {
            own[name]: kind.decimal or usual
            for name, kind in kinds.items()
            if kind.type == "number" and not kind.yes_no and not kind.unit
        }

    def _confirm_labels(self, name: str, kind: Kind, cells: Tally) -> None:
        """Any one cell is a fine label, so only the whole column can contradict that guess."""
        if kind.settled:
            return
        final = choose(cells, None if kind.inferred else "label", self._head_context)
        if final.type != "label" or (final.spared != kind.spared and cells.sorts("gap")):
            raise Misguessed(name)

    @cached_property
    def _input_schema(self) -> pl.Schema:
        """Every source's columns, in types that hold the values of all."""
        empties = [
            pl.DataFrame([source.head(name).clear() for name in source.names])
            for source in self._sources
        ]
        return pl.concat(empties, how="diagonal_relaxed").schema

    def _aligned(self, frame: pl.DataFrame) -> pl.DataFrame:
        if len(self._sources) == 1:
            return frame
        return pl.concat([self._input_schema.to_frame(), frame], how="diagonal_relaxed")


def _census(block: Batch, own: Mapping[str, str], wanted: Wanted) -> Census:
    tallies: dict[str, Tally] = {}
    declared: dict[str, ColumnType] = {}
    for name, required in wanted.items():
        column = block.frame.get_column(own[name])
        if (type := declared_type(column)) and column.null_count() < len(column):
            declared[name] = cast(ColumnType, type)
        if (text := text_of(column, required)) is not None:
            tallies[name] = tally(text).located(text, block.places)
    marks = [decimal_marks(column) for column in block.frame if column.dtype == pl.String]
    return Census(tallies, declared, frozenset().union(*marks))


def _notes(name: str, kind: Kind) -> list[str]:
    if kind.yes_no:
        return [f"In {name}, yes and true count as 1, and no and false as 0."]
    if kind.unit == "%":
        return [f"In {name}, percentages are read as fractions: 5% is 0.05."]
    if kind.unit and not is_currency(kind.unit):
        return [f"In {name}, the unit '{kind.unit}' is left off the numbers."]
    if kind.day_first is not None:
        return [f"In {name}, dates are read {'day' if kind.day_first else 'month'} first."]
    return []
