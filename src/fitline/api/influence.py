"""How much each training row moves a least-squares fit."""

import operator
from typing import Any

import numpy as np
import polars as pl

from fitline.api import predicting
from fitline.api.predicting import NewRows
from fitline.design.piece import Piece
from fitline.errors import FitlineError, warn
from fitline.inference.error_kinds import CLUSTERED_BY
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, to_host
from fitline.numeric.block import Block
from fitline.numeric.leverage import FULL_LEVERAGE, leverages, studentized
from fitline.numeric.losses import Squared
from fitline.numeric.threads import ordered_map
from fitline.sources.arrays import as_column, split
from fitline.sources.opening import is_table, open_rows
from fitline.sources.rows import Rows
from fitline.tables import Reading


def influence(
    fitted: Fitted, data: Any, y: Any = None, reading: Reading | None = None, weights: Any = None
) -> pl.DataFrame:
    """A row for each row of the training data; null where the fit did not use it."""
    if not isinstance(fitted.loss, Squared) or fitted.covariance is None:
        raise FitlineError(f"Influence is defined for least squares, not for {fitted.method}.")
    if (fitted.weights == "") != (weights is not None):
        raise FitlineError(
            "Give `weights` if, and only if, the fit took its row weights as an array."
        )
    with np.errstate(all="ignore"):
        if is_table(data):
            parts = _over_table(fitted, open_rows(data, reading), y is None)
        else:
            parts = _over_arrays(fitted, data, y)
        length, residuals, repeats = np.concatenate(parts, axis=1)
        if y is not None:
            residuals += to_host(as_column(y, "y", len(residuals)))
        if weights is not None:
            repeats *= to_host(as_column(weights, "weights", len(residuals)))
        used = np.isfinite(residuals) & (repeats > 0)
        measures = _measures(fitted, length, residuals, 1.0 if fitted.counts else repeats)
    if (count := round(repeats[used].sum() if fitted.counts else used.sum())) != fitted.n_rows:
        warn(
            [
                f"The model was fitted to {fitted.n_rows:,} rows, but these are {count:,}. "
                "Influence holds only for rows that the fit used."
            ]
        )
    columns = {name: np.where(used, values, np.nan) for name, values in measures.items()}
    return pl.DataFrame(columns, nan_to_null=True)


def _measures(
    fitted: Fitted, squares: Floats, residuals: Floats, weights: Any
) -> dict[str, Floats]:
    leverage, freedom = squares * weights, fitted.degrees_of_freedom
    is_full = leverage >= FULL_LEVERAGE
    spare = np.where(is_full, np.nan, 1 - leverage)
    scaled = residuals / (fitted.residual_sd or np.nan) * np.sqrt(weights / spare)
    return {
        "leverage": np.where(is_full, 1.0, leverage),
        "studentized": studentized(scaled, freedom),
        "cooks_distance": scaled**2 * leverage / (fitted.rank * spare),
    }


def _of_block(fitted: Fitted, block: Block) -> Floats:
    """Three rows: unweighted leverages, residuals, and ones for the row weights to replace."""
    basis = fitted.solution.basis
    assert basis is not None
    with np.errstate(all="ignore"):
        found = leverages(basis, block, fitted.counts), fitted.solution.line.residuals(block)
    return np.array([*map(to_host, found), np.ones(len(block))])


def _over_arrays(fitted: Fitted, features: Any, y: Any) -> list[Floats]:
    if y is None or fitted.weights:
        raise FitlineError("Influence needs the training table, or both arrays: influence(X, y).")
    rows = NewRows.of_matrix(fitted.plan, predicting.features_matrix(fitted.plan, features))
    return list(ordered_map(lambda block: _of_block(fitted, block), split(rows.block)))


def _over_table(fitted: Fitted, rows: Rows, has_target: bool) -> list[Floats]:
    assert fitted.covariance is not None
    if not has_target and fitted.plan.formula.target.column is None:
        raise FitlineError("This model computes its target from the table. Leave `y` out.")
    names, wanted = predicting.columns_to_read(fitted.plan, rows, with_target=has_target)
    _, is_clustered, cluster = fitted.covariance.kind.partition(CLUSTERED_BY)
    cluster = rows.table.find(cluster) if is_clustered else ""
    weights = rows.table.find(fitted.weights) if fitted.weights else ""

    def of_piece(piece: Piece) -> list[Floats]:
        new = NewRows.of_piece(fitted.plan, piece, names)
        found = _of_block(fitted, new.block)
        if weights:
            found[2] = piece.columns[weights]
        for where in [
            *(where for where, _ in new.faults),
            piece.gaps(cluster) if cluster else None,
        ]:
            if where is not None:
                found[2, where] = 0.0
        return [found]

    wanted = dict.fromkeys(filter(None, (cluster, weights))) | wanted
    return rows.with_kinds(wanted, lambda kinds: rows.reduce(kinds, of_piece, operator.add))
