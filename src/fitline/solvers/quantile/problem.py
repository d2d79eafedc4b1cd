"""A quantile fit that is small enough to hold in memory."""

from dataclasses import dataclass

from fitline.numeric.arrays import Floats


@dataclass(frozen=True)
class Problem:
    """Find the step that minimises sum(pinball(residuals - step @ columns)) - pull @ step.

    Row weights are folded into `columns` and `residuals`. At the optimum each row has a *dual*:
    `level` above the fit, `level - 1` below it, and anything between on it, such that
    columns @ duals + pull = 0.
    """

    columns: Floats
    """The design, transposed."""
    residuals: Floats
    level: float
    pull: Floats
    """Stands for the rows that were left out."""

    def after(self, step: Floats) -> Floats:
        return self.residuals - step @ self.columns
