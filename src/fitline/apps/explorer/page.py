"""One visitor's page: the controls, and what each of them does to the lab."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from bokeh import events
from bokeh.document import Document
from bokeh.layouts import column, row
from bokeh.models.widgets.buttons import Button
from bokeh.models.widgets.groups import CheckboxGroup, RadioButtonGroup
from bokeh.models.widgets.inputs import NumericInput
from bokeh.models.widgets.markups import Div
from bokeh.models.widgets.sliders import Slider

from fitline.apps.explorer import readouts
from fitline.apps.explorer.lab import Lab
from fitline.apps.explorer.panels import DataPanel, Drag, LossPanel
from fitline.errors import FitlineError

_STEP_MS, _DRAG_MS = 250, 15
_SLOWEST, _FASTEST = -3.0, 0.5  # The slider's ends, in powers of ten from the lab's usual rate.
_CONTROL_CSS = ":host { --font-size: 16px; font-size: 16px } .bk-btn, .bk-input { font-size: 16px }"
_LIMIT_AT = f"{_SLOWEST / (_SLOWEST - _FASTEST):.1%}"
_LIMIT_CSS = f""".noUi-target {{
    background: linear-gradient(to right, #A9CFE8 {_LIMIT_AT}, #D55E00 {_LIMIT_AT}) }}
    .noUi-connect {{ opacity: 0 }}"""
_TEMPLATE: Any = """{% block postamble %}<link rel="icon" href="data:,">
<style>html, body { height: 100%; margin: 0 }</style>{% endblock %}"""


class Page:
    def __init__(self, lab: Lab, document: Document) -> None:
        self.lab, self.document = lab, document
        self.data, self.loss = DataPanel(lab), LossPanel(lab)
        self._drag: Drag | None = None
        self._pointer: tuple[float, float] | None = None
        self._playing: Any = None
        self._drawn: object = None
        self._is_drawing = False
        self.texts = {name: _text(name) for name in ("headline", "rows", "weights")}
        for panel in (self.data, self.loss):
            panel.plot.on_event(events.PanStart, partial(self._grab, panel))
            panel.plot.on_event(events.Pan, self._move)
            panel.plot.on_event(events.PanEnd, self._release)
        self.loss.plot.on_event(events.Tap, self._click)
        wide: dict[str, Any] = {"sizing_mode": "stretch_width", "spacing": 32}
        root = column(
            self.texts["headline"],
            row(
                *self._controls(),
                sizing_mode="stretch_width",
                spacing=4,
                styles={"flex-wrap": "wrap"},
            ),
            row(self.data.plot, self.loss.plot, sizing_mode="stretch_both", spacing=32),
            row(self.texts["rows"], self.texts["weights"], **wide),
            sizing_mode="stretch_both",
            styles={"padding": "10px 24px"},
            spacing=6,
        )
        self.draw(reframe=True)
        document.title, document.template = "fitline explorer", _TEMPLATE
        document.add_root(root)

    def _controls(self) -> list[Any]:
        lab = self.lab
        look: dict[str, Any] = {"align": "end", "stylesheets": [_CONTROL_CSS]}
        names = [loss.name for loss in lab.losses]
        self.choice = RadioButtonGroup(labels=names, name="choice", **look)
        self.options = CheckboxGroup(labels=["intercept", "scale the feature"], **look)
        self.rate = NumericInput(mode="float", title="rate", width=110, **look)
        self.slider = Slider(start=_SLOWEST, end=_FASTEST, value=0, step=0.01, **look)
        self.slider.update(show_value=False, tooltips=False, width=260, margin=(5, 16, 12, 16))
        self._on(self.choice, "active", lambda at: lab.choose(loss=lab.losses[at]), reframe=True)
        self._on(self.options, "active", lambda on: lab.choose(None, 0 in on, 1 in on), True)
        self._on(self.rate, "value", lab.set_rate)
        self._on(self.slider, "value", lambda at: lab.set_rate(_rounded(lab.usual_rate * 10**at)))
        self.play = Button(label="Play", button_type="primary", width=80, **look)
        self.play.on_click(self._play_or_pause)
        step, back, reset = (Button(label=t, **look) for t in ("Step", "Rewind", "Reset"))
        step.on_click(lambda: self._do(lab.step))
        back.on_click(lambda: self._do(lambda: lab.start_at(lab.path[0])))
        reset.on_click(lambda: self._do(lab.reset, reframe=True))
        settings = [self.choice, self.options, self.rate, self.slider]
        return [*settings, step, self.play, back, reset]

    def _on(
        self, widget: Any, name: str, act: Callable[[Any], None], reframe: bool = False
    ) -> None:
        def changed(attr: str, old: Any, new: Any) -> None:
            if not self._is_drawing:
                self._do(partial(act, new), reframe)

        widget.on_change(name, changed)

    def _do(self, action: Callable[[], None], reframe: bool = False) -> None:
        try:
            action()
            self.draw(reframe)
        except FitlineError as error:
            self._pause()
            self.texts["weights"].text = readouts.problem(str(error))

    def draw(self, reframe: bool = False) -> None:
        """Bring the page up to date, redrawing the contours only if the rows or loss changed."""
        lab = self.lab
        for panel in (self.data, self.loss):
            if reframe:
                panel.frame()
            if reframe or self._drawn is not lab.landscape:
                panel.draw_rows()
            panel.draw_weights()
        self._drawn = lab.landscape
        for name, html in readouts.of(lab).items():
            self.texts[name].text = html
        if lab.ending:
            self._pause()
        self._is_drawing = True
        try:
            self._draw_controls()
        finally:
            self._is_drawing = False

    def _draw_controls(self) -> None:
        lab = self.lab
        self.choice.active, self.rate.value = lab.losses.index(lab.loss), lab.rate
        self.options.active = [at for at, on in enumerate((lab.intercept, lab.scale)) if on]
        at = min(max(math.log10(lab.rate / lab.usual_rate), _SLOWEST), _FASTEST)
        if abs(at - self.slider.value) > 0.03:  # Or rounding would tug at a slider in motion.
            self.slider.value = at
        self.slider.title = readouts.rate_limit(lab)
        self.slider.stylesheets = [_CONTROL_CSS + _LIMIT_CSS * (lab.stable_rate is not None)]

    def _grab(self, panel: DataPanel | LossPanel, event: Any) -> None:
        self._pause()
        self._drag = None if None in (event.x, event.y) else panel.grab(event.x, event.y)

    def _move(self, event: Any) -> None:
        """Moves may come faster than redraws, so only the latest is kept."""
        if self._drag is None or None in (event.x, event.y):
            return
        if self._pointer is None:
            self.document.add_timeout_callback(self._follow, _DRAG_MS)
        self._pointer = (event.x, event.y)

    def _follow(self) -> None:
        pointer, self._pointer = self._pointer, None
        if self._drag is not None and pointer is not None:
            self._do(partial(self._drag, *pointer))

    def _release(self, event: Any) -> None:
        self._move(event)
        self._follow()
        self._drag = None
        if not self.loss.holds_all:
            self.loss.frame()
            self.loss.draw_rows()
            self.loss.draw_weights()

    def _click(self, event: Any) -> None:
        self._grab(self.loss, event)
        self._release(event)

    def _play_or_pause(self) -> None:
        if self._playing is not None:
            return self._pause()
        step = partial(self._do, self.lab.step)
        self._playing, self.play.label = (
            self.document.add_periodic_callback(step, _STEP_MS),
            "Pause",
        )
        return None

    def _pause(self) -> None:
        if self._playing is not None:
            self.document.remove_periodic_callback(self._playing)
            self._playing, self.play.label = None, "Play"


def _text(name: str) -> Div:
    look: dict[str, Any] = {"sizing_mode": "stretch_width", "stylesheets": [readouts.CSS]}
    return Div(name=name, css_classes=[name], disable_math=True, **look)


def _rounded(rate: float) -> float:
    return float(f"{rate:.2g}")
