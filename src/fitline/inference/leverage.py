"""How far each row pulls the fit towards itself."""

from collections.abc import Iterator

import numpy as np

from fitline.numeric.arrays import Array, Floats, namespace
from fitline.numeric.basis import Basis
from fitline.numeric.block import DEVICE_TILE_CELLS, WIDE_TILE_ROWS, Block

FULL_LEVERAGE = 1 - 1e-9  # From here on, the fit passes through the row whatever its target.
_HOST_CELLS = 2**17


def runs(block: Block, columns: int) -> Iterator[Block]:
    """A block in runs short enough to write out `columns` numbers for each row; at least one."""
    step = max(
        (_HOST_CELLS if block.on_host else DEVICE_TILE_CELLS) // (columns + 1), WIDE_TILE_ROWS
    )
    return (block.take(slice(at, at + step)) for at in range(0, max(len(block), 1), step))


def leverage_of(rows: Array, weights: Array | None, counts: bool) -> Array:
    """From `Basis.rows`. With counts, it is the leverage of one repeat."""
    squares = namespace(rows).vecdot(rows, rows)
    return squares if counts or weights is None else squares * weights


def leverages(basis: Basis, block: Block, counts: bool) -> Array:
    parts = [leverage_of(basis.rows(run), run.weights, counts) for run in runs(block, basis.rank)]
    return namespace(block.y).concat(parts)


def studentized(standardised: Floats, freedom: float) -> Floats:
    """Residuals over the scale that the fit would have without their own row."""
    with np.errstate(all="ignore"):
        return standardised * np.sqrt(
            (freedom - 1 or np.nan) / np.maximum(freedom - standardised**2, 0.0)
        )
