"""A set of rows, such as a fold, held as cross-products or, where that is smaller, as rows.

Vectors have an entry for each feature, then one for the target.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from fitline.numeric.arrays import EPSILON, Floats, Mask
from fitline.numeric.moments import Moments
from fitline.solvers.least_squares import DATA_NOISE
from fitline.solvers.penalised.problems import Problem, Tall, Wide


class Part(ABC):
    count: int
    weight: float
    shift: Floats
    offset: Floats
    """The mean is `shift + offset`, as in `Moments`."""

    @property
    def mean(self) -> Floats:
        return self.shift + self.offset

    @property
    @abstractmethod
    def squares(self) -> Floats:
        """Weighted sums of squares about the mean."""

    @property
    @abstractmethod
    def with_target(self) -> Floats:
        """Weighted sums of products with the target, about the means."""

    @property
    def is_constant(self) -> Mask:
        return self.squares <= self.weight * (DATA_NOISE * self.mean) ** 2

    @abstractmethod
    def problem(self, factors: Floats, centered: bool) -> Problem:
        """The squared error, with each column multiplied by its factor."""

    @abstractmethod
    def scatter_about(self, slopes: Floats) -> Floats:
        """For each row of `slopes`, the squares of its residuals about their mean."""


class Summed(Part):
    def __init__(self, moments: Moments) -> None:
        self.count, self.weight = moments.count, moments.weight
        self.shift, self.offset, self._moments = moments.shift, moments.offset, moments

    @property
    def squares(self) -> Floats:
        return np.maximum(self._moments.scatter.diagonal(), 0.0)

    @property
    def with_target(self) -> Floats:
        return self._moments.scatter[-1].copy()

    @property
    def is_constant(self) -> Mask:
        return super().is_constant | (self.squares <= 256 * EPSILON * self._moments.mass)

    def problem(self, factors: Floats, centered: bool) -> Problem:
        products = self._moments.scatter * (factors / self.weight)
        products *= factors[:, None]
        if not centered:
            products += np.outer(self.mean * factors, self.mean * factors)
        return Tall(products)

    def scatter_about(self, slopes: Floats) -> Floats:
        directions = np.column_stack((-slopes, np.ones(len(slopes))))
        return np.maximum(np.vecdot(directions @ self._moments.scatter, directions), 0.0)


class Listed(Part):
    def __init__(self, shifted: Floats, shift: Floats, weights: Floats) -> None:
        """`shifted` is [X, y] - shift, and is overwritten."""
        self.count, self.weight, self.shift = len(weights), float(weights.sum()), shift
        self.offset = weights @ shifted / self.weight
        self._roots = np.sqrt(weights)[:, None]
        shifted -= self.offset
        shifted *= self._roots
        self._rows = shifted

    @cached_property
    def squares(self) -> Floats:
        return np.einsum("ij,ij->j", self._rows, self._rows)

    @property
    def with_target(self) -> Floats:
        return self._rows[:, -1] @ self._rows

    def problem(self, factors: Floats, centered: bool) -> Problem:
        rows = self._rows if centered else self._rows + self._roots * self.mean
        return Wide((rows * (factors / np.sqrt(self.weight))).T)

    def scatter_about(self, slopes: Floats) -> Floats:
        values = self._rows[:, -1] - slopes @ self._rows[:, :-1].T
        return np.vecdot(values, values)
