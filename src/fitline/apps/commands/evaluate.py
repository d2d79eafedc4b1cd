"""Measure a model's error on held-out rows."""

from argparse import ArgumentParser, Namespace

from fitline.api.evaluation import evaluate_with
from fitline.api.settings import Settings
from fitline.apps import arguments as shared
from fitline.present import evaluation

EXAMPLES = """\
  fitline evaluate houses.csv "price ~ size + rooms + city"
  fitline evaluate houses.csv "log(price) ~ ." --folds leave-one-out
  fitline evaluate sales.parquet units --folds time-order:5:date"""


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_data_and_formula(parser)
    parser.add_argument(
        "--folds",
        default="10",
        help="a number (10), a column of fold labels, leave-one-out or time-order[:N[:COLUMN]]",
    )
    parser.add_argument("--seed", type=int, default=0, help="chooses the shuffle")
    shared.add_fit_settings(parser)
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    folds = int(arguments.folds) if arguments.folds.isdecimal() else arguments.folds
    settings = Settings.of(**shared.fit_settings(arguments))
    found = evaluate_with(arguments.formula, arguments.data, settings, folds, arguments.seed)
    if arguments.json:
        shared.print_json(evaluation.as_values(found))
    else:
        print(found)
