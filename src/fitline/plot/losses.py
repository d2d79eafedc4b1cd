"""The loss over one weight, over two, and over the steps of descent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.api.model import Model
from fitline.errors import FitlineError
from fitline.numeric.arrays import Floats
from fitline.plot import canvas
from fitline.plot.fits import series_styles
from fitline.plot.landscape import SHADES, Bowl, within
from fitline.plot.scene import Models, Scene, coef_of, named, path_of
from fitline.present.text import number
from fitline.solvers.solution import History

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OPTIMUM: dict[str, Any] = {
    "marker": "*",
    "markersize": 15,
    "color": "#222222",
    "markeredgecolor": "white",
}
_MOST_MARKERS, _DIVERGING_STEPS = 60, 6


def loss_curve(
    model: Model, data: Any, weight: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The loss as one weight varies (the last, unless named), with its tangent at the model's.

    A model of one weight that was found by descent also shows its steps.
    """
    scene = Scene.of([model], data)
    at = scene.free[-1] if weight is None else scene.index(weight)
    path = _drawn_steps(model) if len(scene.free) == 1 else coef_of(model)[None]
    ax = canvas.axes(ax)
    values = scene.landscape.around(path[0], at)
    draw_curve(ax, scene, path[0], at, values)
    if len(path) > 1:
        steps = within(path[:, at], values)
        losses = scene.landscape.curve(path[0], at, steps)
        ax.plot(steps, losses, "o-", color=canvas.PALETTE[2], markersize=5, label="descent")
    ends, heights, slope = scene.landscape.tangent(path[0], at, values)
    color = canvas.PALETTE[1]
    ax.plot(ends, heights, "--", color=color, linewidth=2, label=f"slope {number(slope, 4)}")
    text = f"w{at} = {number(path[0, at], 4)}, {scene.fitted.loss.name} {number(heights.mean(), 4)}"
    ax.plot(ends.mean(), heights.mean(), "o", color=color, markersize=9, label=text)
    canvas.legend(ax, loc="upper center")
    return ax


