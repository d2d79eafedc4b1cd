"""Fit a linear model and print its summary."""

from argparse import ArgumentParser, Namespace

from fitline.api.fitting import fit_source
from fitline.api.settings import Settings
from fitline.apps import arguments as shared
from fitline.errors import FitlineError
from fitline.present import summary, text

EXAMPLES = """\
  fitline fit houses.csv "price ~ size + rooms + city" --save model.json
  fitline fit houses.xlsx price --loss mae --explain
  fitline fit "sales-*.parquet" "log(units) ~ log(price)" --by store"""


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_data_and_formula(parser)
    shared.add_fit_settings(parser)
    parser.add_argument(
        "--by", action="append", metavar="COLUMN", help="one fit per group; may repeat"
    )
    parser.add_argument("--explain", action="store_true", help="also say what each term means")
    parser.add_argument("--save", metavar="FILE", help="save the model as JSON")
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    if arguments.by:
        if arguments.save or arguments.explain:
            raise FitlineError(
                "--by makes a table of many fits, so it cannot take --save or --explain."
            )
        from fitline.apps.commands import fit_by

        return fit_by.run(arguments)
    shared.refuse_overwriting(arguments.save, arguments.data)
    settings = Settings.of(**shared.fit_settings(arguments))
    model = fit_source(settings.open(arguments.formula, arguments.data), settings)
    if arguments.save:
        model.save(arguments.save)
    if arguments.json:
        meaning = {"meaning": model.explain()} if arguments.explain else {}
        return shared.print_json(summary.as_values(model.fitted) | meaning)
    print(model)
    if arguments.explain:
        print("\nMeaning\n" + text.bullets(model.explain()))
    return None
