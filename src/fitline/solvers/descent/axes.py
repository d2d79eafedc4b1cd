"""The coordinates in which descent takes its steps."""

from dataclasses import dataclass, replace

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.numeric.moments import Moments


@dataclass(frozen=True)
class Axes:
    """A point's entries are weights on [1, X - center] * units, to predict y - origin.

    Conversions take one augmented vector, or a row for each of many.
    """

    center: Floats
    origin: float
    units: Floats
    """Zero where a weight is held at zero."""

    @classmethod
    def plain(cls, width: int, intercept: bool) -> "Axes":
        """The user's own columns."""
        return cls(np.zeros(width), 0.0, np.append(float(intercept), np.ones(width)))

    @classmethod
    def scaled(cls, moments: Moments, intercept: bool) -> "Axes":
        """Columns with a mean square of one, centred if an intercept can make up for it."""
        sizes = spreads(moments, intercept)[:-1]
        units = np.append(float(intercept), 1 / np.where(sizes > 0, sizes, 1.0))
        middle = moments.mean * intercept
        return cls(middle[:-1], float(middle[-1]), units)

    def without(self, columns: list[int]) -> "Axes":
        units = self.units.copy()
        units[columns] = 0.0
        return replace(self, units=units)

    def line(self, point: Floats) -> Line:
        level = self.origin + float(point[0] * self.units[0])
        return Line(self.center, level, self.coef(point))

    def coef(self, points: Floats) -> Floats:
        coef = points * self.units
        coef[..., 0] += self.origin - (coef[..., 1:] * self.center).sum(axis=-1)
        return coef

    def point(self, line: Line) -> Floats:
        return self._point(line.centered_coef, line.center, 0.0)

    def moved(self, points: Floats, other: "Axes") -> Floats:
        """`other`'s points on these axes."""
        return self._point(points * other.units, other.center, other.origin)

    def _point(self, coef: Floats, center: Floats, origin: float) -> Floats:
        points = self._per_unit(coef)
        level = coef[..., 0] + (origin - self.origin) + coef[..., 1:] @ (self.center - center)
        points[..., 0] = level * self.units[0]
        return points

    def gradient(self, gradients: Floats, other: "Axes") -> Floats:
        """`other`'s gradients on these axes."""
        moved = other._per_unit(gradients)
        moved[..., 1:] += moved[..., :1] * (other.center - self.center)
        return moved * self.units

    def _per_unit(self, values: Floats) -> Floats:
        return np.divide(values, self.units, out=np.zeros_like(values), where=self.units > 0)

    def products(self, moments: Moments) -> Floats:
        """The mean products of these columns and y - origin."""
        excess = (moments.shift - np.append(self.center, self.origin)) + moments.offset
        means, units = np.append(1.0, excess), np.append(self.units, 1.0)
        products = np.outer(means, means)
        products[1:, 1:] += moments.scatter / moments.weight
        products *= units
        products *= units[:, None]
        return products


def spreads(moments: Moments, intercept: bool) -> Floats:
    """The root mean square of each column of [X, y], about its mean if there is an intercept."""
    variances = np.abs(moments.scatter.diagonal()) / moments.weight
    return np.sqrt(variances if intercept else variances + moments.mean**2)
