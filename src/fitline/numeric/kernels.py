"""Compiled loops for narrow data. Importing this loads Numba, so only heavy blocks do.

The loops read each column through its address, stride and type. One compiled copy therefore
serves every layout and number type, and separate columns too, without a copy of X.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np

from fitline.numeric import simd
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import KERNEL_TYPES, Block

TILE_ROWS = 256
_TILE_PADDING = 8  # Keeps a tile's columns out of each other's cache sets.


def compiled(function: Callable[..., Any], fastmath: Any = None) -> Any:
    """Compile without the interpreter lock, letting sums reorder so that they vectorise."""
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": fastmath or {"reassoc", "contract"},
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # A read-only install with no writable cache folder.
        return numba.njit(**options)(function)


def compiled_in_order(function: Callable[..., Any]) -> Any:
    """Compile a loop whose roundings must happen as written."""
    return compiled(function, {"nsz"})


class Columns:
    """The (address, stride, type) of each of a block's dense columns, then of its target."""

    def __init__(self, block: Block) -> None:
        # The arrays are held here so that their addresses stay valid.
        self._arrays = [_readable(piece) for piece in (*block.dense, block.y[:, None])]
        self.table: Ints = np.array(
            [
                (address + column * across, down, KERNEL_TYPES.index(array.dtype))
                for array in self._arrays
                for address, (down, across) in [(array.ctypes.data, array.strides)]
                for column in range(array.shape[1])
            ],
            dtype=np.int64,
        )


def _readable(array: np.ndarray) -> np.ndarray:
    usable = array.dtype in KERNEL_TYPES and array.flags.aligned
    return array if usable else array.astype(np.float64)


def row_weights(block: Block) -> Floats:
    """The weights as the loops take them: empty where there are none."""
    return np.empty(0) if block.weights is None else np.require(block.weights, "f8", ["C", "W"])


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


def times(block: Block, center: Floats, coef: Floats) -> Floats:
    """[1, dense - center] @ coef."""
    columns, product = Columns(block), np.empty(len(block))
    _times(columns.table[:-1], np.append(0.0, center), np.require(coef, "f8", ["C", "W"]), product)
    return product


def transposed_times(block: Block, center: Floats, vector: Floats) -> Floats:
    """[1, dense - center]' @ vector."""
    columns, sums = Columns(block), np.zeros(len(center) + 1)
    _transposed_times(
        columns.table[:-1], np.append(0.0, center), np.require(vector, "f8", ["C", "W"]), sums
    )
    return sums


def coded_arrays(block: Block) -> tuple[Ints, Floats]:
    """The codes of the label terms, a row for each; and their values, unless all are 1."""

    def rows_of(arrays: Sequence[Any], dtype: type) -> Any:
        return np.array(arrays, dtype=dtype).reshape(len(arrays), len(block))

    codes = rows_of([term.codes for term in block.coded], np.int32)
    if all(term.values is None for term in block.coded):
        return codes, rows_of([], np.float64)
    ones = np.ones(len(block))
    return codes, rows_of([ones if t.values is None else t.values for t in block.coded], np.float64)


@compiled_in_order
def _copy(address: int, stride: int, like: Any, itemsize: int, count: int, out: Floats) -> None:
    if stride == itemsize:
        cells = simd.pointer(address, like)
        for row in range(count):
            out[row] = cells[row]
    else:
        for row in range(count):
            out[row] = simd.pointer(address + row * stride, like)[0]


@compiled_in_order
def read_column(table: Ints, column: int, start: int, count: int, out: Floats) -> None:
    """Copy `count` cells of one of `Columns.table`'s columns, from row `start`, as float64."""
    stride, kind = table[column, 1], table[column, 2]
    address = table[column, 0] + start * stride
    if kind == 0:
        _copy(address, stride, np.float64(0), 8, count, out)
    elif kind == 1:
        _copy(address, stride, np.float32(0), 4, count, out)
    elif kind == 2:
        _copy(address, stride, np.int64(0), 8, count, out)
    elif kind == 3:
        _copy(address, stride, np.int32(0), 4, count, out)
    elif kind == 4:
        _copy(address, stride, np.int16(0), 2, count, out)
    elif kind == 5:
        _copy(address, stride, np.int8(0), 1, count, out)
    else:
        _copy(address, stride, np.uint8(0), 1, count, out)


@compiled
def new_tile(columns: int) -> Floats:
    """Zeros, a row for each column of the data, aligned to cache lines."""
    length = TILE_ROWS + _TILE_PADDING
    spare = np.zeros(columns * length + 8)
    skip = np.int64(-np.int64(spare.ctypes.data) % 64) // 8
    return spare[skip : skip + columns * length].reshape(columns, length)


