"""The steps of a descent, as a table."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fitline.errors import FitlineError
from fitline.inference.fitted import Fitted
from fitline.present.worksheet import Worksheet, frame, named

_MOST_SHOWN = 3  # Each weight takes three columns.


@dataclass(frozen=True, repr=False, eq=False)
class StepTable(Worksheet):
    rows: pl.DataFrame
    """For each step: the weights, their gradient, the move to the next step, its rate, the loss."""
    names: list[str]
    notes: list[str]

    @classmethod
    def of(cls, fitted: Fitted) -> "StepTable":
        history, names = fitted.solution.history, fitted.plan.names
        if history is None:
            raise FitlineError('This model took no steps. Fit it with solver="gd".')
        moves = np.diff(history.coef, axis=0, append=np.nan)
        moves[:-1][np.diff(history.step) > 1] = np.nan
        parts = {"": history.coef, "gradient ": history.gradient, "move ": moves}
        columns = [
            (prefix + name, column)
            for prefix, values in parts.items()
            for name, column in zip(names, values.T, strict=True)
        ]
        rows = frame(
            [("step", history.step), *columns], {"rate": history.rate, "loss": history.loss}
        )
        return cls(rows, names, [*fitted.warnings, *fitted.solution.notes])

    def remarks(self) -> list[str]:
        return self.notes

    def _at_a_glance(self) -> tuple[pl.DataFrame, list[str]]:
        if len(self.names) <= _MOST_SHOWN:
            return self.rows, self.notes
        last = named(self.names, self.rows.row(-1)[1 : len(self.names) + 1])
        remarks = [f"Last weights: {last}", "Save the table for every weight, gradient and move."]
        return self.rows.select("step", "rate", "loss"), remarks + self.notes
