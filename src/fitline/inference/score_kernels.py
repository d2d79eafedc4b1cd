"""Compiled loops that sum scores in one read of X. Importing this loads Numba."""

from typing import TYPE_CHECKING

import numpy as np

from fitline.numeric.arrays import Floats, Ints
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
from fitline.numeric.leverage import FULL_LEVERAGE
from fitline.numeric.row_kernels import as_mixes, mix

if TYPE_CHECKING:
    from fitline.inference.scores import Scores


def products(scores: "Scores", block: Block, power: float) -> Floats | None:
    """`Scores.products` of a block without label terms; None if a row has leverage 1."""
    basis, line, rank = scores.basis, scores.line, scores.basis.rank
    # The mixes combine [1, X - center, y]: into each column of U, and lastly the residual.
    matrix = np.zeros((block.width + 2, rank + 1))
    matrix[:-1, :rank] = basis.transform
    matrix[1:, rank] = np.append(-line.coef[1:], 1.0) / scores.unit
    mixes, ends = as_mixes(matrix)
    level = line.level + (basis.center - line.center) @ line.coef[1:]
    weights = row_weights(block)
    columns, gram = Columns(block), np.zeros((padded(rank + 1),) * 2)
    shift = np.concatenate(([0.0], basis.center, [level]))
    most = _add_products(
        columns.table, shift, len(block), mixes, ends, weights, scores.counts, power, gram
    )
    return None if power and most >= FULL_LEVERAGE else symmetric(gram, rank)


@compiled
def _add_products(
    table: Ints,
    shift: Floats,
    total: int,
    mixes: Floats,
    ends: Ints,
    weights: Floats,
    counts: bool,
    power: float,
    gram: Floats,
) -> float:
    """Returns the greatest leverage."""
    rank, most = len(mixes) - 1, 0.0
    tile, mixed, leverage = new_tile(mixes.shape[1]), new_tile(len(gram)), np.empty(TILE_ROWS)
    tile[0], factors, unused = 1.0, mixed[rank], np.zeros(len(shift))
    for start in range(0, total, TILE_ROWS):
        count, leverage[:] = min(TILE_ROWS, total - start), 0.0
        fill_tile(table, start, count, shift, unused, unused, tile)
        for k in range(rank + 1):
            mix(tile, mixes[k], ends[k], count, mixed[k])
        for k in range(rank if power else 0):
            for row in range(count):
                leverage[row] += mixed[k, row] ** 2
        for row in range(count if len(weights) else 0):
            weight = weights[start + row]
            factors[row] *= np.sqrt(weight) if counts else weight
            leverage[row] *= 1.0 if counts else weight
        for row in range(count if power else 0):
            most = max(most, leverage[row])
            factors[row] /= 1 - leverage[row] if power == 1 else np.sqrt(1 - leverage[row])
        for k in range(rank):
            cells = mixed[k]
            for row in range(count):
                cells[row] *= factors[row]
        add_tile_products(mixed, rank, count, gram)
    return most


def grouped_sums(block: Block, center: Floats, factors: Floats, groups: Ints, count: int) -> Floats:
    """Each group's sum of factor * [1, dense - center]."""
    columns, sums = Columns(block), np.zeros((count, len(center) + 1))
    _add_by_group(
        columns.table[:-1], np.append(0.0, center), factors, groups.astype(np.uint32), sums
    )
    return sums


@compiled
def _add_by_group(table: Ints, shift: Floats, factors: Floats, groups: Ints, sums: Floats) -> None:
    tile, unused = new_tile(len(shift)), np.zeros(len(shift))
    tile[0] = 1.0
    for start in range(0, len(groups), TILE_ROWS):
        count = min(TILE_ROWS, len(groups) - start)
        fill_tile(table, start, count, shift, unused, unused, tile)
        for row in range(count):
            group, factor = groups[start + row], factors[start + row]
            for j in range(len(tile)):
                sums[group, j] += factor * tile[j, row]
