"""Text files with separators or aligned columns, streamed a few megabytes at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl

from fitline.errors import FitlineError
from fitline.tables.cells.verdict import Custom
from fitline.tables.records import Batch, Places, Reading
from fitline.tables.sources import grid
from fitline.tables.sources.decoding import Decoder, Piece
from fitline.tables.sources.dialect import SEPARATOR_LINE, find_dialect, open_quote
from fitline.tables.sources.footer import TAIL_ROWS, Footer, find_footer
from fitline.tables.sources.layout import Row, find_layout
from fitline.tables.sources.quick import QuickParser
from fitline.tables.sources.source import HEAD_ROWS, Plain, Source

Early: TypeAlias = Future[pl.DataFrame | None] | None

PIECE_BYTES = 8 * 2**20
_PIECES_AHEAD = 2
_HEAD_BYTES, _MOST_HEAD_BYTES, _TAIL_BYTES = 2**18, 2**21, 2**17
_CUSTOMS: dict[str, Custom] = {",": "point", ";": "ask"}


class Delimited(Source):
    parses_numbers = True

    def __init__(self, path: Path, name: str, reading: Reading) -> None:
        self.name, self._places = name, Places(name, "line")
        self._decoder = Decoder(path, name, reading.encoding)
        text, self._rows_estimate = self._first_lines()
        self._dialect = find_dialect(text.decode(), reading.separator, name)
        rows, unfinished = self._dialect.rows(self._dialect.separated(text), 1, name)
        if unfinished and self._rows_estimate <= text.count(b"\n"):
            raise open_quote(1 + text.count(b"\n") - unfinished.count(b"\n"), name)
        if rows and SEPARATOR_LINE.fullmatch(self._dialect.separator.join(rows[0].cells)):
            rows[0] = Row(1, ["sep=" + self._dialect.separator])
        spaced = self._dialect.separator == "\t"
        self._layout = find_layout(rows, reading.header, self._places, spaced)
        self.names, self.row_numbers = list(self._layout.columns), self._layout.row_numbers
        self.custom = _CUSTOMS.get(self._dialect.separator, "open")
        body = [row for row in rows if row.line >= self._layout.first_line]
        self._head = grid.frame_of(body, self._layout.width)
        self._footer: Footer | None = None

    def _first_lines(self) -> tuple[bytes, int]:
        """The head of the file, and the number of lines that it suggests for the whole."""
        text, progress = b"", 1.0
        with closing(self._decoder.pieces(_HEAD_BYTES)) as pieces:
            for piece in pieces:
                text, progress = text + piece.text, piece.progress
                lines = text.count(b"\n")
                if lines > HEAD_ROWS or (len(text) > _MOST_HEAD_BYTES and lines > 3):
                    break
        text = text.removesuffix(b"\n") + b"\n"
        lines = round(text.count(b"\n") / progress)
        return b"\n".join(text.split(b"\n", HEAD_ROWS)[:-1]) + b"\n", lines

    @property
    def rows_estimate(self) -> int:
        return self._rows_estimate

    def head(self, name: str) -> pl.Series:
        return self._head.to_series(self._layout.columns[name]).alias(name)

    def blocks(self, columns: Sequence[str], plain: Plain) -> Iterator[Batch]:
        marks = {self._layout.columns[name]: mark for name, mark in plain.items()}
        for block in self._by_position(marks):
            yield grid.named(block, self._layout, columns)

    def _by_position(self, marks: dict[int, str | None], end: int | None = None) -> Iterator[Batch]:
        """The rows down to line `end`, or else to the footer."""
        parser = QuickParser(self._dialect, self._layout.width, marks)
        line, unfinished = 1, b""
        subtotals: Sequence[int] = ()
        for piece, text, early in self._parsed_ahead(parser):
            if unfinished or line < self._layout.first_line:
                text, early = unfinished + text, None
            notes = self._decoder.notes + self._layout.notes
            if line < self._layout.first_line:
                start = _offset(text, self._layout.first_line - line)
                line, text = line + text.count(b"\n", 0, start), text[start:]
            if piece.last:
                text = self._without_empty_end(text)
                if end is None:
                    end, footer_notes, subtotals = self._find_footer(text, line)
                    notes += footer_notes
                if end is not None:
                    text = _without_last(text, line + text.count(b"\n") + 1 - end)
            places = replace(self._places, first=line)
            if (frame := early.result() if early else parser.parse(text)) is not None:
                line, unfinished = line + frame.height, b""
            else:
                rows, unfinished = self._dialect.rows(text, line, self.name)
                frame = self._checked(rows)
                places = replace(places, numbers=np.array([row.line for row in rows], np.int64))
                line += text.count(b"\n") - unfinished.count(b"\n")
                if unfinished and piece.last:
                    raise open_quote(line + (not text.endswith(b"\n")), self.name)
            yield grid.without(Batch(frame, None, places, notes, piece.progress), subtotals)

    def _parsed_ahead(self, parser: QuickParser) -> Iterator[tuple[Piece, bytes, Early]]:
        """Pieces between the first and the last are parsed early, so that no core waits."""
        waiting: deque[tuple[Piece, bytes, Early]] = deque()
        with ThreadPoolExecutor(_PIECES_AHEAD) as pool:
            for number, piece in enumerate(self._decoder.pieces(PIECE_BYTES, _TAIL_BYTES)):
                text = self._dialect.separated(piece.text)
                early = pool.submit(parser.parse, text) if number and not piece.last else None
                waiting.append((piece, text, early))
                if len(waiting) > _PIECES_AHEAD:
                    yield waiting.popleft()
            yield from waiting

    def _without_empty_end(self, text: bytes) -> bytes:
        """Spreadsheets leave thousands of bare separators, which would hide a totals row."""
        used = len(text.rstrip(b" \t\r\n\0\x1a" + self._dialect.separator.encode()))
        end = text.find(b"\n", used) if used else 0
        return (text if end < 0 else text[:end]).rstrip(b"\r\0\x1a")

    def _checked(self, rows: Sequence[Row]) -> pl.DataFrame:
        width = self._layout.width
        for line, cells in rows:
            if len(cells) > width and any(map(str.strip, cells)):
                raise grid.too_many_cells(f"line {line} of {self.name}", len(cells), width)
            if self._dialect.spaces and 0 < len(cells) < width:
                raise FitlineError(
                    f"Line {line} of {self.name} has {len(cells)} of {width} cells, and white "
                    "space does not show which is missing. Write NA in each gap."
                )
        return grid.frame_of(rows, width)

    def _find_footer(self, text: bytes, first_line: int) -> Footer:
        if self._footer is None:
            last_line = first_line + text.count(b"\n")
            tail: list[Row] = []
            for back, line in enumerate(reversed(text.rsplit(b"\n", TAIL_ROWS)[-TAIL_ROWS:])):
                if line.count(b'"') % 2:
                    break  # Above here, a line may be the inside of a cell.
                tail[:0] = self._dialect.rows(line, last_line - back, self.name)[0]
            self._footer = find_footer(
                tail,
                self._layout,
                lambda end: self._by_position({}, end),
                self._places,
            )
        if (subtotals := self._footer.subtotals) and subtotals[0] < first_line:
            raise FitlineError(  # That line's piece has been handed on already.
                f"{self.name} has {len(subtotals):,} rows of subtotals, the first on line "
                f"{subtotals[0]}. Save it without them: in a file this large, they are found "
                "too late to skip."
            )
        return self._footer


def _offset(text: bytes, lines: int) -> int:
    """Where the text goes on after so many lines."""
    offset = 0
    for _ in range(lines):
        offset = text.find(b"\n", offset) + 1
        if not offset:
            return len(text)
    return offset


def _without_last(text: bytes, lines: int) -> bytes:
    kept = text.rsplit(b"\n", lines)
    return kept[0].rstrip(b"\r\n") if len(kept) > lines else b""
