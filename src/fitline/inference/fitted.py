"""All that a model knows, as plain values. This is what is saved."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.design.plan import Plan
from fitline.inference import distributions
from fitline.inference.covariance import Covariance
from fitline.inference.spread import Spread
from fitline.numeric.arrays import Floats
from fitline.numeric.losses import Loss
from fitline.numeric.moments import Moments
from fitline.solvers.solution import Solution


@dataclass(frozen=True)
class Profile:
    """The training columns in brief: an entry per feature, then one for the target."""

    weight: float
    """The sum of the row weights."""
    mean: Floats
    squares: Floats
    """Weighted sums of squares about the mean."""
    with_target: Floats
    """Weighted sums of products with the target, about the means."""
    low: Floats
    high: Floats
    """The range of each number column. Label columns have 0 for both."""

    @classmethod
    def of(cls, moments: Moments) -> "Profile":
        squares, with_target = moments.scatter.diagonal().copy(), moments.scatter[-1].copy()
        return cls(moments.weight, moments.mean, squares, with_target, moments.low, moments.high)


@dataclass(frozen=True)
class Fitted:
    """Arrays are augmented: entry 0 is the intercept's. `plan.shown` gives what users see."""

    plan: Plan
    loss: Loss
    method: str
    """How the weights were found, as the summary says it: "least squares", "lasso (0.1)"."""
    solution: Solution
    covariance: Covariance | None
    profile: Profile
    n_rows: int
    rows_dropped: int = 0
    weights: str | None = None
    """The column of row weights; "" if they came as an array."""
    counts: bool = False
    spread: Spread | None = None
    """Where the default prediction range is not the textbook's."""
    warnings: tuple[str, ...] = ()
    """Notes that change what the numbers mean."""
    notes: tuple[str, ...] = ()

    @cached_property
    def coef(self) -> Floats:
        return self._without_dropped(self.solution.line.coef.copy())

    @cached_property
    def std_err(self) -> Floats:
        basis = self.solution.basis
        if self.covariance is None or basis is None:
            return np.full(len(self.coef), np.nan)
        return self._without_dropped(self.covariance.std_err(basis))

    @cached_property
    def predictor(self) -> tuple[Floats, Floats | None]:
        """The arguments of `Block.times`. Centering is skipped where it would save no digits."""
        line, profile = self.solution.line, self.profile
        with np.errstate(all="ignore"):
            offset = np.abs(line.center) @ np.abs(line.coef[1:])
            is_near = offset < 100 * np.sqrt(profile.squares[-1] / profile.weight) < np.inf
        return (line.coef, None) if is_near else (line.centered_coef, line.center)

    def _without_dropped(self, values: Floats) -> Floats:
        if self.solution.dropped:
            values[list(self.solution.dropped)] = np.nan
        values.flags.writeable = False
        return values

    @property
    def t_value(self) -> Floats:
        undefined = np.full(len(self.coef), np.nan)
        return np.divide(self.coef, self.std_err, out=undefined, where=self.std_err > 0)

    @property
    def p_value(self) -> Floats:
        if self.covariance is None:
            return self.t_value
        return distributions.two_sided_p(self.t_value, self.covariance.degrees_of_freedom)

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        freedom = math.nan if self.covariance is None else self.covariance.degrees_of_freedom
        reach = distributions.critical_t(level, freedom) * self.std_err
        return self.coef - reach, self.coef + reach

    @property
    def rank(self) -> int:
        """The number of weights that were free to fit."""
        basis = self.solution.basis
        return int(np.count_nonzero(self.solution.line.coef)) if basis is None else basis.rank

    @property
    def degrees_of_freedom(self) -> int:
        return self.n_rows - self.rank

    @property
    def residual_sd(self) -> float:
        return Covariance.classical(self.solution.residual_norm, self.degrees_of_freedom).scale

    @property
    def rmse(self) -> float:
        return self.solution.residual_norm / math.sqrt(self.profile.weight)

    @property
    def unexplained(self) -> float:
        """1 - R², kept apart because it holds digits that R² rounds away."""
        total = self.solution.total_norm
        ratio = self.solution.residual_norm / total if total > 0 else math.nan
        return ratio * ratio

    @property
    def r_squared(self) -> float:
        return 1 - self.unexplained

    @property
    def adjusted_r_squared(self) -> float:
        if self.degrees_of_freedom <= 0:
            return math.nan
        return (
            1
            - self.unexplained
            * (self.n_rows - self.plan.formula.intercept)
            / self.degrees_of_freedom
        )
