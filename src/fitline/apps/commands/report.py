"""Fit a linear model and write one self-contained HTML page that explains it."""

from argparse import ArgumentParser, Namespace

from fitline.apps import arguments as shared
from fitline.apps.report import report

EXAMPLES = """\
  fitline report houses.csv "price ~ size + rooms + city" -o report.html
  fitline report houses.csv "log(price) ~ ." --errors hc3 -o report.html"""


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_data_and_formula(parser)
    shared.add_fit_settings(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the page to write")


def run(arguments: Namespace) -> None:
    report(arguments.formula, arguments.data, arguments.output, **shared.fit_settings(arguments))
