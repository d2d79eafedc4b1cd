"""Hypotheses written as text: terms that may be absent, or equations among coefficients."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fitline.errors import FitlineError, suggest
from fitline.inference.fitted import Fitted
from fitline.inference.wald import FTest, restricted
from fitline.numeric.arrays import Floats

_EXAMPLES = 'as in "city", "size, rooms", "size = rooms" or "2 * size - rooms = 10"'
_SIGN = re.compile(r"[-+*/=,;]")
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?(?=\s*([-+*/=,;]|$))", re.IGNORECASE)
_ENDED = re.compile(r"\s*([-+*/=,;]|$)")
_LOOSE_NAME = re.compile(r"(`[^`]*`|\[[^]]*]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|[^-+*/=,;])+")

Token = str | float | tuple[str, range]
"""A sign, a number, or a name with its columns."""


def f_test(fitted: Fitted, text: str) -> FTest:
    """Test all the parts of `text`, which commas separate, together."""
    if not isinstance(text, str) or not text.strip():
        raise FitlineError(f"Write the hypothesis as text, {_EXAMPLES}.")
    if fitted.covariance is None:
        raise FitlineError(f"This fit by {fitted.method} has no standard errors, so no tests.")
    rows: list[Floats] = []
    for part in _split(list(_tokens(text, _names(fitted))), ",;"):
        rows += _equations(fitted, part) if "=" in part else _absences(fitted, part)
    matrix = np.array(rows)
    if np.linalg.matrix_rank(matrix[:, :-1] / np.abs(matrix[:, :-1]).max(axis=1)[:, None]) < len(
        rows
    ):
        raise FitlineError(
            "Some of these restrictions repeat or contradict others. Give each once."
        )
    test = restricted(fitted, matrix[:, :-1], -matrix[:, -1])
    if math.isnan(test.statistic):
        raise FitlineError(
            f"The standard errors ({fitted.covariance.kind}) cannot support this test: the fit is "
            "exact, or there are too few clusters or rows for so many restrictions."
        )
    return test


def _names(fitted: Fitted) -> dict[str, range]:
    plan = fitted.plan
    columns = {name: range(at, at + 1) for at, name in enumerate(plan.augmented_names)}
    if not plan.formula.intercept and columns["intercept"].start == 0:
        del columns["intercept"]
    return columns | dict(zip(plan.formula.term_names, plan.spans, strict=True))


def _tokens(text: str, names: dict[str, range]) -> Iterator[Token]:
    while text := text.lstrip():
        spelled = [
            name for name in names if text.startswith(name) and _ENDED.match(text, len(name))
        ]
        if spelled:
            word = max(spelled, key=len)
            yield word, names[word]
        elif match := _SIGN.match(text):
            yield (word := match[0])
        elif match := _NUMBER.match(text):
            yield float(word := match[0])
        else:
            word = text if (match := _LOOSE_NAME.match(text)) is None else match[0]
            name = _find(word.strip(), names)
            yield name, names[name]
        text = text[len(word) :]


def _find(word: str, names: dict[str, range]) -> str:
    """The name that `word` spells, give or take backticks, spaces, case and C()."""
    bare = re.sub(r"\bC\(([^()]*)\)", r"\1", word.replace("`", ""))
    if bare in names:
        return bare

    def key(name: str) -> list[str]:
        return sorted("".join(name.split()).casefold().split(":"))

    if len(close := [name for name in names if key(name) == key(bare)]) != 1:
        raise FitlineError(f"The model has no term or coefficient '{word}'. {suggest(word, names)}")
    return close[0]


def _split(tokens: list[Token], signs: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if isinstance(token, str) and token in signs:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _unreadable() -> FitlineError:
    return FitlineError(f"A hypothesis names terms or gives linear equations, {_EXAMPLES}.")


def _absences(fitted: Fitted, tokens: list[Token]) -> list[Floats]:
    """Each coefficient of these terms is zero. Those without a standard error are passed over."""
    rows = []
    for part in _split(tokens, "+"):
        if len(part) != 1 or not isinstance(part[0], tuple):
            raise _unreadable()
        name, span = part[0]
        if not (columns := [at for at in span if not np.isnan(fitted.std_err[at])]):
            raise _untestable(name)
        rows += [np.eye(1, len(fitted.coef) + 1, at)[0] for at in columns]
    return rows


def _untestable(name: str) -> FitlineError:
    return FitlineError(f"'{name}' has no standard error to test it by. The model's notes say why.")


def _equations(fitted: Fitted, tokens: list[Token]) -> list[Floats]:
    """Each row holds the factors of the coefficients, then a constant; they add up to zero."""
    sides = [_linear(fitted, side) for side in _split(tokens, "=")]
    rows = [left - right for left, right in pairwise(sides)]
    if not all(row[:-1].any() and np.isfinite(row).all() for row in rows):
        raise _unreadable()
    return rows


def _linear(fitted: Fitted, tokens: list[Token]) -> Floats:
    row = np.zeros(len(fitted.coef) + 1)
    factor, column, before = 1.0, -1, "+"
    for token in [*tokens, "+"]:
        if not isinstance(token, str):
            if isinstance(token, float) and before and (token or before != "/"):
                factor *= 1 / token if before == "/" else token
            elif isinstance(token, tuple) and before not in ("", "/") and column < 0:
                column = _one_column(fitted, *token)
            else:
                raise _unreadable()
            before = ""
        elif token == "-" and before:
            factor = -factor
        elif before:
            raise _unreadable()
        else:
            before = token
            if token in "+-":
                row[column] += factor
                factor, column = -1.0 if token == "-" else 1.0, -1
    return row


def _one_column(fitted: Fitted, name: str, span: range) -> int:
    if len(span) > 1:
        raise FitlineError(
            f"'{name}' has {len(span):,} coefficients. Name it alone to test them all, or use "
            f"one of them, such as '{fitted.plan.augmented_names[span.start]}'."
        )
    if not span or np.isnan(fitted.std_err[span.start]):
        raise _untestable(name)
    return span.start
