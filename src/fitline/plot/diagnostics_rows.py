"""The bounded sample of rows that a figure of a fit draws."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from fitline.api import predicting
from fitline.api.model import Model
from fitline.design.piece import Piece
from fitline.errors import FitlineError
from fitline.inference.checks.residuals import Residuals
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Mask, to_host
from fitline.numeric.block import Block
from fitline.numeric.sampling import Sample
from fitline.sources.arrays import as_column
from fitline.sources.opening import is_table, open_rows


def rows_to_draw(model: Model, data: Any, with_suspects: bool = False) -> Residuals:
    """From `data` or else the model's own sample, to which its most unusual rows can be added."""
    fitted, evidence = model.fitted, model.evidence
    if not np.isfinite(fitted.solution.residual_norm):
        raise FitlineError("The fit diverged, so it has no errors to draw. Try a smaller rate.")
    if data is not None:
        block = (data if isinstance(data, Sample) else _sample(fitted, data)).block
    elif evidence is None:
        raise FitlineError("A loaded or penalised model keeps no rows. Give the figure `data`.")
    else:
        block = evidence.sample.block
        if with_suspects:
            missed = np.flatnonzero(~np.isin(evidence.suspects.positions(), block.positions()))
            block = Block.stack([block, evidence.suspects.take(missed)])
    if not len(block):
        raise FitlineError("No row of the data has both a target and a prediction to draw.")
    return Residuals(fitted, block)


def _sample(fitted: Fitted, data: Any) -> Sample:
    plan = fitted.plan
    if not is_table(data):
        if not (isinstance(data, tuple) and len(data) == 2):
            raise FitlineError("A figure's data is a table, or the pair (X, y).")
        new = predicting.NewRows.of_matrix(plan, predicting.features_matrix(plan, data[0]))
        return _usable(fitted, replace(new.block, y=as_column(data[1], "y", len(new.block))), [])

    rows = open_rows(data)
    names, wanted = predicting.columns_to_read(plan, rows, with_target=True)
    weights = [rows.table.find(fitted.weights)] if fitted.weights else []

    def of_piece(piece: Piece) -> Sample:
        new = predicting.NewRows.of_piece(plan, piece, names)
        given = piece.columns[weights[0]].astype(np.float64) if weights else None
        return _usable(fitted, replace(new.block, weights=given), [mask for mask, _ in new.faults])

    wanted = dict.fromkeys(weights) | wanted
    return rows.with_kinds(wanted, lambda kinds: rows.reduce(kinds, of_piece, operator.add))


def _usable(fitted: Fitted, block: Block, faults: list[Mask]) -> Sample:
    with np.errstate(all="ignore"):
        is_usable = np.isfinite(to_host(fitted.solution.line.residuals(block)))
    if block.weights is not None:
        is_usable &= block.weights > 0
    for rows in faults:
        is_usable &= ~rows
    return Sample.of(block.take(np.flatnonzero(is_usable)))
