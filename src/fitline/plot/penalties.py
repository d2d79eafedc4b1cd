"""How a penalty's strength changes the weights and the held-out error."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fitline.errors import FitlineError
from fitline.plot import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fitline.api.model import Model
    from fitline.solvers.solution import PenaltyPath


def penalty_path(model: Model, *, ax: Axes | None = None) -> Axes:
    """Each weight against the strength. The largest at the chosen strength are named."""
    path, profile = _path_of(model), model.fitted.profile
    deviations = np.sqrt(profile.squares[:-1] / profile.weight)
    first = len(model.names) - len(deviations)
    effects, names = path.coef[:, first:] * deviations, model.names[first:]
    peaks = np.abs(effects).max(axis=0)
    ranked = np.lexsort((-peaks, -np.abs(model.coef[first:] * deviations)))
    named, others = np.split(ranked[peaks[ranked] > 0], [len(canvas.PALETTE)])
    ax, marker = canvas.axes(ax), _marker(path)
    for column, colour in zip(named, canvas.PALETTE, strict=False):
        # Matplotlib leaves a label that starts with an underscore out of the legend.
        name = " " * names[column].startswith("_") + names[column]
        ax.plot(path.strength, effects[:, column], color=colour, marker=marker, label=name)
    if len(others):
        style = {"color": canvas.MUTED, "linewidth": 0.6, "alpha": 0.35, "zorder": 1.9}
        lines = ax.plot(path.strength, effects[:, others], marker=marker, **style)
        lines[0].set_label(f"{len(others):,} more")
    target = model.fitted.plan.formula.target.name
    _finish(ax, path, f"change in {target} per SD of the column", "Weights along the path")
    canvas.legend(ax, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def validation_curve(model: Model, *, ax: Axes | None = None) -> Axes:
    """The held-out mean squared error against the strength, with its standard error."""
    path, ax, colour = _path_of(model), canvas.axes(ax), canvas.PALETTE[0]
    mse, reach = path.held_out_mse, path.held_out_std_err
    ax.plot(path.strength, mse, color=colour, marker=_marker(path), label="mean over the folds")
    band = {"color": colour, "alpha": 0.18, "linewidth": 0, "label": "± 1 standard error"}
    ax.fill_between(path.strength, mse - reach, mse + reach, **band)
    target = model.fitted.plan.formula.target.name
    _finish(ax, path, f"held-out MSE of {target}", "Cross-validation")
    canvas.legend(ax, fontsize="small", loc="upper left")
    return ax


def _path_of(model: Model) -> PenaltyPath:
    if model.path is None:
        raise FitlineError("This figure needs a penalised fit, as with penalty=fitline.Lasso().")
    return model.path


def _marker(path: PenaltyPath) -> str:
    return "o" if len(path.strength) < 10 else ""


def _finish(ax: Axes, path: PenaltyPath, quantity: str, title: str) -> None:
    ax.axvline(path.chosen, color=canvas.MUTED, linestyle="--", label=f"a = {path.chosen:.4g}")
    ax.set_xscale("log")
    hint = " (give the penalty grid=100 to see other strengths)" if len(path.strength) == 1 else ""
    canvas.label(ax, "penalty strength a" + hint, quantity, title)
