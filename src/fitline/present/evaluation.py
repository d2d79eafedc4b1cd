"""The result of validation as text, HTML and plain values."""

from dataclasses import asdict
from html import escape
from typing import Any

from fitline.errors import counted
from fitline.inference.held_out import HeldOut
from fitline.present import text

Table = tuple[list[str], list[list[str]]]
_COVERAGE = "How often the 95% range held the actual value"


def heading(found: HeldOut) -> str:
    return f"Validated on {counted(found.n_rows, 'held-out row')} ({found.folds})."


def scores_table(found: HeldOut) -> Table:
    return ["", "RMSE", "MAE", "R²"], [
        [name, text.number(each.rmse), text.number(each.mae), _r_squared(each.r_squared)]
        for name, each in (("this model", found), ("predicting the mean", found.baseline))
    ]


def coverage_table(found: HeldOut) -> Table:
    return ["predictions", "covered", "mean width"], [
        [
            f"{text.number(band.low)} to {text.number(band.high)}",
            f"{band.covered:.1%}",
            text.number(band.width),
        ]
        for band in found.coverage
    ]


def _r_squared(value: float) -> str:
    return f"{value:z.4f}" if abs(value) < 1e4 else text.number(value)


def as_text(found: HeldOut) -> str:
    title = "\n".join(text.wrap(line.split(" ")) for line in (found.formula, heading(found)))
    parts = [title, text.table(*scores_table(found))]
    if found.coverage:
        parts.append(f"{_COVERAGE}\n{text.table(*coverage_table(found))}")
    if found.notes:
        parts.append(f"Notes\n{text.bullets(found.notes)}")
    return "\n\n".join(parts)


def as_html(found: HeldOut) -> str:
    parts = [
        f"<p><code>{escape(found.formula)}</code><br>{escape(heading(found))}</p>",
        text.html_table(*scores_table(found)),
    ]
    if found.coverage:
        parts.append(f"<p>{_COVERAGE}</p>{text.html_table(*coverage_table(found))}")
    if found.notes:
        parts.append(text.html_list(found.notes))
    return f"<div>{''.join(parts)}</div>"


def as_values(found: HeldOut) -> dict[str, Any]:
    names = ("formula", "folds", "n_rows", "unseen_rows", "rmse", "mae", "r_squared", "notes")
    return {name: getattr(found, name) for name in names} | {
        "baseline": asdict(found.baseline),
        "coverage": [asdict(band) for band in found.coverage],
    }
