"""Records to JSON values and back. The types come from our annotations, never from the file."""

import math
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from fitline.formula import Factor, parse_factor
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.losses import Loss

_NOT_FINITE = ("nan", "inf", "-inf")  # JSON has no such numbers, so they are saved as text.
_field_types = cache(get_type_hints)


def encode(value: Any) -> Any:
    if isinstance(value, Factor):
        return value.source
    if is_dataclass(value):
        record = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
        return {"type": value.key, **record} if isinstance(value, Loss) else record
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else encode(value.tolist())
    if isinstance(value, dict):
        return {str(key): encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def decode(value: Any, kind: Any) -> Any:
    """Raises ValueError, TypeError or LookupError where `value` is not of that kind."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (Floats, Ints):
        return np.array(_expect(value, list), dtype=np.float64 if kind == Floats else np.int64)
    if kind is Factor:
        return parse_factor(_expect(value, str))
    if kind is Loss:
        return decode(value, Loss.kinds[_expect(value, dict)["type"]])
    if origin in (Union, UnionType):
        return decode(value, _alternative(value, arguments))
    if origin is Literal:
        return arguments[arguments.index(value)]
    if origin is dict:
        key_type, item_type = arguments
        return {
            key_type(key): decode(item, item_type) for key, item in _expect(value, dict).items()
        }
    if origin is tuple:
        items = _expect(value, list)
        kinds = arguments[:1] * len(items) if arguments[-1] is ... else arguments
        return tuple(decode(*pair) for pair in zip(items, kinds, strict=True))
    if isinstance(kind, type) and is_dataclass(kind):
        types, record = _field_types(kind), _expect(value, dict)
        return kind(**{f.name: decode(record[f.name], types[f.name]) for f in fields(kind)})
    if kind is float:
        return float(value if value in _NOT_FINITE else _expect(value, int | float))
    return _expect(value, kind)


def _alternative(value: Any, kinds: tuple[Any, ...]) -> Any:
    if value is None or type(value) in kinds:
        return type(value) if type(value) in kinds else kinds[0]
    return next(kind for kind in kinds if kind is not NoneType)


def _expect(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(
            f"found {type(value).__name__} where {getattr(kind, '__name__', kind)} belongs"
        )
    return value
