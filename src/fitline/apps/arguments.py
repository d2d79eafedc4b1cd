"""Arguments and output that several commands share."""

import json
import math
import os
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from fitline.api.settings import Counts
from fitline.errors import FitlineError
from fitline.tables import Reading


def add_data_and_formula(parser: ArgumentParser, optional: bool = False) -> None:
    count = "?" if optional else None
    parser.add_argument(
        "data", nargs=count, metavar="DATA", help="a file, a quoted glob, or - for standard input"
    )
    parser.add_argument(
        "formula", nargs=count, metavar="FORMULA", help='such as "price ~ size + city"'
    )
    add_reading(parser)


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading (found from the file unless given)")
    group.add_argument("--encoding", help="such as utf-8, cp1252 or cp949")
    group.add_argument("--separator", help="the character between cells")
    group.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,"
    )
    group.add_argument("--no-header", action="store_true", help="the first row is data")
    group.add_argument("--sheet", help="a workbook's sheet")


def reading(arguments: Namespace) -> Reading | None:
    header = False if arguments.no_header else None
    given = Reading(
        arguments.encoding, arguments.separator, arguments.decimal, header, arguments.sheet
    )
    return None if given == Reading() else given


def add_loss(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--loss", default="mse", help="mse (the default), mae, quantile:0.9 or huber"
    )


def add_scheduler(parser: ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="read the files on a Dask cluster")


def add_fit_settings(parser: ArgumentParser) -> None:
    add_loss(parser)
    parser.add_argument("--solver", default="exact", choices=("exact", "gd"))
    parser.add_argument("--errors", help="classical, hc0 to hc3, cluster:COLUMN or newey-west:LAGS")
    weights = parser.add_mutually_exclusive_group()
    weights.add_argument(
        "--weights", metavar="COLUMN", help="row weights that give each row's precision"
    )
    weights.add_argument("--counts", metavar="COLUMN", help="row weights that count repeats")
    parser.add_argument(
        "--penalty", help="ridge, lasso or elasticnet; lasso:0.1 fixes its strength"
    )
    parser.add_argument("--missing", choices=("drop", "fill", "error"), help="what to do with gaps")
    add_scheduler(parser)


def fit_settings(arguments: Namespace) -> dict[str, Any]:
    """The keywords for `fit`."""
    return {
        **{
            name: getattr(arguments, name)
            for name in ("loss", "solver", "errors", "penalty", "missing")
        },
        "weights": Counts(arguments.counts) if arguments.counts else arguments.weights,
        "reading": reading(arguments),
        "client": arguments.scheduler,
    }


def refuse_overwriting(output: str | None, *inputs: str | None) -> None:
    for given in filter(None, inputs):
        if (
            output
            and os.path.exists(output)
            and os.path.exists(given)
            and os.path.samefile(output, given)
        ):
            raise FitlineError(f"{output} is an input, and would be lost. Choose another name.")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, at full precision")


def print_json(values: Any) -> None:
    print(json.dumps(_plain(values), ensure_ascii=False, default=str))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
