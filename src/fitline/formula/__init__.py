"""Formula text to terms. Nothing here evaluates anything."""

from fitline.formula.parser import parse, parse_factor
from fitline.formula.terms import (
    Binary,
    Call,
    Column,
    Expression,
    Factor,
    Formula,
    Number,
    Term,
    quoted,
    walk,
)

__all__ = [
    "Binary",
    "Call",
    "Column",
    "Expression",
    "Factor",
    "Formula",
    "Number",
    "Term",
    "parse",
    "parse_factor",
    "quoted",
    "walk",
]
