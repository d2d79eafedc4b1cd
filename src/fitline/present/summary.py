"""A model's summary, as text, as HTML and as plain values."""

import math
from html import escape
from typing import Any

import numpy as np

from fitline.errors import counted
from fitline.inference.fitted import Fitted
from fitline.inference.wald import overall_f
from fitline.numeric.losses import Squared
from fitline.present import text
from fitline.present.text import number

_EQUATION_TERMS = 8


def heading(fitted: Fitted) -> str:
    features = counted(len(fitted.plan.formula.features), "feature")
    dropped = f" ({fitted.rows_dropped:,} dropped)" if fitted.rows_dropped else ""
    sentence = (
        f"Fitted by {fitted.method} to {counted(fitted.n_rows, 'row')}{dropped} and {features}"
    )
    if fitted.weights is not None:
        sentence += ", with counts" if fitted.counts else ", with row weights"
    if not isinstance(fitted.loss, Squared):
        sentence += f". It estimates {fitted.loss.estimates} of {fitted.plan.formula.target.name}"
    return sentence + "."


def equation(fitted: Fitted) -> list[str]:
    """The fitted equation, in the pieces between which a line may break."""
    plan = fitted.plan
    terms = [
        (coef, "" if at == 0 else f"·{plan.augmented_names[at]}")
        for at, coef in enumerate(fitted.coef)
        if not math.isnan(coef) and (coef != 0 or (at == 0 and plan.formula.intercept))
    ]
    pieces = [f"{plan.formula.target.name} ="]
    for at, (coef, name) in enumerate(terms[:_EQUATION_TERMS]):
        sign = ("- " if coef < 0 else "+ ") if at else ("-" if coef < 0 else "")
        pieces.append(f"{sign}{number(abs(coef))}{name}")
    if len(terms) > _EQUATION_TERMS:
        pieces.append(f"+ {len(terms) - _EQUATION_TERMS:,} more")
    return pieces if terms else [*pieces, "0"]


def term_table(fitted: Fitted) -> tuple[list[str], list[list[str]]]:
    columns = {"coef": ["dropped" if math.isnan(coef) else number(coef) for coef in fitted.coef]}
    if np.isfinite(fitted.std_err).any():
        lower, upper = fitted.interval()
        columns |= {
            "std err": [number(error, 4) for error in fitted.std_err],
            "t": [number(t, 3) if not abs(t) < 1000 else f"{t:.2f}" for t in fitted.t_value],
            "p": [text.p_value(p) for p in fitted.p_value],
            "95% from": [number(end, 4) for end in lower],
            "to": [number(end, 4) for end in upper],
        }
    rows = [list(row) for row in zip(fitted.plan.augmented_names, *columns.values(), strict=True)]
    return ["term", *columns], rows[fitted.plan.shown]


def measures(fitted: Fitted) -> list[str]:
    is_squared, covariance = isinstance(fitted.loss, Squared), fitted.covariance
    found = [] if is_squared else [f"{fitted.loss.name} {number(fitted.solution.train_loss)}"]
    label = "R²" if fitted.plan.formula.intercept else "uncentred R²"
    found.append(f"{label} {number(round(fitted.r_squared, 4), 4)}")
    if is_squared and covariance is not None:
        found.append(f"adjusted R² {number(round(fitted.adjusted_r_squared, 4), 4)}")
    found.append(f"RMSE {number(fitted.rmse)}")
    if is_squared and covariance is not None:
        found.append(f"residual SD {number(fitted.residual_sd)}")
    if (test := overall_f(fitted)) is not None:
        found.append(str(test))
    if covariance is not None and covariance.kind != "classical":
        found.append(f"standard errors: {covariance.kind}")
    return found


def as_text(fitted: Fitted) -> str:
    *most, last = measures(fitted)
    parts = [
        text.wrap(equation(fitted), indent="    ")
        + "\n"
        + text.wrap(heading(fitted).split(" "), indent=""),
        text.table(*term_table(fitted)),
        text.wrap([*(f"{measure}," for measure in most), last], indent=""),
    ]
    if notes := fitted.warnings + fitted.notes:
        parts.append("Notes\n" + text.bullets(notes))
    return "\n\n".join(parts)


def as_html(fitted: Fitted) -> str:
    notes = fitted.warnings + fitted.notes
    return (
        f"<div><p><strong>{escape(' '.join(equation(fitted)))}</strong><br>"
        f"{escape(heading(fitted))}</p>{text.html_table(*term_table(fitted))}"
        f"<p>{escape(', '.join(measures(fitted)))}</p>"
        f"{text.html_list(notes) if notes else ''}</div>"
    )


def as_values(fitted: Fitted) -> dict[str, Any]:
    terms = zip(
        fitted.plan.augmented_names, fitted.coef, fitted.std_err, fitted.p_value, strict=True
    )
    return {
        "n_rows": fitted.n_rows,
        "r_squared": fitted.r_squared,
        "residual_sd": fitted.residual_sd,
        "train_loss": fitted.solution.train_loss,
        "notes": [*fitted.warnings, *fitted.notes],
        "terms": [
            dict(zip(("name", "coef", "std_err", "p_value"), term, strict=True)) for term in terms
        ][fitted.plan.shown],
    }
