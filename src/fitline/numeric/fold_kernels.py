"""Compiled loops over all folds at once, in one read of X. Importing this loads Numba."""

from functools import partial

import numpy as np

from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.gram_kernels import add_tile_products, padded, symmetric
from fitline.numeric.kernels import (
    TILE_ROWS,
    Columns,
    compiled,
    fill_tile,
    new_tile,
    row_weights,
)


def cross_products(
    block: Block, shift: Floats, fold_of_row: Ints, folds: int
) -> list[tuple[Floats, Floats, Floats]]:
    """`moments.cross_products` of each fold of a block without label terms."""
    columns, size = Columns(block), len(shift)
    grams = np.zeros((folds, padded(size), padded(size)))
    lows, highs = np.full((folds, size), np.inf), np.full((folds, size), -np.inf)
    weights = row_weights(block)
    _deal(columns.table, shift, fold_of_row.astype(np.uint32), weights, grams, lows, highs)
    return list(zip(symmetric(grams, size), lows + shift, highs + shift, strict=True))


@compiled
def _deal(
    table: Ints,
    shift: Floats,
    folds: Ints,
    weights: Floats,
    grams: Floats,
    lows: Floats,
    highs: Floats,
) -> None:
    """Deal rows to a tile for each fold, and add up a tile whenever it is full."""
    size, width = len(shift), grams.shape[1]
    tile, unused, filled = new_tile(size), np.zeros(size), np.zeros(len(grams), np.int64)
    tiles = new_tile(len(grams) * width).reshape(len(grams), width, tile.shape[1])
    for start in range(0, len(folds), TILE_ROWS):
        count = min(TILE_ROWS, len(folds) - start)
        fill_tile(table, start, count, shift, unused, unused, tile)
        for row in range(count):
            fold = folds[start + row]
            at = np.uint64(filled[fold])
            tiles[fold, 0, at] = np.sqrt(weights[start + row]) if len(weights) else 1.0
            for j in range(np.uint64(1), np.uint64(size)):
                tiles[fold, j, at] = tile[j, row]
            filled[fold] += 1
            if filled[fold] == TILE_ROWS:
                _add(tiles[fold], TILE_ROWS, len(weights) > 0, grams[fold], lows[fold], highs[fold])
                filled[fold] = 0
    for fold in range(len(grams)):
        _add(tiles[fold], filled[fold], len(weights) > 0, grams[fold], lows[fold], highs[fold])


@compiled
def _add(tile: Floats, count: int, weighted: bool, gram: Floats, low: Floats, high: Floats) -> None:
    for j in range(1, len(low)):
        cells = tile[j]
        low[j], high[j] = _widened(cells, count, low[j], high[j])
        for row in range(count if weighted else 0):
            cells[row] *= tile[0, row]
    add_tile_products(tile, len(low), count, gram)


@partial(compiled, fastmath={"nnan", "nsz"})  # Minima vectorise only if NaN is ruled out.
def _widened(cells: Floats, count: int, low: float, high: float) -> tuple[float, float]:
    for row in range(count):
        low = cells[row] if cells[row] < low else low
        high = cells[row] if cells[row] > high else high
    return low, high


def predict(block: Block, fold_of_row: Ints, lines: dict[int, Line]) -> Floats:
    """Each row's prediction by its own fold's line."""
    center = np.zeros(block.width + 1)
    center[block.dense_at] = next(iter(lines.values())).center[block.dense_at - 1]
    coef = np.zeros((max(lines) + 1, block.width + 1))
    for fold, line in lines.items():
        coef[fold] = line.coef
        coef[fold, 0] = line.level + (center[1:] - line.center) @ line.coef[1:]
    columns, at, predicted = Columns(block), block.tile_at()[:-1], np.empty(len(block))
    on_tile = np.ascontiguousarray(coef[:, at].T)
    _predict(columns.table[:-1], center[at], on_tile, fold_of_row.astype(np.uint32), predicted)
    coef[:, 0] = 0.0
    for term in block.coded:
        predicted += coef[fold_of_row, term.codes] * (1.0 if term.values is None else term.values)
    return predicted


@compiled
def _predict(table: Ints, shift: Floats, coef: Floats, folds: Ints, out: Floats) -> None:
    tile, unused = new_tile(len(shift)), np.zeros(len(shift))
    tile[0] = 1.0
    for start in range(0, len(out), TILE_ROWS):
        count = min(TILE_ROWS, len(out) - start)
        fill_tile(table, start, count, shift, unused, unused, tile)
        for row in range(count):
            fold, total = folds[start + row], 0.0
            for j in range(len(shift)):
                total += tile[j, row] * coef[j, fold]
            out[start + row] = total
