"""Notes on new rows that are unlike the training rows."""

from collections.abc import Iterator

import numpy as np

from fitline.design.expressions import can_undo, undo
from fitline.formula import Factor
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, Mask
from fitline.numeric.block import Block

_MARGIN = 0.05  # Of the training range: new rows often fall a little outside it.
_FAR = 6.0  # Standard deviations from the middle of the data, in the worst direction.


def notes(
    fitted: Fitted, block: Block, predictions: Floats, length: Floats
) -> Iterator[tuple[Mask, str]]:
    """Each note, with the rows that it applies to. `length` is the root of the leverage."""
    outside = np.zeros(len(block), dtype=bool)
    for name, (rows, ends) in _outside_range(fitted, block).items():
        outside |= rows
        span = " to ".join(shown(end, fitted.plan.types.get(name)) for end in ends)
        yield rows, f"Extrapolation: '{name}' is outside its training range, {span}."

    leverage = length**2 * (fitted.profile.weight / fitted.n_rows)
    is_far = leverage * fitted.n_rows > (2 * np.sqrt(fitted.rank) + _FAR) ** 2
    if block.coded:
        is_far &= leverage > 1.1  # A rare category alone gives up to 1, and is no extrapolation.
    yield is_far & ~outside, "Extrapolation: these values are unusual together (high leverage)."

    target = fitted.plan.formula.target
    ends = np.array([fitted.profile.low[-1], fitted.profile.high[-1]])
    low, high = undo(target.expression, ends, fitted.plan.constants)
    if low >= 0:
        yield (
            predictions < 0,
            "Extrapolation: the prediction is negative, as no training value was.",
        )
    if high <= 0:
        yield (
            predictions > 0,
            "Extrapolation: the prediction is positive, as no training value was.",
        )


def _outside_range(fitted: Fitted, block: Block) -> dict[str, tuple[Mask, Floats]]:
    """For each column that some rows overstep: those rows, and its range in its own units."""
    found: dict[str, tuple[Mask, Floats]] = {}
    lows, highs = fitted.profile.low[block.dense_at - 1], fitted.profile.high[block.dense_at - 1]
    margins = _MARGIN * (highs - lows)
    beyond = np.empty((len(lows), len(block)), dtype=bool)
    for run, tile in block.tiles():
        cells = tile.T[1:-1]
        beyond[:, run] = (cells < (lows - margins)[:, None]) | (cells > (highs + margins)[:, None])
    for column in np.flatnonzero(beyond.any(axis=1)):
        term, powers = fitted.plan.keys[block.dense_at[column] - 1]
        rows, low, high = beyond[column], lows[column], highs[column]
        if powers == (1,):
            expression = term[0].expression
            name = term[0].columns[0] if can_undo(expression) else Factor(expression).name
            ends = undo(expression, np.array([low, high]), fitted.plan.constants)
            found[name] = (rows | found[name][0] if name in found else rows), ends
    return found


def shown(value: float, kind: str | None) -> str:
    """A value of a column of this type."""
    return str(np.datetime64(int(value // 1), "D")) if kind == "date" else f"{value:,.10g}"
