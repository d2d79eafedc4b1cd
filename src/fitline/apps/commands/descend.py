"""Show the steps of gradient descent: the textbook's with --rate, or else self-tuning."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import Any

import fitline
from fitline.api import lessons
from fitline.api.fitting import fit_source
from fitline.api.model import Model
from fitline.api.settings import Settings
from fitline.apps import arguments as shared
from fitline.apps import lesson_arguments
from fitline.errors import warn
from fitline.solvers.descent.settings import GradientDescent
from fitline.sources.opening import open_rows

EXAMPLES = """\
  fitline descend points.csv "y ~ x" --rate 0.05 --steps 3
  fitline descend houses.csv "price ~ size" --rate 0.1 --scale --animate descent.gif
  fitline descend houses.csv "price ~ size + rooms" --loss mae -o steps.csv"""


def add_arguments(parser: ArgumentParser) -> None:
    lesson_arguments.add_common(parser)
    add = parser.add_argument_group("descent").add_argument
    add("--rate", type=float, help="a fixed rate")
    add("--start", type=_start, metavar="W0,W1", help="weights, the intercept first; or random")
    add("--steps", type=int, metavar="N", help="the most steps to take")
    add("--scale", action="store_true", default=None, help="centre and scale the columns")
    add("--batch", type=int, metavar="ROWS", help="mini-batches; a step is then a whole sweep")
    add("--momentum", type=float, help="the share of each move that is added to the next")
    add("--decay", type=float, help="after t steps the rate is RATE / (1 + DECAY * t)")
    add("--line-search", action="store_true", help="take the best rate at each step")
    add("--tolerance", type=float, help="stop at this gradient, on scaled columns")
    add("--seed", type=int, help="for a random start and the order of mini-batches")
    parser.add_argument("--animate", metavar="FILE", help="draw the descent as .gif or .html")


def run(arguments: Namespace) -> None:
    lesson_arguments.check_output(arguments)
    shared.refuse_overwriting(arguments.animate, arguments.data)
    given = {field.name: getattr(arguments, field.name) for field in fields(GradientDescent)}
    descent = GradientDescent(**{name: value for name, value in given.items() if value is not None})
    settings = Settings.of(solver=descent, **lesson_arguments.settings(arguments))
    rows = open_rows(arguments.data, settings.reading)  # Once, as standard input is read once.
    model = fit_source(settings.open(arguments.formula, rows), settings)
    if arguments.output:
        warn(model.warnings)
    lesson_arguments.show(arguments, lessons.step_table(model), lambda: _as_values(model))
    if arguments.animate:
        fitline.plot.animate_descent(model, rows, arguments.animate)


def _start(words: str) -> list[float] | str:
    return words if words == "random" else lesson_arguments.weights(words)


def _as_values(model: Model) -> dict[str, Any]:
    return {"names": model.names, **vars(model.history), "notes": model.notes}
