"""Notes on new rows that are unlike the training rows."""

import math
from collections.abc import Iterator

import numpy as np

from fitline.design.expressions import can_undo, undo
from fitline.formula import Factor
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, Ints, Mask
from fitline.numeric.block import Block

_MARGIN = 0.05  # Of the training range: new rows often fall a little outside it.
_FAR = 6.0  # Standard deviations from the middle of the data, in the worst direction.
_WRONG_SIGN = "Extrapolation: the prediction is {}, as no training value was."


def notes(
    fitted: Fitted, block: Block, predictions: Floats, length: Floats
) -> Iterator[tuple[Ints, str]]:
    """Each note, with the rows that it applies to. `length` is the root of the leverage."""
    most = (2 * math.sqrt(fitted.rank) + _FAR) ** 2 / fitted.n_rows
    if block.coded:
        most = max(most, 1.1)  # A rare category alone gives up to 1, and is no extrapolation.
    is_far = length > math.sqrt(most * fitted.n_rows / fitted.profile.weight)
    for name, (rows, ends) in _outside_range(fitted, block).items():
        is_far[rows] = False
        span = " to ".join(shown(end, fitted.plan.types.get(name)) for end in ends)
        yield rows, f"Extrapolation: '{name}' is outside its training range, {span}."
    yield is_far.nonzero()[0], "Extrapolation: these values are unusual together (high leverage)."

    ends = np.array([fitted.profile.low[-1], fitted.profile.high[-1]])
    low, high = undo(fitted.plan.formula.target.expression, ends, fitted.plan.constants)
    if low >= 0:
        yield (predictions < 0).nonzero()[0], _WRONG_SIGN.format("negative")
    if high <= 0:
        yield (predictions > 0).nonzero()[0], _WRONG_SIGN.format("positive")


def _outside_range(fitted: Fitted, block: Block) -> dict[str, tuple[Ints, Floats]]:
    """For each column that some rows overstep: those rows, and its range in its own units."""
    found: dict[str, tuple[Ints, Floats]] = {}
    lows, highs = fitted.profile.low[block.dense_at - 1], fitted.profile.high[block.dense_at - 1]
    margins = _MARGIN * (highs - lows)
    suspects, beyond = _beyond(block, lows - margins, highs + margins)
    for column in np.flatnonzero(beyond.any(axis=1)):
        term, powers = fitted.plan.keys[block.dense_at[column] - 1]
        rows, low, high = suspects[beyond[column]], lows[column], highs[column]
        if powers == (1,):
            expression = term[0].expression
            name = term[0].columns[0] if can_undo(expression) else Factor(expression).name
            ends = undo(expression, np.array([low, high]), fitted.plan.constants)
            found[name] = (np.union1d(rows, found[name][0]) if name in found else rows), ends
    return found


def _beyond(block: Block, lows: Floats, highs: Floats) -> tuple[Ints, Mask]:
    """Some rows, and for each dense column, which of them overstep it. No other row does."""
    if block.is_compiled and len(lows):
        from fitline.numeric import row_kernels

        block = block.take(suspects := np.flatnonzero(row_kernels.outside(block, lows, highs)))
    else:
        suspects = np.arange(len(block))
    beyond = np.empty((len(lows), len(block)), dtype=bool)
    for run, tile in block.tiles():
        cells = tile.T[1:-1]
        beyond[:, run] = (cells < lows[:, None]) | (cells > highs[:, None])
    return suspects, beyond


def shown(value: float, kind: str | None) -> str:
    """A value of a column of this type."""
    return str(np.datetime64(int(value // 1), "D")) if kind == "date" else f"{value:,.10g}"
