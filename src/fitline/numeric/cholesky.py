"""A Cholesky factorisation that passes over dependent columns."""

from contextlib import suppress

import numpy as np

from fitline.numeric.arrays import Floats

_LAPACK_SIZE = 48


def inverse_root(gram: Floats, floors: Floats) -> Floats:
    """Upper triangular W with W' gram W = I, leaving out each column whose pivot is too small.

    Columns are taken in order. The row and the column of one that is left out are zero.
    """
    size = len(gram)
    if size <= _LAPACK_SIZE:
        with suppress(np.linalg.LinAlgError):
            root = np.linalg.cholesky(gram, upper=True)
            if np.count_nonzero(root.diagonal() ** 2 > floors) == size:
                return np.linalg.inv(root)
        if size == 1:
            return np.zeros((1, 1))
    half = size // 2
    first = inverse_root(gram[:half, :half], floors[:half])
    shared = first.T @ gram[:half, half:]
    second = inverse_root(gram[half:, half:] - shared.T @ shared, floors[half:])
    inverse = np.zeros((size, size))
    inverse[:half, :half], inverse[half:, half:] = first, second
    inverse[:half, half:] = first @ (shared @ -second)
    return inverse
