"""One update of the explorer: the fit, the contours, the tables and the message to the browser."""

from functools import cache, partial

import numpy as np

from benchmarks.harness import Case


@cache
def _page(rows, loss):
    from bokeh.document import Document

    from fitline.apps.explorer.lab import Lab
    from fitline.apps.explorer.page import Page

    random = np.random.default_rng(0)
    size = random.lognormal(7.3, 0.3, rows)
    data = {"size": size, "price": 110 * size * random.lognormal(0, 0.3, rows)}
    page, changes = Page(Lab.open("price ~ size", data, loss), Document()), []
    page.document.on_change(lambda event: changes.append(event))
    return page, changes, random


def _drag_point(lab, random):
    lab.move_row(0, 3000.0, random.uniform(1e5, 6e5))


def _drag_line(lab, random):
    lab.shift_line(1500.0, random.uniform(1e5, 3e5))


def _first_step(lab, random):
    """The slowest step, on which the solver runs ahead."""
    lab.start_at([0.0, random.uniform(0, 50)])
    lab.step()


def _update(rows, loss, action):
    from bokeh.protocol import Protocol

    page, changes, random = _page(rows, loss)
    action(page.lab, random)
    page.draw()
    assert Protocol().create("PATCH-DOC", changes).content_json
    changes.clear()


def cases():
    yield Case("drag a point, 4 rows", None, partial(_update, 4, "mse", _drag_point))
    actions = {"drag a point": _drag_point, "drag the line": _drag_line, "step": _first_step}
    for loss in ("mse", "mae", "huber"):
        for name, action in actions.items():
            yield Case(f"{name}, {loss}, 3,000 rows", None, partial(_update, 3000, loss, action))
