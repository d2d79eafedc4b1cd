"""Tables in memory: Polars, pandas and Arrow frames, and dicts."""

import datetime
import decimal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fitline.errors import FitlineError, counted
from fitline.tables.records import Batch, Places
from fitline.tables.sources.source import Plain, Source, frame_from, saved_indexes

_SCALARS = (int, float, str, type(None), np.generic, datetime.date, decimal.Decimal)
_ROWS = Places()


class Frame(Source):
    """Columns are converted only when they are asked for, and numeric ones are not copied."""

    name = "the data"
    streamed = False

    def __init__(self, keys: Sequence[Any], height: int, fetch: Callable[[Any], Any]) -> None:
        self._keys = {str(key): key for key in keys}
        self.names = list(self._keys)
        if len(self.names) < len(keys):
            names = [str(key) for key in keys]
            twice = next(name for name in names if names.count(name) > 1)
            raise FitlineError(f"The data has two columns called '{twice}'. Rename one of them.")
        self.row_numbers = saved_indexes(self.names)
        self._height, self._fetch = height, fetch
        self._columns: dict[str, pl.Series] = {}

    @property
    def rows_estimate(self) -> int:
        return self._height

    def head(self, name: str) -> pl.Series:
        if name not in self._columns:
            self._columns[name] = _series(name, self._fetch(self._keys[name]))
        return self._columns[name]

    @property
    def text_columns(self) -> list[str]:
        """Judged by dtype where there is one, so that columns of numbers are not converted."""
        columns = {name: self._fetch(key) for name, key in self._keys.items()}
        return [
            name
            for name, values in columns.items()
            if getattr(getattr(values, "dtype", None), "kind", "O") in "OUST"
            and not isinstance(values, Mapping | set)
            and self.head(name).dtype == pl.String
        ]

    def blocks(self, columns: Sequence[str], plain: Plain) -> Iterator[Batch]:
        frame = frame_from({name: self.head(name) for name in columns}, self._height)
        yield Batch(frame, None, _ROWS, (), 1.0)


def frame_source(data: Any) -> Frame:
    if isinstance(data, pl.DataFrame):
        return Frame(data.columns, data.height, data.get_column)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if _is_pandas(data, "DataFrame"):
        return Frame(list(data.columns), len(data), data.__getitem__)
    if _is_pandas(data, "Series"):
        return _from_mapping(data.to_dict())  # One row, as from frame.iloc[0].
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({name: data[name] for name in data.dtype.names})
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        return _from_mapping({key: [row.get(key) for row in data] for key in keys})
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return frame_source(pl.DataFrame(data))
    raise FitlineError(
        f"Cannot read a table from this {type(data).__name__}. "
        "Give a path, a Polars, pandas or Arrow frame, or a dict of columns."
    )


def _is_pandas(data: Any, kind: str) -> bool:
    """Whoever holds a pandas object has imported pandas, so it is never imported here."""
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], kind))


def _is_scalar(value: Any) -> bool:
    return (
        isinstance(value, _SCALARS)
        or not hasattr(value, "__len__")
        or not getattr(value, "ndim", 1)
    )


def _from_mapping(data: Mapping[Any, Any]) -> Frame:
    """A dict of columns. A scalar is repeated down its column, so scalars alone are one row."""
    lengths = {key: len(value) for key, value in data.items() if not _is_scalar(value)}
    height = next(iter(lengths.values()), 1)
    for key, length in lengths.items():
        if length != height:
            raise FitlineError(
                f"Column '{key}' has {counted(length, 'value')} but '{next(iter(lengths))}' "
                f"has {height:,}. Give every column the same length."
            )
    columns = {
        key: value if key in lengths else [_native(value)] * height for key, value in data.items()
    }
    frame = Frame(list(columns), height, columns.__getitem__)
    if not lengths:
        frame.custom = "point"
    return frame


def _native(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    return value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values if values.name == name else values.alias(name)
    if _is_pandas(values, "Series") or _is_pandas(values, "Index"):
        return _from_pandas(name, values)
    if isinstance(values, Mapping | set):
        raise FitlineError(f"Column '{name}' is a {type(values).__name__}. Give it as a list.")
    if isinstance(values, np.ndarray):
        if isinstance(values, np.ma.MaskedArray) or values.dtype.kind in "OSc":
            values = values.tolist()
        elif values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] not in ("ns", "us"):
            values = values.astype(f"{values.dtype.kind}8[us]")
        elif values.dtype.kind == "f" and values.itemsize not in (4, 8):
            values = values.astype(np.float64)
        elif not values.dtype.isnative:
            values = values.astype(values.dtype.newbyteorder("="))
    if isinstance(values, list | tuple) and len(values) > 1:
        types = set(map(type, values)) - {type(None)}
        if types == {int, float}:
            return pl.Series(name, values, dtype=pl.Float64, strict=False)
        if len(types) > 1:
            return _as_text(name, values)
    try:
        series = pl.Series(name, values)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return _as_text(name, values)
    return _as_text(name, values) if isinstance(series.dtype, pl.Object | pl.Binary) else series


def _as_text(name: str, values: Any) -> pl.Series:
    """Mixed values are read as the cells of a file would be."""
    cells = [
        value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
        for value in values
    ]
    text = [
        None if cell is None else str(cell).encode(errors="backslashreplace").decode()
        for cell in cells
    ]
    return pl.Series(name, text, dtype=pl.String)


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Through NumPy, because Polars' own conversion needs pyarrow."""
    dtype = column.dtype
    if dtype.name == "category":
        levels = _from_pandas("level", dtype.categories).cast(pl.String)
        codes = pl.Series(column.array.codes).replace(-1, None)
        return levels.cast(pl.Categorical).gather(codes).alias(name)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _series(name, column.to_numpy())
    if hasattr(column.array, "__arrow_array__") and getattr(dtype, "storage", "") == "pyarrow":
        return pl.Series(name, column.array.__arrow_array__())
    if dtype.kind == "M":
        return _series(name, column.to_numpy(dtype="datetime64[us]"))
    if dtype.kind in "iuf":
        filled = pl.Series(name, column.to_numpy(dtype=dtype.type, na_value=0))
        return filled.scatter(np.flatnonzero(column.isna()), None)
    return _series(name, column.to_numpy(dtype=object, na_value=None))
