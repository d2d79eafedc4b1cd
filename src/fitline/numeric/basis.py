"""Coordinates in which the design is orthonormal, and fits expressed about its center."""

from dataclasses import dataclass

import numpy as np

from fitline.numeric.arrays import Array, Floats
from fitline.numeric.block import Block


@dataclass(frozen=True)
class Line:
    """The fit `level + (x - center) @ slopes`. About the center, large offsets do not cancel."""

    center: Floats
    level: float
    coef: Floats
    """Augmented, in the user's terms. Zero for a dropped column or an absent intercept."""

    @classmethod
    def from_coef(cls, coef: Floats) -> "Line":
        return cls(np.zeros(len(coef) - 1), float(coef[0]), coef)

    @property
    def centered_coef(self) -> Floats:
        coef = self.coef.astype(np.float64)
        coef[0] = self.level
        return coef

    def predict(self, block: Block) -> Array:
        return block.times(self.centered_coef, self.center)

    def residuals(self, block: Block) -> Array:
        return block.y - self.predict(block)


@dataclass(frozen=True)
class Basis:
    """U = [1, X - center] @ transform has U' W U = I, with a column per independent column."""

    center: Floats
    transform: Floats
    intercept_row: Floats
    """What row 0 of `transform` would be for uncentered X."""

    @property
    def rank(self) -> int:
        return self.transform.shape[1]

    @property
    def to_coef(self) -> Floats:
        """The matrix that takes weights on U to augmented weights on [1, X]."""
        return np.concatenate((self.intercept_row[None], self.transform[1:]))

    def rows(self, block: Block) -> Array:
        return block.times(self.transform, self.center)

    def moved(self, line: Line, step: Floats) -> Line:
        """`line`, which has this center, after adding `step` to its weights on U."""
        level = line.level + float(self.transform[0].dot(step))
        return Line(self.center, level, line.coef + self.to_coef.dot(step))
