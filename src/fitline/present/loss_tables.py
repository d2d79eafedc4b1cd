"""A loss worked out row by row, and candidate weights ranked by it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fitline.design.plan import Plan
from fitline.numeric.arrays import Floats
from fitline.numeric.block import Block
from fitline.numeric.losses import Huber, Loss
from fitline.present.worksheet import Worksheet, figure, frame, named
from fitline.solvers.descent.weighing import Weighing


@dataclass(frozen=True, repr=False, eq=False)
class LossTable(Worksheet):
    """`coef` and `gradient` follow `names`."""

    rows: pl.DataFrame
    """The design's columns and the target, then `prediction`, `error` and `loss`."""
    names: list[str]
    coef: Floats
    criterion: Loss
    total: float
    """The sum of the rows' losses, each times its row weight."""
    divisor: float
    """The number of rows, or the sum of their row weights."""
    gradient: Floats

    @classmethod
    def of(
        cls, block: Block, coef: Floats, loss: Loss, weighing: Weighing, plan: Plan
    ) -> "LossTable":
        """`coef` is augmented."""
        design, stretch, repeats = block.matrix(), weighing.stretch(block), weighing.repeats(block)
        with np.errstate(all="ignore"):
            predictions = design @ coef
            errors = block.y - predictions
            stretched = loss.value(stretch * errors)
            losses, total = stretched / stretch**2, float(repeats @ stretched)
            slopes = repeats * stretch * loss.gradient(stretch * errors)
            gradient = slopes @ design / weighing.total + 0.0  # Never a negative zero.
        features = zip(plan.augmented_names[1:], design.T[1:], strict=True)
        worked = {"prediction": predictions, "error": errors, "loss": losses}
        if block.weights is not None:
            worked["row weight"] = block.weights
        rows = frame([*features, (plan.formula.target.name, block.y)], worked)
        return cls(
            rows, plan.names, coef[plan.shown], loss, total, weighing.total, gradient[plan.shown]
        )

    @property
    def loss(self) -> float:
        return self.total / self.divisor

    def remarks(self) -> list[str]:
        division = f"{figure(self.total)} / {figure(self.divisor)} = {figure(self.loss)}"
        return [
            f"Weights: {named(self.names, self.coef)}",
            f"{_title(self.criterion)} = {division}",
            f"Gradient: {named(self.names, self.gradient)}",
        ]


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Worksheet):
    rows: pl.DataFrame
    """The optimum, then the candidates from best to worst."""
    tables: list[LossTable]
    """In the order given."""
    optimum: LossTable

    @classmethod
    def of(cls, tables: Sequence[LossTable], optimum: LossTable) -> "Ranking":
        order = sorted(range(len(tables)), key=lambda at: tables[at].loss)
        ranked = [optimum, *(tables[at] for at in order)]
        losses = np.array([table.loss for table in ranked])
        weights = zip(optimum.names, np.array([table.coef for table in ranked]).T, strict=True)
        rows = frame(
            [("candidate", ["optimum", *(str(at + 1) for at in order)]), *weights],
            {"loss": losses, "above optimum": np.maximum(losses - optimum.loss, 0.0)},
        )
        return cls(rows, list(tables), optimum)

    def remarks(self) -> list[str]:
        return [f"Ranked by {_title(self.optimum.criterion)}, lowest first."]


def _title(loss: Loss) -> str:
    return f"{loss.name} (scale {figure(loss.scale)})" if isinstance(loss, Huber) else loss.name
