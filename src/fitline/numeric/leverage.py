"""How far each row pulls the fit towards itself."""

from collections.abc import Iterator

import numpy as np

from fitline.numeric.arrays import Array, Floats, namespace, row_squares
from fitline.numeric.basis import Basis
from fitline.numeric.block import DEVICE_TILE_CELLS, MIXED_COLUMNS, WIDE_TILE_ROWS, Block

FULL_LEVERAGE = 1 - 1e-9  # From here on, the fit passes through the row whatever its target.
_HOST_CELLS = 2**17


def runs(block: Block, columns: int) -> Iterator[Block]:
    """A block in runs short enough to write out `columns` numbers for each row; at least one."""
    step = max(
        (_HOST_CELLS if block.on_host else DEVICE_TILE_CELLS) // (columns + 1), WIDE_TILE_ROWS
    )
    if len(block) <= step:
        return iter([block])
    return (block.take(slice(at, at + step)) for at in range(0, len(block), step))


def as_leverages(squares: Array, weights: Array | None, counts: bool) -> Array:
    """From the squared lengths of `Basis.rows`. With counts, it is the leverage of one repeat."""
    return squares if counts or weights is None else squares * weights


def leverages(basis: Basis, block: Block, counts: bool) -> Array:
    return as_leverages(squared_lengths(basis, block), block.weights, counts)


def squared_lengths(basis: Basis, block: Block) -> Array:
    """Of each of `Basis.rows`."""
    if block.is_compiled and not block.coded and block.width <= MIXED_COLUMNS:
        from fitline.numeric import row_kernels

        return row_kernels.squared_lengths(block, basis.transform, basis.center)
    parts = [row_squares(basis.rows(run)) for run in runs(block, basis.rank)]
    return namespace(block.y).concat(parts)


def studentized(standardised: Floats, freedom: float) -> Floats:
    """Residuals over the scale that the fit would have without their own row."""
    with np.errstate(all="ignore"):
        return standardised * np.sqrt(
            (freedom - 1 or np.nan) / np.maximum(freedom - standardised**2, 0.0)
        )
