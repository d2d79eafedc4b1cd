"""How compiled loops read a block. Importing this loads Numba, so only heavy blocks do.

The loops read each column through its address, stride and type. One compiled copy therefore
serves every layout and number type, and separate columns too, without a copy of X.
"""

from collections.abc import Callable, Iterator, Sequence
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


def tiles(block: Block, shift: Floats, size: int) -> Iterator[tuple[slice, Floats]]:
    """`Block.tiles`, of `size` rows each."""
    columns, unused = Columns(block), np.zeros(len(shift))
    tile = np.empty((len(shift), size + _TILE_PADDING))
    for start in range(0, len(block), size):
        count, tile[0] = min(size, len(block) - start), 1.0
        fill_tile(columns.table, start, count, shift, unused, unused, tile)
        yield slice(start, start + count), tile[:, :count].T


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
    # A strip of rows keeps the ranges in registers. A long one would upset the prefetcher.
    pitch, rows = tile.strides[0], 8 if len(shift) > 8 else 16
    ahead = max(rows, 2048 // max(abs(stride), 1)) * stride
    for strip in range(0, count, rows):
        wanted = address + strip * stride + ahead
        for first in range(0, len(shift), 4):
            column = min(first, len(shift) - 4)  # The last square overlaps its neighbour.
            at = 8 * column
            by = simd.load(shift_at + at, 0.0)
            lows, highs = simd.load(low_at + at, 0.0), simd.load(high_at + at, 0.0)
            for row in range(strip, min(strip + rows, count), 4):
                simd.prefetch(wanted)
                simd.prefetch(wanted + 64)
                wanted += 16 * itemsize
                cell = address + row * stride + column * itemsize
                a, b = simd.load(cell, like), simd.load(cell + stride, like)
                c, d = simd.load(cell + 2 * stride, like), simd.load(cell + 3 * stride, like)
                lows = simd.least(simd.least(simd.least(a, b), simd.least(c, d)), lows)
                greatest = simd.greatest(simd.greatest(a, b), simd.greatest(c, d))
                highs = simd.greatest(greatest, highs)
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
            simd.store(low_at + at, lows)
            simd.store(high_at + at, highs)
