"""A column of labels as its distinct spellings, and a code for each row."""

from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

_FEW = 64  # Up to here, Python takes less time than Polars takes to start.
_MANY = 500_000  # From here on, a query that uses every core pays.


def hashed(labels: pl.Series) -> pl.Series:
    """The labels as categories of their own, so that nobody need compare their text again."""
    if isinstance(labels.dtype, pl.Categorical | pl.Enum) or len(labels) <= _FEW:
        return labels
    text, categories = labels.cast(pl.String), pl.Categorical(pl.Categories.random())
    if len(text) < _MANY:
        return text.cast(categories)
    return text.to_frame().lazy().cast(categories).collect(engine="streaming").to_series()


def encode_labels(labels: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
    """The distinct spellings, sorted, and each row's index among them; -1 for a gap."""
    if len(labels) <= _FEW:
        cells = labels.cast(pl.String).to_list()
        index = {cell: code for code, cell in enumerate(sorted(set(cells) - {None}))}
        spellings = pl.Series(labels.name, list(index), pl.String)
        return spellings, np.array([index.get(cell, -1) for cell in cells], dtype=np.int32)
    name, labels = labels.name, hashed(labels.alias("label"))  # Polars takes ^a$ for a pattern.
    physical = labels.to_physical().cast(pl.Int64)
    gap = 1 + cast(int, physical.max() or 0)
    own = (physical.fill_null(gap) if labels.null_count() else physical).to_numpy()
    rows: NDArray[Any] = np.full(gap + 1, -1)
    rows[own] = np.arange(len(own))  # One row for each spelling.
    used = np.flatnonzero(rows[:gap] >= 0)
    spellings = labels[rows[used]].cast(pl.String)
    order, codes = spellings.arg_sort(), np.full(gap + 1, -1, dtype=np.int32)
    codes[used[order.to_numpy()]] = np.arange(len(used))
    return spellings[order].alias(name), codes.take(own)
