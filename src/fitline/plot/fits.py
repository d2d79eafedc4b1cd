"""The data, with the line or the plane that a model draws through it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.api.model import Model
from fitline.errors import FitlineError, counted
from fitline.numeric.arrays import Floats
from fitline.numeric.sampling import Sample
from fitline.plot import canvas
from fitline.plot.scene import Models, Scene, coef_of, named
from fitline.present.summary import equation
from fitline.present.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_RESIDUALS = 200
_MOST_DOTS_IN_SPACE = 3000


def fit_line(
    models: Models, data: Any, *, residuals: bool | None = None, ax: Axes | None = None
) -> Axes:
    """The rows, and the line of each model of one feature, with its loss.

    `residuals` joins each row to the first line. By default it does so for one model of few rows.
    """
    scene, pairs = Scene.of(models, data), named(models)
    need_features(scene, 1)
    ax = canvas.axes(ax)
    x, y = draw_rows(ax, scene)
    ends = span(scene, x)
    for (name, model), style in zip(pairs, series_styles(), strict=False):
        formula = " ".join(equation(model.fitted))
        text = f"{name}: " * bool(name) + f"{formula}  ({_score(model)})"
        ax.plot(ends, np.polyval(coef_of(model)[::-1], ends), linewidth=2.4, label=text, **style)
    if len(pairs) == 1 and len(x) <= MOST_RESIDUALS if residuals is None else residuals:
        few = Sample.of(scene.sample.block, canvas.MOST_DOTS).block
        x, y, predicted = few.matrix()[:, 1], few.y, few.times(coef_of(pairs[0][1]))
        ax.vlines(x, y, predicted, color=canvas.MUTED, linewidth=1.2, zorder=1)
    canvas.legend(ax, **canvas.ABOVE)
    return ax


def fit_plane(model: Model, data: Any, *, ax: Axes | None = None) -> Axes:
    """The rows, and the plane of a model of two features."""
    scene = Scene.of([model], data)
    need_features(scene, 2)
    space = canvas.space(ax)
    block = Sample.of(scene.sample.block, _MOST_DOTS_IN_SPACE).block
    (_, first, second), coef = block.matrix().T, coef_of(model)
    grid = np.meshgrid(*(np.linspace(x.min(), x.max(), 9) for x in (first, second)))
    height = coef[0] + coef[1] * grid[0] + coef[2] * grid[1]
    color = canvas.PALETTE[1]
    space.plot_surface(*grid, height, color=color, alpha=0.25, edgecolor=color, linewidth=0.3)
    style = canvas.dot_style(len(block))
    space.scatter(first, second, block.y, color=canvas.PALETTE[0], depthshade=False, **style)
    if len(block) <= MOST_RESIDUALS:
        for a, b, *ends in zip(first, second, block.y, block.times(coef), strict=True):
            space.plot([a, a], [b, b], ends, color=canvas.MUTED, linewidth=1.2)
    title = " ".join(equation(model.fitted)) + _sampled(len(block), scene.sample.count)
    canvas.label(space, scene.names[1], scene.names[2], title, z=scene.target)
    return space


def draw_rows(ax: Axes, scene: Scene) -> tuple[Floats, Floats]:
    """Draw the rows of a one-feature scene on labelled axes, and return their x and y."""
    x, y = scene.sample.block.matrix()[:, 1], scene.sample.block.y
    canvas.points(ax, x, y, zorder=4 if len(x) <= MOST_RESIDUALS else 2)
    canvas.label(ax, scene.names[1] + _sampled(len(x), scene.sample.count), scene.target)
    return x, y


def span(scene: Scene, x: Floats) -> Floats:
    """Where a line starts and ends: past the rows, or at the origin if it is pinned there."""
    ends = np.array([x.min(), x.max()]) + np.array([-0.06, 0.06]) * (np.ptp(x) or 1.0)
    return ends if 0 in scene.free else np.array([min(ends[0], 0), max(ends[1], 0)])


def series_styles() -> Iterator[dict[str, Any]]:
    """Colours for the lines drawn over blue rows. Dashes tell them apart without colour too."""
    colors, dashes = cycle(canvas.PALETTE[1:]), cycle(["-", "--", "-.", ":"])
    for at, (color, dash) in enumerate(zip(colors, dashes, strict=True)):
        yield {"color": color, "linestyle": dash, "zorder": 3 + 1 / (at + 2)}  # The first on top.


def _score(model: Model) -> str:
    return f"{model.fitted.loss.name} {number(model.train_loss, 4)}"


def _sampled(drawn: int, count: int) -> str:
    return "" if drawn == count else f"\n(a sample of {drawn:,} of {count:,} rows)"


def need_features(scene: Scene, count: int) -> None:
    if (width := len(scene.names) - 1) != count:
        raise FitlineError(
            f"This figure shows {counted(count, 'feature')}, and the model has {width:,}. "
            "Use fit_line for one, fit_plane for two, or predicted_vs_actual for any number."
        )
