"""`fitline fit --by`: one fit per group, as a table or as JSON."""

from argparse import Namespace
from collections.abc import Iterator

import polars as pl

from fitline.api.groups import fit_each
from fitline.api.settings import Settings
from fitline.apps import arguments as shared
from fitline.present import text
from fitline.present.group_table import COLUMNS


def run(arguments: Namespace) -> None:
    settings = Settings.of(**shared.fit_settings(arguments))
    fits = fit_each(arguments.formula, arguments.data, arguments.by, settings)
    notes, by = [*fits.warnings, *fits.notes], fits.table.columns[: -len(COLUMNS)]
    if arguments.json:
        return shared.print_json({"by": by, "notes": notes, "terms": fits.table.to_dicts()})
    print(text.table([*by, "term", "coef", "std err"], _lines(fits.table), left=len(by) + 1))
    noted = fits.table.drop_nulls("note").select(*by, "note").unique(maintain_order=True)
    notes += [f"{', '.join(map(str, key))}: {note}" for *key, note in noted.iter_rows()]
    if notes:
        print("\nNotes\n" + text.bullets(notes))
    return None


def _lines(table: pl.DataFrame) -> Iterator[list[str]]:
    """Every line names its group, so that `grep` and `sort` work."""
    for *key, term, coef, std_err, _ in table.iter_rows():
        yield [*map(str, key), term, text.number(coef), text.number(std_err)]
