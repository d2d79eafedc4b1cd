"""A formula together with all that was learned about its columns: enough to build any row."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import accumulate, product
from typing import Literal, TypeAlias

import numpy as np

from fitline.errors import FitlineError, suggest
from fitline.formula import Column, Factor, Formula, Term
from fitline.numeric.arrays import Ints
from fitline.tables import Kind, match_level, merge_spellings

MOST_LABEL_COLUMNS = 5_000
MOST_COLUMNS = 8_000  # Where a p x p matrix is needed: it then takes 0.5 GB.

Parts: TypeAlias = tuple[str | int, ...]
"""What tells one factor's columns apart: its levels, or its powers."""


@dataclass(frozen=True)
class Plan:
    formula: Formula
    types: dict[str, Literal["number", "date", "label"]]
    units: dict[str, str] = field(default_factory=dict)
    """The currency, percent sign or unit that stood beside a column's numbers."""
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    constants: dict[str, tuple[float, float]] = field(default_factory=dict)
    fills: dict[str, float | str] = field(default_factory=dict)
    provisional: bool = False
    """During the first pass, levels are raw spellings and each one has a column."""

    def is_label(self, factor: Factor) -> bool:
        return factor.as_labels or self.types.get(factor.column or "") == "label"

    @cached_property
    def label_cases(self) -> dict[str, Literal["keep", "ignore"] | None]:
        """The columns that are used as labels, each with its rule for letter case."""
        cases: dict[str, Literal["keep", "ignore"] | None] = {}
        for factor in filter(self.is_label, self.formula.factors):
            cases[factor.name] = cases.get(factor.name) or factor.case
        return cases

    def reference(self, factor: Factor) -> str:
        levels = self.levels[factor.name]
        if factor.reference is None:
            return levels[0]
        level = match_level(factor.reference, levels, self.label_cases[factor.name])
        if level is None:
            raise FitlineError(
                f"'{factor.name}' has no category '{factor.reference}' to be the reference. "
                + suggest(factor.reference, levels)
            )
        return level

    @cached_property
    def parts(self) -> list[tuple[Parts, ...]]:
        """For each term, the parts of each factor.

        As in R, a label factor loses its reference level if the term without it is in the model.
        """
        present: set[frozenset[Factor]] = {frozenset()} if self.formula.intercept else set()
        parts = []
        for term in self.formula.terms:
            parts.append(tuple(self._parts(f, frozenset(term) - {f} in present) for f in term))
            present.add(frozenset(term))
            if len(term) == 1 and self.is_label(term[0]):
                present.add(frozenset())  # Its columns add up to a column of ones.
        return parts

    def _parts(self, factor: Factor, has_reference: bool) -> Parts:
        if not self.is_label(factor):
            return tuple(range(1, factor.degree + 1))
        levels = self.levels[factor.name]
        if self.provisional or not has_reference:
            return levels
        reference = self.reference(factor)
        return tuple(level for level in levels if level != reference)

    @cached_property
    def spans(self) -> list[range]:
        """Each term's columns, as augmented indices: 0 is the intercept's, present or not."""
        sizes = [math.prod(map(len, parts)) for parts in self.parts]
        self._refuse_too_many(sizes)
        edges = list(accumulate(sizes, initial=1))
        return list(map(range, edges, edges[1:]))

    def _refuse_too_many(self, sizes: list[int]) -> None:
        terms = self.formula.terms
        crossed = [
            (size, term)
            for size, term in zip(sizes, terms, strict=True)
            if size > 1 or any(map(self.is_label, term))
        ]
        if sum(size for size, _ in crossed) > MOST_LABEL_COLUMNS:
            size, term = max(crossed, key=lambda pair: pair[0])
            raise FitlineError(
                f"'{':'.join(factor.name for factor in term)}' needs {size:,} or more columns, and "
                f"categories may take {MOST_LABEL_COLUMNS:,} in all. {removal_advice(term)}"
            )

    @property
    def width(self) -> int:
        return self.spans[-1].stop - 1 if self.spans else 0

    @cached_property
    def keys(self) -> list[tuple[Term, tuple[str | int, ...]]]:
        """Each feature column's term, and the level or power of each of its factors."""
        return [
            (term, choice)
            for term, parts, _ in zip(self.formula.terms, self.parts, self.spans, strict=True)
            for choice in product(*parts)
        ]

    @cached_property
    def augmented_names(self) -> list[str]:
        return ["intercept", *(":".join(map(_part_name, *key)) for key in self.keys)]

    @property
    def shown(self) -> slice:
        """The part of an augmented vector that users see."""
        return slice(0 if self.formula.intercept else 1, None)

    @property
    def names(self) -> list[str]:
        return self.augmented_names[self.shown]

    def check_units(self, kinds: Mapping[str, Kind], names: Mapping[str, str]) -> None:
        """Refuse new data in other units. `names` gives its spelling of each column."""
        for name, unit in self.units.items():
            if name in names and (other := kinds[names[name]].unit) not in ("", unit):
                raise FitlineError(
                    f"The model has '{name}' in {unit}, but this data has it in {other}."
                    " Convert it."
                )

    def joined(self, other: "Plan") -> "Plan":
        """A provisional plan with the levels of both."""
        levels = {
            name: tuple(sorted({*mine, *other.levels[name]})) for name, mine in self.levels.items()
        }
        return self if levels == self.levels else replace(self, levels=levels)

    def settled(self) -> tuple["Plan", Ints, list[str]]:
        """The final plan, where this one's columns go in it, and notes on merged spellings."""
        spellings, notes = {}, []
        for name, case in self.label_cases.items():
            spellings[name], merged = merge_spellings(name, list(self.levels[name]), case)
            notes += merged
        levels = {name: _sorted_levels(kept.values()) for name, kept in spellings.items()}
        final = replace(self, levels=levels, provisional=False)
        return final, self.columns_in(final, spellings), notes

    def columns_in(self, other: "Plan", spellings: Mapping[str, Mapping[str, str]] = {}) -> Ints:
        """The augmented index in `other` of each of this plan's columns; 0 where it has none."""
        columns = [0]
        for term, mine, theirs, span in zip(
            self.formula.terms, self.parts, other.parts, other.spans, strict=True
        ):
            index = dict(zip(product(*theirs), span, strict=True))
            respelled = [
                [spellings[f.name][str(part)] for part in parts]
                if spellings and self.is_label(f)
                else parts
                for f, parts in zip(term, mine, strict=True)
            ]
            columns += [index.get(choice, 0) for choice in product(*respelled)]
        return np.array(columns)


