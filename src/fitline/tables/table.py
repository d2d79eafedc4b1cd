"""A table: one or more sources, read as typed batches.

Kinds are guessed from the first rows so that a clean file is parsed once. Each batch checks the
guess. If it fails, a census of every cell settles the kinds, so where a cell stands never matters.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import is_

import polars as pl

from fitline.tables.cells.convert import (
    declared_type,
    from_text,
    from_typed,
    is_ready,
    text_of,
    unnamed,
)
from fitline.tables.cells.labels import find_column, match_level
from fitline.tables.cells.numbers import is_currency
from fitline.tables.cells.tally import Tally, decimal_marks, tally
from fitline.tables.cells.verdict import Context, choose, objection, suits
from fitline.tables.census import Census
from fitline.tables.records import Batch, ColumnType, Kind, Misguessed
from fitline.tables.sources.source import HEAD_ROWS, Source, frame_from

Wanted = Mapping[str, str | None]

_DECLARED = {"number": Kind("number"), "date": Kind("date")}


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

    def count_rows(self) -> int:
        """The exact number of rows. A text file is read through for it."""
        return sum(source.count_rows() for source in self._sources)

    def find(self, name: str) -> str:
        """The column of this name, give or take case, spaces and Unicode form."""
        return find_column(name, self.names, self.name)

    def parts(self) -> list["Table"]:
        """One picklable table per file."""
        return [Table([source], source.name, self._decimal) for source in self._sources]

    def stored_type(self, name: str) -> pl.DataType:
        """The dtype in which the first source holds a column. Text files hold strings."""
        return self._sources[0].head(name).dtype

    def guess(self, wanted: Wanted) -> dict[str, Kind]:
        """Kinds from the first rows. `wanted` gives each column's type, or None to infer it."""
        source, kinds, blank = self._sources[0], {}, {}
        for name, required in wanted.items():
            head = source.head(source.find(name))
            declared = declared_type(head)
            if declared and is_ready(declared, required):
                kinds[name] = _DECLARED[declared]
                continue
            cells = _sample(head, required)
            kinds[name] = choose(cells, required or declared, self._head_context)
            if not (required or declared) and len(cells.counts) == len(cells.sorts("gap")):
                blank[name] = source.find(name)
        if blank:  # Looking one block further is cheaper than a wrong guess.
            frame = next(source.blocks(list(blank.values()), {})).frame
            for name, own in blank.items():
                cells = _sample(unnamed(frame.get_column(own)).unique(maintain_order=True), None)
                kinds[name] = choose(cells, None, self._head_context)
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
            plain = {
                own[name]: kind.decimal or source.bare_mark
                for name, kind in kinds.items()
                if source.parses_numbers and not keep_input and _is_bare(kind)
            }
            for block in source.blocks(columns, plain):
                cells = {name: block.frame.get_column(own[name]) for name in kinds}
                typed = {
                    name: _typed(name, kind, cells[name], block, source, labels)
                    for name, kind in kinds.items()
                }
                is_same = list(typed) == block.frame.columns and all(
                    map(is_, typed.values(), cells.values())
                )
                if not self.streamed:
                    self._confirm_labels(kinds, labels)
                yield Batch(
                    block.frame if is_same else frame_from(typed, block.frame.height),
                    self._aligned(block.frame) if keep_input else None,
                    block.places,
                    block.notes + _notes(kinds),
                    (done + block.progress) / len(self._sources),
                )
        if self.streamed:
            self._confirm_labels(kinds, labels)

    def _confirm_labels(self, kinds: Mapping[str, Kind], labels: Mapping[str, Tally]) -> None:
        """Any one cell is a fine label, so only a whole column can contradict that guess."""
        for name, cells in labels.items():
            guess = kinds[name]
            final = choose(cells, None if guess.inferred else "label", self._head_context)
            if final.type != "label" or (final.spared != guess.spared and cells.sorts("gap")):
                raise Misguessed(name)

    @cached_property
    def _no_input(self) -> pl.DataFrame:
        """No rows of every source's columns, in types that hold the values of all."""
        empties = [
            self._renamed(pl.DataFrame([source.head(name).clear() for name in source.names]))
            for source in self._sources
        ]
        return pl.concat(empties, how="diagonal_relaxed")

    def _renamed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with its names spelled as the first source spells them."""
        names = {name: match_level(name, self.names, "ignore") or name for name in frame.columns}
        return frame.rename(names) if len(set(names.values())) == len(names) else frame

    def _aligned(self, frame: pl.DataFrame) -> pl.DataFrame:
        if len(self._sources) == 1:
            return frame
        return pl.concat([self._no_input, self._renamed(frame)], how="diagonal_relaxed")


def _sample(column: pl.Series, required: str | None) -> Tally:
    text = text_of(column.head(HEAD_ROWS), required)
    return Tally() if text is None else tally(text)


def _census(block: Batch, own: Mapping[str, str], wanted: Wanted) -> Census:
    tallies: dict[str, Tally] = {}
    declared: dict[str, ColumnType] = {}
    for name, required in wanted.items():
        column = block.frame.get_column(own[name])
        if (type := declared_type(column)) and column.null_count() < len(column):
            declared[name] = type
        if (text := text_of(column, required)) is not None:
            tallies[name] = tally(text).located(text, block.places)
    marks = [decimal_marks(unnamed(column)) for column in block.frame if column.dtype == pl.String]
    return Census(tallies, declared, frozenset().union(*marks))


def _is_bare(kind: Kind) -> bool:
    return kind.type == "number" and not kind.yes_no and not kind.unit


def _typed(
    name: str, kind: Kind, column: pl.Series, block: Batch, source: Source, labels: dict[str, Tally]
) -> pl.Series:
    """The column's values. Guessed labels are added to `labels`, to be judged at the end."""
    text = text_of(column, kind.type)
    if text is None:
        return from_typed(column)
    bare_mark = kind.decimal or source.bare_mark if kind.type == "number" else None
    values, cells = from_text(text, kind, bare_mark)
    if kind.type == "label":
        if not kind.settled:
            labels[name] = labels.get(name, Tally()) + cells
    elif not all(suits(kind, sort) for sort in cells.counts):
        error = objection(name, kind, cells.located(text, block.places))
        raise error if error and kind.settled else Misguessed(name)
    return values


def _notes(kinds: Mapping[str, Kind]) -> tuple[str, ...]:
    notes = []
    for name, kind in kinds.items():
        if kind.yes_no:
            notes.append(f"In {name}, yes and true count as 1, and no and false as 0.")
        elif kind.unit == "%":
            notes.append(f"In {name}, percentages are read as fractions: 5% is 0.05.")
        elif kind.unit and not is_currency(kind.unit):
            notes.append(f"In {name}, the unit '{kind.unit}' is left off the numbers.")
        elif kind.day_first is not None:
            notes.append(f"In {name}, dates are read {'day' if kind.day_first else 'month'} first.")
    return tuple(notes)
