"""`report`: one page that explains a model, to be sent on as it is."""

import os
from typing import Any

from fitline import atomic
from fitline.api.evaluation import Evaluation, evaluate_with
from fitline.api.fitting import fit_source
from fitline.api.model import Model
from fitline.api.settings import Settings
from fitline.apps import report_figures, report_page
from fitline.apps.arguments import refuse_overwriting
from fitline.errors import FitlineError, require, warn
from fitline.numeric.sampling import Sample
from fitline.sources.table import TableSource


def report(
    formula: Any, data: Any, path: str | os.PathLike[str], *, folds: Any = None, **settings: Any
) -> Model:
    """Fit a model, write a self-contained HTML page about it, and return it.

    Args:
        formula: As for `fit`. Or X.
        data: As for `fit`. Or y.
        path: The page's file.
        folds: As for `evaluate`. Ten shuffled folds by default.
        settings: Any keywords of `fit`.
    """
    require("matplotlib", "plot")
    if not isinstance(path, str | os.PathLike):
        raise FitlineError('The report needs a file name, as in report(formula, data, "a.html").')
    chosen = Settings.of(**settings)
    source = chosen.open(formula, data)
    if isinstance(source, TableSource):
        refuse_overwriting(os.path.expanduser(path), *map(str, source.rows.table.paths))
        data = source.rows if isinstance(formula, str) else data  # A pipe is opened only once.
    model = fit_source(source, chosen)
    sample = None if model.evidence else source.reduce(Sample.of)
    page = report_page.page(
        model, _validation(formula, data, chosen, folds), report_figures.Figures(model, sample)
    )
    with atomic.replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    warn(model.warnings)
    return model


def _validation(formula: Any, data: Any, settings: Settings, folds: Any) -> Evaluation | str:
    """Held-out errors, or why a model that could be fitted has none."""
    if folds is not None:
        return evaluate_with(formula, data, settings, folds)
    try:
        return evaluate_with(formula, data, settings)
    except FitlineError as error:
        return str(error)
