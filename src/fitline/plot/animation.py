"""Animations in which the fit and its loss move together, saved as a GIF or an HTML page."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.api.model import Model
from fitline.errors import FitlineError, require
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.sampling import Sample
from fitline.plot import canvas, fits, losses, reel
from fitline.plot.landscape import Bowl
from fitline.plot.reel import Painter
from fitline.plot.scene import Scene, coef_of, path_of
from fitline.present.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_FRAMES = 40
_MOVING = canvas.PALETTE[1]


def animate_descent(model: Model, data: Any, path: str | os.PathLike[str]) -> None:
    """Write a .gif or .html of a model's descent: the fit on the left, the loss on the right."""
    reel.check_suffix(path)
    history, scene = losses.history_of(model), Scene.of([model], data)
    # Nothing more is learned from a divergence once it has left the picture.
    is_shown = np.logical_and.accumulate(history.loss <= 1e6 * history.loss[0])
    coefs = path_of(model)[is_shown]
    figure, left, right = _two_panels()
    painters = [_fit_panel(left, scene, coefs)]
    if len(scene.free) == 1:
        at = scene.free[0]
        painters.append(_curve_panel(right, scene, coefs, at, scene.landscape.around(coefs[0], at)))
    elif len(scene.free) == 2:
        painters.append(_contour_panel(right, scene, coefs))
    else:
        painters.append(_history_panel(right, model))

    def caption(row: int) -> str:
        ending = f"  ({history.status})" if row == len(coefs) - 1 else ""
        state = _state(scene, coefs[row], history.loss[row])
        return f"Step {history.step[row]:,}:  {state}{ending}"

    reel.record(figure, painters, caption, _early_first(len(coefs)), path)


def animate_sweep(
    model: Model,
    data: Any,
    path: str | os.PathLike[str],
    weight: str | None = None,
    values: Sequence[float] | None = None,
) -> None:
    """Write a .gif or .html in which one weight (the last, unless named) takes each of `values`."""
    reel.check_suffix(path)
    scene, coef = Scene.of([model], data), coef_of(model)
    at = scene.free[-1] if weight is None else scene.index(weight)
    swept = (
        _round_values(scene.landscape.around(coef, at)) if values is None else _as_values(values)
    )
    coefs = np.tile(coef, (len(swept), 1))
    coefs[:, at] = swept
    margin = 0.08 * np.ptp(swept)
    curve = np.linspace(swept.min() - margin, swept.max() + margin, 241)
    figure, left, right = _two_panels()
    painters = [_fit_panel(left, scene, coefs), _curve_panel(right, scene, coefs, at, curve, False)]
    reached = scene.landscape.losses(coefs)
    rows = np.arange(len(coefs))
    reel.record(figure, painters, lambda row: _state(scene, coefs[row], reached[row]), rows, path)


def _round_values(span: Floats) -> Floats:
    return require("matplotlib.ticker", "plot").MaxNLocator(24).tick_values(span[0], span[-1])


def _as_values(values: Sequence[float]) -> Floats:
    try:
        swept = np.asarray(values, dtype=np.float64).ravel()
    except (TypeError, ValueError):
        swept = np.array([])
    if not (2 <= len(swept) <= 200 and np.isfinite(swept).all() and np.ptp(swept)):
        raise FitlineError("A sweep takes 2 to 200 different numbers, as in values=[0.5, 1, 1.5].")
    return swept


def _early_first(count: int) -> Ints:
    """The rows that get a frame: each of the first few, where most happens, then ever fewer."""
    if count <= MOST_FRAMES:
        return np.arange(count)
    later = np.geomspace(10, count - 1, MOST_FRAMES - 10).round().astype(np.int64)
    return np.unique(np.concatenate((np.arange(10), later)))


def _state(scene: Scene, coef: Floats, loss: float) -> str:
    weights = [f"w{at} = {number(coef[at], 4)}" for at in scene.free if len(scene.free) <= 3]
    return ",  ".join([*weights, f"{scene.fitted.loss.name} = {number(loss, 4)}"])


