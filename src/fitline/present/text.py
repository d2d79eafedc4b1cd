"""Numbers, tables and paragraphs for a terminal and for HTML."""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape

COLUMNS = 80
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def number(value: float | None, digits: int = 5) -> str:
    """About `digits` significant digits, with thousands separated and no needless exponent."""
    if value is None or math.isnan(value):
        return "-"
    if value == 0 or not 1e-4 <= abs(value) < 1e9:
        return f"{value + 0.0:.{min(digits, 4) if value else digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def p_value(value: float) -> str:
    if math.isnan(value):
        return "-"
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROLS.sub(" ", text)


def width(text: str) -> int:
    """The cells that `text` takes: two for each Korean syllable, none for an accent."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)


def wrap(words: Iterable[str], first: str = "", indent: str = "  ") -> str:
    """Lines of at most 80 cells, broken only between `words`."""
    lines, is_empty = [first], True
    for word in map(printable, words):
        if not is_empty and width(lines[-1]) + 1 + width(word) > COLUMNS:
            lines.append(indent + word)
        else:
            lines[-1] += word if is_empty else " " + word
        is_empty = False
    return "\n".join(lines)


def bullets(sentences: Iterable[str]) -> str:
    return "\n".join(wrap(sentence.split(" "), "- ") for sentence in sentences)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """Aligned columns, the first `left` of them flush left.

    Where the table is too wide, a long first cell gets a line of its own.
    """
    lines = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    room = COLUMNS - sum(widths[1:]) - 2 * len(widths[1:])
    if left and 0 < room < widths[0]:
        widths[0] = room

    def aligned(row: list[str]) -> str:
        if width(row[0]) > widths[0]:
            return row[0] + "\n" + aligned(["", *row[1:]])
        gaps = [" " * (size - width(cell)) for cell, size in zip(row, widths, strict=True)]
        cells = [
            c + gap if at < left else gap + c
            for at, (c, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        return "  ".join(cells).rstrip()

    return "\n".join(map(aligned, lines))


def html_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ["left" if at < left else "right" for at in range(len(cells))]
        inner = (
            f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def html_list(sentences: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences) + "</ul>"
