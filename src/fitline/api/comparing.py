"""`compare`: several models of one target, side by side."""

from dataclasses import dataclass

from fitline.api.model import Model
from fitline.errors import FitlineError
from fitline.inference.comparison import Candidate, candidates
from fitline.present import text

_HEADER = ("model", "weights", "R²", "AIC", "BIC", "F", "p")


@dataclass(frozen=True, repr=False)
class Comparison:
    models: tuple[Candidate, ...]
    notes: tuple[str, ...]

    def _rows(self) -> list[list[str]]:
        return [
            [
                model.formula,
                f"{model.weights:,}",
                f"{model.r_squared:.4f}",
                f"{model.aic:,.1f}",
                f"{model.bic:,.1f}",
                text.number(model.test.statistic, 4) if model.test else "-",
                text.p_value(model.test.p_value) if model.test else "-",
            ]
            for model in self.models
        ]

    def __repr__(self) -> str:
        return f"{text.table(_HEADER, self._rows())}\n\n{text.bullets(self.notes)}"

    def _repr_html_(self) -> str:
        return text.html_table(_HEADER, self._rows()) + text.html_list(self.notes)


def compare(*models: Model) -> Comparison:
    """AIC and BIC of least-squares fits to the same rows, and an F test of each against the last.

    A test needs one model's columns to include the other's, and uses the larger one's errors.
    """
    if len(models) < 2 or not all(isinstance(model, Model) for model in models):
        raise FitlineError("Give two or more fitted models, as in compare(small, large).")
    fits = [model.fitted for model in models]
    found = candidates(fits)
    notes = ["Lower AIC and BIC are better. F tests each model against the one above it."]
    if not all(model.test for model in found[1:]):
        notes.append("F is left out where neither model adds testable columns to the other's.")
    if fits[0].weights is not None and not fits[0].counts:
        notes.append("AIC and BIC leave out a constant that depends only on the row weights.")
    return Comparison(tuple(found), tuple(notes))
