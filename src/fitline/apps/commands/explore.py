"""Drag a line and its rows, and watch the loss and gradient descent, in the browser."""

import threading
import webbrowser
from argparse import ArgumentParser, Namespace

from fitline.apps import arguments as shared
from fitline.errors import FitlineError, require

EXAMPLES = """\
  fitline explore
  fitline explore houses.csv "price ~ size" --loss mae"""

FOUR_POINTS = {"x": [1, 2, 3, 4], "y": [1, 2, 3, 4]}


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_data_and_formula(parser, optional=True)
    shared.add_loss(parser)
    parser.add_argument("--port", type=int, default=0, help="by default, any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")


def run(arguments: Namespace) -> None:
    require("bokeh", "explore")
    from fitline.apps.explorer.lab import Lab
    from fitline.apps.explorer.server import serve

    data, formula, reading = arguments.data, arguments.formula, shared.reading(arguments)
    if data is None:
        if reading is not None:
            raise FitlineError("The reading options need a file. Give DATA and FORMULA.")
        data, formula = FOUR_POINTS, "y ~ x"
    if formula is None:
        raise FitlineError('Give a formula after the data, such as "price ~ size".')
    if not 0 <= arguments.port < 2**16:
        raise FitlineError(f"A port is a number up to 65535, not {arguments.port}.")

    def announce(address: str) -> None:
        print(f"The explorer is at {address}\nPress Ctrl-C to stop it.", flush=True)
        if not arguments.no_browser:  # Some browsers return only once they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(Lab.open(formula, data, arguments.loss, reading), arguments.port, announce)
