"""What each term says, in the data's units."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from fitline.design.expressions import key
from fitline.errors import listed
from fitline.formula import Call, Column, Factor, Term
from fitline.inference.extrapolation import shown
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats
from fitline.numeric.losses import Absolute, Quantile
from fitline.present.curves import Curve, curves
from fitline.present.text import number

CAUTION = (
    "Each of these compares rows that are alike in the model's other columns. They are "
    "associations: something left out of the model may lie behind them, so changing a column "
    "need not change the target."
)


def explain(fitted: Fitted) -> list[str]:
    """A sentence for each weight or curve, then one on how to read them."""
    return [
        *(sentence for group in by_term(fitted).values() for sentence in group),
        caution(fitted),
    ]


def caution(fitted: Fitted) -> str:
    history = fitted.solution.history
    if history is not None and history.status != "converged":
        return "Descent did not converge, so the weights say nothing about the data."
    if not fitted.plan.width:
        return "The model has no features, so it predicts the same value for every row."
    return CAUTION


def by_term(fitted: Fitted) -> dict[str, list[str]]:
    """The sentences of each term. Terms that form a curve share them, under its column's name."""
    if caution(fitted) != CAUTION:
        return {}
    plan, writer = fitted.plan, _Writer(fitted)
    bent = {at: curve for at, curve in curves(fitted).items() if len(curve.members) > 1}
    found = {}
    for name, term, parts, span in zip(
        plan.formula.term_names, plan.formula.terms, plan.parts, plan.spans, strict=True
    ):
        if span and span.start in bent:
            found[bent[span.start].column] = [writer.curve(bent[span.start])]
        elif span:
            # A factor that keeps all its categories says where, rather than what differs.
            places = {
                f for f, kept in zip(term, parts, strict=True) if kept == plan.levels.get(f.name)
            }
            found[name] = [writer.weight(at, places) for at in span]
    return found


@dataclass(frozen=True)
class _Change:
    words: str
    size: float = 1.0
    """How far it moves its factor."""


