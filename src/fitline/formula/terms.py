"""What a formula means: a target, and terms that are products of factors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

FUNCTIONS = ("log", "log1p", "exp", "sqrt", "abs", "I", "center", "scale")
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 4}
NEGATION = 3


@dataclass(frozen=True)
class Column:
    name: str


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Call:
    function: str
    """One of FUNCTIONS, or "-" for negation."""
    argument: "Expression"


@dataclass(frozen=True)
class Binary:
    operator: str
    left: "Expression"
    right: "Expression"


Expression: TypeAlias = Column | Number | Call | Binary


def walk(expression: Expression) -> Iterator[Expression]:
    """Every part of an expression, the inner ones first."""
    match expression:
        case Call(_, argument):
            yield from walk(argument)
        case Binary(_, left, right):
            yield from walk(left)
            yield from walk(right)
    yield expression


def quoted(text: str, mark: str = "`") -> str:
    return mark + text.replace(mark, mark * 2) + mark


def quoted_if_needed(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() and name != "." else quoted(name)


def spell(expression: Expression, name: Callable[[str], str] = str, within: int = 0) -> str:
    match expression:
        case Column(column):
            return name(column)
        case Number(value):
            return repr(value).removesuffix(".0")
        case Call("-", argument):
            text, rank = "-" + spell(argument, name, NEGATION), NEGATION
        case Call(function, argument):
            return f"{function}({spell(argument, name)})"
        case Binary(operator, left, right):
            rank, is_power = PRECEDENCE[operator], operator == "^"
            sides = spell(left, name, rank + is_power), spell(right, name, rank + (not is_power))
            text = (operator if is_power else f" {operator} ").join(sides)
    return f"({text})" if rank < within else text


@dataclass(frozen=True)
class Factor:
    expression: Expression
    degree: int = 1
    """`poly(x, k)` gives k columns."""
    as_labels: bool = False
    """Written as `C(x)`. A text column is a set of labels without it."""
    reference: str | None = None
    case: Literal["keep", "ignore"] | None = None

    def __hash__(self) -> int:
        # Plans look factors up many times, and most are plain columns.
        return hash(getattr(self.expression, "name", self.expression))

    @cached_property
    def column(self) -> str | None:
        """The column's name, if the factor is a column with nothing computed from it."""
        is_plain = self.degree == 1
        return self.expression.name if isinstance(self.expression, Column) and is_plain else None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(part.name for part in walk(self.expression) if isinstance(part, Column))

    @property
    def name(self) -> str:
        text = spell(self.expression)
        return text if self.degree == 1 else f"poly({text}, {self.degree})"

    @property
    def source(self) -> str:
        """Text that parses back to this factor."""
        text = spell(self.expression, quoted_if_needed)
        if self.as_labels:
            options = {"ref": self.reference, "case": self.case}
            given = [f"{key}=" + quoted(v, '"') for key, v in options.items() if v is not None]
            return f"C({', '.join([text, *given])})"
        return text if self.degree == 1 else f"poly({text}, {self.degree})"


Term: TypeAlias = tuple[Factor, ...]


@dataclass(frozen=True)
class Formula:
    target: Factor
    terms: tuple[Term, ...]
    intercept: bool = True

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term))

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The columns that the terms read."""
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.columns))

    @property
    def term_names(self) -> list[str]:
        return [":".join(factor.name for factor in term) for term in self.terms]

    def __str__(self) -> str:
        """Text that parses back to this formula."""
        terms = [":".join(factor.source for factor in term) for term in self.terms]
        terms = terms if self.intercept else ["0", *terms]
        return f"{self.target.source} ~ {' + '.join(terms) or '1'}"
