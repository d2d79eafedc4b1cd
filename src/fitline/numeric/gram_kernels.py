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
    return -(-size // 12) * 12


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
    """Add the upper triangle of tile @ tile.T. Both are padded to a multiple of 12 columns."""
    # Twelve sums and four operands fill the sixteen vector registers of AVX2.
    for i in range(0, size, 3):
        for j in range(i // 4 * 4, size, 4):
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = s20 = s21 = s22 = s23 = 0.0
            for row in range(count):
                a0, a1, a2 = tile[i, row], tile[i + 1, row], tile[i + 2, row]
                b = tile[j, row]
                s00, s10, s20 = s00 + a0 * b, s10 + a1 * b, s20 + a2 * b
                b = tile[j + 1, row]
                s01, s11, s21 = s01 + a0 * b, s11 + a1 * b, s21 + a2 * b
                b = tile[j + 2, row]
                s02, s12, s22 = s02 + a0 * b, s12 + a1 * b, s22 + a2 * b
                b = tile[j + 3, row]
                s03, s13, s23 = s03 + a0 * b, s13 + a1 * b, s23 + a2 * b
            _add_four(gram, i, j, s00, s01, s02, s03)
            _add_four(gram, i + 1, j, s10, s11, s12, s13)
            _add_four(gram, i + 2, j, s20, s21, s22, s23)


@compiled
def _add_four(gram: Floats, i: int, j: int, a: float, b: float, c: float, d: float) -> None:
    gram[i, j] += a
    gram[i, j + 1] += b
    gram[i, j + 2] += c
    gram[i, j + 3] += d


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
