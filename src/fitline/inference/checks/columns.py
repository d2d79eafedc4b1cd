"""Columns that repeat each other, or the target."""

from collections import Counter

import numpy as np

from fitline.errors import listed
from fitline.inference.checks.residuals import Residuals, largest, standardised
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, row_norms

_INFLATED = 10.0
_LEAKED_SHARE = 0.99
_SAME_ORDER = 0.9995


def collinearity(fitted: Fitted) -> str | None:
    plan, basis = fitted.plan, fitted.solution.basis
    if basis is None or not plan.formula.intercept:
        return None
    # Powers, interactions and categories overlap by construction, which does no harm.
    uses = Counter(
        name for term in plan.formula.terms for name in {c for f in term for c in f.columns}
    )
    columns = np.array(
        [
            span.start
            for term, span in zip(plan.formula.terms, plan.spans, strict=True)
            if len(term) == len(span) == 1 and all(uses[name] == 1 for name in term[0].columns)
        ],
        dtype=np.int64,
    )
    factors = (
        np.sqrt(fitted.profile.squares[columns - 1]) * row_norms(basis.transform[columns])
    ) ** 2
    inflated = [at for at in np.argsort(-factors) if _INFLATED < factors[at] < np.inf]
    if not inflated:
        return None
    named = [f"'{plan.augmented_names[columns[at]]}' (VIF {factors[at]:,.0f})" for at in inflated]
    return (
        f"Collinearity: other columns nearly determine {listed(named, most=4)}, so the separate "
        "weights are poorly known, though predictions do not suffer. Drop or combine such columns, "
        "or try penalty=Ridge()."
    )


def leak(rows: Residuals) -> str | None:
    fitted, (names, columns) = rows.fitted, rows.numbers
    if len(fitted.plan.formula.features) < 2 or not names:
        return None  # One close feature is a calibration, and what the user set out to fit.
    target = standardised(rows.block.y)
    shares = (target @ standardised(columns) / len(rows)) ** 2
    for at in sorted(largest(shares, 3), key=lambda at: -shares[at]):
        if shares[at] > _LEAKED_SHARE:
            # Where the other columns still explain most of the rest, this one is merely strong.
            leaks = 1 - shares[at] < max(2 * fitted.unexplained, 1e-12)
        else:  # A copy on another scale, such as the logarithm, still ranks the rows alike.
            leaks = shares[at] > 0.25 and _order_agreement(columns[:, at], target) > _SAME_ORDER
        if leaks:
            return (
                f"Possible leak: '{names[at]}' alone all but determines "
                f"'{fitted.plan.formula.target.name}'. If it is computed from the target, or not "
                "known until the target is, leave it out."
            )
    return None


def _order_agreement(first: Floats, second: Floats) -> float:
    ranks = [standardised(np.searchsorted(np.sort(v), v).astype(float)) for v in (first, second)]
    return abs(float(ranks[0] @ ranks[1])) / len(first)
