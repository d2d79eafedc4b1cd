"""The explorer's two pictures. They draw what the lab holds, and compute nothing of their own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from bokeh.core.property.descriptors import UnsetValueError
from bokeh.models import ColumnDataSource, NumeralTickFormatter, PlainText, Range1d
from bokeh.models.annotations.labels import Title
from bokeh.palettes import interp_palette
from bokeh.plotting import figure
from bokeh.plotting.contour import contour_data

from fitline.apps.explorer.lab import Lab
from fitline.numeric.arrays import Floats
from fitline.plot.canvas import FAINT, MUTED, PALETTE, dot_style
from fitline.plot.fits import MOST_RESIDUALS
from fitline.plot.landscape import SHADES, Bowl, within

_ROWS, _MOVING, _BEST = PALETTE[0], PALETTE[1], PALETTE[-1]
_GRIP_PIXELS = 16
_LONGEST_TRAIL = 500

Drag = Callable[[float, float], None]
"""Moves whatever was grabbed to a place in the picture."""


class _Panel:
    def __init__(self, lab: Lab, name: str, layers: list[str]) -> None:
        self.lab = lab
        self.layers = {
            layer: ColumnDataSource({"x": [], "y": []}, name=f"{name} {layer}") for layer in layers
        }
        ranges: dict[str, Any] = {"x_range": Range1d(), "y_range": Range1d()}
        title = Title(text_font_size="18px", text_color=_BEST)
        self.plot: Any = figure(name=name, title=title, tools=[], toolbar_location=None, **ranges)
        self.plot.update(sizing_mode="stretch_both", min_height=320, outline_line_color=None)
        self.plot.grid.grid_line_color = FAINT
        axis = self.plot.axis
        axis.axis_label_text_font_size, axis.major_label_text_font_size = "18px", "15px"
        axis.axis_label_text_font_style, axis.minor_tick_line_color = "normal", None
        axis.axis_line_color = axis.major_tick_line_color = MUTED

    def _put(self, layer: str, x: Any, y: Any) -> None:
        self.layers[layer].data = {"x": np.array(x, dtype=float), "y": np.array(y, dtype=float)}

    def _frame(self, window: Floats, x_label: str, y_label: str) -> None:
        """Fix the view to the corners in `window`."""
        self.window = window
        sides = ((self.plot.x_range, self.plot.xaxis), (self.plot.y_range, self.plot.yaxis))
        for (span, (axis,)), (start, end), text in zip(
            sides, window.T, (x_label, y_label), strict=True
        ):
            span.update(start=start, end=end)
            axis.axis_label = PlainText(text=text)  # A bare string could be read as mathematics.
            is_plain = 1e-3 < end - start < 1e9
            axis.formatter = NumeralTickFormatter(format="0,0.[00000]" if is_plain else "0.[00]e+0")

    def _legend(self) -> None:
        legend = self.plot.legend[0]
        legend.update(orientation="horizontal", label_text_font_size="15px", spacing=18)
        legend.update(border_line_color=None, margin=0, padding=2, location="top_right")
        self.plot.add_layout(legend, "above")


class DataPanel(_Panel):
    """The rows, the line with its two grips, and the errors between them."""

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab, "data", ["errors", "rows", "best", "line", "grips"])
        plot, layers, dots = self.plot, self.layers, dot_style(len(lab.x))
        plot.title.text = "The data: drag the line, its grips or a point"
        plot.multi_line("x", "y", source=layers["errors"], color=MUTED, width=2)
        size, alpha = 2 * dots["s"] ** 0.5, dots["alpha"]
        plot.scatter(source=layers["rows"], size=size, color=_ROWS, alpha=alpha, line_color=None)
        plot.line(source=layers["line"], color=_MOVING, width=4, legend_label="your line")
        plot.line(source=layers["best"], color=_BEST, width=2, dash="dashed", legend_label="best")
        grips = {"marker": "square", "size": 14, "fill_color": "white", "line_width": 3}
        plot.scatter(source=layers["grips"], line_color=_MOVING, **grips)
        self._legend()

    def frame(self) -> None:
        seen = np.column_stack((self.lab.x, self.lab.y))
        # The origin is where the line starts, so show it unless the rows are far from it.
        is_near = np.abs(seen).min(axis=0) <= 2 * np.ptp(seen, axis=0)
        seen = np.vstack((seen, np.where(is_near, 0.0, seen[0])))
        low, high = seen.min(axis=0), seen.max(axis=0)
        margin = np.where(high > low, high - low, 1.0) * np.array([[-0.04, -0.1], [0.1, 0.25]])
        self._frame(np.array([low, high]) + margin, self.lab.feature, self.lab.target)

    def draw_rows(self) -> None:
        self._put("rows", self.lab.x, self.lab.y)
        self._put("best", self.window[:, 0], _heights(self.lab.optimum, self.window[:, 0]))

    def draw_weights(self) -> None:
        lab, ends = self.lab, self.window[:, 0]
        self._put("line", ends, _heights(lab.coef, ends))
        self._put("grips", self._grips, _heights(lab.coef, self._grips))
        x, y = (lab.x, lab.y) if len(lab.x) <= MOST_RESIDUALS else (lab.x[:0], lab.y[:0])
        heights = np.column_stack((y, _heights(lab.coef, x)))
        self.layers["errors"].data = {"x": np.column_stack((x, x)).tolist(), "y": heights.tolist()}

    @property
    def _grips(self) -> Floats:
        shares = np.array([0.14, 0.975] if self.lab.intercept else [0.975])
        return self.window[0, 0] + shares * np.ptp(self.window[:, 0])

    def grab(self, x: float, y: float) -> Drag | None:
        """A grip, a row or the line, if one is under the pointer."""
        lab, pixels = self.lab, self._pixels() / np.ptp(self.window, axis=0)

        def nearest(xs: Floats, ys: Floats) -> int | None:
            gaps = np.hypot((xs - x) * pixels[0], (ys - y) * pixels[1])
            return int(gaps.argmin()) if gaps.min() <= _GRIP_PIXELS else None

        if (grip := nearest(self._grips, _heights(lab.coef, self._grips))) is not None:
            at, pivot = self._grips[grip], self._grips[grip - 1] if lab.intercept else 0.0
            return lambda _, to: lab.turn_line(pivot, at, to)
        along = x + np.linspace(-1, 1, 65) * _GRIP_PIXELS / pixels[0]
        is_on_line = nearest(along, _heights(lab.coef, along)) is not None
        row = nearest(lab.x, lab.y)
        # In a crowd some row is always near, and the line could never be picked up.
        if row is not None and not (is_on_line and len(lab.x) > MOST_RESIDUALS):
            return partial(lab.move_row, row)
        if is_on_line:
            return lab.shift_line if lab.intercept else partial(lab.turn_line, 0.0)
        return None

    def _pixels(self) -> Floats:
        try:
            return np.array([self.plot.inner_width, self.plot.inner_height])
        except UnsetValueError:  # The browser has not yet reported its layout.
            return np.array([600, 400])


class LossPanel(_Panel):
    """Contours over two weights or, without an intercept, the curve over one with its tangent."""

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab, "loss", ["contours", "curve", "tangent", "trail", "best", "dot"])
        plot, layers = self.plot, self.layers
        self.bands = ColumnDataSource({"xs": [], "ys": [], "color": []}, name="loss bands")
        plot.multi_polygons(source=self.bands, fill_color="color", line_color=None)
        plot.multi_line("x", "y", source=layers["contours"], color="white")
        plot.line(source=layers["curve"], color=_ROWS, width=4)
        plot.line(source=layers["tangent"], color=_MOVING, width=3, dash="dashed")
        plot.line(source=layers["trail"], color=_MOVING, width=2)
        plot.scatter(source=layers["trail"], color=_MOVING, size=6)
        dot = {"size": 18, "color": _MOVING, "line_color": "white", "line_width": 2}
        plot.scatter(source=layers["dot"], legend_label="your weights", **dot)
        plot.scatter(
            source=layers["best"], marker="star", size=17, color=_BEST, legend_label="best"
        )
        self._legend()

    @property
    def _bowl(self) -> Bowl:
        return Bowl(self.lab.landscape, self.lab.optimum, [0, 1])

    def frame(self) -> None:
        lab, slope = self.lab, "w1 (slope)"
        self.plot.title.text = f"The {lab.loss.name}: click to choose a start"
        if lab.intercept:
            paths = [np.zeros((1, 2)), lab.path[:1]]
            return self._frame(self._bowl.window(paths), "w0 (intercept)", slope)
        ends = lab.landscape.around(lab.path[0], 1)[[0, -1]]
        heights = np.array([-0.06, 1.02]) * (lab.landscape.curve(lab.coef, 1, ends).max() or 1.0)
        return self._frame(np.column_stack((ends, heights)), slope, lab.loss.name)

    @property
    def holds_all(self) -> bool:
        """Whether the start and the optimum are both in view."""
        places = self._places(np.array([self.lab.path[0], self.lab.optimum]))
        return bool(((self.window[0] <= places) & (places <= self.window[1])).all())

    def draw_rows(self) -> None:
        lab = self.lab
        self._put("best", *self._places(lab.optimum[None]).T)
        slopes = np.linspace(self.window[0, 0], self.window[1, 0], 241)
        if not lab.intercept:
            self.bands.data = {"xs": [], "ys": [], "color": []}
            self._put("contours", [], [])
            return self._put("curve", slopes, lab.landscape.curve(lab.coef, 1, slopes))
        mesh = self._bowl.covering(self.window)
        levels = mesh.levels
        bands: Any = contour_data(mesh.first, mesh.second, mesh.loss, levels)
        colors = list(interp_palette(SHADES, len(levels) - 1))
        self.bands.data = {"xs": bands.fill_data.xs, "ys": bands.fill_data.ys, "color": colors}
        self.layers["contours"].data = {"x": bands.line_data.xs, "y": bands.line_data.ys}
        return self._put("curve", [], [])

    def draw_weights(self) -> None:
        lab = self.lab
        places = self._places(np.concatenate((lab.path[:-1][:_LONGEST_TRAIL], lab.path[-1:])))
        self._put("trail", *within(places, self.window).T)
        self._put("dot", *places[-1:].T)
        tangent = lab.landscape.tangent(lab.coef, 1, self.window[:, 0])
        self._put("tangent", *(([], []) if lab.intercept else tangent[:2]))

    def _places(self, coefs: Floats) -> Floats:
        if self.lab.intercept:
            return coefs
        return np.column_stack((coefs[:, 1], self.lab.landscape.losses(coefs)))

    def grab(self, x: float, y: float) -> Drag:
        return lambda x, y: self.lab.start_at([x, y] if self.lab.intercept else [0.0, x])


def _heights(coef: Floats, x: Floats) -> Floats:
    return coef[0] + coef[1] * x
