"""What a full pass learns about the cells of a table."""

from dataclasses import dataclass, field

from fitline.tables.cells.tally import Tally
from fitline.tables.records import ColumnType


@dataclass(frozen=True)
class Census:
    """Small, picklable, and merged with `+` in the order of the input."""

    tallies: dict[str, Tally] = field(default_factory=dict)
    declared: dict[str, ColumnType] = field(default_factory=dict)  # By the columns' dtypes.
    marks: frozenset[str] = frozenset()  # Decimal marks in use, in any column.

    def __add__(self, later: "Census") -> "Census":
        tallies = {
            name: self.tallies.get(name, Tally()) + later.tallies.get(name, Tally())
            for name in self.tallies | later.tallies
        }
        return Census(tallies, later.declared | self.declared, self.marks | later.marks)
