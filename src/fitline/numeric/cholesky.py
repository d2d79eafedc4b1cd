"""A Cholesky factorisation that passes over dependent columns."""

import numpy as np

from fitline.numeric.arrays import Floats, Mask

_LAPACK_SIZE = 48
_PANEL = 192


def inverse_root(gram: Floats, floors: Floats) -> Floats:
    """Upper triangular W with W' gram W = I, leaving out each column whose pivot is too small.

    Columns are taken in order. The row and the column of one that is left out are zero.
    """
    inverse = np.zeros(gram.shape)
    _invert(gram, floors, inverse)
    return inverse


def independent(gram: Floats, floors: Floats) -> Mask:
    """The columns that `inverse_root` keeps."""
    root = _whole_root(gram, floors)
    return (inverse_root(gram, floors) if root is None else root).diagonal() > 0


def _whole_root(gram: Floats, floors: Floats) -> Floats | None:
    """None unless every column is kept."""
    try:
        root = np.linalg.cholesky(gram, upper=True).astype(np.float64, copy=False)
    except np.linalg.LinAlgError:
        return None
    return root if np.count_nonzero(root.diagonal() ** 2 > floors) == len(gram) else None


def _invert(gram: Floats, floors: Floats, inverse: Floats) -> None:
    size = len(gram)
    if size <= _LAPACK_SIZE and (root := _whole_root(gram, floors)) is not None:
        inverse[:] = np.linalg.inv(root)
        return
    if size == 1:
        return
    top, rest = slice(size // 2), slice(size // 2, size)
    first, corner, second = inverse[top, top], inverse[top, rest], inverse[rest, rest]
    _invert(gram[top, top], floors[top], first)
    shared = np.empty(corner.shape)
    for panel in _panels(len(first)):
        np.matmul(first[: panel.stop, panel].T, gram[top, rest][: panel.stop], out=shared[panel])
    left = shared.T @ shared
    _invert(np.subtract(gram[rest, rest], left, out=left), floors[rest], second)
    for panel in _panels(len(second)):
        np.matmul(shared[:, : panel.stop], -second[: panel.stop, panel], out=corner[:, panel])
    for panel in _panels(len(first)):
        corner[panel] = first[panel, panel.start :] @ corner[panel.start :]


def _panels(size: int) -> list[slice]:
    """A product by panels skips most of a triangle's zeros."""
    return [slice(start, start + _PANEL) for start in range(0, size, _PANEL)]
