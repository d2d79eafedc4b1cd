"""Compiled loops for narrow data. Importing this loads Numba, so only heavy blocks do.

The loops read each column through its address, stride and type. One compiled copy therefore
serves every layout and number type, and separate columns too, without a copy of X.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import Block

TILE_ROWS = 256
_TILE_PADDING = 8  # Keeps a tile's columns out of each other's cache sets.
_TYPES = tuple(map(np.dtype, ("float64", "float32", "int64", "int32", "uint8")))


def compiled(function: Callable[..., Any], fastmath: Any = None) -> Any:
    """Compile without the interpreter lock, letting sums reorder so that they vectorise."""
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": fastmath or {"reassoc", "contract"},
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # A read-only install with no writable cache folder.
        return numba.njit(**options)(function)


def _compiled_for_comparing(function: Callable[..., Any]) -> Any:
    # Minima vectorise only if NaN is ruled out. NaN still passes through to the sums.
    return compiled(function, {"nnan", "nsz"})


class Columns:
    """The (address, stride, type) of each of a block's dense columns, then of its target."""

    def __init__(self, block: Block) -> None:
        # The arrays are held here so that their addresses stay valid.
        self._arrays = [_readable(piece) for piece in (*block.dense, block.y[:, None])]
        self.table: Ints = np.array(
            [
                (address + column * across, down, _TYPES.index(array.dtype))
                for array in self._arrays
                for address, (down, across) in [(array.ctypes.data, array.strides)]
                for column in range(array.shape[1])
            ],
            dtype=np.int64,
        )


def _readable(array: np.ndarray) -> np.ndarray:
    if array.dtype == bool:
        return array.view(np.uint8)
    usable = array.dtype in _TYPES and array.flags.aligned
    return array if usable else array.astype(np.float64)


def cross_products(block: Block, shift: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Products of [1, dense, y] - shift with themselves and the label columns, and ranges."""
    columns, size = Columns(block), len(shift)
    padded = -(-size // 12) * 12
    gram = np.zeros((padded, padded))
    by_code = np.zeros((block.width + 1 if block.coded else 0, size))
    low, high = np.full(size, np.inf), np.full(size, -np.inf)
    low[0] = high[0] = 1.0
    weights = np.empty(0) if block.weights is None else np.require(block.weights, "f8", "CW")
    codes, values = coded_arrays(block)
    _accumulate(columns.table, shift, len(block), weights, codes, values, gram, by_code, low, high)
    upper = np.triu(gram[:size, :size])
    return upper + np.triu(upper, 1).T, by_code, low, high


def coded_arrays(block: Block) -> tuple[Ints, Floats]:
    """The codes of the label terms, a row for each; and their values, unless all are 1."""

    def rows_of(arrays: Sequence[Any], dtype: type) -> Any:
        return np.array(arrays, dtype=dtype).reshape(len(arrays), len(block))

    codes = rows_of([term.codes for term in block.coded], np.int32)
    if all(term.values is None for term in block.coded):
        return codes, rows_of([], np.float64)
    ones = np.ones(len(block))
    return codes, rows_of([ones if t.values is None else t.values for t in block.coded], np.float64)


@intrinsic
def _pointer(context: Any, address: Any, like: Any) -> Any:
    signature = numba.types.CPointer(like)(address, like)

    def cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return signature, cast


@_compiled_for_comparing
def _copy(address: int, stride: int, like: Any, itemsize: int, count: int, out: Floats) -> None:
    if stride == itemsize:
        cells = _pointer(address, like)
        for row in range(count):
            out[row] = cells[row]
    else:
        for row in range(count):
            out[row] = _pointer(address + row * stride, like)[0]


@_compiled_for_comparing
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
    else:
        _copy(address, stride, np.uint8(0), 1, count, out)


@compiled
def new_tile(columns: int) -> Floats:
    """Zeros, a row for each column of the data, aligned to cache lines."""
    length = TILE_ROWS + _TILE_PADDING
    spare = np.zeros(columns * length + 8)
    skip = np.int64(-np.int64(spare.ctypes.data) % 64) // 8
    return spare[skip : skip + columns * length].reshape(columns, length)


@_compiled_for_comparing
def _shift(cells: Floats, count: int, shift: float, low: float, high: float) -> tuple[float, float]:
    for row in range(count):
        value = cells[row]
        low = value if value < low else low
        high = value if value > high else high
        cells[row] = value - shift
    return low, high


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
        for j in range(1, size):
            read_column(table, j - 1, start, count, tile[j])
            low[j], high[j] = _shift(tile[j], count, shift[j], low[j], high[j])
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
