"""The precise pass for narrow data, where fused multiply-adds beat slices. This loads Numba."""

import numpy as np

from fitline.numeric import simd
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import Block
from fitline.numeric.kernels import (
    TILE_ROWS,
    Columns,
    compiled_in_order,
    fill_tile,
    new_tile,
    row_weights,
)


def gram_times(block: Block, directions: Floats) -> tuple[Floats, Floats]:
    """The high and low parts of `precise.gram_times`, as partial sums along the last axis."""
    columns, (high, low) = Columns(block), np.zeros((2, *directions.shape, TILE_ROWS))
    weights = row_weights(block)
    _accumulate(columns.table, len(block), weights, np.ascontiguousarray(directions), high, low)
    return high, low


@compiled_in_order
def _plus_product(high: float, low: float, a: float, b: float, b_low: float) -> tuple[float, float]:
    """(high + low) + a * (b + b_low), with every rounding error of the high part kept."""
    product = a * b
    total = high + product
    share = total - high
    lost = (high - (total - share)) + (product - share)
    return total, low + (lost + simd.multiply_add(a, b_low, simd.multiply_add(a, b, -product)))


@compiled_in_order
def _accumulate(
    table: Ints, total: int, weights: Floats, directions: Floats, high: Floats, low: Floats
) -> None:
    size = len(directions)
    tile, no_shift, unused = new_tile(size), np.zeros(size), np.zeros(size)
    top, rest = np.empty(TILE_ROWS), np.empty(TILE_ROWS)
    tile[0] = 1.0
    for start in range(0, total, TILE_ROWS):
        count = min(TILE_ROWS, total - start)
        fill_tile(table, start, count, no_shift, unused, unused, tile)
        for k in range(directions.shape[1]):
            top[:] = rest[:] = 0.0
            for j in range(size):
                share = directions[j, k]
                for row in range(count if share else 0):
                    top[row], rest[row] = _plus_product(
                        top[row], rest[row], share, tile[j, row], 0.0
                    )
            for row in range(count):
                first, second = _plus_product(top[row], 0.0, 1.0, rest[row], 0.0)
                weight = weights[start + row] if len(weights) else 1.0
                top[row], rest[row] = _plus_product(0.0, 0.0, weight, first, second)
            for j in range(size):
                cells, highs, lows = tile[j], high[j, k], low[j, k]
                for row in range(count):
                    highs[row], lows[row] = _plus_product(
                        highs[row], lows[row], cells[row], top[row], rest[row]
                    )
