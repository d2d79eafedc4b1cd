"""The report's words and layout. Users' text reaches the page only through `escape`."""

import math
from collections.abc import Iterable
from html import escape
from importlib.resources import files

from fitline import __version__
from fitline.api.evaluation import Evaluation
from fitline.api.model import Model
from fitline.apps.report_figures import Figures
from fitline.errors import FitlineError, counted, listed
from fitline.inference import review
from fitline.inference.fitted import Fitted
from fitline.inference.ranges import Interval
from fitline.numeric.losses import Squared
from fitline.present import evaluation, prediction, sentences, summary, text
from fitline.present.text import number

_OPEN_SENTENCES = 4  # A term that has more is folded away.
_MOST_BARS = 15
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def page(model: Model, held_out: Evaluation | str, figures: Figures) -> str:
    fitted = model.fitted
    has_weights = sentences.caution(fitted) == sentences.CAUTION
    shares = _shares(model) if has_weights else {}
    found = review.judge(fitted, model.evidence)[0] if model.evidence else []
    title = f"What goes with {prediction.target_name(fitted)}"
    ranking = list(shares or fitted.plan.formula.term_names)
    sections = {
        "What matters most": _bars(fitted, shares),
        "What the terms say": _meaning(fitted),
        "The terms in pictures": has_weights
        and _gallery([*figures.weights(), *figures.effects(ranking)]),
        "Checks": _checks(model, found) + _gallery(figures.errors()),
        "On rows that it has not seen": _validation(fitted, held_out),
        "The model": _details(fitted, found),
    }
    body = "".join(
        f"<section><h2>{heading}</h2>{content}</section>"
        for heading, content in sections.items()
        if content
    )
    style = files("fitline.apps").joinpath("report.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{escape(title)}</title><style>{style}</style></head><body><main>"
        f"<header><h1>{escape(title)}</h1>{_paragraph(summary.heading(fitted), 'aside')}"
        f"{_answer(fitted, held_out, shares, found)}</header>{body}"
        f"<footer>Made with fitline {__version__}.</footer></main></body></html>\n"
    )


def _shares(model: Model) -> dict[str, float]:
    """Each term's share of R², the largest first. Empty where the model has none."""
    try:
        shares = model.importance()
    except FitlineError:
        return {}
    is_defined = all(map(math.isfinite, shares.values()))
    return dict(sorted(shares.items(), key=lambda pair: -pair[1])) if is_defined else {}


def _answer(
    fitted: Fitted, held_out: Evaluation | str, shares: dict[str, float], found: list[str]
) -> str:
    said, target = [], fitted.plan.formula.target.name
    if not isinstance(fitted.loss, Squared):
        said.append(f"The model predicts {fitted.loss.estimates} of {target}.")
    elif fitted.r_squared >= 0:
        about = "variation in" if fitted.plan.formula.intercept else "squared size of"
        said.append(f"The model accounts for {_percent(fitted.r_squared)} of the {about} {target}.")
    if isinstance(held_out, Evaluation):
        said.append(
            f"On held-out rows, predictions missed {prediction.target_name(fitted)} by "
            f"{number(held_out.mae, 3)} on average; always predicting the mean missed by "
            f"{number(held_out.baseline.mae, 3)}."
        )
    leaders = [name for name, share in shares.items() if share >= 0.05][:3]
    if leaders and len(shares) > 1:
        said.append(
            f"{'The main terms are' if leaders[1:] else 'The main term is'} {listed(leaders)}."
        )
    doubts = list(fitted.warnings)
    if found:
        topics = listed(note.partition(":")[0].lower() for note in found)
        doubts.append(f"Read the checks before relying on it: they found {topics}.")
    return _paragraph(" ".join(said), "answer") + "".join(_paragraph(d, "doubt") for d in doubts)


def _percent(share: float) -> str:
    """Never 100% for a fit that is not perfect."""
    return "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _bars(fitted: Fitted, shares: dict[str, float]) -> str:
    if len(shares) < 2 or (most := max(shares.values())) <= 0:
        return ""
    bars = "".join(
        f'<tr><th scope="row">{escape(name)}</th><td>{share:.1%}</td>'
        f'<td><div style="width:{max(share, 0) / most:.1%}"></div></td></tr>'
        for name, share in list(shares.items())[:_MOST_BARS]
    )
    whose = "R²" if isinstance(fitted.loss, Squared) else "the R² of a least-squares fit"
    note = f"Each term's share of {whose}, averaged over the orders in which terms could enter."
    if len(shares) > _MOST_BARS:
        note += f" These are the largest {_MOST_BARS} of {len(shares):,}."
    return f'{_paragraph(note, "aside")}<table class="bars">{bars}</table>'


def _meaning(fitted: Fitted) -> str:
    groups = sentences.by_term(fitted)
    short = [each for group in groups.values() if len(group) <= _OPEN_SENTENCES for each in group]
    folded = (
        _folded(f"{name}: {counted(len(group), 'comparison')}", text.html_list(group))
        for name, group in groups.items()
        if len(group) > _OPEN_SENTENCES
    )
    return text.html_list(short) + "".join(folded) + _paragraph(sentences.caution(fitted), "aside")


def _checks(model: Model, found: list[str]) -> str:
    if model.evidence is None or not review.can_check(model.fitted):
        return _paragraph(
            "The checks were not run: they need a converged fit with no penalty, and rows to spare."
        )
    items = (note.partition(":") for note in found)
    return "".join(
        f'<p class="doubt"><strong>{escape(topic)}:</strong>{escape(rest)}</p>'
        for topic, _, rest in items
    ) or _paragraph("The checks found no fault that is both clear and large enough to matter.")


def _validation(fitted: Fitted, held_out: Evaluation | str) -> str:
    if isinstance(held_out, str):
        return _paragraph(f"The model could not be validated. {held_out}")
    remarks = " ".join(prediction.remarks(fitted, Interval()))
    return _wide(evaluation.as_html(held_out)) + _paragraph(remarks, "aside")


def _details(fitted: Fitted, found: list[str]) -> str:
    header, rows = summary.term_table(fitted)
    table = _wide(text.html_table(header, rows))
    remarks = [note for note in fitted.notes if note not in found]
    return (
        f"<p><code>{escape(' '.join(summary.equation(fitted)))}</code></p>"
        + _paragraph(", ".join(summary.measures(fitted)) + ".")
        + (_folded(f"All {len(rows):,} weights", table) if len(rows) > _MOST_BARS else table)
        + text.html_list(remarks)
    )


def _paragraph(words: str, style: str = "") -> str:
    return f'<p class="{style}">{escape(words)}</p>' if words else ""


def _folded(title: str, content: str) -> str:
    return f"<details><summary>{escape(title)}</summary>{content}</details>"


def _wide(content: str) -> str:
    return f'<div class="wide">{content}</div>'


def _gallery(figures: Iterable[str]) -> str:
    return f'<div class="gallery">{"".join(figures)}</div>'
