"""A compiled loop that predicts each row with its own fold's fit, in one read of X."""

import numpy as np

from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.kernels import TILE_ROWS, Columns, compiled, read_column


def predict(block: Block, folds: Ints, lines: dict[int, Line]) -> Floats:
    center = np.zeros(block.width + 1)
    center[block.dense_at] = next(iter(lines.values())).center[block.dense_at - 1]
    coef, levels = np.zeros((block.width + 1, max(lines) + 1)), np.zeros(max(lines) + 1)
    for fold, line in lines.items():
        coef[1:, fold] = line.coef[1:]
        levels[fold] = line.level + (center[1:] - line.center) @ line.coef[1:]
    columns, predicted = Columns(block), levels.take(folds)
    unsigned = folds.astype(np.uint32)  # Spares the loop its test for negative indices.
    _add_products(columns.table, center[block.dense_at], coef[block.dense_at], unsigned, predicted)
    for term in block.coded:
        predicted += coef[term.codes, folds] * (1.0 if term.values is None else term.values)
    return predicted


@compiled
def _add_products(table: Ints, center: Floats, coef: Floats, folds: Ints, out: Floats) -> None:
    cells = np.empty(TILE_ROWS)
    for start in range(0, len(out), TILE_ROWS):
        count = min(TILE_ROWS, len(out) - start)
        tile_folds, sums = folds[start:], out[start:]
        for j in range(len(center)):
            read_column(table, j, start, count, cells)
            middle, slopes = center[j], coef[j]
            for row in range(count):
                sums[row] += (cells[row] - middle) * slopes[tile_folds[row]]
