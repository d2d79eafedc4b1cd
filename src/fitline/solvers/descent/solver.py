"""Gradient descent as a solver: sets out, follows the steps, and reports where they led."""

import math

import numpy as np

from fitline.errors import FitlineError
from fitline.numeric.arrays import EPSILON, Floats
from fitline.numeric.basis import Line
from fitline.numeric.losses import Huber, Loss, Squared
from fitline.numeric.survey import Survey
from fitline.solvers import exact
from fitline.solvers.descent import automatic, textbook
from fitline.solvers.descent.axes import Axes, spreads
from fitline.solvers.descent.ending import judge
from fitline.solvers.descent.settings import GradientDescent, augmented
from fitline.solvers.descent.surfaces import Surface, surface_for
from fitline.solvers.descent.trail import Gauge, Step, follow
from fitline.solvers.descent.weighing import mean_loss
from fitline.solvers.solution import History, Solution
from fitline.sources.planned import PlannedSource

_NOT_UNIQUE = (
    "Some columns are determined by others, so these weights are not unique and have no "
    "standard errors or intervals."
)
_SCALED = "The rate applies to scaled columns. Weights and gradients are in the data's units."


def solve(
    source: PlannedSource, survey: Survey, start: Solution, loss: Loss, settings: GradientDescent
) -> Solution:
    """`start`, the least-squares fit, names the dependent columns and judges the ending."""
    # The textbook moves every weight, and a given start may need them all.
    dropped = {} if settings.is_textbook or settings.start is not None else start.dropped
    plain = Axes.plain(source.plan.width, source.intercept)
    with np.errstate(all="ignore"):  # Divergence is found from the loss.
        axes = Axes.scaled(survey.moments, source.intercept) if settings.is_scaled else plain
        surface = surface_for(source, survey, axes.without(list(dropped)), loss)
        point = surface.axes.point(_first_line(source, survey, settings))
        method = textbook if settings.is_textbook else automatic
        _refuse_overflow(surface, point)
        steps = method.steps(surface, point, loss, settings)
        trail = follow(steps, settings.most_steps, Gauge(surface))

        points, values, gradients, rates, criteria = zip(*trail.steps, strict=True)
        line, criterion = surface.axes.line(points[-1]), criteria[-1]
        squared_errors = _squared_errors(surface, trail.steps, start)
        losses = squared_errors if isinstance(loss, Squared) else np.array(values)
        ending = judge(trail, losses, exact.solve(source, survey, start, loss), surface, settings)
        history = History(
            np.array(trail.numbers),
            surface.axes.coef(np.array(points))[:, source.plan.shown],
            losses,
            plain.gradient(np.array(gradients), surface.axes)[:, source.plan.shown],
            np.array(rates),
            ending.status,
        )
    notes: list[str] = []
    warnings: list[str] = []
    (notes if ending.status == "converged" else warnings).append(ending.sentence)
    if not (is_unique := dropped == start.dropped):
        warnings.append(_NOT_UNIQUE)
    if settings.is_textbook and settings.is_scaled:
        notes.append(_SCALED)
    return Solution(
        line,
        start.basis if is_unique else None,
        train_loss=float(losses[-1]),
        residual_norm=math.sqrt(squared_errors[-1]) * math.sqrt(survey.moments.weight),
        total_norm=start.total_norm,
        dropped=dropped,
        scale=criterion.scale if isinstance(criterion, Huber) else None,
        history=history,
        warnings=tuple(warnings),
        notes=tuple(notes),
    )


def _first_line(source: PlannedSource, survey: Survey, settings: GradientDescent) -> Line:
    plan, moments = source.plan, survey.moments
    if settings.start is None:
        return Line.from_coef(np.zeros(plan.width + 1))
    if isinstance(settings.start, str):
        # Each term is about as large as the target's spread, whatever the columns' units.
        draws = np.random.default_rng(settings.seed).standard_normal(plan.width + 1)
        spread = spreads(moments, source.intercept)[-1] or 1.0
        return Axes.scaled(moments, source.intercept).line(spread * draws)
    return Line.from_coef(augmented(settings.start, "start", plan.names, source.intercept))


def _refuse_overflow(surface: Surface, point: Floats) -> None:
    moments = surface.moments
    sizes = spreads(moments, intercept=False)
    if not ((sizes < 1e100) & ((sizes > 1e-100) | (moments.high == moments.low))).all():
        raise FitlineError(
            "Descent needs columns whose size is between 1e-100 and 1e100. "
            'Change their units, or use solver="exact".'
        )
    if not np.abs(surface.axes.coef(point)[1:] * sizes[:-1]).sum() + abs(point[0]) < 1e120:
        raise FitlineError("The loss at `start` is too large to work out. Use smaller weights.")


def _squared_errors(surface: Surface, steps: list[Step], least_squares: Solution) -> Floats:
    """The MSE at each step, as the least MSE plus the excess, so that nothing cancels."""
    moments = surface.moments
    scaled = Axes.scaled(moments, surface.source.intercept)
    points = np.array([step.point for step in steps])
    offsets = scaled.moved(points, surface.axes) - scaled.point(least_squares.line)
    excess = np.einsum("ij,ij->i", offsets @ scaled.products(moments)[:-1, :-1], offsets)
    errors = least_squares.train_loss + np.maximum(excess, 0.0)
    if EPSILON * (offsets[-1] @ offsets[-1]) > 1e-13 * errors[-1]:  # Nearly dependent columns.
        errors[-1] = mean_loss(surface.source, moments, surface.axes.line(points[-1]), Squared())
    return errors
