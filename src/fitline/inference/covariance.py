"""The uncertainty of a fit, in the coordinates where its design is orthonormal."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.numeric.arrays import Floats, row_norms
from fitline.numeric.basis import Basis


@dataclass(frozen=True)
class Covariance:
    """The weights on `Basis.rows` have covariance scale² · root @ root'."""

    kind: str
    """As the summary names it: "classical", "HC3", "clustered by firm"."""
    degrees_of_freedom: float
    """For t and F."""
    scale: float = 1.0
    root: Floats | None = None
    """None stands for the identity."""
    undefined: tuple[int, ...] = ()
    """Augmented indices of coefficients that have no standard error."""
    notes: tuple[str, ...] = ()

    @classmethod
    def classical(cls, residual_norm: float, degrees_of_freedom: float) -> "Covariance":
        has_spare_rows = degrees_of_freedom > 0
        scale = residual_norm / math.sqrt(degrees_of_freedom) if has_spare_rows else math.nan
        return cls("classical", degrees_of_freedom, scale)

    @classmethod
    def from_matrix(cls, kind: str, degrees_of_freedom: float, matrix: Floats) -> "Covariance":
        if not np.isfinite(matrix).all():
            return cls(kind, degrees_of_freedom, math.nan)
        values, vectors = np.linalg.eigh(matrix)
        return cls(kind, degrees_of_freedom, root=vectors * np.sqrt(np.maximum(values, 0.0)))

    def deviations(self, combinations: Floats) -> Floats:
        """The standard error of each row of `combinations` @ weights."""
        return self.scale * row_norms(
            combinations if self.root is None else combinations @ self.root
        )

    def std_err(self, basis: Basis) -> Floats:
        errors = self.deviations(basis.to_coef)
        if self.undefined:
            errors[list(self.undefined)] = np.nan
        return errors
