"""A plan applied to a piece of a table, giving a block."""

import math
from collections.abc import Mapping
from functools import reduce
from itertools import product

import numpy as np
import polars as pl

from fitline.design.expressions import evaluate
from fitline.design.piece import Piece
from fitline.design.plan import Parts, Plan
from fitline.formula import Binary, Call, Factor, Number, Term
from fitline.numeric.arrays import Array, Ints
from fitline.numeric.block import Block, Coded
from fitline.spellings import encode_labels
from fitline.tables import match_level


def encode(labels: pl.Series) -> tuple[tuple[str, ...], Ints]:
    """The spellings in a column, sorted, and each row's index among them; -1 for a gap."""
    distinct, codes = encode_labels(labels)
    return tuple(distinct.to_list()), codes


def level_codes(plan: Plan, piece: Piece) -> dict[str, Ints]:
    """Each row's index among the plan's levels; -1 for a gap or an unseen label."""
    codes: dict[str, Ints] = {}
    for name, case in plan.label_cases.items():
        spellings, own = encode(piece.labels(name))
        levels = plan.levels[name]
        index: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
        known = [
            index[spelling]
            if spelling in index
            else index.get(match_level(spelling, levels, case), -1)
            for spelling in spellings
        ]
        codes[name] = np.array([*known, -1], dtype=np.int32)[own]
    return codes


def factor_values(plan: Plan, piece: Piece, factor: Factor) -> Array:
    if factor.column is not None:
        return piece.columns[factor.column]
    with np.errstate(all="ignore"):
        return evaluate(factor.expression, piece.columns, plan.constants)


def build(plan: Plan, piece: Piece, codes: Mapping[str, Ints], y: Array | None = None) -> Block:
    """The block of a piece's rows. Without `y`, the target is zero."""
    values = {
        factor: factor_values(plan, piece, factor)
        for factor in plan.formula.factors
        if not plan.is_label(factor)
    }
    dense: list[Array] = []
    dense_at: list[int] = []
    coded: list[Coded] = []
    with np.errstate(all="ignore"):
        for term, parts, span in zip(plan.formula.terms, plan.parts, plan.spans, strict=True):
            if all(factor in values for factor in term):
                dense += [_product(term, powers, values)[:, None] for powers in product(*parts)]
                dense_at += span
            else:
                coded += _coded(plan, term, parts, span, values, codes)
    return Block(
        tuple(dense),
        np.array(dense_at, dtype=np.int64),
        plan.width,
        np.broadcast_to(0.0, len(piece)) if y is None else y,
        piece.rows,
        coded=tuple(coded),
        powers=_powers(plan, dense_at) if any(f.column is None for f in values) else (),
        heavy=piece.heavy,
    )


def _product(factors: Term, powers: tuple[str | int, ...], values: Mapping[Factor, Array]) -> Array:
    if powers == (1,):
        return values[factors[0]]
    columns = [np.asarray(values[factor], dtype=np.float64) for factor in factors]
    repeated = (c for c, power in zip(columns, powers, strict=True) for _ in range(int(power)))
    return reduce(np.multiply, repeated)


def _coded(
    plan: Plan,
    term: Term,
    parts: tuple[Parts, ...],
    span: range,
    values: Mapping[Factor, Array],
    codes: Mapping[str, Ints],
) -> list[Coded]:
    """One entry for each choice of the term's powers. Their number never depends on the levels."""
    columns = np.arange(span.start, span.stop, dtype=np.int32).reshape(tuple(map(len, parts)))
    picks, numbers = [], tuple(factor for factor in term if factor in values)
    for axis, (factor, kept) in enumerate(zip(term, parts, strict=True)):
        if factor not in values:
            # Index -1 reaches a border of zeros: no column, as for the reference level.
            columns = np.insert(columns, len(kept), 0, axis=axis)
            index = {level: at for at, level in enumerate(kept)}
            lookup = [*(index.get(level, -1) for level in plan.levels[factor.name]), -1]
            picks.append((axis, np.array(lookup)))
    entries = []
    for powers in product(*(range(1, factor.degree + 1) for factor in numbers)):
        exponents = iter(powers)
        table = columns[tuple(next(exponents) - 1 if f in values else slice(None) for f in term)]
        table = table[np.ix_(*(lookup for _, lookup in picks))]
        row_codes = table[tuple(codes[term[axis].name] for axis, _ in picks)]
        row_values = np.asarray(_product(numbers, powers, values), np.float64) if numbers else None
        entries.append(Coded(row_codes, row_values))
    return entries


def _powers(plan: Plan, dense_at: list[int]) -> tuple[tuple[int, int, int], ...]:
    """The dense columns that are whole powers of other ones, for the precise pass."""
    bases, raised = {}, []
    for column, at in enumerate(dense_at):
        match plan.keys[at - 1]:
            case (Factor(Call("I", Binary("^", base, Number(power))), 1),), _ if power in range(31):
                raised.append((column, base, int(power)))
            case (Factor(base),), (1,):
                bases[base] = column
            case (Factor(base),), (int(exponent),):
                raised.append((column, base, exponent))
    return tuple((column, bases[base], k) for column, base, k in raised if base in bases and k > 1)


def first_undefined(block: Block) -> tuple[int, int] | None:
    """The row and augmented column of a value that is NaN or infinite, if there is one."""
    for at, piece in zip(block.dense_at, block.dense, strict=True):
        if (row := first_not_finite(piece[:, 0])) is not None:
            return row, int(at)
    for term in block.coded:
        if term.values is not None and (row := first_not_finite(term.values)) is not None:
            return row, int(term.codes[row])
    return None


def first_not_finite(values: Array) -> int | None:
    if values.dtype.kind != "f" or not len(values):
        return None
    if math.isfinite(values.min()) and math.isfinite(values.max()):
        return None
    return int(np.argmin(np.isfinite(values)))
