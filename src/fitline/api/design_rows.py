"""A model's design written out for new rows, and one prediction term by term."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from fitline.api import predicting
from fitline.api.predicting import NewRows
from fitline.errors import FitlineError, counted, warn
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats
from fitline.present.worksheet import frame
from fitline.sources.opening import is_table, open_rows

MOST_CELLS = 2**27  # Of a table that lists every row: 1 GB.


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
    refuse_too_many(sum(len(part.block) for part in parts), plan.width)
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


def refuse_too_many(rows: int, width: int) -> None:
    if rows * (width + 1) > MOST_CELLS:
        raise FitlineError(
            f"A table of {counted(rows, 'row')} and {counted(width + 1, 'column')} is too large "
            "to write out. Use fewer rows."
        )
