"""Regression worked by hand: losses at given weights, and the steps of descent."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from fitline.api import fitting
from fitline.api.design_rows import refuse_too_many
from fitline.api.model import Model
from fitline.api.settings import Settings
from fitline.errors import FitlineError, warn
from fitline.inference import review
from fitline.inference.fitted import Profile
from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.losses import Huber, Loss, Squared
from fitline.present.loss_tables import LossTable, Ranking
from fitline.present.step_table import StepTable
from fitline.solvers import exact, least_squares
from fitline.solvers.descent import stability
from fitline.solvers.descent.axes import spreads
from fitline.solvers.descent.settings import augmented
from fitline.solvers.descent.weighing import Weighing, mean_loss
from fitline.solvers.solution import Solution


def loss_table(
    formula: Any, data: Any, at: Any, loss: Loss | str = "mse", **settings: Any
) -> LossTable:
    """The loss and its gradient at the weights `at`, in `names` order, worked out row by row.

    `settings` are `fit`'s `weights`, `missing`, `intercept` and `reading`.
    """
    return _Lesson(formula, data, loss, settings).table(at)


def rank_weights(
    formula: Any, data: Any, candidates: Iterable[Any], loss: Loss | str = "mse", **settings: Any
) -> Ranking:
    """Candidate weights ranked by their loss beside the optimum, each with its loss table."""
    lesson = _Lesson(formula, data, loss, settings)
    tables = [lesson.table(at) for at in candidates]
    return Ranking.of(tables, lesson.table(lesson.optimum.line.coef[lesson.source.plan.shown]))


def from_weights(
    formula: Any, data: Any, coef: Any, loss: Loss | str = "mse", **settings: Any
) -> Model:
    """A model with the weights `coef`, in `names` order, scored on `data`."""
    lesson = _Lesson(formula, data, loss, settings)
    source, survey, criterion = lesson.source, lesson.survey, lesson.criterion
    line, moments = Line.from_coef(lesson.augmented(coef, "coef")), survey.moments
    mse = mean_loss(source, moments, line, Squared())
    is_squared = isinstance(criterion, Squared)
    solution = Solution(
        line,
        None,
        train_loss=mse if is_squared else mean_loss(source, moments, line, criterion),
        residual_norm=math.sqrt(mse * moments.weight),
        total_norm=float(spreads(moments, source.intercept)[-1]) * math.sqrt(moments.weight),
        scale=criterion.scale if isinstance(criterion, Huber) else None,
        notes=("The weights were given, not learned, so they have no standard errors.",),
    )
    fitted = fitting.record(source, lesson.loss, "hand", solution, None, Profile.of(moments))
    return Model(fitted, review.gather(source, survey, fitted))


def stable_rate(
    formula: Any, data: Any, scale: bool = False, momentum: float = 0.0, **settings: Any
) -> float:
    """The rate below which full-batch MSE descent converges on this data."""
    lesson = _Lesson(formula, data, "mse", settings)
    return stability.stable_rate(lesson.survey.moments, lesson.source.intercept, scale, momentum)


def step_table(model: Model) -> StepTable:
    """The steps that gradient descent took."""
    return StepTable.of(model.fitted)


class _Lesson:
    """A formula's rows, opened once."""

    def __init__(self, formula: Any, data: Any, loss: Loss | str, given: dict[str, Any]) -> None:
        for name in given.keys() & {"solver", "errors", "penalty"}:
            raise FitlineError(
                f"`{name}` is for fitting, and nothing is fitted here. Leave it out."
            )
        settings = Settings.of(loss, **given)
        self.loss, self.source = settings.loss, settings.open(formula, data)
        if not self.source.on_host:
            raise FitlineError("This needs host arrays. Copy X and y to NumPy first.")
        self.survey = self.source.first_pass(fitting.survey_of)
        warn(self.source.warnings)

    @cached_property
    def optimum(self) -> Solution:
        start = least_squares.solve(self.source, self.survey.moments)
        return exact.solve(self.source, self.survey, start, self.loss)

    @cached_property
    def criterion(self) -> Loss:
        """Huber's loss takes the exact fit's scale, so that all weights are judged alike."""
        if isinstance(self.loss, Huber) and self.loss.scale is None:
            if not self.optimum.scale:
                raise FitlineError(
                    "Most rows lie exactly on the best fit, so Huber's scale is zero and so is "
                    'every loss. Give a scale of your own, as in "huber:1.345:1" for a scale of 1.'
                )
            return replace(self.loss, scale=self.optimum.scale)
        return self.loss

    @cached_property
    def _block(self) -> Block:
        refuse_too_many(self.survey.moments.count, self.source.plan.width)
        return Block.stack(self.source.reduce(lambda block: [block.detached()]))

    def augmented(self, weights: Any, setting: str) -> Floats:
        return augmented(weights, setting, self.source.plan.names, self.source.intercept)

    def table(self, at: Any) -> LossTable:
        plan, coef = self.source.plan, self.augmented(at, "at")
        weighing = Weighing.of(self.source, self.survey.moments, self.criterion)
        return LossTable.of(self._block, coef, self.criterion, weighing, plan)
