"""F tests of linear restrictions, under whichever standard errors the fit has."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.inference.covariance import Covariance
from fitline.inference.distributions import f_tail
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, row_norms


@dataclass(frozen=True)
class FTest:
    statistic: float
    restrictions: int
    degrees_of_freedom: float

    @property
    def p_value(self) -> float:
        return f_tail(self.statistic, self.restrictions, self.degrees_of_freedom)

    def __str__(self) -> str:
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        return f"F({self.restrictions:,}, {self.degrees_of_freedom:,.0f}) = {self.statistic:,.2f} ({p})"


def wald(covariance: Covariance, combinations: Floats, gaps: Floats) -> FTest:
    """Whether `combinations` of the orthonormal weights differ by `gaps` only by chance.

    The statistic is NaN where the covariance cannot tell the combinations apart.
    """
    count, freedom = len(gaps), covariance.degrees_of_freedom
    roots = combinations if covariance.root is None else combinations @ covariance.root
    lengths = row_norms(roots)
    if not (covariance.scale > 0 and (lengths > 0).all() and roots.shape[1] >= count):
        return FTest(math.nan, count, freedom)
    triangle = np.linalg.qr((roots / lengths[:, None]).T, mode="r")
    if np.abs(triangle.diagonal()).min() < (1e-14 if covariance.root is None else 1e-7):
        return FTest(math.nan, count, freedom)
    scores = np.linalg.solve(triangle.T, gaps / lengths / covariance.scale)
    return FTest(float(scores @ scores) / count, count, freedom)


def overall_f(fitted: Fitted) -> FTest | None:
    """The test that every slope is zero, where it can be made."""
    covariance, basis = fitted.covariance, fitted.solution.basis
    count = fitted.rank - fitted.plan.formula.intercept
    if covariance is None or basis is None or count < 1 or covariance.undefined:
        return None
    if covariance.kind == "classical" and fitted.unexplained > 0:
        statistic = (
            max(fitted.r_squared, 0.0) / fitted.unexplained * covariance.degrees_of_freedom / count
        )
        return FTest(statistic, count, covariance.degrees_of_freedom)
    slopes = np.flatnonzero(~np.isnan(fitted.coef))[1:]
    test = wald(covariance, basis.to_coef[slopes], fitted.coef[slopes])
    return None if math.isnan(test.statistic) else test
