"""The count of rows read and left out, and what to say about them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from fitline.errors import FitlineError, counted, listed


def row_name(position: int) -> str:
    return f"row {position + 1:,}"


@dataclass(frozen=True)
class Tally:
    read: int = 0
    incomplete: int = 0
    weightless: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    notes: tuple[str, ...] = ()
    places: tuple[tuple[int, Any], ...] = ()
    """The first position of each batch, and where its rows stand in their file."""

    @property
    def dropped(self) -> int:
        return self.incomplete + self.weightless

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.read + other.read,
            self.incomplete + other.incomplete,
            self.weightless + other.weightless,
            self.gaps + other.gaps,
            tuple(dict.fromkeys(self.notes + other.notes)),
            self.places + other.places,
        )

    def where(self, position: int) -> str:
        """A row's place in words, such as "line 12 of houses.csv"."""
        for start, places in reversed(self.places):
            if start <= position:
                return str(places.where(position - start))
        return row_name(position)

    def check(self, missing: str | None, name: str) -> None:
        """Stop if no rows are left or, unless dropping was asked for, most are gone."""
        if not self.read:
            raise FitlineError(f"There are no rows in {name}.")
        if self.dropped == self.read:
            raise FitlineError(" ".join([f"No rows of {name} are left to fit.", *self.warnings()]))
        if missing is None and 2 * self.incomplete > self.read:
            raise FitlineError(
                f"{self.incomplete:,} of {self.read:,} rows have gaps: {self._by_column()}. Leave "
                'those columns out, or choose missing="drop" or missing="fill" (--missing).'
            )

    def warnings(self) -> list[str]:
        notes = []
        if self.incomplete:
            notes.append(
                f"Dropped {counted(self.incomplete, 'row')} with gaps: {self._by_column()}."
            )
        if self.weightless:
            notes.append(f"Dropped {counted(self.weightless, 'row')} with a row weight of zero.")
        return notes

    def _by_column(self) -> str:
        ranked = sorted(self.gaps.items(), key=lambda pair: (-pair[1], pair[0]))
        return listed((f"{count:,} in '{name}'" for name, count in ranked), most=20)
