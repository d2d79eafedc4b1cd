"""Chooses a column's kind from the tally of its cells, or says which cell stands in the way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, cast

from fitline.errors import FitlineError, counted
from fitline.tables.cells.numbers import is_currency
from fitline.tables.cells.tally import Sort, Tally
from fitline.tables.records import ColumnType, Kind, option, quoted

# What 1.234 and 2,105 mean where no other number settles it.
# "point": the point is the decimal mark in both. "open": only in the first. "ask": in neither.
Custom = Literal["point", "open", "ask"]

_ORDERS = {True: "d", False: "m", None: None}


@dataclass(frozen=True)
class Context:
    """What the rest of the input says about decimal marks."""

    given: str | None
    custom: Custom
    marks: Callable[[], frozenset[str]]  # A function, because it is seldom needed.


def choose(tally: Tally, required: str | None, context: Context) -> Kind:
    """The kind that suits most cells. Whether it suits them all is for `objection` to say."""
    kind = Kind(cast(ColumnType, required or _type(tally)), inferred=required is None)
    if kind.type == "label":
        return replace(kind, spared=_spared(tally))
    if kind.type == "date":
        order = _commonest(tally, "date", lambda sort: sort.fits if len(sort.fits) == 1 else "")
        return replace(kind, day_first=order == "d" if order else None)
    if tally.cells("yes_no") > tally.cells("number"):
        return replace(kind, yes_no=True)
    unit = _commonest(tally, "number", lambda sort: sort.unit)
    with_unit = sum(count.cells for sort, count in tally.counts.items() if sort.unit)
    if not is_currency(unit) and 2 * with_unit < tally.cells("number"):
        unit = ""
    return replace(kind, decimal=_decimal(tally, context), unit=unit)


def _type(tally: Tally) -> ColumnType:
    best: ColumnType = "date" if tally.cells("date") > tally.cells("number") else "number"
    words = ("text", "plus", "yes_no")
    if not tally.cells("text", "plus", "date"):
        return best
    if tally.cells(best) >= tally.cells(*words):
        return best
    # Dozens of different numbers beside one or two words are measurements, however few.
    return best if tally.variety(best) >= 10 * max(2, tally.variety(*words)) else "label"


def _spared(tally: Tally) -> frozenset[str]:
    """NA is a gap among numbers but a label among words, as is a minus sign beside a plus."""
    if tally.cells("number", "date") and not tally.cells("text", "plus", "yes_no"):
        return frozenset()
    signs = tally.cells("plus") or not tally.cells("text", "yes_no")
    return Kind("label").spared | ({"-", "--"} if signs else set())


def _commonest(tally: Tally, type: str, trait: Callable[[Sort], str]) -> str:
    votes: dict[str, int] = {}
    for sort in tally.sorts(type):
        if value := trait(sort):
            votes[value] = votes.get(value, 0) + tally.counts[sort].cells
    return max(sorted(votes), key=votes.__getitem__, default="")


def _decimal(tally: Tally, context: Context) -> str | None:
    own = _commonest(tally, "number", lambda sort: sort.fits if len(sort.fits) == 1 else "")
    if context.given or own:
        return context.given or own
    doubts = {sort.doubt for sort in tally.sorts("number")} - {""}
    if not doubts and context.custom != "ask":
        return None
    marks = context.marks()
    if "," not in marks:
        customary = context.custom == "point" or (context.custom == "open" and doubts == {"."})
        return "." if marks or customary else None
    if "." in marks and doubts == {"."} and context.custom != "ask":
        return "."
    # Decimal commas elsewhere against the custom that 2,105 is thousands: neither may win.
    return None if "." in marks or (context.custom == "point" and "," in doubts) else ","


def suits(kind: Kind, sort: Sort) -> bool:
    """Whether a cell of this sort has exactly one meaning in a number or date column."""
    if sort.type == "gap":
        return True
    if sort.type != ("yes_no" if kind.yes_no else kind.type):
        return False
    if sort.type == "yes_no":
        return True
    if sort.unit != kind.unit and (sort.unit or not is_currency(kind.unit)):
        return False
    way = kind.decimal if kind.type == "number" else _ORDERS[kind.day_first]
    return way in sort.fits if way else len(sort.fits) == 2 and not sort.doubt


def objection(column: str, kind: Kind, tally: Tally) -> FitlineError | None:
    """The error for the first cell that does not suit the kind, if there is one."""
    misfits = [sort for sort in tally.counts if kind.type != "label" and not suits(kind, sort)]
    if not misfits:
        return None
    sort = min(misfits, key=lambda sort: sort.type == kind.type)  # Words before doubts.
    count = tally.counts[sort]
    found = f"Column '{column}' has {quoted(count.example)} on {count.place}"
    term = column if column.isidentifier() else f"`{column}`"
    or_labels = f", or write C({term}) if the column holds labels" if kind.inferred else ""
    if sort.type != kind.type or kind.yes_no:
        expected = "yes or no" if kind.yes_no else f"a {kind.type}"
        others = f" ({counted(count.cells, 'such cell')} in all)" if count.cells > 1 else ""
        return FitlineError(
            f"{found}, which is not {expected}{others}. Correct or empty the cell{or_labels}."
        )
    if kind.type == "date":
        problem = "which could have its day or its month first, and no other date settles it"
        if kind.day_first is not None:
            problem = f"but other dates have their {'day' if kind.day_first else 'month'} first"
        return FitlineError(f"{found}, {problem}. Write the dates year first, as in 2024-01-31.")
    if not suits(kind, sort._replace(fits=".,", doubt="")):
        others = f"are in {kind.unit}" if kind.unit else "have no unit"
        return FitlineError(
            f"{found}, but its other numbers {others}. Write them all in one unit{or_labels}."
        )
    if kind.decimal is None:
        return FitlineError(
            f"{found}, where '{sort.doubt}' could mark either decimals or thousands. "
            f"Give the decimal mark, '.' or ',', with {option('decimal')}."
        )
    return FitlineError(
        f"{found}, which is not a number when the decimal mark is '{kind.decimal}'. "
        f"Use one mark throughout the column, and check any {option('decimal')}."
    )
