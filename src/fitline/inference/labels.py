"""Columns that say which cluster or fold a row is in."""

from typing import Any

import numpy as np
import polars as pl

from fitline.errors import FitlineError
from fitline.numeric.arrays import Ints, to_host
from fitline.tables import merge_spellings

_PLAIN = r"^[!-~]+( [!-~]+)*$"  # ASCII, with no spaces to tidy.


def is_column(values: Any) -> bool:
    has_rows = hasattr(values, "__len__") or hasattr(values, "shape")
    return has_rows and not isinstance(values, str | bytes | dict | set | np.generic)


def as_series(values: Any) -> pl.Series:
    """A label for each row, from any kind of column, with null for a gap."""
    if not isinstance(values, pl.Series):
        values = _converted(values)
    if values.dtype.is_nested() or values.dtype == pl.Object:
        raise FitlineError("Clusters and folds need one number or text label for each row.")
    if values.dtype.is_float():
        return values.fill_nan(None)
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values.to_physical()
    text = values.cast(pl.String)
    return text.set(text.str.strip_chars() == "", None)


def _converted(values: Any) -> pl.Series:
    if hasattr(values, "isna") and np.asarray(values).dtype == object:
        values = values.to_numpy(dtype=object, na_value=None)
    elif hasattr(values, "__dlpack_device__") and hasattr(values, "ndim"):
        values = to_host(values)
    elif not isinstance(values, list | tuple):
        values = np.asarray(values)
    if isinstance(values, np.ndarray):
        values = values[:, 0] if values.shape[1:] == (1,) else values
        if values.dtype != object:
            return pl.Series(values)
    return pl.Series([None if cell != cell else cell for cell in values], strict=False)


def merged(name: str, spellings: pl.Series) -> tuple[Ints, list[str]]:
    """A number for each of these distinct spellings, shared by those that are one label."""
    if spellings.dtype != pl.String:
        return np.arange(len(spellings)), []
    if spellings.str.contains(_PLAIN).all() and spellings.str.to_lowercase().is_unique().all():
        return np.arange(len(spellings)), []
    try:
        levels, notes = merge_spellings(name, spellings.to_list(), None)
    except FitlineError:  # Its advice is for a formula. IDs such as "aB" and "Ab" are two.
        levels, notes = merge_spellings(name, spellings.to_list(), "keep")
        notes = [*notes, f"In {name}, labels that differ in letter case are kept apart."]
    return np.unique([levels[each] for each in spellings], return_inverse=True)[1], notes
