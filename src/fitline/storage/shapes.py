"""The check that the parts of a loaded model fit together."""

from fitline.design.expressions import LEARNED, key
from fitline.formula import Call, walk
from fitline.inference.fitted import Fitted
from fitline.inference.spread import PROBABILITIES


def check(fitted: Fitted) -> None:
    """Raises ValueError, naming the first part that does not fit."""
    plan, solution, profile = fitted.plan, fitted.solution, fitted.profile
    size, rank = plan.width + 1, fitted.rank
    factors = (plan.formula.target, *plan.formula.factors)
    calls = [part for f in factors for part in walk(f.expression) if isinstance(part, Call)]
    vectors = (profile.mean, profile.squares, profile.with_target, profile.low, profile.high)
    basis, covariance, spread = solution.basis, fitted.covariance, fitted.spread
    parts = {
        "columns": all(name in plan.types for factor in factors for name in factor.columns),
        "constants": all(key(c) in plan.constants for c in calls if c.function in LEARNED),
        "fills": plan.fills.keys() <= set(plan.formula.features),
        "coefficients": (solution.line.coef.shape, solution.line.center.shape)
        == ((size,), (size - 1,)),
        "dropped columns": all(0 < column < size for column in solution.dropped),
        "profile": all(vector.shape == (size,) for vector in vectors),
        "row counts": fitted.n_rows > 0 and profile.weight > 0,
        "basis": basis is None
        or (basis.transform.shape, basis.center.shape, basis.intercept_row.shape)
        == ((size, rank), (size - 1,), (rank,)),
        "covariance": covariance is None
        or (
            all(0 <= column < size for column in covariance.undefined)
            and (covariance.root is None or rank == 0 or covariance.root.shape[:-1] == (rank,))
        ),
        "ranges": spread is None
        or spread.quantiles.shape == (*spread.middles.shape, len(PROBABILITIES)),
    }
    for name, fits in parts.items():
        if not fits:
            raise ValueError(f"its formula does not agree with its {name}")