def loss_contours(
    models: Models, data: Any, weights: Sequence[str] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Contours of the loss over two weights (the first, unless named), with each model's path."""
    scene, bowl, paths = _bowl(models, data, weights)
    ax = canvas.axes(ax)
    window = draw_contours(ax, scene, bowl, paths)
    for path, text, style in zip(paths, _labels(models), series_styles(), strict=False):
        if _is_elsewhere(bowl, path):
            ax.plot(*within(path, window).T, label=text, **_path_style(path, style))
            ax.plot(*path[0], "s", color=style["color"], markeredgecolor="white", markersize=9)
    canvas.legend(ax, ncols=2, **canvas.ABOVE)
    return ax


def loss_surface(
    models: Models, data: Any, weights: Sequence[str] | None = None, *, ax: Axes | None = None
) -> Axes:
    """The loss over two weights as a bowl, with each model's path down it."""
    from matplotlib.colors import LinearSegmentedColormap

    scene, bowl, paths = _bowl(models, data, weights)
    space, radius = canvas.space(ax), 1.1 * bowl.reach(paths)
    mesh = bowl.mesh(radius)
    shades = LinearSegmentedColormap.from_list("loss", SHADES[:-1])
    wires = {"edgecolor": canvas.PALETTE[0], "linewidth": 0.25, "rstride": 2, "cstride": 3}
    space.plot_surface(mesh.first, mesh.second, mesh.loss, cmap=shades, alpha=0.5, **wires)
    for path, text, style in zip(paths, _labels(models), series_styles(), strict=False):
        if _is_elsewhere(bowl, path):
            path = path[np.logical_and.accumulate(bowl.distance(path) <= radius)]
            space.plot(*path.T, bowl.losses(path), label=text, **_path_style(path, style))
    space.plot(*bowl.center, mesh.loss[0, 0], linestyle="", label="optimum", zorder=6, **_OPTIMUM)
    space.view_init(elev=28, azim=_across_the_valley(mesh.first[-1], mesh.second[-1]))
    first, second = map(scene.weight_label, bowl.pair)
    canvas.label(space, first, second, z=scene.loss_label)
    above = {**canvas.ABOVE, "loc": "lower center", "bbox_to_anchor": (0.5, 0.9)}
    canvas.legend(space, ncols=2, title=_slice_note(scene), **above)
    return space


def loss_history(models: Models, *, ax: Axes | None = None) -> Axes:
    """The loss at each step of descent, to compare rates, starts or methods."""
    pairs = named(models)
    histories = [history_of(model) for _, model in pairs]
    ax = canvas.axes(ax)
    for history, text, style in zip(histories, _labels(models), series_styles(), strict=False):
        ax.plot(history.step, history.loss, label=text, **_path_style(history.step, style))
    frame_history(ax, histories, " or ".join(dict.fromkeys(m.fitted.loss.name for _, m in pairs)))
    canvas.legend(ax)
    return ax


def history_of(model: Model) -> History:
    if model.history is None:
        raise FitlineError('This model has no steps to show. Fit it with solver="gd".')
    return model.history


def frame_history(ax: Axes, histories: list[History], loss: str) -> None:
    """Scale and label axes of loss by step, so that one divergence does not flatten the rest."""
    losses = np.concatenate([history.loss for history in histories])
    top = 1000 * max(history.loss[0] for history in histories)
    shown = losses[(losses > 0) & (losses <= top)]
    if len(shown) and shown.max() > 10 * shown.min():
        ax.set_ylim(max(shown.min(), 1e-15 * top) / 2, shown.max() * 2)
        ax.set_yscale("log")
    ax.locator_params(axis="x", integer=True)
    canvas.label(ax, "step", loss)


def draw_curve(ax: Axes, scene: Scene, coef: Floats, at: int, values: Floats) -> None:
    losses = scene.landscape.curve(coef, at, values)
    ax.plot(values, losses, color=canvas.PALETTE[0], linewidth=2.4)
    ax.set(xlim=values[[0, -1]], ylim=np.array([-0.05, 1.05]) * (losses.max() or 1.0))
    held = "" if len(scene.free) == 1 else ", with the other weights held"
    canvas.label(ax, scene.weight_label(at) + held, scene.loss_label)


def draw_contours(ax: Axes, scene: Scene, bowl: Bowl, paths: list[Floats]) -> Floats:
    """Draw the contours and the optimum, and return the corners of the view."""
    from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap

    window = bowl.window(paths)
    mesh = bowl.covering(window)
    grid, levels = (mesh.first, mesh.second, mesh.loss, mesh.levels), mesh.levels
    shades = LinearSegmentedColormap.from_list("loss", SHADES)
    bands = ax.contourf(*grid, cmap=shades, norm=BoundaryNorm(levels, shades.N))
    ax.contour(*grid, colors="white", linewidths=0.7)
    bar = ax.figure.colorbar(bands, ax=ax, label=scene.loss_label, pad=0.02)
    bar.set_ticks(
        list(levels[1:-1:2]), labels=[number(float(f"{level:.3g}")) for level in levels[1:-1:2]]
    )
    bar.minorticks_off()
    bar.outline.set_visible(False)
    ax.plot(*bowl.center, linestyle="", label="optimum", zorder=4, **_OPTIMUM)
    ax.set(xlim=window[:, 0], ylim=window[:, 1])
    ax.grid(False)
    ax.locator_params(axis="x", nbins=5)
    first, second = map(scene.weight_label, bowl.pair)
    canvas.label(ax, "\n".join(filter(None, [first, _slice_note(scene)])), second)
    return window


def _bowl(
    models: Models, data: Any, weights: Sequence[str] | None
) -> tuple[Scene, Bowl, list[Floats]]:
    scene = Scene.of(models, data)
    pair = scene.free[:2] if weights is None else [scene.index(name) for name in weights]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise FitlineError("This figure needs two different weights. For one, use loss_curve.")
    paths = [_drawn_steps(model)[:, pair] for _, model in named(models)]
    return scene, Bowl(scene.landscape, scene.optimum, pair), paths


def _drawn_steps(model: Model) -> Floats:
    """A descent's path. One that diverges is cut short, or it would scribble over the others."""
    has_diverged = model.history is not None and model.history.status == "diverged"
    return path_of(model)[: _DIVERGING_STEPS + 1 if has_diverged else None]


def _is_elsewhere(bowl: Bowl, path: Floats) -> bool:
    return len(path) > 1 or not np.allclose(path[0], bowl.center, rtol=1e-6)


def _slice_note(scene: Scene) -> str | None:
    return None if len(scene.free) == 2 else "A slice, with the other weights at their optimum"


def _across_the_valley(first: Floats, second: Floats) -> float:
    """An azimuth from which a narrow bowl, given by its rim, still looks wide."""
    return -112.0 if np.corrcoef(first, second)[0, 1] < 0 else -68.0


def _path_style(path: Any, style: dict[str, Any]) -> dict[str, Any]:
    marks = {"marker": "o", "markersize": 4.5 if len(path) > 1 else 9}
    every = list(range(min(len(path), _MOST_MARKERS)))
    return {"linewidth": 1.8, "markevery": every, **marks, **style}


def _labels(models: Models) -> list[str]:
    """A legend's entries: the names given, or else what tells the models apart."""
    pairs = named(models)
    starts = [path_of(model)[0][model.fitted.plan.shown] for _, model in pairs]
    texts = [f"({', '.join(number(w, 3) for w in start[:4])})" for start in starts]
    labels = []
    for (name, model), start in zip(pairs, texts, strict=True):
        history = model.history
        if name is not None or history is None:
            labels.append(name or f"weights {start}")
            continue
        rates = np.unique(history.rate[np.isfinite(history.rate) & (history.rate > 0)])
        rate = f"rate {number(rates[0], 3)}" if len(rates) == 1 else "adaptive rate"
        origin = f" from {start}" if len(set(texts)) > 1 else ""
        labels.append(rate + origin + (" (diverged)" if history.status == "diverged" else ""))
    return labels
