"""F tests of linear restrictions, under whichever standard errors the fit has."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.inference.covariance import Covariance
from fitline.inference.distributions import f_tail
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, Ints, row_norms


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
        freedom = f"{self.restrictions:,}, {self.degrees_of_freedom:,.0f}"
        return f"F({freedom}) = {self.statistic:,.2f} ({p})"


def wald(covariance: Covariance, combinations: Floats, gaps: Floats) -> FTest:
    """Whether `combinations` of the orthonormal weights differ by `gaps` only by chance.

    The statistic is NaN where the covariance cannot tell the combinations apart.
    """
    count, freedom = len(gaps), covariance.degrees_of_freedom
    roots = combinations if covariance.root is None else combinations @ covariance.root
    lengths = row_norms(roots)
    if not (covariance.scale > 0 and (lengths > 0).all() and roots.shape[1] >= count):
        return FTest(math.nan, count, freedom)
    triangle = np.asarray(np.linalg.qr((roots / lengths[:, None]).T, mode="r"))
    if np.abs(triangle.diagonal()).min() < (1e-14 if covariance.root is None else 1e-7):
        return FTest(math.nan, count, freedom)
    scores = np.linalg.solve(triangle.T, gaps / lengths / covariance.scale)
    return FTest(float(scores @ scores) / count, count, freedom)


def restricted(fitted: Fitted, factors: Floats, values: Floats | float = 0.0) -> FTest:
    """The test that `factors` @ coefficients = `values`."""
    covariance, solution = fitted.covariance, fitted.solution
    assert covariance is not None
    assert solution.basis is not None
    return wald(covariance, factors @ solution.basis.to_coef, factors @ solution.line.coef - values)


def all_zero(fitted: Fitted, columns: Ints) -> FTest | None:
    """The test that these coefficients are zero, less any without a standard error."""
    columns = columns[~np.isnan(fitted.std_err[columns])]
    covariance, basis = fitted.covariance, fitted.solution.basis
    if covariance is None or basis is None or not len(columns):
        return None
    test = wald(covariance, basis.to_coef[columns], fitted.coef[columns])
    return None if math.isnan(test.statistic) else test


def overall_f(fitted: Fitted) -> FTest | None:
    """The test that every slope is zero, where it can be made."""
    covariance, basis = fitted.covariance, fitted.solution.basis
    count = fitted.rank - fitted.plan.formula.intercept
    if covariance is None or basis is None or count < 1 or 0 in covariance.undefined:
        return None
    if covariance.kind == "classical" and fitted.unexplained > 0:
        statistic = (
            max(fitted.r_squared, 0.0) / fitted.unexplained * covariance.degrees_of_freedom / count
        )
        return FTest(statistic, count, covariance.degrees_of_freedom)
    return all_zero(fitted, np.arange(1, len(fitted.coef)))
