"""How a descent ended, judged beside the exact optimum once the last step has been taken."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitline.errors import counted
from fitline.numeric.arrays import Floats
from fitline.numeric.losses import Huber, Loss, Squared
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.descent.stability import stable_rate
from fitline.solvers.descent.surfaces import Surface
from fitline.solvers.descent.trail import Gauge, Trail
from fitline.solvers.descent.weighing import mean_loss
from fitline.solvers.solution import Solution

_LONGEST_CYCLE = 12
_SOARED = 100


@dataclass(frozen=True)
class Ending:
    status: Literal["converged", "diverged", "unfinished"]
    sentence: str


def judge(
    trail: Trail, losses: Floats, optimum: Solution, surface: Surface, settings: GradientDescent
) -> Ending:
    """`losses` has the loss at each step of the trail."""
    loss, taken = trail.steps[-1].criterion, counted(trail.numbers[-1], "step")
    name, reached = loss.name, float(losses[-1])
    if isinstance(loss, Huber) and optimum.scale and optimum.scale != loss.scale:
        name += ", at the exact fit's scale,"
        line, same_loss = surface.axes.line(trail.steps[-1].point), Huber(loss.k, optimum.scale)
        reached = mean_loss(surface.source, surface.moments, line, same_loss)
    gap = max(reached - optimum.train_loss, 0.0)
    standing = f"its {name} is {_figure(reached)}, "
    if gap:
        standing += f"which is {_figure(gap, 3)} above the optimum of {_figure(optimum.train_loss)}"
    else:
        standing += "the least that is possible"
    gauge = Gauge(surface)
    is_close = gap <= _allowed_gap(loss, optimum, gauge.spread, settings.tolerance)
    period = _period(trail)
    if is_close and not period and trail.stop != "ran away":
        if not trail.numbers[-1]:
            return Ending("converged", f"The start is already the optimum: {standing}.")
        return Ending("converged", f"Descent converged in {taken}: {standing}.")

    limit = None
    if isinstance(loss, Squared) and settings.rate is not None:
        intercept = surface.source.intercept
        limit = stable_rate(surface.moments, intercept, settings.is_scaled, settings.momentum)
    is_unstable = limit is not None and trail.steps[-1].rate > limit
    has_risen = is_unstable and len(losses) > 1 and losses[-1] > losses[-2]
    if limit is None or settings.batch:  # Where no limit decides it, the loss must.
        has_risen |= losses[-1] > _SOARED * gauge.poor_loss(trail.steps[0])
    if trail.stop == "ran away" or has_risen:
        advice = _stable_advice(limit, settings)
        return Ending("diverged", f"Descent diverged: after {taken} {standing}. {advice}")

    if period:
        advice = f"It repeats itself every {period} steps. Use a lower rate, or let it decay."
    elif is_unstable:
        advice = _stable_advice(limit, settings)
    elif trail.stop == "settled":
        advice = 'The gradient is too slight to follow further. Use solver="exact".'
        if settings.tolerance:
            advice = "The gradient is within the tolerance. Lower the tolerance."
    else:
        advice = _slow_advice(losses, gap, settings)
    return Ending("unfinished", f"Descent has not converged: after {taken} {standing}. {advice}")


def _allowed_gap(loss: Loss, optimum: Solution, spread: float, tolerance: float | None) -> float:
    """A share of the optimum, with a floor for fits that are perfect."""
    if isinstance(loss, Squared):
        share, floor = 1e-10, 1e-14 * spread**2
    elif isinstance(loss, Huber):
        # While the scale sinks towards zero, the loss falls like a distance, not like its square.
        share, floor = 1e-8, (1e-14 if optimum.scale else 1e-11) * spread**2
    else:
        share, floor = 1e-4, 1e-10 * spread
    return max(max(share, tolerance or 0.0) * optimum.train_loss, floor)


def _period(trail: Trail) -> int:
    """The length of the cycle that the weights are caught in, or zero."""
    recent = slice(-_LONGEST_CYCLE - 1, None)
    if trail.stop != "out of steps" or (np.diff(trail.numbers[recent]) > 1).any():
        return 0
    points = np.array([step.point for step in trail.steps[recent]])
    distances = np.abs(points[-2::-1] - points[-1]).max(axis=1)
    if not len(distances) or distances[0] <= 1e-9 * np.abs(points).max():
        return 0
    returns = np.flatnonzero(distances <= 1e-6 * distances[0])
    return int(returns[0]) + 1 if len(returns) else 0


def _stable_advice(limit: float | None, settings: GradientDescent) -> str:
    remedy = "Lower the rate" + ("" if settings.is_scaled else ", scale the columns")
    remedy += ", or leave the rate out."
    if limit is None:
        return remedy
    batches = ", and mini-batches need a lower one" if settings.batch else ""
    return f"On this data a rate is stable only below {limit:.5g}{batches}. {remedy}"


def _slow_advice(losses: Floats, gap: float, settings: GradientDescent) -> str:
    recent = np.diff(losses[len(losses) // 2 :])
    if settings.rate is not None and (recent > 0).any():
        return "The loss is bouncing. Use a lower rate, or let it decay."
    if len(recent) < 5 or -recent.sum() > gap:
        return "Allow more steps."
    if not settings.is_scaled:
        return "It is crawling, which can look like convergence. Scale the columns."
    remedy = 'use solver="gd"' if settings.is_textbook else 'use solver="exact"'
    return f"It is crawling, which can look like convergence. Allow more steps, or {remedy}."


def _figure(value: float, digits: int = 6) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= value < 1e12 else f"{value:,.{digits}g}"
