"""The few places where host arrays and a device's arrays differ."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitline.errors import require

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = Any  # NumPy's, or that of any library with the array API.

EPSILON = 2.0**-52


def namespace(array: Array) -> Any:
    """The module of array API functions that work on `array`."""
    if isinstance(array, np.ndarray):
        return np
    return require("array_api_compat", "gpu").array_namespace(array)


def beside(values: NDArray[Any], array: Array) -> Array:
    """Host `values` on the device where `array` lives."""
    if isinstance(array, np.ndarray):
        return values
    return namespace(array).asarray(np.ascontiguousarray(values), device=array.device)


def to_host(array: Array) -> NDArray[Any]:
    if isinstance(array, (np.ndarray, np.generic)):
        return np.asarray(array)
    return np.from_dlpack(array, device="cpu", copy=True)


def column_ranges(matrix: Array) -> tuple[Floats, Floats]:
    if isinstance(matrix, np.ndarray):
        return np.minimum.reduce(matrix), np.maximum.reduce(matrix)
    xp = namespace(matrix)
    return to_host(xp.min(matrix, axis=0)), to_host(xp.max(matrix, axis=0))


def sums_at(places: Ints, values: Floats, size: int) -> Floats:
    """The sum of the values that go to each of `size` places."""
    return np.asarray(np.bincount(places, values, size), dtype=np.float64)


def row_squares(matrix: Array) -> Array:
    """The squared length of each row."""
    if isinstance(matrix, np.ndarray):  # NumPy's `vecdot` is slow along short rows.
        return np.einsum("ij,ij->i", matrix, matrix)
    return namespace(matrix).vecdot(matrix, matrix)


def is_extreme(squares: Floats) -> Mask:
    """Which sums of squares may have overflowed, or lost digits by underflow."""
    return (squares < 1e-250) | (squares > 1e250)


def row_norms(matrix: Floats) -> Floats:
    """The length of each row, even where its square would overflow or underflow."""
    if matrix.size <= 256:
        return np.hypot.reduce(matrix, axis=1, initial=0.0)
    squares = row_squares(matrix)
    norms = np.sqrt(squares)
    extreme = is_extreme(squares)
    if extreme.any():
        norms[extreme] = np.hypot.reduce(matrix[extreme], axis=1, initial=0.0)
    return norms
