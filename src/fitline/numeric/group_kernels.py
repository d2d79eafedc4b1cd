"""The compiled loop for each group's cross-products. Importing this loads Numba."""

import numpy as np

from fitline.numeric import simd
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import Block
from fitline.numeric.kernels import TILE_ROWS, Columns, compiled, new_tile, read_column, row_weights

_CACHE_BYTES = 2**22


def group_products(block: Block, codes: Ints, groups: int) -> tuple[Ints, Floats, Floats]:
    """Each group's count, first row, and products about that row. For blocks without labels."""
    columns, size = Columns(block), block.width + 2
    weights = row_weights(block)
    # Rows come in any order, so all that a group needs stands together, in a few cache lines.
    records = np.zeros((groups, size + size * (size + 1) // 2))
    _accumulate(columns.table, np.require(codes, "i8", ["C", "W"]), weights, records)
    by_cell = np.ascontiguousarray(records.T)
    count = by_cell[0].astype(np.int64)
    by_cell[0] = 0.0
    return count, by_cell[:size], by_cell[size:]


@compiled
def _accumulate(table: Ints, codes: Ints, weights: Floats, records: Floats) -> None:
    """A record holds the count, the shift of each column but the ones, and the products."""
    # Unsigned indices spare the checks for negative ones.
    one, size = np.uint64(1), np.uint64(len(table) + 1)
    tile, shifted = new_tile(len(table) + 1), np.ones(len(table) + 1)
    for start in range(0, len(codes), TILE_ROWS):
        count = min(TILE_ROWS, len(codes) - start)
        for column in range(len(table)):
            read_column(table, column, start, count, tile[column + 1])
        # Records lie scattered, so all of a tile's are sent for before any is needed.
        for row in range(count if records.nbytes > _CACHE_BYTES else 0):
            record = np.int64(records.ctypes.data) + codes[start + row] * records.strides[0]
            for line in range(0, records.strides[0] + 56, 64):
                simd.prefetch(record + line)
        for row in range(count):
            group = np.uint64(codes[start + row])
            if records[group, 0] == 0:
                for j in range(one, size):
                    records[group, j] = tile[j, row]
            records[group, 0] += 1
        for row in range(count):
            group = np.uint64(codes[start + row])
            weight = weights[start + row] if len(weights) else 1.0
            for j in range(one, size):
                shifted[j] = tile[j, row] - records[group, j]
            cell = size
            for i in range(size):
                factor = weight * shifted[i]
                for j in range(i, size):
                    records[group, cell] += factor * shifted[j]
                    cell += one
