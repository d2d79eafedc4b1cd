"""The MSE and MAE lines side by side, as one row is pulled away from the rest."""

import math
import os
from numbers import Real
from typing import Any

import numpy as np

from fitline.api.fitting import fit_source
from fitline.api.model import Model
from fitline.api.settings import Settings
from fitline.errors import FitlineError
from fitline.plot import canvas, fits, reel
from fitline.plot.scene import Scene, coef_of
from fitline.present.text import number

_FRAMES = 17
_LOSSES = ("mse", "mae")


def animate_outlier(
    model: Model,
    data: Any,
    path: str | os.PathLike[str],
    row: int | None = None,
    to: float | None = None,
) -> None:
    """Write a .gif or .html in which the target of `row` (counted from 0) moves to `to`.

    By default a row right of the middle rises by twice the target's range.
    """
    reel.check_suffix(path)
    scene = Scene.of([model], data)
    fits.need_features(scene, 1)
    if scene.sample.count > canvas.MOST_DOTS:
        raise FitlineError(f"One row is lost among so many. Use at most {canvas.MOST_DOTS:,} rows.")
    block = scene.sample.block
    x, y, positions = block.matrix()[:, 1], block.y.copy(), block.positions().tolist()
    if row is not None and row not in positions:
        raise FitlineError(f"The fit uses no row {row!r}. Rows are counted from 0.")
    if to is not None and not (isinstance(to, Real) and math.isfinite(to)):
        raise FitlineError(f"`to` is the target's new value, a number, not {to!r}.")
    at = int(np.argsort(x)[int(0.7 * len(x))]) if row is None else positions.index(row)
    heights = np.linspace(y[at], y[at] + 2 * (np.ptp(y) or 1.0) if to is None else to, _FRAMES)

    figure, ends = reel.blank(width=7), fits.span(scene, x)
    ax = canvas.tidy(figure.subplots())
    dots = canvas.points(ax, x, y, zorder=4)
    (ring,) = ax.plot(x[[at, at]], heights[[0, -1]], "ko", fillstyle="none", markersize=15)
    lines = [
        ax.plot([], [], linewidth=2.4, label=f"least {loss.upper()}", **style)[0]
        for loss, style in zip(_LOSSES, fits.series_styles(), strict=False)
    ]
    ax.set(xlim=ends, ymargin=0.1)
    canvas.label(ax, scene.names[1], scene.target)
    canvas.legend(ax, ncols=2, **canvas.ABOVE)
    ax.set_ylim(ax.get_ylim())

    def paint(frame: int) -> None:
        y[at] = heights[frame]
        dots.set_offsets(np.column_stack((x, y)))
        ring.set_data([x[at]], [y[at]])
        for loss, line in zip(_LOSSES, lines, strict=True):
            settings = Settings.of(loss, weights=block.weights, intercept=0 in scene.free)
            coef = coef_of(fit_source(settings.open(x[:, None], y), settings))
            line.set_data(ends, np.polyval(coef[::-1], ends))

    def caption(frame: int) -> str:
        return f"One row's target moves to {number(heights[frame], 4)}"

    reel.record(figure, [paint], caption, range(_FRAMES), path)
