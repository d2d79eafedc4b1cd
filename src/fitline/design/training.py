"""Which rows of a piece a fit uses, and the block that they make."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from fitline.design import build
from fitline.design.piece import Piece
from fitline.design.plan import Plan
from fitline.design.tally import Tally
from fitline.errors import FitlineError
from fitline.numeric.arrays import Array, Ints, Mask
from fitline.numeric.block import Block

WEIGHTS = "row weights"


@dataclass(frozen=True)
class RowRules:
    """What a fit reads besides its formula, and which rows it leaves out."""

    weights: str | Array | None = None
    """A column's name, or a value for each row of the input."""
    counts: bool = False
    tags: Mapping[str, str | Array] = field(default_factory=dict)
    """The names that `Block.tags` gives to further columns or arrays. A gap drops the row."""
    missing: str | None = None
    keep: Callable[[Ints, Mapping[str, pl.Series]], Mask] | None = None
    """Chooses rows from their positions and tags, before anything is learned from them."""

    @property
    def extras(self) -> dict[str, str | Array]:
        return {**self.tags, **({} if self.weights is None else {WEIGHTS: self.weights})}

    @property
    def columns(self) -> list[str]:
        return [extra for extra in self.extras.values() if isinstance(extra, str)]

    def key(self, role: str) -> str:
        """The name under which a tag or the weights stand in a piece."""
        extra = self.extras[role]
        return extra if isinstance(extra, str) else f"({role})"

    def tags_of(self, piece: Piece) -> dict[str, pl.Series]:
        return {role: pl.Series(role, piece.columns[self.key(role)]) for role in self.tags}


def chosen_rows(piece: Piece, rules: RowRules) -> Piece:
    """The rows that `rules.keep` allows, with any arrays of weights or tags as columns."""
    arrays = {rules.key(role): a for role, a in rules.extras.items() if not isinstance(a, str)}
    if arrays:
        assert isinstance(piece.rows, range)
        columns = dict(piece.columns)
        for name, array in arrays.items():
            if len(array) < piece.rows.stop:
                raise FitlineError(f"There are more rows than {name[1:-1]} ({len(array):,}).")
            columns[name] = array[piece.rows.start : piece.rows.stop]
        piece = replace(piece, columns=columns)
    if rules.keep is None:
        return piece
    return piece.kept(rules.keep(piece.positions(), rules.tags_of(piece)))


def usable_rows(piece: Piece, plan: Plan, rules: RowRules, trusting: bool) -> tuple[Piece, Tally]:
    """Drop incomplete and weightless rows.

    When `trusting`, plain columns that report no nulls are not searched for NaN. It would show
    in the sums, and the piece would be taken again.
    """
    piece = chosen_rows(piece, rules)
    piece = piece.filled(plan.fills) if plan.fills else piece
    suspects = piece.columns if not trusting else _suspects(piece, plan, rules)
    gaps = {name: mask for name in suspects if (mask := piece.gaps(name)) is not None}
    if gaps and trusting:  # NaN may hide in the very rows that would now be dropped.
        gaps = {name: mask for name in piece.columns if (mask := piece.gaps(name)) is not None}
    read = len(piece)
    if gaps:
        if rules.missing == "error":
            name = min(gaps, key=lambda name: int(gaps[name].argmax()))
            raise gap_error(name, piece.where(int(gaps[name].argmax())))
        piece = piece.kept(~np.logical_or.reduce(list(gaps.values())))
    complete = len(piece)
    if rules.weights is not None:
        positive = positive_weights(piece.columns[rules.key(WEIGHTS)], rules.counts, piece.where)
        piece = piece if positive is None else piece.kept(positive)
    return piece, Tally(
        read,
        read - complete,
        complete - len(piece),
        Counter({name: int(np.count_nonzero(mask)) for name, mask in gaps.items()}),
        piece.batch.notes,
        ((piece.start, piece.batch.places),),
    )


def _suspects(piece: Piece, plan: Plan, rules: RowRules) -> set[str]:
    factors = (plan.formula.target, *plan.formula.factors)
    return {
        *(name for f in factors if f.column is None or f.as_labels for name in f.columns),
        *map(rules.key, rules.extras),
        *(column.name for column in piece.batch.frame.get_columns() if column.null_count()),
    }


def gap_error(name: str, place: str) -> FitlineError:
    return FitlineError(f"'{name}' has a gap at {place}. Fill it in, or choose missing=\"drop\".")


def infinite_error(name: str, place: str) -> FitlineError:
    return FitlineError(f"'{name}' is infinite at {place}. Correct that cell, or leave it empty.")


def positive_weights(weights: Array, counts: bool, where: Callable[[int], str]) -> Mask | None:
    """Which weights are above zero, or None if all are."""
    if not len(weights):
        return None
    least = weights.min()
    if least < 0 or np.isinf(weights.max()):
        row = int(np.argmax((weights < 0) | np.isinf(weights)))
        raise FitlineError(
            f"The row weight at {where(row)} is {weights[row]}. It must be 0 or more."
        )
    if counts and (fractional := weights != np.floor(weights)).any():
        row = int(fractional.argmax())
        raise FitlineError(
            f"The count at {where(row)} is {weights[row]}. It must be a whole number."
        )
    return None if least > 0 else weights > 0


def training_block(piece: Piece, plan: Plan, rules: RowRules, checked: bool) -> tuple[Plan, Block]:
    """The block of usable rows. A provisional plan comes back with this piece's levels."""
    if plan.provisional:
        encoded = {name: build.encode(piece.labels(name)) for name in plan.label_cases}
        plan = replace(plan, levels={name: levels for name, (levels, _) in encoded.items()})
        codes = {name: codes for name, (_, codes) in encoded.items()}
    else:
        codes = build.level_codes(plan, piece)
    target = plan.formula.target
    block = build.build(plan, piece, codes, build.factor_values(plan, piece, target))
    if checked:
        _refuse_undefined(piece, plan, block)
    block = block.compact()
    extras: dict[str, Any] = {"tags": rules.tags_of(piece)} if rules.tags else {}
    if rules.weights is not None:
        extras["weights"] = np.asarray(piece.columns[rules.key(WEIGHTS)], dtype=np.float64)
    return plan, replace(block, **extras) if extras else block


def _refuse_undefined(piece: Piece, plan: Plan, block: Block) -> None:
    for name, column in piece.columns.items():
        if isinstance(column, np.ndarray) and (row := build.first_not_finite(column)) is not None:
            raise infinite_error(name, piece.where(row))
    if (row := build.first_not_finite(block.y)) is not None:
        term: Any = (plan.formula.target,)
    elif found := build.first_undefined(block):
        row, term = found[0], plan.keys[found[1] - 1][0]
    else:
        return
    names = dict.fromkeys(name for f in term if not plan.is_label(f) for name in f.columns)
    cells = " and ".join(f"'{name}' is {piece.columns[name][row]:g}" for name in names)
    raise FitlineError(
        f"{':'.join(factor.name for factor in term)} is infinite or undefined at "
        f"{piece.where(row)}, where {cells}. Correct or remove that row, or change the term "
        "(log1p allows zeros)."
    )
