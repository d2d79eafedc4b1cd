"""What separates the cells of a text file, and how its lines split into rows."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fitline.errors import FitlineError
from fitline.tables.cells.tally import is_value, sort_of
from fitline.tables.records import option
from fitline.tables.sources.layout import Row

_CANDIDATES = ",;\t|"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 60, 30_000
_QUOTED = r'"[^"\n]*"'
_ANY_SPACE, _WIDE_SPACE = r"[ \t]+", r"[ \t]{2,}|\t"
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    spaces: str | None = None  # The pattern between aligned columns, which is turned into tabs.

    def separated(self, text: bytes) -> bytes:
        """The text with exactly one separator between cells."""
        if self.spaces is None:
            return text
        if b'"' in text:
            bare = re.sub(r"(?m)^[ \t]+|(?<![ \t])[ \t]+(?=\r?$)", "", text.decode())
            between = re.compile(f"({_QUOTED})|{self.spaces}")
            return between.sub(lambda match: match[1] or "\t", bare).encode()
        whole = pl.Series([text.decode()]).str.replace_all(r"(?mR)^[ \t]+|[ \t]+$", "")
        return whole.str.replace_all(self.spaces, "\t").item().encode()

    def rows(self, text: bytes, first_line: int, name: str) -> tuple[list[Row], bytes]:
        """The rows of separated text, and the lines of a last one whose quote is still open."""
        lines = (
            [line + "\n" for line in text.decode().removesuffix("\n").split("\n")] if text else []
        )
        # An open quote swallows this extra line, which is how it shows.
        reader = csv.reader([*lines, "\n"], delimiter=self.separator, skipinitialspace=True)
        rows, done = [], 0
        try:
            for cells in reader:
                if reader.line_num > len(lines):
                    break
                if reader.line_num > done + 1:
                    self._check_quotes(lines[done : reader.line_num])
                rows.append(Row(first_line + done, cells))
                done = reader.line_num
        except csv.Error as error:
            raise open_quote(first_line + done, name) from error
        return rows, "".join(lines[done:]).encode()

    def _check_quotes(self, lines: Sequence[str]) -> None:
        """Two stray quotes must not turn the rows between them into one cell."""
        list(csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True))


def open_quote(line: int, name: str) -> FitlineError:
    return FitlineError(
        f"Line {line} of {name} opens a quote that is not closed, or has a cell of over "
        f"{csv.field_size_limit():,} characters. Close or remove the quote."
    )


def find_dialect(head: str, given: str | None, name: str) -> Dialect:
    lines = [line.rstrip("\r") for line in head.split("\n", 4 * _SAMPLE_LINES)[:-1] if line.strip()]
    if given is None and lines and (declared := SEPARATOR_LINE.fullmatch(lines[0])):
        given = declared[1] if declared[1].isascii() and declared[1] not in '"\r' else None
    lines = [line for line in lines if not line.startswith(("# ", "```"))] or lines
    lines = lines[:_SAMPLE_LINES]
    bare = [re.sub(_QUOTED, "q", line[:_SAMPLE_CHARACTERS]) for line in lines]
    if given is not None:
        return Dialect("\t", _spaces(bare) or _ANY_SPACE) if given == " " else Dialect(given)
    common = [mark for mark in _CANDIDATES if 3 * sum(mark in line for line in bare) > len(bare)]
    if "," in common and _commas_are_in_numbers(bare):
        common.remove(",")
        if not common:
            return Dialect("\t", _spaces(bare))
    if (not common or (common == ["\t"] and _tabs_are_padding(bare))) and (spaces := _spaces(bare)):
        return Dialect("\t", spaces)
    present = common or [mark for mark in _CANDIDATES if bare and mark in bare[0]]
    if len(present) > 1:
        return Dialect(_detect(lines, present, name))
    return Dialect(present[0] if present else ",")


def _detect(lines: Sequence[str], candidates: Sequence[str], name: str) -> str:
    import clevercsv

    keep = max(2, _SAMPLE_CHARACTERS // max(map(len, lines)))
    sample = "\n".join(line[:_SAMPLE_CHARACTERS] for line in lines[:keep]).replace("\0", "")
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    if dialect is None or not dialect.delimiter:
        raise FitlineError(
            f"Cannot tell whether {' or '.join(map(repr, candidates))} separates the cells of "
            f"{name}. Say which with {option('separator')}."
        )
    return dialect.delimiter


def _commas_are_in_numbers(lines: Sequence[str]) -> bool:
    """True of cells such as 1,5 and 2,5 under a header that has no comma."""
    words = [word for line in lines for word in re.split(r"[ \t;|]", line) if "," in word]
    return "," not in lines[0] and not is_value(lines[0]) and all(map(is_value, words))


def _tabs_are_padding(lines: Sequence[str]) -> bool:
    """Whether most lines also have numbers that only a run of spaces separates."""
    padded = sum(re.search(r"[0-9]\.? {2,}[-+.]?[0-9]", line) is not None for line in lines)
    return 2 * padded > len(lines)


def _spaces(lines: Sequence[str]) -> str | None:
    """The white space that splits most lines into equally many cells, with numbers among them."""
    dates = sum(sort_of(line).type == "date" for line in lines)
    under_one_name = all(len(line.split()) == 1 for line in lines[:1])
    if 2 * dates >= len(lines) or (under_one_name and all(map(is_value, lines[1:]))):
        return None  # One column of cells such as 31 Jan 2024 or 1 234.
    best, most = None, len(lines) / 2
    for spaces in (_ANY_SPACE, _WIDE_SPACE):
        rows = [re.split(spaces, line.strip()) for line in lines]
        width, agreeing = Counter(map(len, rows)).most_common(1)[0]
        if width > 1 and agreeing > most and any(is_value(cell) for row in rows for cell in row):
            best, most = spaces, agreeing
    return best
