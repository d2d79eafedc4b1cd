"""Numbers as people write them: 1,234.5 and 1.234,5, $12, (3), 4%, 5 kg.

A column has millions of cells but few shapes, where the shape of $1,204.50 is $9,999.99. So the
rules are plain Python on one shape, and Polars applies the outcome to every cell of that shape.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import polars as pl

LONGEST = 400  # Characters. A double written out in full is shorter.

_CODES = r"USD|EUR|GBP|JPY|KRW|CNY|CHF|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč|Rs\.?|원|円|元"
_CURRENCY = re.compile(rf"[A-Z]{{0,2}}\$|[¢-¥₠-⃀฿]|{_CODES}")
# Only these may touch the number, because 1Story and 2nd are labels.
_UNITS = (
    r"[kmμ]?g|[kcmμn]?m[²³]?|(?:sq\.? ?)?(?:ft|feet|m)[²³]?|lbs?|oz|m[lL]|[kM]Wh?|km/h|mph"
    r"|°[CF]?|ms|min|hrs?|yrs?|ha|평|개|층|년|명|세|만원"
)
_MULTIPLIERS = {"k", "m", "b", "t", "mn", "bn", "mio", "thousand", "million", "billion"}
UNIT = re.compile(rf"{_CURRENCY.pattern}|{_UNITS}|%")

_POWERS = {"m2": "m²", "m3": "m³", "t2": "t²", "t3": "t³"}  # Part of a unit, not digits.
_NINES = str.maketrans("012345678", "999999999")
_MINUS = "-−–‒‐"
_GROUPERS = " '’"
_NUMBER = re.compile(
    rf"""(?:=?"|')?(?P<open>\()?
    (?P<sign>[+{re.escape(_MINUS)}]\ ?)?(?:(?P<before>{_CURRENCY.pattern})\ *)?
    (?P<late_open>\()?(?P<late_sign>[+{re.escape(_MINUS)}])?
    (?P<body>(?P<digits>[.,]?[0-9](?:[0-9.,]|[{_GROUPERS}](?=[0-9]))*)(?:[eE][-+]?[0-9]+)?)
    (?P<end_sign>[{re.escape(_MINUS)}])?(?P<close>\))?
    (?:\ *(?P<after>(?-x:{UNIT.pattern}))|\ (?P<word>[^\W\d_]{{1,12}}(?:/[^\W\d_]+)?[²³]?))?
    (?P<late_close>\))?["']?""",
    re.VERBOSE,
)
# Thousands come in threes, or in India's 12,34,567.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}{_GROUPERS}])[0-9]{{3}}(?:\1[0-9]{{3}})*{lakhs})"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other, lakhs in [(".", ",", "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"), (",", ".", "")]
}


class Spelling(NamedTuple):
    """How to take the number out of a cell."""

    start: int
    length: int
    divisor: float  # -1 for a minus sign or brackets, 100 for a percentage.
    unit: str
    decimals: str  # The decimal marks under which the digits make sense.
    marks: str  # The points and commas among the digits.


def is_currency(unit: str) -> bool:
    return _CURRENCY.fullmatch(unit) is not None


def tidy(cell: str) -> str:
    """The cell without padding, and with plain forms of wide digits and no-break spaces."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    for flat, raised in _POWERS.items():
        cell = cell.replace(flat, raised)
    return cell


@lru_cache(maxsize=4096)
def spelling_of(shape: str) -> Spelling | None:
    """How the cells of a shape spell a number. None if they do not."""
    match = _NUMBER.fullmatch(shape) if len(shape) <= LONGEST else None
    if match is None:
        return None
    signs = [match[name] for name in ("sign", "late_sign", "end_sign") if match[name]]
    opened = [name for name in ("open", "late_open") if match[name]]
    closed = [name for name in ("close", "late_close") if match[name]]
    units = [match[name] for name in ("before", "after", "word") if match[name]]
    decimals = "".join(mark for mark in ".," if _DIGITS[mark].fullmatch(match["digits"]))
    if len(opened) != len(closed) or len(signs + opened) > 1 or len(units) > 1 or not decimals:
        return None
    if (match["word"] or "").casefold() in _MULTIPLIERS:
        return None
    unit = units[0] if units else ""
    negative = bool(opened) or (bool(signs) and signs[0][0] != "+")
    divisor = (-1.0 if negative else 1.0) * (100 if unit == "%" else 1)
    marks = "".join(mark for mark in ".," if mark in match["digits"])
    return Spelling(match.start("body"), len(match["body"]), divisor, unit, decimals, marks)


def tidied(cells: pl.Series) -> pl.Series:
    """`tidy`, for a column."""
    return cells.str.normalize("NFKC").str.strip_chars().str.replace_many(_POWERS)


def shape_of(tidy_cell: str) -> str:
    """The cell with 9 for its digits, but for a first 0: 0,125 cannot hold thousands."""
    before, zero, after = tidy_cell.partition("0")
    return before.translate(_NINES) + zero + after.translate(_NINES)


def shapes(tidy_cells: pl.Series) -> pl.Series:
    """`shape_of`, for a column."""
    marked = tidy_cells.str.replace("0", "\x01", literal=True)
    return marked.str.replace_many([*"012345678", "\x01"], [*"999999999", "0"])


def values(tidy_cells: pl.Series, decimal: str) -> pl.Series:
    """The numbers under this decimal mark, and null for any other cell."""
    rows = pl.DataFrame({"cell": tidy_cells, "shape": shapes(tidy_cells)})
    recipes = pl.DataFrame(
        [
            (shape, spelling.start, spelling.length, spelling.divisor)
            for shape in rows["shape"].drop_nulls().unique()
            if (spelling := spelling_of(shape)) and decimal in spelling.decimals
        ],
        schema={"shape": pl.String, "start": pl.Int64, "length": pl.Int64, "divisor": pl.Float64},
        orient="row",
    )
    plain = dict.fromkeys(_GROUPERS + ".,", "") | {decimal: "."}
    digits = pl.col("cell").str.slice(pl.col("start"), pl.col("length")).str.replace_many(plain)
    number = digits.cast(pl.Float64, strict=False) / pl.col("divisor")
    joined = rows.join(recipes, on="shape", how="left", maintain_order="left")
    return joined.select(number).to_series()
