"""Figures. Each takes `ax=` and returns the Matplotlib axes that it drew on."""

from fitline.plot.animation import animate_descent, animate_sweep
from fitline.plot.fits import fit_line, fit_plane
from fitline.plot.losses import loss_contours, loss_curve, loss_history, loss_surface

__all__ = [
    "animate_descent",
    "animate_sweep",
    "fit_line",
    "fit_plane",
    "loss_contours",
    "loss_curve",
    "loss_history",
    "loss_surface",
]
