"""Held-out errors, summed so that blocks and folds merge, and the coverage of ranges."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitline.design.expressions import undo
from fitline.design.plan import Plan
from fitline.inference import ranges
from fitline.inference.fitted import Fitted, Profile
from fitline.inference.held_out import Scores
from fitline.numeric.arrays import Array, Floats, Ints, namespace
from fitline.numeric.block import Block
from fitline.numeric.sampling import SAMPLE_ROWS
from fitline.sources.planned import PlannedSource

LEVEL = 0.95
COVERAGE_ROWS = 5 * SAMPLE_ROWS


@dataclass(frozen=True)
class Totals:
    """Weighted sums over held-out rows. Pairs are the model's, then the baseline's."""

    rows: float = 0.0
    unseen: float = 0.0
    weight: float = 0.0
    mean: float = 0.0
    spread: float = 0.0
    norms: Floats | float = 0.0
    """This and `spread` are roots of sums of squares, which themselves may overflow."""
    sizes: Floats | float = 0.0

    @classmethod
    def of(
        cls, actual: Array, predicted: Array, baseline: Array, weights: Array | None, counts: bool
    ) -> "Totals":
        if not (rows := actual.shape[0]):
            return cls()
        xp = namespace(actual)

        def total(values: Array) -> float:
            return float(xp.sum(values) if weights is None else values @ weights)

        weight = rows if weights is None else float(xp.sum(weights))
        mean, errors = total(actual) / weight, (actual - predicted, actual - baseline)
        norms = np.array([_norm(error, weights) for error in errors])
        sizes = np.array([total(xp.abs(error)) for error in errors])
        spread = _norm(actual - mean, weights) if xp.any(actual != actual[0]) else 0.0
        return cls(weight if counts else rows, 0, weight, mean, spread, norms, sizes)

    def __add__(self, other: "Totals") -> "Totals":
        weight = self.weight + other.weight
        gap, share = other.mean - self.mean, other.weight / (weight or 1.0)
        return Totals(
            self.rows + other.rows,
            self.unseen + other.unseen,
            weight,
            self.mean + gap * share,
            math.hypot(self.spread, other.spread, math.sqrt(self.weight * share) * gap),
            np.hypot(self.norms, other.norms),
            self.sizes + other.sizes,
        )

    def scores(self) -> list[Scores]:
        return [
            Scores(
                norm / math.sqrt(self.weight),
                sizes / self.weight,
                1 - norm / self.spread * norm / self.spread if self.spread > 0 else math.nan,
            )
            for norm, sizes in np.column_stack((self.norms, self.sizes)).tolist()
        ]


def _norm(values: Array, weights: Array | None) -> float:
    def plain(values: Array) -> float:
        with np.errstate(over="ignore"):
            return math.sqrt(float(values @ (values if weights is None else values * weights)))

    if 1e-140 < (norm := plain(values)) < 1e140:
        return norm
    xp = namespace(values)
    largest = float(xp.max(xp.abs(values)))
    return largest and largest * plain(values / largest)


def in_units(plan: Plan, values: Array) -> Array:
    """Values of the fitted target, such as log(price), as predictions give them."""
    values = namespace(values).astype(values, namespace(values).float64, copy=False)
    return undo(plan.formula.target.expression, values, plan.constants)


def target_mean(source: PlannedSource, profile: Profile) -> float:
    """The baseline's prediction. A transformed target takes a pass to find it."""
    plan = source.plan
    if plan.formula.target.column is not None:
        return float(profile.mean[-1])

    def total(block: Block) -> float:
        values = in_units(plan, block.y)
        return float(values.sum() if block.weights is None else values @ block.weights)

    return source.reduce(total) / profile.weight


def without_unseen(block: Block, seen: Ints, counts: bool) -> tuple[Block, Totals]:
    """The rows at the indices `seen`, and a count of the rest."""
    kept = block.take(seen)
    if counts and block.weights is not None and kept.weights is not None:
        xp = namespace(block.y)
        return kept, Totals(unseen=float(xp.sum(block.weights) - xp.sum(kept.weights)))
    return kept, Totals(unseen=len(block) - len(kept))


def trials(fitted: Fitted, block: Block) -> Floats:
    """For each held-out row: its prediction, whether its range held, the width, and repeats."""
    with np.errstate(all="ignore"):
        fit = fitted.solution.line.predict(block)
        length = ranges.lengths(fitted, block)
        lower, upper = ranges.bounds(fitted, block, fit, length, ranges.Interval(LEVEL))
        rounding = 1e-12 * np.abs(fit)  # A perfect fit's range has no width.
        held = (lower - rounding <= block.y) & (block.y <= upper + rounding)
        width = in_units(fitted.plan, upper) - in_units(fitted.plan, lower)
    repeats = block.weights if fitted.counts and block.weights is not None else np.ones(len(block))
    return np.column_stack((in_units(fitted.plan, fit), held, width, repeats))[~np.isnan(width)]


@dataclass(frozen=True)
class Outcome:
    totals: Totals
    trials: Callable[[], Floats]
    """Put off until asked for. It reads no source."""
    warnings: tuple[str, ...] = ()
