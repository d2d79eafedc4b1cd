"""Notes on what a fit could not determine."""

from fitline.errors import counted, listed
from fitline.inference.fitted import Fitted
from fitline.numeric.losses import Squared

_MOST_NAMED = 20


def warnings(fitted: Fitted) -> list[str]:
    solution = fitted.solution
    notes = []
    if solution.dropped:
        names = fitted.plan.augmented_names
        dropped = list(solution.dropped.items())
        notes += [_dependency(column, causes, names) for column, causes in dropped[:_MOST_NAMED]]
        if rest := [f"'{names[column]}'" for column, _ in dropped[_MOST_NAMED:]]:
            notes.append(f"Also dropped {listed(rest)}, which earlier columns determine.")
    if solution.basis is not None and fitted.degrees_of_freedom <= 0:
        weights = fitted.plan.width + fitted.plan.formula.intercept
        uniqueness = " and not unique" if weights > fitted.n_rows else ""
        notes.append(
            f"With {counted(weights, 'weight')} for {counted(fitted.n_rows, 'row')}, the fit is "
            f"exact{uniqueness}, and has no standard errors or intervals."
        )
    elif solution.total_norm == 0:
        notes.append(f"'{fitted.plan.formula.target.name}' is constant, so R² is not defined.")
    return notes


def remarks(fitted: Fitted) -> list[str]:
    solution = fitted.solution
    notes = []
    if solution.residual_norm == 0 < solution.total_norm and fitted.degrees_of_freedom > 0:
        notes.append("The fit is perfect: standard errors are zero, and t and p are not defined.")
    if not fitted.plan.formula.intercept and isinstance(fitted.loss, Squared):
        notes.append(
            "With no intercept, R² is uncentred: it compares the fit with zero, not the mean."
        )
    return notes


def _dependency(column: int, causes: tuple[int, ...], names: list[str]) -> str:
    if not causes:
        reason = "it is zero on every row"
    elif causes == (0,):
        reason = "it is constant"
    else:
        others = ["the intercept" if cause == 0 else f"'{names[cause]}'" for cause in causes]
        reason = f"it is a {'combination' if len(causes) > 1 else 'multiple'} of {listed(others)}"
    return f"Dropped '{names[column]}': {reason}."
