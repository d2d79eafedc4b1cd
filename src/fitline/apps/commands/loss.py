"""Work out the loss at given weights, row by row. Several candidates are ranked."""

from argparse import ArgumentParser, Namespace
from typing import Any

from fitline.api import lessons
from fitline.apps import lesson_arguments
from fitline.present.loss_tables import LossTable

EXAMPLES = """\
  fitline loss points.csv "y ~ 0 + x" --at 0.5
  fitline loss houses.csv "price ~ size" --loss mae --at 0,100 --at 20000,110
  fitline loss points.csv "y ~ x" --at 0,0.5 -o worksheet.tex"""


def add_arguments(parser: ArgumentParser) -> None:
    lesson_arguments.add_common(parser)
    parser.add_argument(
        "--at",
        action="append",
        required=True,
        type=lesson_arguments.weights,
        metavar="W0,W1",
        help="weights, the intercept first; may repeat",
    )


def run(arguments: Namespace) -> None:
    lesson_arguments.check_output(arguments)
    given, settings = (arguments.formula, arguments.data), lesson_arguments.settings(arguments)
    if len(arguments.at) == 1:
        table = lessons.loss_table(*given, arguments.at[0], **settings)
        return lesson_arguments.show(arguments, table, lambda: _as_values(table))
    ranking = lessons.rank_weights(*given, arguments.at, **settings)
    if not (arguments.json or arguments.output):
        for number, table in enumerate(ranking.tables, start=1):
            print(f"Candidate {number}\n{table}\n")
    return lesson_arguments.show(
        arguments,
        ranking,
        lambda: {
            "candidates": list(map(_as_values, ranking.tables)),
            "optimum": _as_values(ranking.optimum),
            "ranking": ranking.rows["candidate"].to_list(),
        },
    )


def _as_values(table: LossTable) -> dict[str, Any]:
    values = {name: getattr(table, name) for name in ("names", "coef", "total", "loss", "gradient")}
    return values | {"rows": table.rows.to_dicts()}
