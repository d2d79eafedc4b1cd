"""Figures of a fit's errors. Each draws a few thousand rows at most, chosen at random.

They take the model, and `data` to draw other rows than its own. A loaded or penalised model keeps
no rows, so it needs `data`: a table, or the pair (X, y).
"""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.design.expressions import undo
from fitline.errors import FitlineError
from fitline.inference.checks.influential import leverage_and_standard_residuals
from fitline.inference.checks.residuals import standardised
from fitline.inference.spread import band_count, bands
from fitline.numeric.losses import Squared
from fitline.plot import canvas
from fitline.plot.diagnostics_rows import rows_to_draw
from fitline.plot.diagnostics_terms import coefficients, effects
from fitline.present.prediction import target_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fitline.api.model import Model

__all__ = ["coefficients", "effects", "leverage", "predicted_vs_actual", "qq", "residuals"]

_GUIDE: dict[str, Any] = {"color": canvas.MUTED, "linewidth": 1, "zorder": 3}


def predicted_vs_actual(model: Model, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each row's target against its prediction, with the line where they are equal."""
    rows, plan, ax = rows_to_draw(model, data), model.fitted.plan, canvas.axes(ax)
    predicted, actual = (
        undo(plan.formula.target.expression, values, plan.constants)
        for values in (rows.predictions, rows.block.y)
    )
    canvas.points(ax, predicted, actual)
    ends = [actual.min(), actual.max()]
    ax.plot(ends, ends, **_GUIDE)
    name = target_name(model.fitted)
    canvas.label(ax, f"predicted {name}", f"actual {name}")
    return ax


def residuals(model: Model, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """Errors against predictions, with their middle in each band. A good fit shows no pattern."""
    rows, ax = rows_to_draw(model, data), canvas.axes(ax)
    canvas.points(ax, rows.predictions, rows.weighted)
    ax.axhline(0, **_GUIDE)
    groups = bands(rows.predictions, band_count(len(rows)))
    if len(groups) > 2:
        level = getattr(model.fitted.loss, "level", 0.5)
        ax.plot(
            [np.median(rows.predictions[group]) for group in groups],
            [np.quantile(rows.weighted[group], level) for group in groups],
            color=canvas.PALETTE[1],
            zorder=4,
        )
    error = "error" if (rows.root_weights == 1).all() else "error × √(row weight)"
    canvas.label(ax, f"predicted {model.fitted.plan.formula.target.name}", error)
    return ax


def qq(model: Model, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """Sorted errors against those of a normal distribution, which would lie on the line."""
    rows, ax = rows_to_draw(model, data), canvas.axes(ax)
    chances = (np.arange(len(rows)) + 0.5) / len(rows)
    normal = np.array(list(map(NormalDist().inv_cdf, chances)))
    canvas.points(ax, normal, np.sort(standardised(rows.weighted)), alpha=0.8)
    ax.plot(normal[[0, -1]], normal[[0, -1]], **_GUIDE)
    canvas.label(ax, "normal quantile", "error, in standard deviations")
    return ax


def leverage(model: Model, data: Any = None, *, ax: Axes | None = None) -> Axes:
    """Errors against leverage. Past the dashed curves, a row moves the fit by a standard error."""
    fitted = model.fitted
    if not (isinstance(fitted.loss, Squared) and fitted.covariance and fitted.residual_sd > 0):
        raise FitlineError("Leverage is drawn for a least-squares fit that is not exact.")
    rows, ax = rows_to_draw(model, data, with_suspects=True), canvas.axes(ax)
    leverages, standard = leverage_and_standard_residuals(rows)
    canvas.points(ax, leverages, standard, alpha=0.7)
    ax.axhline(0, **_GUIDE)
    ax.set_xlim(left=0)
    ax.set_ylim(*ax.get_ylim())
    grid = np.geomspace(1e-3, 1, 200) * min(ax.get_xlim()[1], 1.0)
    for sign in (-1, 1):
        ax.plot(
            grid,
            sign * np.sqrt((1 - grid) / grid),
            color=canvas.PALETTE[1],
            linestyle="--",
            linewidth=1,
        )
    canvas.label(ax, "leverage", "error, in standard deviations")
    return ax