@compiled_in_order
def fill_tile(
    table: Ints, start: int, count: int, shift: Floats, low: Floats, high: Floats, tile: Floats
) -> None:
    """Put shifted column j of the table in row j + 1 of the tile, and widen its range.

    NaN may be missed by the range, but it reaches the tile.
    """
    done = 0
    while done < len(table):
        kind, at = table[done, 2], done + 1
        address, stride = table[done, 0] + start * table[done, 1], table[done, 1]
        itemsize, run = 8 if kind == 0 else 4, 1
        is_float = kind <= 1 and count % 8 == 0
        while is_float and done + run < len(table) and _follows(table, done + run, itemsize):
            run += 1
        if run >= 4:
            parts = shift[at : at + run], low[at:], high[at:], tile[at:]
            if kind == 0:
                _shift_rows(address, stride, np.float64(0), 8, count, *parts)
            else:
                _shift_rows(address, stride, np.float32(0), 4, count, *parts)
            done += run
            continue
        out = np.int64(tile.ctypes.data) + at * tile.strides[0]
        if not (is_float and kind == 0 and stride == 8):
            read_column(table, done, start, count, tile[at])
            tile[at, count : count + -count % 8] = tile[at, 0]
            address = out
        low[at], high[at] = _shift_column(address, count, shift[at], low[at], high[at], out)
        done += 1


@compiled_in_order
def _follows(table: Ints, column: int, itemsize: int) -> bool:
    """Whether each cell of a column lies just after its left neighbour, as in a row-major X."""
    is_alike = table[column, 1] == table[column - 1, 1] and table[column, 2] == table[column - 1, 2]
    return is_alike and table[column, 0] == table[column - 1, 0] + itemsize


@compiled_in_order
def _shift_column(
    address: int, count: int, shift: float, low: float, high: float, out: int
) -> tuple[float, float]:
    shifts, lows, highs = simd.repeat(shift), simd.repeat(low), simd.repeat(high)
    for at in range(0, 8 * count, 64):
        simd.prefetch(address + at + 8 * TILE_ROWS)
        a, b = simd.load(address + at, shift), simd.load(address + at + 32, shift)
        lows = simd.least(simd.least(a, b), lows)
        highs = simd.greatest(simd.greatest(a, b), highs)
        simd.store(out + at, simd.subtract(a, shifts))
        simd.store(out + at + 32, simd.subtract(b, shifts))
    return min(simd.unpack(lows)), max(simd.unpack(highs))


@compiled_in_order
def _shift_rows(
    address: int,
    stride: int,
    like: Any,
    itemsize: int,
    count: int,
    shift: Floats,
    low: Floats,
    high: Floats,
    tile: Floats,
) -> None:
    """Read a row-major matrix in memory order, turning it in squares of four by four."""
    shift_at, low_at = np.int64(shift.ctypes.data), np.int64(low.ctypes.data)
    high_at, tile_at = np.int64(high.ctypes.data), np.int64(tile.ctypes.data)
    pitch, ahead = tile.strides[0], max(16, 2048 // max(abs(stride), 1)) * stride
    for row in range(0, count, 4):
        for first in range(0, len(shift), 4):
            column = min(first, len(shift) - 4)  # The last square overlaps its neighbour.
            cell = address + row * stride + column * itemsize
            a, b = simd.load(cell, like), simd.load(cell + stride, like)
            c, d = simd.load(cell + 2 * stride, like), simd.load(cell + 3 * stride, like)
            simd.prefetch(address + row * stride + 4 * first * itemsize + ahead)
            simd.prefetch(address + row * stride + 4 * first * itemsize + ahead + 64)
            at = 8 * column
            least = simd.least(simd.least(a, b), simd.least(c, d))
            simd.store(low_at + at, simd.least(least, simd.load(low_at + at, 0.0)))
            greatest = simd.greatest(simd.greatest(a, b), simd.greatest(c, d))
            simd.store(high_at + at, simd.greatest(greatest, simd.load(high_at + at, 0.0)))
            by = simd.load(shift_at + at, 0.0)
            a, b, c, d = simd.transpose(
                simd.subtract(a, by),
                simd.subtract(b, by),
                simd.subtract(c, by),
                simd.subtract(d, by),
            )
            out = tile_at + column * pitch + 8 * row
            simd.store(out, a)
            simd.store(out + pitch, b)
            simd.store(out + 2 * pitch, c)
            simd.store(out + 3 * pitch, d)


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


@compiled
def _times(table: Ints, shift: Floats, coef: Floats, product: Floats) -> None:
    tile, unused = new_tile(len(shift)), np.zeros(len(shift))
    for start in range(0, len(product), TILE_ROWS):
        out = product[start : start + TILE_ROWS]
        fill_tile(table, start, len(out), shift, unused, unused, tile)
        for row in range(len(out)):
            out[row] = coef[0]
        for j in range(1, len(shift)):
            factor = coef[j]
            for row in range(len(out)):
                out[row] += tile[j, row] * factor


@compiled
def _transposed_times(table: Ints, shift: Floats, vector: Floats, sums: Floats) -> None:
    tile, unused = new_tile(len(shift)), np.zeros(len(shift))
    tile[0] = 1.0
    for start in range(0, len(vector), TILE_ROWS):
        part = vector[start : start + TILE_ROWS]
        fill_tile(table, start, len(part), shift, unused, unused, tile)
        for j in range(len(shift)):
            total = 0.0
            for row in range(len(part)):
                total += tile[j, row] * part[row]
            sums[j] += total
