"""Values that a plan needs before its first pass: fills, and `center` and `scale` constants."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from fitline.design import build, expressions
from fitline.design.piece import Piece
from fitline.design.plan import Plan
from fitline.design.training import WEIGHTS, RowRules, chosen_rows, training_block, usable_rows
from fitline.errors import FitlineError, listed
from fitline.formula import Call, Factor, Formula, walk
from fitline.numeric.moments import Moments
from fitline.numeric.source import add_each
from fitline.tables import merge_spellings

Reduce: TypeAlias = Callable[[Callable[[Piece], Any], Callable[[Any, Any], Any]], Any]


def with_constants(plan: Plan, rules: RowRules, reduce: Reduce) -> Plan:
    factors = (plan.formula.target, *plan.formula.factors)
    calls = dict.fromkeys(
        part
        for factor in factors
        if factor.column is None
        for part in walk(factor.expression)
        if isinstance(part, Call) and part.function in expressions.LEARNED
    )
    while calls:  # One pass for each depth of nesting.
        ready = [call for call in calls if not any(part in calls for part in walk(call.argument))]
        plan = replace(plan, constants=plan.constants | _constants(ready, plan, rules, reduce))
        calls = {call: None for call in calls if call not in ready}
    return plan


def _constants(
    calls: list[Call], plan: Plan, rules: RowRules, reduce: Reduce
) -> dict[str, tuple[float, float]]:
    arguments = [Factor(call.argument) for call in calls]
    formula = Formula(arguments[0], tuple((argument,) for argument in arguments))
    inner = replace(plan, formula=formula, provisional=False)

    def moments_of(piece: Piece) -> Moments:
        piece, _ = usable_rows(piece, inner, rules, trusting=False)
        _, block = training_block(piece, inner, rules, checked=True)
        return Moments.of(block if rules.counts else replace(block, weights=None))

    moments = reduce(moments_of, Moments.__add__)
    constants = {}
    for at, call in enumerate(calls):
        variance = moments.scatter[at, at] / max(moments.weight - 1, 1)
        # A constant column stays constant, and is then dropped like any other.
        divisor = math.sqrt(variance) if call.function == "scale" and variance > 0 else 1.0
        constants[expressions.key(call)] = (float(moments.mean[at]), divisor)
    return constants


def with_fills(plan: Plan, rules: RowRules, reduce: Reduce) -> tuple[Plan, tuple[str, ...]]:
    """Each feature's mean or commonest label, over the rows that the fit will use."""
    fixed = {*plan.formula.target.columns, *map(rules.key, rules.extras)}
    names = [name for name in plan.formula.features if name not in fixed]

    def sums_of(piece: Piece) -> tuple[Any, ...]:
        piece = chosen_rows(piece, rules)
        repeats = np.ones(len(piece))
        if rules.weights is not None:
            weights = np.nan_to_num(piece.columns[rules.key(WEIGHTS)])
            repeats = repeats * (weights if rules.counts else weights > 0)
        for name in fixed:
            if (missing := piece.gaps(name)) is not None:
                repeats[missing] = 0.0
        return tuple(part for name in names for part in _sums(piece, plan, name, repeats))

    sums = reduce(sums_of, add_each)
    fills: dict[str, float | str] = {}
    for name, total, count in zip(names, sums[::3], sums[1::3], strict=True):
        if not count:
            raise FitlineError(f"'{name}' has no values to fill its gaps from. Leave it out.")
        is_label = name in plan.label_cases
        fills[name] = _commonest(name, total, plan) if is_label else float(total / count)
    return replace(plan, fills=fills), fill_note(fills, dict(zip(names, sums[2::3], strict=True)))


def _sums(piece: Piece, plan: Plan, name: str, repeats: Any) -> tuple[Any, float, int]:
    """A column's total (or count by label), its number of values, and its number of gaps."""
    missing = piece.gaps(name)
    gaps = 0 if missing is None else int(np.count_nonzero(repeats[missing]))
    repeats = repeats if missing is None else repeats * ~missing
    if name not in plan.label_cases:
        return repeats @ np.where(repeats > 0, piece.columns[name], 0.0), repeats.sum(), gaps
    spellings, codes = build.encode(piece.labels(name))
    counts = np.bincount(codes + 1, repeats, len(spellings) + 1)[1:]
    return +Counter(dict(zip(spellings, counts, strict=True))), repeats.sum(), gaps


def _commonest(name: str, counts: Counter[str], plan: Plan) -> str:
    kept, _ = merge_spellings(name, list(counts), plan.label_cases[name])
    merged: Counter[str] = Counter()
    for spelling, count in counts.items():
        merged[kept[spelling]] += count
    return min(merged, key=lambda level: (-merged[level], level))


def fill_note(fills: Mapping[str, float | str], gaps: Mapping[str, int]) -> tuple[str, ...]:
    filled = [
        f"{gaps[name]:,} in '{name}' with "
        + (f"'{fill}'" if isinstance(fill, str) else f"{fill:.6g}")
        for name, fill in fills.items()
        if gaps[name]
    ]
    return (f"Filled gaps: {listed(filled, most=20)}.",) if filled else ()