def _part_name(factor: Factor, part: str | int) -> str:
    base = Factor(factor.expression).name
    if isinstance(part, str):
        return f"{base}[{part}]"
    return base if part == 1 else f"{base}^{part}"


def _sorted_levels(levels: Iterable[str]) -> tuple[str, ...]:
    by_letter = sorted(set(levels), key=lambda level: (level.casefold(), level))
    is_number = all(level.removeprefix("-").replace(".", "", 1).isdecimal() for level in by_letter)
    return tuple(sorted(by_letter, key=float) if is_number else by_letter)


def removal_advice(term: Term) -> str:
    name = ":".join(factor.source for factor in term)
    return f"If it is an ID, leave it out of the formula, as in: y ~ . - {name}"


@lru_cache(maxsize=32)
def plan_for_table(formula: Formula, kinds: tuple[tuple[str, Kind], ...]) -> Plan:
    """A plan that has learned nothing yet."""
    types = {name: kind.type for name, kind in kinds}
    return Plan(formula, types, {name: kind.unit for name, kind in kinds if kind.unit})


@lru_cache(maxsize=32)
def plan_for_arrays(width: int, intercept: bool) -> Plan:
    """Features named x1, x2, ... and a target named y."""
    names = [f"x{number}" for number in range(1, width + 1)]
    terms = tuple((Factor(Column(name)),) for name in names)
    formula = Formula(Factor(Column("y")), terms, intercept)
    return Plan(formula, dict.fromkeys([*names, "y"], "number"))
