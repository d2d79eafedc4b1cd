"""Figures. Each takes `ax=` and returns the Matplotlib axes that it drew on."""

from fitline.errors import require
from fitline.plot.animation import animate_descent, animate_sweep
from fitline.plot.diagnostics import (
    coefficients,
    effects,
    leverage,
    predicted_vs_actual,
    qq,
    residuals,
)
from fitline.plot.fits import fit_line, fit_plane
from fitline.plot.losses import loss_contours, loss_curve, loss_history, loss_surface
from fitline.plot.outlier import animate_outlier
from fitline.plot.penalties import penalty_path, validation_curve

require("matplotlib", "plot")

__all__ = [
    "animate_descent",
    "animate_outlier",
    "animate_sweep",
    "coefficients",
    "effects",
    "fit_line",
    "fit_plane",
    "leverage",
    "loss_contours",
    "loss_curve",
    "loss_history",
    "loss_surface",
    "penalty_path",
    "predicted_vs_actual",
    "qq",
    "residuals",
    "validation_curve",
]
