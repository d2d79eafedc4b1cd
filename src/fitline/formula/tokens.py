"""Formula text cut into tokens, with errors that point at their place."""

import re
from dataclasses import dataclass
from typing import NoReturn

from fitline.errors import FitlineError

MOST_CHARACTERS = 1_000_000
_SYMBOLS = re.escape("~+-*/:^(),=")
_NAME_PART = rf"[^\s`'\"{_SYMBOLS}]"
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!{_NAME_PART}))
    | (?P<symbol>\*\*|[{_SYMBOLS}]|\.(?!{_NAME_PART}))
    | (?P<name>{_NAME_PART}+)
    | (?P<backticked>`(?:[^`]|``)*+`)
    | (?P<text>"(?:[^"]|"")*+"|'(?:[^']|'')*+')
    | (?P<unclosed>\S)
    | (?P<end>\Z))""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int
    stop: int


class Tokens:
    def __init__(self, formula: str) -> None:
        if len(formula) > MOST_CHARACTERS:
            raise FitlineError(f"A formula may have at most {MOST_CHARACTERS:,} characters.")
        self.formula = formula
        self._tokens = [self._token(match) for match in _TOKEN.finditer(formula)]
        self._at = 0

    def _token(self, match: re.Match[str]) -> Token:
        kind = str(match.lastgroup)
        text, (start, stop) = match[kind], match.span(kind)
        if kind == "unclosed":
            self.fail(Token(kind, text, start, stop), f"This {text} is never closed.")
        if kind in ("backticked", "text"):
            text = text[1:-1].replace(text[0] * 2, text[0])
        return Token(kind, "^" if (kind, text) == ("symbol", "**") else text, start, stop)

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._at + ahead, len(self._tokens) - 1)]

    def take(self) -> Token:
        token = self.peek()
        self._at += 1
        return token

    def at(self, *symbols: str, ahead: int = 0) -> bool:
        token = self.peek(ahead)
        return token.kind == "symbol" and token.text in symbols

    def accept(self, *symbols: str) -> Token | None:
        return self.take() if self.at(*symbols) else None

    def expect(self, symbol: str, advice: str = "") -> None:
        if not self.accept(symbol):
            self.fail(self.peek(), f"Expected '{symbol}' here. {advice}".strip())

    def fail(self, token: Token, message: str) -> NoReturn:
        from wcwidth import wcwidth

        def cells(text: str) -> int:
            return sum(max(wcwidth(character), 0) for character in text)

        line = re.sub(r"\s", " ", self.formula)
        before, marked = (
            line[max(token.start - 40, 0) : token.start],
            line[token.start : token.stop],
        )
        shown = before + marked[:60] + line[token.stop : token.stop + 25]
        pointer = " " * cells(before) + "^" * max(cells(marked[:60]), 1)
        raise FitlineError(f"{message}\n  {shown}\n  {pointer}") from None
