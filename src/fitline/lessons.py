"""Regression worked by hand: losses at given weights, steps, designs and single predictions."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fitline import fitting, predicting
from fitline.errors import FitlineError, counted, warn
from fitline.inference import review
from fitline.inference.fitted import Fitted, Profile
from fitline.model import Model
from fitline.numeric.arrays import Floats
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.losses import Huber, Loss, Squared
from fitline.predicting import NewRows
from fitline.present.loss_tables import LossTable, Ranking
from fitline.present.step_table import StepTable
from fitline.present.worksheet import frame
from fitline.settings import Settings
from fitline.solvers import exact, least_squares
from fitline.solvers.descent import stability
from fitline.solvers.descent.axes import spreads
from fitline.solvers.descent.settings import augmented
from fitline.solvers.descent.weighing import Weighing, mean_loss
from fitline.solvers.solution import Solution
from fitline.sources.opening import is_table, open_rows

MOST_CELLS = 2**27  # Of a table that lists every row: 1 GB.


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


def design(fitted: Fitted, data: Any) -> pl.DataFrame:
    """A row for each row of `data`, and a column for each name. A row with a fault is empty."""
    matrix, failures = _design(fitted, data)
    warn(predicting.failure_notes(failures))
    return frame(zip(fitted.plan.names, matrix.T, strict=True), {})


def breakdown(fitted: Fitted, row: Any) -> pl.DataFrame:
    """Each term's `value` times its `weight`. The products add up to the fit."""
    matrix, failures = _design(fitted, row)
    if len(matrix) != 1:
        raise FitlineError(f"A breakdown is of one row, not {counted(len(matrix), 'row')}.")
    if failures:
        raise FitlineError(f"This row has no prediction: {next(iter(failures))}.")
    values, weights = matrix[0], fitted.solution.line.coef[fitted.plan.shown]
    columns = {"term": fitted.plan.names, "value": values, "weight": weights}
    return pl.DataFrame(columns | {"product": values * weights + 0.0})


def _design(fitted: Fitted, data: Any) -> tuple[Floats, Counter[str]]:
    plan = fitted.plan
    if is_table(data):
        parts = predicting.over_table(plan, open_rows(data), lambda rows: rows)
    else:
        parts = [NewRows.of_matrix(plan, predicting.features_matrix(plan, data))]
    _refuse_too_many(sum(len(part.block) for part in parts), plan.width)
    matrices, failures = [], Counter[str]()
    for part in parts:
        matrix = part.block.detached().matrix()[:, plan.shown]
        undefined = np.count_nonzero(~np.isfinite(matrix), axis=1) > 0
        for where, why in part.faults:
            matrix[where], undefined[where] = np.nan, False
            failures[why] += int(where.sum())
        failures["a value is missing, infinite or undefined"] += int(undefined.sum())
        matrices.append(matrix)
    return np.concatenate(matrices), +failures


def _refuse_too_many(rows: int, width: int) -> None:
    if rows * (width + 1) > MOST_CELLS:
        raise FitlineError(
            f"A table of {counted(rows, 'row')} and {counted(width + 1, 'column')} is too large "
            "to write out. Use fewer rows."
        )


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
        _refuse_too_many(self.survey.moments.count, self.source.plan.width)
        return Block.stack(self.source.reduce(lambda block: [block.detached()]))

    def augmented(self, weights: Any, setting: str) -> Floats:
        return augmented(weights, setting, self.source.plan.names, self.source.intercept)

    def table(self, at: Any) -> LossTable:
        plan, coef = self.source.plan, self.augmented(at, "at")
        weighing = Weighing.of(self.source, self.survey.moments, self.criterion)
        return LossTable.of(self._block, coef, self.criterion, weighing, plan)
