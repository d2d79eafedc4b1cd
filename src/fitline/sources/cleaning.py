"""Gaps, infinite values and row weights in a block of arrays, wherever it lives."""

from collections import Counter
from dataclasses import replace

import numpy as np

from fitline.design.plan import Plan
from fitline.design.tally import Tally, row_name
from fitline.design.training import WEIGHTS, RowRules, gap_error, infinite_error, positive_weights
from fitline.errors import FitlineError
from fitline.numeric.arrays import Floats, Mask, namespace, to_host
from fitline.numeric.block import Block
from fitline.numeric.source import Source


def needs_cleaning(block: Block, rules: RowRules) -> bool:
    """Whether the weights or tags call for checks that the sums would not."""
    if block.weights is not None and len(block):
        xp = namespace(block.y)
        if (
            rules.counts
            or not 0 < float(xp.min(block.weights)) <= float(xp.max(block.weights)) < np.inf
        ):
            return True
    return any(tag.null_count() for tag in block.tags.values())


def clean(block: Block, rules: RowRules) -> tuple[Block, Tally]:
    """Drop an array block's incomplete and weightless rows, and refuse infinite values."""
    xp, read = namespace(block.y), len(block)
    gaps: dict[str, Mask] = {
        role: tag.is_null().to_numpy() for role, tag in block.tags.items() if tag.null_count()
    }
    matrices = {"x": block.dense[0], "y": block.y[:, None]}
    if block.weights is not None:
        matrices[WEIGHTS] = block.weights[:, None]
    for letter, matrix in matrices.items():
        if not xp.isdtype(matrix.dtype, "real floating"):
            continue
        finite = xp.isfinite(matrix)
        if xp.all(finite):
            continue
        for column in map(int, np.flatnonzero(~to_host(xp.all(finite, axis=0)))):
            name = f"x{column + 1}" if letter == "x" else letter
            cells = to_host(matrix[:, column])
            if np.isinf(cells).any():
                raise infinite_error(name, row_name(int(block.rows[int(np.isinf(cells).argmax())])))
            gaps[name] = np.isnan(cells)
    if gaps:
        if rules.missing == "error":
            name = min(gaps, key=lambda name: int(gaps[name].argmax()))
            raise gap_error(name, row_name(int(block.rows[int(gaps[name].argmax())])))
        block = block.take(np.flatnonzero(~np.logical_or.reduce(list(gaps.values()))))
    complete, rows = len(block), block.rows
    if block.weights is not None:
        weights = to_host(block.weights)
        positive = positive_weights(weights, rules.counts, lambda row: row_name(int(rows[row])))
        block = block if positive is None else block.take(np.flatnonzero(positive))
    counts = Counter({name: int(mask.sum()) for name, mask in gaps.items()})
    return block, Tally(read, read - complete, complete - len(block), counts)


def with_fills(plan: Plan, source: Source) -> tuple[Plan, tuple[str, ...]]:
    """Each feature's mean over the rows that the fit will use, and a note on the gaps."""
    from fitline.sources.learning import fill_note

    counts, names = source.counts, plan.formula.features
    totals, values, gaps = source.reduce(lambda block: _sums(block, counts))
    if not values.all():
        name = names[int(values.argmin())]
        raise FitlineError(f"'{name}' has no values to fill its gaps from. Leave it out.")
    plan = replace(plan, fills=dict(zip(names, map(float, totals / values), strict=True)))
    return plan, fill_note(plan.fills, dict(zip(names, map(int, gaps), strict=True)))


def _sums(block: Block, counts: bool) -> Floats:
    """Each column's total, its number of values, and its number of gaps."""
    repeats = 1.0 * ~np.isnan(block.y)
    if block.weights is not None:
        repeats *= np.nan_to_num(block.weights) if counts else block.weights > 0
    for tag in block.tags.values():
        repeats[tag.is_null().to_numpy()] = 0.0
    matrix = block.dense[0]
    gaps = np.isnan(matrix)
    finite = np.where(np.isfinite(matrix), matrix, 0.0)  # `clean` refuses infinity by its place.
    return np.array([repeats @ finite, repeats @ ~gaps, gaps[repeats > 0].sum(axis=0)])


def filled(plan: Plan, block: Block) -> Block:
    gaps = np.isnan(block.dense[0])
    if not gaps.any():
        return block
    return replace(block, dense=(np.where(gaps, list(plan.fills.values()), block.dense[0]),))