class _Writer:
    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.plan = fitted, fitted.plan
        target, loss = self.plan.formula.target, fitted.loss
        logged = _argument(target, "log")
        self.in_percent, self.target = logged is not None, logged or target.name
        if isinstance(loss, Absolute | Quantile):
            self.target = f"{loss.estimates} of {self.target}"
        with np.errstate(all="ignore"):
            self.reach = fitted.interval()[1] - fitted.coef
        self.uses = Counter(name for f in self.plan.formula.factors for name in set(f.columns))
        self.interactions = [term for term in self.plan.formula.terms if len(term) > 1]

    def weight(self, at: int, places: set[Factor]) -> str:
        (term, choice), name = self.plan.keys[at - 1], self.plan.augmented_names[at]
        coef, reach = self.fitted.coef[at], self.reach[at]
        if math.isnan(coef):
            return f"'{name}' was dropped, since the data cannot tell it from earlier columns."
        if coef == 0 and self.fitted.solution.basis is None:
            return f"'{name}' has a weight of zero, so the model does not use it."
        parts = dict(zip(term, choice, strict=True))
        changes = [self._change(f, part, at) for f, part in parts.items() if f not in places]
        where = [f"{f.name} is '{part}'" for f, part in parts.items() if f in places]
        is_entangled = any(f.degree > 1 or self.uses[c] > 1 for f in term for c in f.columns)
        if is_entangled or not changes:
            weight = number(coef, 4) + _interval(coef - reach, coef + reach, "")
            if is_entangled:
                return (
                    f"'{name}' has weight {weight}. Read it with the terms that share its columns."
                )
            return f"Where {listed(where)}, the weight {weight} takes the place of an intercept."
        size = math.prod(change.size for change in changes)
        subject = listed(change.words for change in changes)
        outcome = f"associated with {self.target} being {self._effect(coef * size, reach * size)}"
        claim = f"{subject} is {outcome}"
        if len(changes) > 1:
            claim = f"together, {subject} are {outcome} than the simpler terms suggest"
        return self._finished(where + self._baselines(term), claim, reach > abs(coef))

    def curve(self, curve: Curve) -> str:
        kind = self.plan.types[curve.column]
        values = curve.typical()
        if kind != "date":
            values = _rounded(values)
        low, middle, high = (shown(value, kind) for value in values)
        first, second = map(self._effect, *curve.changes(values[:2], values[1:]))
        terms = {self.plan.keys[at - 1][0]: None for at in curve.members}
        where = list(dict.fromkeys(place for term in terms for place in self._baselines(term)))
        claim = (
            f"along the curve in {curve.column}, going from {low} to {middle} is associated with "
            f"{self.target} being {first}, and from {middle} to {high} with it being {second}"
        )
        return self._finished(where, claim, is_unclear=False)

    def _finished(self, where: list[str], claim: str, is_unclear: bool) -> str:
        opening = f"Where {listed(where)}, {claim}" if where else claim[0].upper() + claim[1:]
        return opening + (". The data do not settle the direction." if is_unclear else ".")

    def _change(self, factor: Factor, part: str | int, at: int) -> _Change:
        if isinstance(part, str):
            return _Change(
                f"having {factor.name} '{part}' rather than '{self.plan.reference(factor)}'"
            )
        if name := _argument(factor, "log"):
            return _Change(f"a rise of 10% in {name}", math.log(1.1))
        if (name := _argument(factor, "scale")) and isinstance(factor.expression, Call):
            deviation = self.plan.constants[key(factor.expression)][1]
            return _Change(f"a rise of one standard deviation ({number(deviation, 3)}) in {name}")
        name, step = _argument(factor, "center") or factor.name, self._step(at)
        unit = (" day" if step == 1 else " days") if self.plan.types.get(name) == "date" else ""
        return _Change(f"a rise of {number(step)}{unit} in {name}", step)

    def _step(self, at: int) -> float:
        """1, unless the column never moves that far or the change would be all zeros."""
        span = self.fitted.profile.high[at - 1] - self.fitted.profile.low[at - 1]
        is_awkward = 0 < span < 0.999 or (1e3 if self.in_percent else 1e6) < span < math.inf
        is_alone = len(self.plan.keys[at - 1][0]) == 1
        return 10.0 ** (math.floor(math.log10(span)) - 1) if is_awkward and is_alone else 1.0

    def _baselines(self, term: Term) -> list[str]:
        """Where the interactions that contain `term` vanish, as only there its weight holds."""
        others = (f for wider in self.interactions if set(term) < set(wider) for f in wider)
        return [self._baseline(f) for f in dict.fromkeys(others) if f not in term]

    def _baseline(self, factor: Factor) -> str:
        if self.plan.is_label(factor):
            return f"{factor.name} is '{self.plan.reference(factor)}'"
        if name := _argument(factor, "center") or _argument(factor, "scale"):
            return f"{name} is at its mean"
        if name := _argument(factor, "log"):
            return f"{name} is 1"
        return f"{Factor(factor.expression).name} is 0"

    def _effect(self, change: float, reach: float) -> str:
        values, unit = np.array([change, change - reach, change + reach]), ""
        if self.in_percent:
            with np.errstate(over="ignore"):
                values, unit = 100 * np.expm1(values), "%"
        direction = "lower" if change < 0 else "higher"
        return (
            f"{number(abs(values[0]), 3)}{unit} {direction}{_interval(values[1], values[2], unit)}"
        )


def _interval(lower: float, upper: float, unit: str) -> str:
    if not lower < upper:
        return ""
    digits = next((d for d in range(3, 10) if number(lower, d) != number(upper, d)), 10)
    ends = (("+" if end > 0 else "") + number(end, digits) + unit for end in (lower, upper))
    return f" (95% interval {' to '.join(ends)})"


def _rounded(values: Floats) -> Floats:
    """To two digits of the distance between them."""
    gap = values[-1] - values[0]
    return np.round(values, 1 - math.floor(math.log10(gap))) if 0 < gap < math.inf else values


def _argument(factor: Factor, function: str) -> str | None:
    """The column, if the factor is `function(column)`."""
    match factor.expression:
        case Call(called, Column(name)) if called == function:
            return name
    return None
