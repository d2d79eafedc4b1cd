"""Compiled loops for the cross-products of narrow data. Importing this loads Numba."""

import numpy as np

from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import Block
from fitline.numeric.kernels import (
    TILE_ROWS,
    Columns,
    coded_arrays,
    compiled,
    fill_tile,
    new_tile,
    row_weights,
)


def padded(size: int) -> int:
    """The size that `add_tile_products` needs its tile and Gram matrix to have."""
    return size + 3


def symmetric(gram: Floats, size: int) -> Floats:
    """The whole matrix, or stack of them, from the padded upper triangle that the loops fill."""
    upper = np.triu(gram[..., :size, :size])
    return upper + np.triu(upper, 1).mT


def cross_products(block: Block, shift: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Products of [1, dense, y] - shift with themselves and the label columns, and ranges."""
    columns, size = Columns(block), len(shift)
    gram = np.zeros((padded(size), padded(size)))
    by_code = np.zeros((block.width + 1 if block.coded else 0, size))
    low, high = np.full(size, np.inf), np.full(size, -np.inf)
    low[0] = high[0] = 1.0
    weights = row_weights(block)
    codes, values = coded_arrays(block)
    _accumulate(columns.table, shift, len(block), weights, codes, values, gram, by_code, low, high)
    return symmetric(gram, size), by_code, low, high


@compiled
def add_tile_products(tile: Floats, size: int, count: int, gram: Floats) -> None:
    """Add the upper triangle of tile @ tile.T. Both are `padded`."""
    # Twelve sums and four operands fill the sixteen vector registers of AVX2.
    for i in range(0, size, 4):
        s00 = s01 = s02 = s03 = s11 = s12 = s13 = s22 = s23 = s33 = 0.0
        for row in range(count):
            a0, a1, a2, a3 = tile[i, row], tile[i + 1, row], tile[i + 2, row], tile[i + 3, row]
            s00, s01, s02, s03 = s00 + a0 * a0, s01 + a0 * a1, s02 + a0 * a2, s03 + a0 * a3
            s11, s12, s13 = s11 + a1 * a1, s12 + a1 * a2, s13 + a1 * a3
            s22, s23, s33 = s22 + a2 * a2, s23 + a2 * a3, s33 + a3 * a3
        _add_four(gram, i, i, s00, 0.0, 0.0, 0.0)
        _add_four(gram, i, i + 1, s01, s11, 0.0, 0.0)
        _add_four(gram, i, i + 2, s02, s12, s22, 0.0)
        _add_four(gram, i, i + 3, s03, s13, s23, s33)
        for j in range(i + 4, size, 3):
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = s30 = s31 = s32 = 0.0
            for row in range(count):
                b0, b1, b2 = tile[j, row], tile[j + 1, row], tile[j + 2, row]
                a = tile[i, row]
                s00, s01, s02 = s00 + a * b0, s01 + a * b1, s02 + a * b2
                a = tile[i + 1, row]
                s10, s11, s12 = s10 + a * b0, s11 + a * b1, s12 + a * b2
                a = tile[i + 2, row]
                s20, s21, s22 = s20 + a * b0, s21 + a * b1, s22 + a * b2
                a = tile[i + 3, row]
                s30, s31, s32 = s30 + a * b0, s31 + a * b1, s32 + a * b2
            _add_four(gram, i, j, s00, s10, s20, s30)
            _add_four(gram, i, j + 1, s01, s11, s21, s31)
            _add_four(gram, i, j + 2, s02, s12, s22, s32)


@compiled
def _add_four(gram: Floats, i: int, j: int, a: float, b: float, c: float, d: float) -> None:
    gram[i, j] += a
    gram[i + 1, j] += b
    gram[i + 2, j] += c
    gram[i + 3, j] += d


@compiled
def _accumulate(
    table: Ints,
    shift: Floats,
    total: int,
    weights: Floats,
    codes: Ints,
    values: Floats,
    gram: Floats,
    by_code: Floats,
    low: Floats,
    high: Floats,
) -> None:
    size = len(shift)
    tile = new_tile(len(gram))
    tile[0] = 1.0
    for start in range(0, total, TILE_ROWS):
        count = min(TILE_ROWS, total - start)
        fill_tile(table, start, count, shift, low, high, tile)
        if len(weights):
            tile_weights = weights[start:]
            for row in range(count):
                tile[0, row] = np.sqrt(tile_weights[row])
            for j in range(1, size):
                for row in range(count):
                    tile[j, row] *= tile[0, row]
        add_tile_products(tile, size, count, gram)
        for term in range(len(codes)):
            for row in range(count):
                code = codes[term, start + row]
                value = tile[0, row] * (values[term, start + row] if len(values) else 1.0)
                for j in range(size):
                    by_code[code, j] += value * tile[j, row]
