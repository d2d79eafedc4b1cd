"""A recursive-descent parser for formulas, with a closed table of functions."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

from fitline.errors import FitlineError, listed, nearest
from fitline.formula.terms import (
    FUNCTIONS,
    NEGATION,
    PRECEDENCE,
    Binary,
    Call,
    Column,
    Expression,
    Factor,
    Formula,
    Number,
    Term,
)
from fitline.formula.tokens import Token, Tokens

MOST_DEPTH = 100
MOST_TERMS = 100_000
MOST_DEGREE = 30


def parse(text: str, columns: Sequence[str], find: Callable[[str], str] = str) -> Formula:
    """`columns` are those that "." stands for, and `find` resolves or rejects a column's name."""
    if text in columns:
        others = [(Factor(Column(name)),) for name in columns if name != text]
        return Formula(Factor(Column(text)), tuple(others))
    return _Parser(text, columns, find).formula()


def parse_factor(text: str) -> Factor:
    parser = _Parser(text, (), str)
    factor = parser.factor()
    parser.end()
    return factor


class _Parser:
    def __init__(self, text: str, columns: Sequence[str], find: Callable[[str], str]) -> None:
        self.tokens, self.columns, self.find = Tokens(text), columns, find
        self.intercept, self.depth = True, 0

    def formula(self) -> Formula:
        first = self.tokens.peek()
        target = self.factor()
        if target.as_labels or target.degree > 1:
            self.tokens.fail(first, "The target must be one column of numbers.")
        self.columns = [name for name in self.columns if name not in target.columns]
        if self.tokens.peek().kind == "end":
            terms = self.everything()
        else:
            self.tokens.expect("~", "A formula reads: target ~ feature + feature")
            terms = self.sum()
            self.end()
        if (target,) in terms:
            self.tokens.fail(first, f"'{target.name}' is on both sides. Remove it from the right.")
        if not (terms or self.intercept):
            self.tokens.fail(self.tokens.peek(), "Nothing is left to fit. Add a term.")
        return Formula(target, tuple(sorted(terms, key=len)), self.intercept)

    def end(self) -> None:
        if (token := self.tokens.peek()).kind != "end":
            advice = " For arithmetic, write I(a / b)." if token.text == "/" else ""
            self.tokens.fail(token, f"Unexpected '{token.text}'. Join terms with +.{advice}")

    def everything(self) -> list[Term]:
        return [(Factor(Column(name)),) for name in self.columns]

    def sum(self) -> list[Term]:
        terms: dict[frozenset[Factor], Term] = {}
        sign = self.tokens.accept("+", "-")
        while True:
            adding, token = sign is None or sign.text == "+", self.tokens.peek()
            if token.kind == "number" and token.text in ("0", "1"):
                self.intercept = adding == (self.tokens.take().text == "1")
            else:
                for term in self.product():
                    if adding:
                        terms.setdefault(frozenset(term), term)
                    else:
                        terms.pop(frozenset(term), None)
                self.limit(len(terms))
            if (sign := self.tokens.accept("+", "-")) is None:
                return list(terms.values())

    def product(self) -> list[Term]:
        terms = self.interaction()
        while self.tokens.accept("*"):
            others = self.interaction()
            terms = _distinct(chain(terms, others, self.crossed(terms, others)))
        return terms

    def interaction(self) -> list[Term]:
        terms = self.power()
        while self.tokens.accept(":"):
            terms = self.crossed(terms, self.power())
        return terms

    def power(self) -> list[Term]:
        terms = base = self.atom()
        if caret := self.tokens.accept("^"):
            order = self.whole_number()
            if len(base) == 1:
                name = base[0][0].name
                self.tokens.fail(caret, f"^ crosses terms. For a power, write I({name}^{order}).")
            for _ in range(min(order, len(base)) - 1):
                terms = _distinct(chain(terms, self.crossed(terms, base)))
        return terms

    def crossed(self, left: list[Term], right: list[Term]) -> list[Term]:
        self.limit(len(left) * len(right))
        return _distinct(tuple(dict.fromkeys(a + b)) for a in left for b in right)

    def limit(self, terms: int) -> None:
        if terms > MOST_TERMS:
            self.tokens.fail(self.tokens.peek(), f"This expands to over {MOST_TERMS:,} terms.")

    def atom(self) -> list[Term]:
        if self.tokens.accept("."):
            return self.everything()
        if self.tokens.accept("("):
            with self.nested():
                terms = self.sum()
            self.tokens.expect(")")
            return terms
        return [(self.factor(),)]

    def factor(self) -> Factor:
        token = self.tokens.peek()
        if token.kind == "number":
            self.tokens.fail(token, "A number is not a term. Write I(2 * x), or `2020` for a name.")
        if token.kind == "name" and token.text in ("C", "poly") and self.tokens.at("(", ahead=1):
            self.tokens.take()
            self.tokens.take()
            factor = self.labels() if token.text == "C" else self.polynomial()
            self.tokens.expect(")")
        else:
            factor = Factor(self.named())
        if not factor.columns:
            self.tokens.fail(token, "This uses no column.")
        return factor

    def labels(self) -> Factor:
        factor = Factor(self.column(), as_labels=True)
        while self.tokens.accept(","):
            option = self.tokens.take()
            self.tokens.expect("=", 'Write C(x, ref="b").')
            value = self.tokens.take()
            if option.text == "ref" and value.kind in ("text", "number", "name"):
                factor = replace(factor, reference=value.text)
            elif option.text == "case" and value.text in ("keep", "ignore"):
                factor = replace(factor, case="keep" if value.text == "keep" else "ignore")
            else:
                self.tokens.fail(option, 'C takes ref="level", and case="keep" or case="ignore".')
        return factor

    def polynomial(self) -> Factor:
        expression = self.arithmetic()
        self.tokens.expect(",", "Write poly(x, 2).")
        return Factor(expression, degree=self.whole_number())

    def whole_number(self) -> int:
        token = self.tokens.take()
        if token.kind != "number" or float(token.text) not in range(1, MOST_DEGREE + 1):
            self.tokens.fail(token, f"Expected a whole number from 1 to {MOST_DEGREE}.")
        return int(float(token.text))

    def named(self) -> Expression:
        token = self.tokens.peek()
        if token.kind != "name" or not self.tokens.at("(", ahead=1):
            return self.column()
        if token.text not in FUNCTIONS:
            self.tokens.fail(token, self.not_a_function(token))
        self.tokens.take()
        self.tokens.take()
        argument = self.arithmetic()
        self.tokens.expect(")")
        return Call(token.text, argument)

    def not_a_function(self, token: Token) -> str:
        if token.text in ("C", "poly"):
            return f"{token.text}() makes several columns, so it cannot stand inside a function."
        known = [*FUNCTIONS, "poly", "C"]
        close = nearest(token.text, known)
        advice = f"Did you mean '{close}'?" if close else f"The functions are {listed(known, 12)}."
        return f"Unknown function '{token.text}'. {self.backticks(token) or advice}"

    def backticks(self, token: Token) -> str:
        """Advice, if the text from here on spells a column's name that is not a single token."""
        text = self.tokens.formula[token.start :].casefold()
        spelled = [
            n for n in self.columns if len(n) > len(token.text) and text.startswith(n.casefold())
        ]
        return f"Put backticks around the name: `{max(spelled, key=len)}`" if spelled else ""

    def column(self) -> Column:
        token = self.tokens.take()
        if token.kind not in ("name", "backticked"):
            advice = " Put backticks, not quotes, around a name." if token.kind == "text" else ""
            self.tokens.fail(token, f"Expected a column here.{advice}")
        if self.tokens.peek().kind in ("name", "number") and (advice := self.backticks(token)):
            self.tokens.fail(token, advice)
        try:
            return Column(self.find(token.text))
        except FitlineError as error:
            self.tokens.fail(token, self.backticks(token) or str(error))

    def arithmetic(self, weakest: int = 1) -> Expression:
        with self.nested():
            left = self.operand()
            while self.tokens.at(*PRECEDENCE) and PRECEDENCE[self.tokens.peek().text] >= weakest:
                operator = self.tokens.take().text
                right = self.arithmetic(NEGATION if operator == "^" else PRECEDENCE[operator] + 1)
                left = Binary(operator, left, right)
                self.depth += 1  # A chain nests to the left.
            return left

    def operand(self) -> Expression:
        if self.tokens.accept("-"):
            return Call("-", self.arithmetic(NEGATION))
        if self.tokens.accept("("):
            inner = self.arithmetic()
            self.tokens.expect(")")
            return inner
        if (token := self.tokens.peek()).kind != "number":
            return self.named()
        if math.isinf(value := float(self.tokens.take().text)):
            self.tokens.fail(token, "This number is too large.")
        return Number(value)

    @contextmanager
    def nested(self) -> Iterator[None]:
        outer = self.depth
        self.depth += 1
        if self.depth > MOST_DEPTH:
            self.tokens.fail(self.tokens.peek(), f"This nests more than {MOST_DEPTH} deep.")
        yield
        self.depth = outer


def _distinct(terms: Iterable[Term]) -> list[Term]:
    unique: dict[frozenset[Factor], Term] = {}
    for term in terms:
        unique.setdefault(frozenset(term), term)
    return list(unique.values())
