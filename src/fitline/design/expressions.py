"""The arithmetic of a formula's closed table of functions."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from fitline.formula import Binary, Call, Column, Expression, Factor, Number
from fitline.numeric.arrays import Array, Floats

LEARNED = ("center", "scale")
Constants: TypeAlias = Mapping[str, tuple[float, float]]
"""The training mean and divisor of each `center` and `scale` call, by its `key`."""

_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "I": np.asarray,
    "-": np.negative,
}
_INVERSES: dict[str, Callable[[Any], Any]] = {
    "log": np.exp,
    "log1p": np.expm1,
    "exp": np.log,
    "sqrt": lambda values: np.square(np.maximum(values, 0.0)),
    "I": np.asarray,
}
_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}


def key(call: Call) -> str:
    return Factor(call).source


def evaluate(expression: Expression, columns: Mapping[str, Array], constants: Constants) -> Array:
    """Float64 values, since integer products would wrap."""
    match expression:
        case Column(name):
            return np.asarray(columns[name], dtype=np.float64)
        case Number(value):
            return np.float64(value)
        case Call(function, argument):
            values = evaluate(argument, columns, constants)
            if function not in LEARNED:
                return _FUNCTIONS[function](values)
            mean, divisor = constants[key(expression)]
            return (values - mean) / divisor
        case Binary(operator, left, right):
            sides = (evaluate(side, columns, constants) for side in (left, right))
            return _OPERATORS[operator](*sides)


def can_undo(target: Expression) -> bool:
    """Whether the target is a rising function of one column, such as log(price)."""
    if isinstance(target, Call):
        return target.function in (*_INVERSES, *LEARNED) and can_undo(target.argument)
    return isinstance(target, Column)


def undo(target: Expression, values: Floats, constants: Constants) -> Floats:
    """Fitted values in the units of the target's column, where it has one."""
    while isinstance(target, Call) and can_undo(target):
        if target.function in LEARNED:
            mean, divisor = constants[key(target)]
            values = values * divisor + mean
        else:
            with np.errstate(all="ignore"):
                values = _INVERSES[target.function](values)
        target = target.argument
    return values
