"""What `fitline loss` and `fitline descend` share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

from fitline.apps import arguments as shared
from fitline.errors import FitlineError
from fitline.present.worksheet import Worksheet


def add_common(parser: ArgumentParser) -> None:
    shared.add_data_and_formula(parser)
    shared.add_loss(parser)
    parser.add_argument("--missing", choices=("drop", "fill", "error"), help="what to do with gaps")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write the whole table as .csv, .md or .tex"
    )
    shared.add_json(parser)


def settings(arguments: Namespace) -> dict[str, Any]:
    reading = shared.reading(arguments)
    return {"loss": arguments.loss, "missing": arguments.missing, "reading": reading}


def weights(words: str) -> list[float]:
    try:
        return [float(word) for word in words.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"give numbers with commas, as in 0,0.5, not {words!r}") from None


def check_output(arguments: Namespace) -> None:
    shared.refuse_overwriting(arguments.output, arguments.data)
    if arguments.json and arguments.output == "-":
        raise FitlineError("--json and -o - would both print. Choose one.")


def show(arguments: Namespace, sheet: Worksheet, as_values: Callable[[], Any]) -> None:
    if arguments.output:
        sheet.save(arguments.output)
    if arguments.json:
        shared.print_json(as_values())
    elif not arguments.output:
        print(sheet)
