"""The report's figures, as pictures inside the page, from which no row can be read back."""

import base64
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any

from fitline.api.model import Model
from fitline.errors import FitlineError
from fitline.numeric.sampling import Sample
from fitline.plot import canvas, diagnostics
from fitline.present.curves import curves
from fitline.present.text import number

_WIDTH, _HEIGHT = 4.6, 3.3  # Inches: legible both on a phone and two abreast.
_MARGINS = (0.95, 0.55, 0.2, 0.28)  # Left, bottom, right, top. A layout engine would draw twice.
_LINE_HEIGHT = 0.16
_DOTS_PER_INCH = 170
_MOST_EFFECTS = 4


@dataclass(frozen=True)
class Figures:
    model: Model
    sample: Sample | None
    """Where the model keeps no rows of its own."""

    def weights(self) -> Iterator[str]:
        if self.model.fitted.plan.width:
            yield _figure(
                partial(diagnostics.coefficients, self.model),
                "The weights, with their 95% intervals where the fit has them. A number column's "
                "is for a rise of one standard deviation, given beside its name.",
            )

    def effects(self, ranking: list[str]) -> Iterator[str]:
        """The curves of the number columns, in the order of their terms in `ranking`."""
        fitted = self.model.fitted
        spans = dict(zip(fitted.plan.formula.term_names, fitted.plan.spans, strict=True))
        curve_of = curves(fitted)
        ranked = [curve_of[at].column for name in ranking for at in spans[name] if at in curve_of]
        for column in list(dict.fromkeys(ranked))[:_MOST_EFFECTS]:
            yield _figure(
                partial(diagnostics.effects, self.model, self.sample, term=column),
                f"The fit along {column}, with the other columns held still. "
                "Each dot adds one row's error to it.",
            )

    def errors(self) -> Iterator[str]:
        captions = {
            diagnostics.predicted_vs_actual: "Exact predictions would lie on the line.",
            diagnostics.residuals: "A bend or a fan is a pattern that the fit misses.",
            diagnostics.qq: "Normal errors would lie on the line. Steeper ends are heavy tails.",
            diagnostics.leverage: "Past a dashed curve, one row moves the fit by a standard error.",
        }
        for draw, caption in captions.items():
            yield _figure(partial(draw, self.model, self.sample), caption)


def _figure(draw: Callable[..., Any], caption: str) -> str:
    """Nothing, where this model has no such figure."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(_WIDTH, _HEIGHT), dpi=_DOTS_PER_INCH)
    surface = FigureCanvasAgg(figure)
    ax = canvas.tidy(figure.add_subplot())
    ax.locator_params(nbins=5)
    try:
        draw(ax=ax)
    except FitlineError:
        return ""
    _arrange(figure, ax)
    picture = io.BytesIO()
    surface.print_png(picture, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    source = base64.b64encode(picture.getvalue()).decode()
    return (
        f'<figure><img alt="{escape(caption)}" src="data:image/png;base64,{source}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def _arrange(figure: Any, ax: Any) -> None:
    """Numbers as the page writes them, and room for a column of names."""
    from matplotlib.ticker import FixedLocator, ScalarFormatter

    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        is_plain = high - low >= 1e4 and max(-low, high) < 1e7
        if is_plain and isinstance(axis.get_major_formatter(), ScalarFormatter):
            axis.set_major_formatter(lambda value, _: number(value, 8))
    (left, bottom, right, top), height = _MARGINS, _HEIGHT
    ax.tick_params(labelsize="small")
    if isinstance(ax.yaxis.get_major_locator(), FixedLocator) and (names := ax.get_yticklabels()):
        left = 0.2 + max(name.get_window_extent().width for name in names) / _DOTS_PER_INCH
        left, height = min(left, _WIDTH - 1.5), bottom + top + 0.5 + _LINE_HEIGHT * len(names)
        ax.locator_params(axis="x", nbins=3)
    figure.set_figheight(height)
    figure.subplots_adjust(left / _WIDTH, bottom / height, 1 - right / _WIDTH, 1 - top / height)
