"""The part of a fit that depends on one number column alone, through however many terms."""

from dataclasses import dataclass

import numpy as np

from fitline.design.expressions import can_undo, evaluate, undo
from fitline.formula import Expression
from fitline.inference.distributions import critical_t
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats


@dataclass(frozen=True)
class Curve:
    fitted: Fitted
    column: str
    members: dict[int, tuple[Expression, int]]
    """For each of its design columns, by augmented index: an expression and its power."""
    anchor: int
    """A member from which the column's own values can be had back."""

    def column_values(self, anchor_values: Floats) -> Floats:
        return undo(self.members[self.anchor][0], anchor_values, self.fitted.plan.constants)

    def typical(self) -> Floats:
        """A low, a middling and a high value of the column."""
        profile, at = self.fitted.profile, self.anchor - 1
        around = profile.mean[at] + deviation(self.fitted, self.anchor) * np.array([-1.0, 0.0, 1.0])
        return self.column_values(around.clip(profile.low[at], profile.high[at]))

    def changes(self, start: Floats, end: Floats) -> tuple[Floats, Floats]:
        """How the fit changes as the column goes from `start` to `end`, give or take 95%."""
        fitted, at = self.fitted, list(self.members)
        steps, basis = self._design(end) - self._design(start), fitted.solution.basis
        changes = steps @ fitted.solution.line.coef[at]
        if fitted.covariance is None or basis is None or set(at) & set(fitted.covariance.undefined):
            return changes, np.full(len(changes), np.nan)
        errors = fitted.covariance.deviations(steps @ basis.transform[at])
        return changes, critical_t(0.95, fitted.covariance.degrees_of_freedom) * errors

    def _design(self, values: Floats) -> Floats:
        constants = self.fitted.plan.constants
        with np.errstate(all="ignore"):
            return np.column_stack(
                [
                    evaluate(expression, {self.column: values}, constants) ** power
                    for expression, power in self.members.values()
                ]
            )


def curves(fitted: Fitted) -> dict[int, Curve]:
    """A curve for each number column that has terms to itself, under each of its members."""
    plan = fitted.plan
    members: dict[str, dict[int, tuple[Expression, int]]] = {}
    for term, span in zip(plan.formula.terms, plan.spans, strict=True):
        if len(term) == len(set(term[0].columns)) == 1 and not plan.is_label(term[0]):
            powers = {at: (term[0].expression, power) for power, at in enumerate(span, start=1)}
            members.setdefault(term[0].columns[0], {}).update(powers)
    found: dict[int, Curve] = {}
    for column, parts in members.items():
        anchors = [at for at, (inner, power) in parts.items() if power == 1 and can_undo(inner)]
        if anchors:
            found |= dict.fromkeys(parts, Curve(fitted, column, parts, anchors[0]))
    return found


def deviation(fitted: Fitted, at: int) -> float:
    """The standard deviation of an augmented column; roughly, where its squares overflow."""
    profile = fitted.profile
    variance = profile.squares[at - 1] / profile.weight
    if 0 < variance < np.inf:
        return float(np.sqrt(variance))
    return float(profile.high[at - 1] - profile.low[at - 1]) / 4
