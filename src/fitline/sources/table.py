"""A formula over a table's rows, as a source of blocks."""

import operator
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, Generic, NamedTuple

from fitline.design.piece import Piece
from fitline.design.plan import Plan, plan_for_table, removal_advice
from fitline.design.tally import Tally
from fitline.design.training import WEIGHTS, RowRules, training_block, usable_rows
from fitline.errors import FitlineError, listed
from fitline.formula import Column, Factor, Formula, parse
from fitline.numeric.arrays import Ints
from fitline.numeric.block import Block
from fitline.numeric.source import Result, Summary
from fitline.sources import learning
from fitline.sources.planned import PlannedSource
from fitline.sources.rows import Rows
from fitline.tables import Kind, find_column

_ID_ROLES = ("cluster", "fold")
_ID_ROWS = 50  # With this many rows, a different label on each one is no accident.


class TableSource(PlannedSource):
    def __init__(self, formula: str, rows: Rows, rules: RowRules, intercept: bool = True) -> None:
        table = rows.table

        def found(extra: Any) -> Any:
            return table.find(extra) if isinstance(extra, str) else extra

        tags = {role: found(tag) for role, tag in rules.tags.items()}
        self.rows, self.rules = rows, replace(rules, weights=found(rules.weights), tags=tags)
        self._text, self._allows_intercept = formula, intercept
        self.formula = self._parsed(left_out=())
        self.intercept, self.counts = self.formula.intercept, rules.counts
        self.in_memory = rows.in_memory
        self._held: Callable[[], list[Block]] = list

    def _parsed(self, left_out: Collection[str]) -> Formula:
        table = self.rows.table
        unused = {*left_out, *table.row_numbers, *self.rules.columns}
        formula = _formula(self._text, tuple(table.names), frozenset(unused), table.name)
        if not (formula.terms or self._allows_intercept):
            raise FitlineError("There is no term and no intercept: nothing is left to fit.")
        return formula if self._allows_intercept else replace(formula, intercept=False)

    def first_pass(self, statistic: Callable[[Block], Summary]) -> Summary:
        return self.rows.with_kinds(self._wanted(), partial(self._first_pass, statistic))

    def _wanted(self) -> dict[str, str | None]:
        factors = (self.formula.target, *self.formula.factors)
        as_numbers = {name for f in factors if not f.as_labels for name in f.columns}
        wanted = {
            name: None if name in as_numbers else "label" for f in factors for name in f.columns
        }
        # As floats, long IDs would merge. Where the table holds them as text, they stay text.
        ids = [t for role, t in self.rules.tags.items() if role in _ID_ROLES and isinstance(t, str)]
        guessed = self.rows.table.guess(dict.fromkeys(ids)) if ids else {}
        as_text = {n: "label" for n in ids if guessed[n].inferred and n != self.rules.weights}
        return dict.fromkeys(self.rules.columns) | as_text | wanted

    def _first_pass(self, statistic: Callable[[Block], Summary], kinds: dict[str, Kind]) -> Summary:
        self.kinds = kinds
        reduce = partial(self.rows.reduce, kinds)
        plan, self.warnings = self._prepared(
            plan_for_table(self.formula, tuple(kinds.items())), reduce
        )
        found = reduce(partial(_learn, statistic, plan, self.rules, self.in_memory), _join)
        self.plan, self.tally, self._trusting = found.plan, found.tally, found.is_clean
        empty = [name for name, gaps in self.tally.gaps.items() if gaps == self.tally.read]
        if empty and (formula := self._parsed(left_out=empty)) != self.formula:
            self.formula = formula
            summary = self.first_pass(statistic)
            self.warnings += tuple(f"Dropped '{name}': it is empty." for name in empty)
            return summary
        self._check_rows()
        self.notes, self.warnings = self.tally.notes, (*self.warnings, *self.tally.warnings())
        self._held = lambda: [block for _, block in found.blocks]
        return self._settle_levels(found) if self.plan.provisional else found.summary

    def _prepared(self, plan: Plan, reduce: learning.Reduce) -> tuple[Plan, tuple[str, ...]]:
        """With the fills and constants that take passes of their own, and notes on them."""
        self._refuse_text(plan)
        notes: tuple[str, ...] = ()
        if self.rules.missing == "fill":
            plan, notes = learning.with_fills(plan, self.rules, reduce)
        plan = learning.with_constants(plan, self.rules, reduce)
        return (replace(plan, provisional=True) if plan.label_cases else plan), notes

    def _settle_levels(self, found: "_Found[Summary]") -> Summary:
        """Merge the spellings that were found, and move the summary to the final columns."""
        self.plan, columns, merged = found.plan.settled()
        self._held = cache(partial(_recoded, found.blocks, found.plan, columns, self.plan.width))
        self.notes += tuple(merged)
        self._check_levels()
        return found.summary.recoded(columns, self.plan.width)

    def _refuse_text(self, plan: Plan) -> None:
        target = self.formula.target
        needs = [(f, f"{f.name} needs numbers.") for f in self.formula.factors if f.column is None]
        needs.append((target, "Predicting a category would be classification, not regression."))
        if isinstance(self.rules.weights, str):
            needs.append((Factor(Column(self.rules.weights)), "Row weights must be numbers."))
        for factor, reason in needs:
            for name in factor.columns:
                if plan.types[name] == "label":
                    # This names the cell, if a few dirty ones are to blame.
                    self.rows.settle({name: None})
                    role = "The target " if factor is target else ""
                    raise FitlineError(f"{role}'{name}' holds text, not numbers. {reason}")

    def _check_rows(self) -> None:
        self.tally.check(self.rules.missing, self.rows.table.name)
        for role, extra in self.rules.extras.items():
            if (
                not isinstance(extra, str)
                and self.rules.keep is None
                and len(extra) != self.tally.read
            ):
                what = "row weights" if role == WEIGHTS else f"values for the {role}"
                raise FitlineError(
                    f"There are {self.tally.read:,} rows, but {len(extra):,} {what}."
                )

    def _check_levels(self) -> None:
        used = self.tally.read - self.tally.dropped
        for name, levels in self.plan.levels.items():
            if len(levels) == used >= _ID_ROWS and not self.counts:
                raise FitlineError(
                    f"'{name}' has a different category on each of its {used:,} rows, so it would "
                    f"fit every row and explain nothing. {removal_advice((Factor(Column(name)),))}"
                )
        terms = zip(self.formula.term_names, self.plan.spans, strict=True)
        if empty := [f"'{name}'" for name, span in terms if not span]:
            self.warnings += (f"Dropped {listed(empty)}: there is only one category.",)

    def _block_maker(self) -> Callable[[Piece], Block]:
        return partial(_block, self.plan, self.rules, self._trusting)

    def blocks(self) -> Iterator[Block]:
        if not self.in_memory:
            return map(self._block_maker(), self.rows.pieces(self.kinds))
        return iter(self._held())

    def reduce(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        if self.in_memory:
            return super().reduce(function, merge)
        block_of = self._block_maker()
        return self.rows.reduce(self.kinds, lambda piece: function(block_of(piece)), merge)


@lru_cache(maxsize=32)  # Small fits come in loops, where parsing would be a fifth of each.
def _formula(text: str, names: tuple[str, ...], unused: frozenset[str], table: str) -> Formula:
    columns = [name for name in names if name not in unused]
    return parse(text, columns, partial(find_column, names=names, table=table))


class _Found(NamedTuple, Generic[Summary]):
    plan: Plan
    tally: Tally
    summary: Summary
    is_clean: bool
    """Whether later passes may skip the search for NaN."""
    blocks: list[tuple[Plan, Block]]
    """Of rows in memory, kept for later passes, each with the levels that it was coded by."""


def _learn(
    statistic: Callable[[Block], Summary], plan: Plan, rules: RowRules, holding: bool, piece: Piece
) -> _Found[Summary]:
    hides_infinity = any(f.column is None for f in (plan.formula.target, *plan.formula.factors))
    # Clean data pays for no checks: NaN and infinity show in the sums.
    for trusting in (True, False):
        usable, tally = usable_rows(piece, plan, rules, trusting)
        try:
            own, block = training_block(usable, plan, rules, checked=hides_infinity or not trusting)
        except FitlineError:
            if trusting:  # It may have been a gap, or in a row that a gap drops.
                continue
            raise
        if (summary := statistic(block)).finite:
            break
    return _Found(own, tally, summary, trusting, [(own, block)] if holding else [])


def _join(first: _Found[Summary], second: _Found[Summary]) -> _Found[Summary]:
    plan = first.plan.joined(second.plan)
    left, right = (
        found.summary
        if found.plan.levels == plan.levels
        else found.summary.recoded(found.plan.columns_in(plan), plan.width)
        for found in (first, second)
    )
    is_clean, blocks = first.is_clean and second.is_clean, first.blocks + second.blocks
    return _Found(plan, first.tally + second.tally, left + right, is_clean, blocks)


def _recoded(
    blocks: list[tuple[Plan, Block]], joined: Plan, columns: Ints, width: int
) -> list[Block]:
    return [block.recoded(columns[own.columns_in(joined)], width) for own, block in blocks]


def _block(plan: Plan, rules: RowRules, trusting: bool, piece: Piece) -> Block:
    piece, _ = usable_rows(piece, plan, rules, trusting)
    return training_block(piece, plan, rules, checked=False)[1]
