"""Figures of a fit's weights."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.errors import FitlineError, require, suggest
from fitline.inference import extrapolation
from fitline.inference.checks.residuals import Residuals, largest
from fitline.inference.fitted import Fitted
from fitline.plot import canvas
from fitline.plot.diagnostics_rows import rows_to_draw
from fitline.present.curves import Curve, curves, deviation
from fitline.present.text import number, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fitline.api.model import Model

MOST_WEIGHTS = 30
_MOST_PANELS = 12
_LONGEST_NAME = 32


def coefficients(model: Model, *, scaled: bool = True, ax: Axes | None = None) -> Axes:
    """The largest weights, with their 95% intervals.

    So that they can be compared, a number column's is times its standard deviation, which stands
    beside its name. `scaled=False` draws the weights themselves.
    """
    fitted = model.fitted
    columns = range(1, fitted.plan.width + 1)
    return draw_weights(canvas.axes(ax), fitted, columns, scaled)


def draw_weights(ax: Axes, fitted: Fitted, columns: Sequence[int], scaled: bool) -> Axes:
    plan, at = fitted.plan, np.array([c for c in columns if np.isfinite(fitted.coef[c])], dtype=int)
    is_number = fitted.profile.high > fitted.profile.low
    steps = np.array([deviation(fitted, c) if scaled and is_number[c - 1] else 1.0 for c in at])
    sizes = fitted.coef[at] * steps
    chosen = largest(np.abs(sizes), MOST_WEIGHTS)
    chosen = chosen[np.argsort(sizes[chosen])]
    names = [
        _shortened(plan.augmented_names[at[row]])
        + ("" if steps[row] == 1 else f" (+{number(steps[row], 2)})")
        for row in chosen
    ]
    places = np.arange(len(chosen))
    lower, upper = (end[at[chosen]] * steps[chosen] for end in fitted.interval())
    ax.axvline(0, color=canvas.MUTED, linewidth=1)
    ax.hlines(places, lower, upper, color=canvas.PALETTE[0])
    ax.plot(sizes[chosen], places, "o", color=canvas.PALETTE[0], markersize=4)
    ax.set_yticks(places, names, fontsize="small", **canvas.text_style(*names))
    ax.set_ylim(-0.7, len(chosen) - 0.3)
    title = f"the {len(chosen)} largest of {len(at):,}" if len(chosen) < len(at) else None
    canvas.label(ax, f"difference in {plan.formula.target.name}", title=title)
    return ax


def _shortened(name: str) -> str:
    name, half = printable(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def effects(
    model: Model, data: Any = None, *, term: str | None = None, ax: Axes | None = None
) -> Any:
    """How the fit changes with one term while the others stay, with 95% intervals.

    A number column has its curve, over each row's error added to it. Without `term`, the first
    twelve get a panel each, and the result is a list of axes.
    """
    found = panels(model.fitted)
    if not found:
        raise FitlineError("The model has no terms to draw.")
    if term is not None and term not in found:
        raise FitlineError(f"There is no effect of '{term}' to draw. {suggest(term, found)}")
    rows = None if data is None and model.evidence is None else rows_to_draw(model, data)
    if term is not None or len(found) == 1:
        return draw_effect(canvas.axes(ax), model.fitted, found[term or next(iter(found))], rows)
    if ax is not None:
        raise FitlineError("One axes holds one effect. Give `term` too, or leave out `ax`.")
    shown = list(found.values())[:_MOST_PANELS]
    across = min(len(shown), 3)
    down = math.ceil(len(shown) / across)
    pyplot = require("matplotlib.pyplot", "plot")
    figure = pyplot.figure(figsize=(4.6 * across, 4 * down), layout="constrained")
    return [
        draw_effect(canvas.tidy(figure.add_subplot(down, across, place)), model.fitted, panel, rows)
        for place, panel in enumerate(shown, start=1)
    ]


def panels(fitted: Fitted) -> dict[str, Curve | range]:
    """What to draw for each term: its column's curve, or the weights of these design columns."""
    plan = fitted.plan
    curve_of = curves(fitted)
    found: dict[str, Curve | range] = {}
    for name, span in zip(plan.formula.term_names, plan.spans, strict=True):
        if np.isfinite(fitted.coef[span]).any():
            curve = curve_of.get(span.start)
            found[curve.column if curve else name] = curve or span
    return found


def draw_effect(ax: Axes, fitted: Fitted, panel: Curve | range, rows: Residuals | None) -> Axes:
    if isinstance(panel, range):
        return draw_weights(ax, fitted, panel, scaled=False)
    profile, at = fitted.profile, panel.anchor - 1
    grid = panel.column_values(np.linspace(profile.low[at], profile.high[at], 100))
    middle = panel.typical()[1:2]
    changes, reach = panel.changes(middle, grid)
    is_date = fitted.plan.types[panel.column] == "date"
    if rows is not None:
        values = panel.column_values(
            rows.block.dense[0][:, rows.block.dense_at == panel.anchor][:, 0]
        )
        canvas.points(ax, values, panel.changes(middle, values)[0] + rows.errors)
    line: dict[str, Any] = {"color": canvas.PALETTE[1], "zorder": 3}
    ax.fill_between(grid, changes - reach, changes + reach, alpha=0.25, linewidth=0, **line)
    ax.plot(grid, changes, **line)
    if is_date:
        ax.xaxis.set_major_formatter(lambda day, _: extrapolation.shown(day, "date"))
        ax.locator_params(axis="x", nbins=4)
    crossed = (factor for term in fitted.plan.formula.terms if len(term) > 1 for factor in term)
    interacts = any(panel.column in factor.columns for factor in crossed)
    name = panel.column + (" (apart from its interactions)" if interacts else "")
    canvas.label(ax, name, f"difference in {fitted.plan.formula.target.name}")
    return ax
