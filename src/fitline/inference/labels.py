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


def is_ordered(labels: pl.Series) -> bool:
    return labels.dtype.is_numeric() or labels.dtype.is_temporal()


def as_series(values: Any) -> pl.Series:
    """A label for each row, from any kind of column, with null for a gap."""
    if not isinstance(values, pl.Series):
        values = _converted(values)
    if values.dtype.is_nested() or values.dtype == pl.Object:
        raise FitlineError("Clusters and folds need one number or text label for each row.")
    if values.dtype.is_float():
        return values.fill_nan(None)
    if is_ordered(values):
        return values
    text = values.cast(pl.String)
    return text.set(text.str.strip_chars() == "", None)


def _converted(values: Any) -> pl.Series:
    if hasattr(values, "isna") and np.asarray(values).dtype == object:
        values = np.where(values.isna(), None, np.asarray(values))
    elif hasattr(values, "__dlpack_device__") and hasattr(values, "ndim"):
        values = to_host(values)
    elif not isinstance(values, list | tuple):
        values = np.asarray(values)
    if isinstance(values, np.ndarray):
        values = values[:, 0] if values.shape[1:] == (1,) else values
        if values.dtype != object:
            return pl.Series(values)
    return pl.Series([None if cell != cell else cell for cell in values], strict=False)


def encode(labels: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct labels, and each row's index among them."""
    if labels.dtype.is_numeric() and len(labels) and not labels.null_count():
        values = labels.to_numpy()
        low, high = values.min().item(), values.max().item()
        if high - low <= 4 * len(values) and max(-low, high) < 2**53:  # Numbered IDs need no hash.
            whole = values.astype(np.intp, copy=False)
            if labels.dtype.is_integer() or (whole == values).all():
                offsets = whole - int(low)
                used = np.bincount(offsets) > 0
                found = pl.Series(np.flatnonzero(used) + int(low)).cast(labels.dtype)
                return found, offsets if used.all() else (np.cumsum(used) - 1).take(offsets)
    found = labels.unique()
    indices = pl.int_range(len(found), dtype=pl.Int64, eager=True)
    return found, labels.replace_strict(found, indices, return_dtype=pl.Int64).to_numpy()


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
