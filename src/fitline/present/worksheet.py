"""A table with a few lines beneath it, for a terminal, a notebook, CSV, Markdown or LaTeX."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fitline.atomic import replacing
from fitline.errors import FitlineError
from fitline.present import text
from fitline.tables import write_table

SHOWN_ROWS = 40
_DIGITS = 7
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: "{" + mark + "}" for mark in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Worksheet(ABC):
    rows: pl.DataFrame

    @abstractmethod
    def remarks(self) -> list[str]:
        """The lines beneath the table."""

    def to_markdown(self) -> str:
        def line(cells: Iterable[str]) -> str:
            return "| " + " | ".join(map(_markdown, cells)) + " |"

        rule = "|" + " ---: |" * self.rows.width
        table = "\n".join([line(self.rows.columns), rule, *map(line, _cells(self.rows))])
        return "\n\n".join([table, *map(_markdown, self.remarks())]) + "\n"

    def to_latex(self) -> str:
        def line(cells: Iterable[str]) -> str:
            return " & ".join(map(_latex, cells)) + r" \\"

        table = [
            rf"\begin{{tabular}}{{{'r' * self.rows.width}}}",
            line(self.rows.columns) + r" \hline",
            *map(line, _cells(self.rows)),
            r"\end{tabular}",
        ]
        return "\n\n".join(["\n".join(table), *map(_latex, self.remarks())]) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write every row as .csv (at full precision), .md or .tex. "-" prints CSV."""
        suffix = Path(path).suffix.lower()
        if suffix in (".md", ".tex"):
            with replacing(path) as scratch:
                content = self.to_markdown() if suffix == ".md" else self.to_latex()
                scratch.write_text(content, encoding="utf-8")
        elif suffix in (".csv", ".tsv", ".xlsx", ".parquet") or os.fspath(path) == "-":
            write_table(path, [self.rows])
        else:
            raise FitlineError(f"Cannot write {path}. End its name in .csv, .md or .tex.")

    def _at_a_glance(self) -> tuple[pl.DataFrame, list[str]]:
        """The columns and the remarks for a screen. Exports have them all."""
        return self.rows, self.remarks()

    def __repr__(self) -> str:
        rows, remarks = self._at_a_glance()
        lines = "\n".join(text.wrap(remark.split(" ")) for remark in remarks)
        return f"{text.table(rows.columns, _ends(rows), left=0)}\n\n{lines}"

    def _repr_html_(self) -> str:
        rows, remarks = self._at_a_glance()
        table = text.html_table(rows.columns, _ends(rows), left=0)
        return f"<div>{table}{text.html_list(remarks)}</div>"


def figure(value: Any) -> str:
    """Large and small numbers keep their digits too, so that the sums can be checked by hand."""
    if isinstance(value, str):
        return value
    if value and not 1e-4 <= abs(value) < 1e9:
        return f"{value:,.0f}" if 1 < abs(value) < 1e12 else f"{value:.{_DIGITS}g}"
    return text.number(value, _DIGITS)


def named(names: Sequence[str], values: Iterable[float]) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in zip(names, values, strict=True))


def frame(given: Iterable[tuple[str, Any]], worked: dict[str, Any]) -> pl.DataFrame:
    """Users' columns, then ours. A user's name that is taken gains an underscore."""
    columns: dict[str, Any] = {}
    for name, values in given:
        while name in columns or name in worked:
            name += "_"
        columns[name] = values
    return pl.DataFrame(columns | worked, nan_to_null=True)


def _cells(rows: pl.DataFrame) -> list[Sequence[str]]:
    return [list(map(figure, row)) for row in rows.iter_rows()]


def _ends(rows: pl.DataFrame) -> list[Sequence[str]]:
    if rows.height <= SHOWN_ROWS:
        return _cells(rows)
    first, last = rows.head(SHOWN_ROWS // 2), rows.tail(SHOWN_ROWS // 4)
    return [*_cells(first), ["..."] * rows.width, *_cells(last)]


def _markdown(words: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~#@]", r"\\\g<0>", text.printable(words))


def _latex(words: str) -> str:
    return text.printable(words).translate(_LATEX)
