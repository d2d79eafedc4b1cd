"""Compiled loops that give one answer for each row. Importing this loads Numba."""

import numpy as np

from fitline.numeric.arrays import Floats, Ints, Mask
from fitline.numeric.block import Block
from fitline.numeric.kernels import TILE_ROWS, Columns, compiled, fill_tile, new_tile


def as_mixes(matrix: Floats) -> tuple[Floats, Ints]:
    """A matrix's columns as `mix` takes them, and where the zeros that end each one begin."""
    mixes = np.zeros((matrix.shape[1], -(-len(matrix) // 4) * 4))
    mixes[:, : len(matrix)] = matrix.T
    return mixes, mixes.shape[1] - np.argmax(mixes[:, ::-1] != 0, axis=1)


def squared_lengths(block: Block, transform: Floats, center: Floats) -> Floats:
    """Of each row of [1, dense - center] @ transform."""
    columns, squares = Columns(block), np.zeros(len(block))
    _squared_lengths(columns.table[:-1], np.append(0.0, center), *as_mixes(transform), squares)
    return squares


def outside(block: Block, low: Floats, high: Floats) -> Mask:
    """Whether each row has a dense column beyond these bounds."""
    columns, found = Columns(block), np.zeros(len(block), dtype=bool)
    _outside(columns.table[:-1], low, high, found)
    return found


@compiled
def mix(tile: Floats, shares: Floats, end: int, count: int, out: Floats) -> None:
    out[:] = 0.0
    for j in range(0, end, 4):
        a, b, c, d = shares[j], shares[j + 1], shares[j + 2], shares[j + 3]
        w, x, y, z = tile[j], tile[j + 1], tile[j + 2], tile[j + 3]
        for row in range(count):
            out[row] += a * w[row] + b * x[row] + c * y[row] + d * z[row]


@compiled
def _squared_lengths(
    table: Ints, shift: Floats, mixes: Floats, ends: Ints, squares: Floats
) -> None:
    tile, mixed, unused = new_tile(mixes.shape[1]), np.empty(TILE_ROWS), np.zeros(len(shift))
    tile[0] = 1.0
    for start in range(0, len(squares), TILE_ROWS):
        out = squares[start : start + TILE_ROWS]
        fill_tile(table, start, len(out), shift, unused, unused, tile)
        for k in range(len(mixes)):
            mix(tile, mixes[k], ends[k], len(out), mixed)
            for row in range(len(out)):
                out[row] += mixed[row] * mixed[row]


@compiled
def _outside(table: Ints, low: Floats, high: Floats, found: Mask) -> None:
    tile, no_shift, unused = new_tile(len(low) + 1), np.zeros(len(low) + 1), np.zeros(len(low) + 1)
    for start in range(0, len(found), TILE_ROWS):
        out = found[start : start + TILE_ROWS]
        fill_tile(table, start, len(out), no_shift, unused, unused, tile)
        for j in range(len(low)):
            cells, least, greatest = tile[j + 1], low[j], high[j]
            for row in range(len(out)):
                out[row] |= (cells[row] < least) | (cells[row] > greatest)
