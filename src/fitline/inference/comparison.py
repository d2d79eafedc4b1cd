"""Least-squares fits to the same rows, compared by F, AIC and BIC."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fitline.errors import FitlineError
from fitline.inference.fitted import Fitted
from fitline.inference.wald import FTest, all_zero
from fitline.numeric.losses import Squared


@dataclass(frozen=True)
class Candidate:
    formula: str
    weights: int
    r_squared: float
    aic: float
    bic: float
    test: FTest | None
    """Against the model before it, if one of the two contains the other."""


def candidates(fits: list[Fitted]) -> list[Candidate]:
    for number, fitted in enumerate(fits, start=1):
        _check(number, fitted, fits[0])
    tests = [None, *(_nested_test(*sorted(pair, key=lambda f: f.rank)) for pair in pairwise(fits))]
    return [
        Candidate(
            str(fitted.plan.formula),
            fitted.rank,
            fitted.r_squared,
            _deviance(fitted) + 2 * (fitted.rank + 1),
            _deviance(fitted) + math.log(fitted.n_rows) * (fitted.rank + 1),
            test,
        )
        for fitted, test in zip(fits, tests, strict=True)
    ]


def _check(number: int, fitted: Fitted, first: Fitted) -> None:
    if not isinstance(fitted.loss, Squared) or fitted.covariance is None:
        raise FitlineError(
            f"F, AIC and BIC are for least squares, and model {number} is by {fitted.method}. "
            "Compare held-out errors instead, with fitline.evaluate."
        )
    targets = [each.plan.formula.target.name for each in (first, fitted)]
    if targets[0] != targets[1]:
        raise FitlineError(
            f"Model 1 predicts {targets[0]} and model {number} predicts {targets[1]}. Compare "
            "held-out errors instead, with fitline.evaluate."
        )
    is_same = fitted.n_rows == first.n_rows and _same_column(fitted, -1, first, -1)
    if not (is_same and math.isclose(fitted.profile.weight, first.profile.weight)):
        raise FitlineError(
            f"Models 1 and {number} were fitted to different rows ({first.n_rows:,} and "
            f"{fitted.n_rows:,}) or row weights. Drop rows with a gap in either model's columns, "
            "then fit both again."
        )


def _same_column(first: Fitted, mine: int, second: Fitted, theirs: int) -> bool:
    a, b = first.profile, second.profile
    spread = math.sqrt(a.squares[mine] / a.weight)
    return math.isclose(a.squares[mine], b.squares[theirs]) and math.isclose(
        a.mean[mine], b.mean[theirs], abs_tol=1e-9 * spread
    )


def _deviance(fitted: Fitted) -> float:
    """Twice the negative log likelihood, less a constant that precision weights would add."""
    rows, norm = fitted.n_rows, fitted.solution.residual_norm
    return rows * (math.log(2 * math.pi / rows) + 1 + 2 * math.log(norm)) if norm else -math.inf


def _nested_test(small: Fitted, large: Fitted) -> FTest | None:
    added = {name: at for at, name in enumerate(large.plan.augmented_names) if at}
    for at, name in enumerate(small.plan.augmented_names[1:]):
        if name not in added or not _same_column(small, at, large, added.pop(name) - 1):
            return None
    has_intercept = [each.plan.formula.intercept for each in (small, large)]
    count, freedom = large.rank - small.rank, large.degrees_of_freedom
    if has_intercept == [True, False] or not count or not large.solution.residual_norm:
        return None
    assert large.covariance is not None
    if large.covariance.kind == "classical":
        ratio = small.solution.residual_norm / large.solution.residual_norm
        return FTest(max(ratio * ratio - 1, 0.0) * freedom / count, count, freedom)
    columns = np.array([0] * (has_intercept == [False, True]) + list(added.values()), dtype=int)
    columns = columns[~np.isnan(large.coef[columns])]
    return all_zero(large, columns) if len(columns) == count else None