def _two_panels() -> tuple[Figure, Axes, Axes]:
    figure = reel.blank(width=10.4)
    left, right = map(canvas.tidy, figure.subplots(1, 2, width_ratios=(1, 1.15)))
    left.locator_params(axis="x", nbins=5)
    return figure, left, right


def _fit_panel(ax: Axes, scene: Scene, coefs: Floats) -> Painter:
    """The moving line over the rows or, with several features, predictions against the target."""
    if len(scene.names) != 2:
        return _predictions_panel(ax, scene, coefs)
    x, y = fits.draw_rows(ax, scene)
    ends, few = fits.span(scene, x), slice(len(x) if len(x) <= fits.MOST_RESIDUALS else 0)
    ax.set(xlim=ends, ylim=_limits(y, coefs[0, 0] + coefs[0, 1] * ends))
    (line,) = ax.plot([], [], color=_MOVING, linewidth=2.6)
    errors = ax.vlines([], [], [], color=canvas.MUTED, linewidth=1.2, zorder=1)

    def paint(row: int) -> None:
        level, slope = coefs[row]
        line.set_data(ends, level + slope * ends)
        rows = zip(x[few], y[few], strict=True)
        errors.set_segments([[(at, seen), (at, level + slope * at)] for at, seen in rows])

    return paint


def _predictions_panel(ax: Axes, scene: Scene, coefs: Floats) -> Painter:
    block = Sample.of(scene.sample.block).block
    dots = canvas.points(ax, block.y, block.y)
    limits = _limits(block.y, block.times(coefs[0]))
    ax.plot(limits, limits, color=_MOVING, linewidth=1.8)
    ax.set(xlim=limits, ylim=limits)
    canvas.label(ax, f"predicted {scene.target}", scene.target)
    return lambda row: dots.set_offsets(np.column_stack((block.times(coefs[row]), block.y)))


def _limits(y: Floats, first: Floats) -> Floats:
    """A range that holds the target, and as much of the first fit as is near it."""
    spread = np.ptp(y) or 1.0
    seen = np.append(y, np.clip(first, y.min() - spread, y.max() + spread / 2))
    return np.array([seen.min(), seen.max()]) + np.array([-0.08, 0.08]) * spread


def _curve_panel(
    ax: Axes, scene: Scene, coefs: Floats, at: int, values: Floats, trail: bool = True
) -> Painter:
    losses.draw_curve(ax, scene, coefs[0], at, values)
    heights = scene.landscape.losses(coefs)
    (steps,) = ax.plot([], [], "o-", color=canvas.PALETTE[2], markersize=4, visible=trail)
    (tangent,) = ax.plot([], [], "--", color=_MOVING, linewidth=2)
    (dot,) = ax.plot([], [], "o", color=_MOVING, markersize=10)

    def paint(row: int) -> None:
        steps.set_data(coefs[: row + 1, at], heights[: row + 1])
        tangent.set_data(*scene.landscape.tangent(coefs[row], at, values)[:2])
        dot.set_data([coefs[row, at]], [heights[row]])

    return paint


def _contour_panel(ax: Axes, scene: Scene, coefs: Floats) -> Painter:
    path = coefs[:, scene.free]
    losses.draw_contours(ax, scene, Bowl(scene.landscape, scene.optimum, scene.free), [path])
    return _trail(ax, *path.T)


def _history_panel(ax: Axes, model: Model) -> Painter:
    history = losses.history_of(model)
    ax.plot(history.step, history.loss, color=canvas.FAINT, linewidth=2)
    losses.frame_history(ax, [history], model.fitted.loss.name)
    return _trail(ax, history.step, history.loss)


def _trail(ax: Axes, x: Any, y: Floats) -> Painter:
    (steps,) = ax.plot([], [], "o-", color=_MOVING, markersize=3.5, linewidth=1.6, zorder=5)
    (dot,) = ax.plot([], [], "o", color=_MOVING, markeredgecolor="white", markersize=10, zorder=6)

    def paint(row: int) -> None:
        steps.set_data(x[: row + 1], y[: row + 1])
        dot.set_data([x[row]], [y[row]])

    return paint
