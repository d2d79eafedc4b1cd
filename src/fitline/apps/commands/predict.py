"""Predict from a saved model: one row given as name=value, or every row of a file."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import polars as pl

from fitline.api import predicting
from fitline.api.model import Model, load
from fitline.apps import arguments as shared
from fitline.errors import FitlineError, warn
from fitline.inference.ranges import Interval
from fitline.present import prediction
from fitline.sources.opening import open_rows

EXAMPLES = """\
  fitline predict model.json size=1202 rooms=3 city=Seoul
  fitline predict model.json new_houses.csv -o prices.xlsx"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `fitline fit --save`")
    parser.add_argument("rows", nargs="+", metavar="DATA | name=value")
    parser.add_argument("-o", "--output", metavar="FILE", help="a .csv, .parquet or .xlsx file")
    parser.add_argument("--level", type=float, default=0.95, help="of the range (default 0.95)")
    parser.add_argument("--kind", default="observation", choices=("observation", "mean"))
    parser.add_argument(
        "--method", choices=("classical",), help="the textbook range, whatever the spread"
    )
    shared.add_scheduler(parser)
    shared.add_json(parser)
    shared.add_reading(parser)


def run(arguments: Namespace) -> None:
    model, data = load(arguments.model), _data(arguments.rows)
    interval = Interval(arguments.level, arguments.kind, arguments.method)
    reading = shared.reading(arguments)
    shared.refuse_overwriting(arguments.output, arguments.model)
    if arguments.json and (arguments.output or arguments.scheduler):
        raise FitlineError("--json prints the predictions, so it cannot go with -o or --scheduler.")
    if arguments.json:
        rows = open_rows(data, reading)
        predicting.write_predictions(model.fitted, rows, interval, _print_json, rewritable=False)
    elif isinstance(data, dict) and not (arguments.output or arguments.scheduler):
        _print_one(model, data, interval, arguments)
    else:
        output = arguments.output or "-"
        model.write_predictions(
            data, output, **vars(interval), reading=reading, client=arguments.scheduler
        )
        warn(prediction.remarks(model.fitted, interval))


def _data(words: list[str]) -> str | dict[str, str]:
    first = words[0]
    if len(words) == 1 and ("=" not in first or "*" in first or os.path.exists(first)):
        return first
    row: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise FitlineError(
                f"'{word}' is not name=value. Give one file (quote a glob), or a value for each "
                'column; quote a name that has spaces: "lot area=9000".'
            )
        if name in row:
            raise FitlineError(f"'{name}' is given twice.")
        row[name] = value
    return row


def _print_one(model: Model, row: dict[str, str], interval: Interval, arguments: Namespace) -> None:
    rows = open_rows(row, shared.reading(arguments))

    def show(frames: Iterator[pl.DataFrame]) -> None:
        value, lower, upper, note = next(frames).row(0)[-4:]
        if value is None:
            raise FitlineError(note)
        print(prediction.as_text(model.fitted, interval, value, lower, upper, note))

    predicting.write_predictions(model.fitted, rows, interval, show)


def _print_json(frames: Iterator[pl.DataFrame]) -> None:
    opening = "["
    for frame in frames:
        if frame.height:
            print(opening + frame.write_json()[1:-1], end="")
            opening = ","
    print("[]" if opening == "[" else "]")
