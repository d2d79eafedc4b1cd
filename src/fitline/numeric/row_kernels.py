"""Compiled loops with a value in or out for each row. Importing this loads Numba."""

import numpy as np

from fitline.numeric.arrays import Floats, Ints, Mask
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.kernels import TILE_ROWS, Columns, compiled, fill_tile, new_tile, row_weights


def as_mixes(matrix: Floats) -> tuple[Floats, Ints]:
    """A matrix's columns as `mix` takes them, and where the zeros that end each one begin."""
    mixes = np.zeros((matrix.shape[1], -(-len(matrix) // 4) * 4))
    mixes[:, : len(matrix)] = matrix.T
    return mixes, mixes.shape[1] - np.argmax(mixes[:, ::-1] != 0, axis=1)


def times(block: Block, center: Floats, coef: Floats) -> Floats:
    """[1, dense - center] @ coef, for a vector or a matrix."""
    mixes, ends = as_mixes(coef.reshape(len(coef), -1))
    columns, products = Columns(block), np.empty((len(mixes), len(block)))
    _times(columns.table[:-1], np.append(0.0, center), mixes, ends, products)
    return products.T if coef.ndim == 2 else products[0]


def transposed_times(block: Block, center: Floats, vector: Floats) -> Floats:
    """[1, dense - center]' @ vector."""
    columns, sums = Columns(block), np.zeros(len(center) + 1)
    _transposed_times(
        columns.table[:-1], np.append(0.0, center), np.require(vector, "f8", ["C", "W"]), sums
    )
    return sums


def pulled(
    block: Block, line: Line, stiffness: float, low: float, high: float
) -> tuple[Floats, Floats]:
    """`Ramp.on`, in one read of a block without label terms."""
    columns, residuals, sums = Columns(block), np.empty(len(block)), np.zeros(block.width + 1)
    shift = np.concatenate(([0.0], line.center, [line.level]))
    (shares,), _ = as_mixes(np.concatenate(([0.0], -line.coef[1:], [1.0]))[:, None])
    shape = float(stiffness), float(low), float(high)
    _pulled(columns.table, shift, shares, shape, row_weights(block), residuals, sums)
    return residuals, sums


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
    for row in range(count):
        out[row] = 0.0
    for j in range(0, end, 4):
        a, b, c, d = shares[j], shares[j + 1], shares[j + 2], shares[j + 3]
        w, x, y, z = tile[j], tile[j + 1], tile[j + 2], tile[j + 3]
        for row in range(count):
            out[row] += a * w[row] + b * x[row] + c * y[row] + d * z[row]


@compiled
def _times(table: Ints, shift: Floats, mixes: Floats, ends: Ints, products: Floats) -> None:
    tile, unused = new_tile(mixes.shape[1]), np.zeros(len(shift))
    tile[0] = 1.0
    for start in range(0, products.shape[1], TILE_ROWS):
        count = min(TILE_ROWS, products.shape[1] - start)
        fill_tile(table, start, count, shift, unused, unused, tile)
        for k in range(len(mixes)):
            mix(tile, mixes[k], ends[k], count, products[k, start : start + count])


@compiled
def _transposed_times(table: Ints, shift: Floats, vector: Floats, sums: Floats) -> None:
    tile, unused = new_tile(len(shift)), np.zeros(len(shift))
    tile[0] = 1.0
    for start in range(0, len(vector), TILE_ROWS):
        part = vector[start : start + TILE_ROWS]
        fill_tile(table, start, len(part), shift, unused, unused, tile)
        _add_sums(tile, part, sums)


@compiled
def _add_sums(tile: Floats, values: Floats, sums: Floats) -> None:
    for j in range(len(sums)):
        total = 0.0
        for row in range(len(values)):
            total += tile[j, row] * values[row]
        sums[j] += total


@compiled
def _pulled(
    table: Ints,
    shift: Floats,
    shares: Floats,
    shape: tuple[float, float, float],
    weights: Floats,
    residuals: Floats,
    sums: Floats,
) -> None:
    tile, pulls, unused = new_tile(len(shares)), np.empty(TILE_ROWS), np.zeros(len(shift))
    tile[0], (stiffness, low, high) = 1.0, shape
    for start in range(0, len(residuals), TILE_ROWS):
        out = residuals[start : start + TILE_ROWS]
        fill_tile(table, start, len(out), shift, unused, unused, tile)
        mix(tile, shares, len(shares), len(out), out)
        for row in range(len(out)):
            pulls[row] = min(max(out[row] * stiffness, low), high)
        for row in range(len(out) if len(weights) else 0):
            pulls[row] *= weights[start + row]
        _add_sums(tile, pulls[: len(out)], sums)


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
