"""The mean squared error as a quadratic in the weights, held as a Gram matrix or as rows.

Its Gram matrix is G, its covariances with the target are c, and MSE = y² - 2 c·w + w·Gw.
Where a method takes `weights`, that is one vector or a row for each of several fits.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from fitline.numeric.arrays import EPSILON, Floats, Ints, row_squares

FEW_STRENGTHS = 8  # Solving for each is then cheaper than an eigendecomposition.
_LANCZOS_STEPS = 30


class Problem(ABC):
    covariances: Floats
    target_square: float
    lengths: Floats
    """The root of G's diagonal."""
    spare_columns: int
    """How many unused columns a working set should hold."""

    @cached_property
    def curvatures(self) -> tuple[float, float]:
        """Likely bounds on the eigenvalues of G. A fit that trusts them must be certified."""
        return 0.0, np.inf

    @abstractmethod
    def gram(self, columns: Ints) -> Floats:
        """A copy of those rows and columns of G."""

    @abstractmethod
    def pull(self, weights: Floats) -> Floats:
        """c - Gw: each column's covariance with the residuals."""

    @abstractmethod
    def ridge_path(self, strengths: Floats) -> Floats:
        """A row of ridge weights for each strength."""

    def solve(self, columns: Ints, ridge: float, right: Floats) -> Floats:
        """(G + ridge I)⁻¹ right, on those columns."""
        return _solve_shifted(self.gram(columns), ridge, right)


class Tall(Problem):
    def __init__(self, products: Floats) -> None:
        """`products` are the mean products of [X, y]."""
        self._gram, self.covariances = products[:-1, :-1], products[-1, :-1]
        self.target_square = float(products[-1, -1])
        self.lengths = np.sqrt(self._gram.diagonal())
        self.spare_columns = len(self.lengths)

    @cached_property
    def curvatures(self) -> tuple[float, float]:
        least, greatest = _extreme_eigenvalues(self._gram, self.covariances)
        return max(0.95 * least, 0.0), 1.02 * greatest

    def gram(self, columns: Ints) -> Floats:
        return self._gram[columns].take(columns, axis=1)

    def pull(self, weights: Floats) -> Floats:
        return self.covariances - weights @ self._gram

    def ridge_path(self, strengths: Floats) -> Floats:
        if len(strengths) > FEW_STRENGTHS:
            return _spectral_solve(self._gram, strengths, self.covariances)
        return np.array([_solve_shifted(self._gram.copy(), a, self.covariances) for a in strengths])


class Wide(Problem):
    spare_columns = 100

    def __init__(self, columns: Floats) -> None:
        """`columns` is [X, y] transposed, with each row times the root of its share of weight."""
        self._columns, self._target = columns[:-1], columns[-1]
        self.covariances = self._columns @ self._target
        self.target_square = float(self._target @ self._target)
        self.lengths = np.sqrt(row_squares(self._columns))

    def gram(self, columns: Ints) -> Floats:
        chosen = self._columns[columns]
        return chosen @ chosen.T

    def pull(self, weights: Floats) -> Floats:
        used = np.flatnonzero(np.atleast_2d(weights).any(axis=0))
        return (self._target - weights[..., used] @ self._columns[used]) @ self._columns.T

    def ridge_path(self, strengths: Floats) -> Floats:
        by_row = _spectral_solve(self._columns.T @ self._columns, strengths, self._target)
        return by_row @ self._columns.T

    def solve(self, columns: Ints, ridge: float, right: Floats) -> Floats:
        if len(columns) <= len(self._target):
            return super().solve(columns, ridge, right)
        chosen = self._columns[columns]  # Woodbury's identity needs only a matrix of rows by rows.
        by_row = chosen.T @ chosen
        ridge = max(ridge, 1e-13 * by_row.trace())  # A smaller one would magnify rounding error.
        return (right - chosen @ _solve_shifted(by_row, ridge, right @ chosen)) / ridge


def _extreme_eigenvalues(gram: Floats, start: Floats) -> tuple[float, float]:
    """Lanczos's estimates, which lie a little inside the true ones."""
    basis, images = np.zeros((2, min(_LANCZOS_STEPS, len(gram)), len(gram)))
    vector, steps = start, 0
    while steps < len(basis):
        before = np.linalg.norm(vector)
        for _ in range(2):
            vector = vector - (basis @ vector) @ basis
        if (length := np.linalg.norm(vector)) <= 1e-8 * before:
            break
        basis[steps] = vector / length
        vector = images[steps] = gram @ basis[steps]
        steps += 1
    values = np.linalg.eigvalsh(basis[:steps] @ images[:steps].T)
    return float(values[0]), float(values[-1])


def _solve_shifted(gram: Floats, ridge: float, right: Floats) -> Floats:
    # A ridge smaller than the diagonal's rounding would leave dependent columns singular.
    gram.flat[:: len(gram) + 1] += np.maximum(ridge, 64 * EPSILON * gram.diagonal())
    return np.asarray(np.linalg.solve(gram, right), dtype=np.float64)


def _spectral_solve(gram: Floats, ridges: Floats, right: Floats) -> Floats:
    values, vectors = np.linalg.eigh(gram)
    return (right @ vectors / (np.maximum(values, 0.0) + ridges[:, None])) @ vectors.T
