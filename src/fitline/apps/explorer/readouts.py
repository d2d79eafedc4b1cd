"""The explorer's words and tables, as HTML in which users' text stays text."""

from html import escape

from fitline.apps.explorer.lab import Lab
from fitline.numeric.losses import Huber
from fitline.present.loss_tables import LossTable
from fitline.present.text import html_table, number

_SHOWN_ROWS = 5
CSS = """
:host { font-size: 17px; color: #222; font-variant-numeric: tabular-nums }
.bk-clearfix { width: 100% }
table { width: 100%; border-collapse: collapse; table-layout: fixed }
th { border-bottom: 2px solid #222; overflow-wrap: anywhere }
td { border-bottom: 1px solid #E5E7EB; white-space: nowrap }
th, td { padding: 2px 8px }
p { margin: 8px 8px 0 }
h1 { display: flex; justify-content: space-between; gap: 1em; margin: 0; font-size: 28px }
h1 span:first-child, .verdict { color: #B34E00; font-weight: bold }
"""


def of(lab: Lab) -> dict[str, str]:
    table = lab.table
    return {
        "headline": _headline(lab, table),
        "rows": _rows(lab, table),
        "weights": _weights(lab, table),
    }


def problem(message: str) -> str:
    return f'<p class="verdict">{escape(message)}</p>'


def rate_limit(lab: Lab) -> str:
    if lab.stable_rate is None:
        return "rate"
    return f"rate (stable below {number(lab.stable_rate, 4)})"


def _headline(lab: Lab, table: LossTable) -> str:
    level, slope = lab.coef
    if lab.intercept:
        terms = f"{number(level)} {'−' if slope < 0 else '+'} {number(abs(slope))}"
    else:
        terms = number(slope)
    equation = escape(f"{lab.target} = {terms} · {lab.feature}")
    state = f"step {len(lab.path) - 1:,} &ensp; {lab.loss.name} {number(table.loss)}"
    return f"<h1><span>{equation}</span> <span>{state}</span></h1>"


def _rows(lab: Lab, table: LossTable) -> str:
    """The first few rows and the one last moved, then the sum and the division."""
    count, shown = len(lab.x), list(range(min(len(lab.x), _SHOWN_ROWS)))
    if lab.moved_row is not None and lab.moved_row not in shown:
        shown[-1] = lab.moved_row
    cells = [[number(value) for value in table.rows.row(at)] for at in shown]
    per_row = {"MSE": "error²", "MAE": "|error|"}.get(lab.loss.name, "loss")
    header = [lab.feature, lab.target, "prediction", "error", per_row]
    total = f"{number(table.total)} / {count:,} = <b>{number(table.loss)}</b>"
    remark = f" &ensp; ({len(shown)} of {count:,} rows shown)" * (len(shown) < count)
    return f"{html_table(header, cells, left=0)}<p>{lab.loss.name} = {total}{remark}</p>"


def _weights(lab: Lab, table: LossTable) -> str:
    columns = zip(table.coef, table.gradient, lab.optimum[lab.shown], strict=True)
    names = ["w0 (intercept)", "w1 (slope)"][lab.shown]
    cells = [[name, *map(number, values)] for name, values in zip(names, columns, strict=True)]
    cells.append([lab.loss.name, number(table.loss), "", number(lab.least_loss)])
    html = html_table(["", "now", "gradient", "best"], cells)
    if isinstance(loss := table.criterion, Huber):
        html += (
            f"<p>Errors count as squared up to {number(loss.threshold, 3)}, then as absolute.</p>"
        )
    if len(lab.x) < lab.count:
        html += f"<p>All of this is for a sample of {len(lab.x):,} of the {lab.count:,} rows.</p>"
    return html + problem(lab.ending)
