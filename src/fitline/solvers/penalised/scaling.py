"""Between the user's columns and the scaled ones to which a penalty applies."""

from dataclasses import dataclass

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.solvers.penalised import path
from fitline.solvers.penalised.parts import Part
from fitline.solvers.penalised.penalties import ElasticNet

_GRID_SIZE = 100


class Scaled:
    """A penalised problem, with its centers and scales learned from these rows alone."""

    def __init__(self, part: Part, penalty: ElasticNet, intercept: bool) -> None:
        self.part, self.penalty = part, penalty
        constant = part.is_constant
        # A column of variance 0 costs nothing, so it does the work of a missing intercept.
        free = np.flatnonzero(constant[:-1] & (part.mean[:-1] != 0))
        self.stand_in = int(free[0]) if len(free) and penalty.scale and not intercept else None
        self.centered = intercept or self.stand_in is not None
        self.factors = np.ones(len(constant))
        if penalty.scale:
            varied = np.flatnonzero(~constant[:-1])
            self.factors[varied] = np.sqrt(part.weight / part.squares[varied])
        if self.centered:
            self.factors[constant] = 0.0
        self.problem = part.problem(self.factors, self.centered)

    def strengths(self) -> Floats:
        """The strengths to try, strongest first."""
        a, grid = self.penalty.a, self.penalty.grid
        if grid is None:
            grid = _GRID_SIZE if a is None else ()
        strengths = np.geomspace(*self._grid_ends(), grid) if isinstance(grid, int) else grid
        return np.unique([*strengths, *([] if a is None else [a])])[::-1].astype(np.float64)

    def _grid_ends(self) -> tuple[float, float]:
        """From where the weights are zero, or nearly, to where neither term holds them back."""
        problem, mix = self.problem, self.penalty.mix
        if not problem.covariances.any():
            return 1.0, 1e-4
        lengths = problem.lengths[problem.lengths > 0]
        is_wide = self.part.count <= len(lengths)
        largest, depth = np.abs(problem.covariances).max(), 1e-2 if is_wide else 1e-4
        tops, bottoms = [], []
        if mix > 0:
            tops.append(largest / mix)
            bottoms.append(largest / mix * depth * lengths.min() / lengths.max())
        if mix < 1:
            variances = lengths**2 if self.centered or not self.penalty.scale else np.ones(1)
            bottoms.append(depth * (1 if is_wide else 0.1) * variances.min() / (1 - mix))
            tops.append(1e3 * max(lengths.max() ** 2, lengths @ lengths / self.part.count))
        return (tops[0] if mix >= 1e-3 else min(tops)), min(bottoms)

    def fit(self, strengths: Floats) -> "Fits":
        slopes, gaps = path.trace(self.problem, strengths, self.penalty.mix)
        slopes *= self.factors[:-1]
        part = self.part
        origin = (part.shift, part.offset) if self.centered else (np.zeros(len(part.shift)),) * 2
        return Fits(slopes, gaps, *origin, self.stand_in)


@dataclass(frozen=True)
class Fits:
    """A fit for each strength, in the user's units. All pass through `shift + offset`."""

    slopes: Floats
    gaps: Floats
    shift: Floats
    offset: Floats
    stand_in: int | None

    def squared_errors(self, part: Part) -> Floats:
        """Each fit's weighted sum of squared errors on these rows."""
        gap = (part.shift - self.shift) + (part.offset - self.offset)
        bias = gap[-1] - self.slopes @ gap[:-1]
        return part.scatter_about(self.slopes) + part.weight * bias**2

    def coef(self, fits: slice = slice(None)) -> Floats:
        """A row of augmented weights for each fit."""
        center, slopes = self.shift + self.offset, self.slopes[fits]
        coef = np.column_stack((center[-1] - slopes @ center[:-1], slopes))
        if self.stand_in is not None:
            coef[:, 1 + self.stand_in], coef[:, 0] = coef[:, 0] / center[self.stand_in], 0.0
        return coef + 0.0  # No negative zeros.

    def line(self, at: int) -> Line:
        center, coef = self.shift + self.offset, self.coef(slice(at, at + 1))[0]
        excess = (self.shift - center) + self.offset
        level = center[-1] + (excess[-1] - excess[:-1] @ self.slopes[at])
        return Line(center[:-1], float(level), coef)
