"""Numbers for the distinct rows of a few key columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fitline.numeric.arrays import Ints
from fitline.spellings import encode_labels


def encode(columns: Sequence[pl.Series]) -> tuple[pl.DataFrame, Ints]:
    """The distinct rows, sorted, and each row's index among them. There must be no gaps."""
    values, codes = _encode_column(columns[0])
    distinct = values.to_frame()
    for column in columns[1:]:
        values, own = _encode_column(column)
        pairs, codes = _encode_column(pl.Series(codes.astype(np.int64) * len(values) + own))
        earlier, later = np.divmod(pairs.to_numpy(), max(len(values), 1))
        distinct = distinct[earlier].with_columns(values.gather(later))
    return distinct, codes


def _encode_column(column: pl.Series) -> tuple[pl.Series, Ints]:
    if column.dtype.is_integer() and len(column):
        cells = column.to_numpy()
        least = cells.min()
        if int(cells.max()) - int(least) < 4 * len(cells):  # Close together: no hashing.
            offsets = np.subtract(cells, least, dtype=np.int64, casting="unsafe")
            used = np.bincount(offsets) > 0
            values = np.flatnonzero(used).astype(cells.dtype) + least
            codes = offsets if used.all() else (np.cumsum(used) - 1).take(offsets)
            return pl.Series(column.name, values), codes
    if not column.dtype.is_numeric():
        spellings, label_codes = encode_labels(column)
        return spellings, label_codes.astype(np.int64)
    distinct = column.unique().sort()
    indices = pl.int_range(len(distinct), eager=True)
    return distinct, column.replace_strict(distinct, indices).cast(pl.Int64).to_numpy()


def locate(columns: Sequence[pl.Series], keys: pl.DataFrame) -> tuple[Ints, Ints]:
    """The rows that are among `keys`, ascending, and the index in `keys` of each."""
    rows = pl.DataFrame([column.cast(keys.schema[column.name]) for column in columns])
    is_likely = rows.to_series().is_in(keys.to_series().implode())  # Quicker than the join.
    rows = rows.with_row_index("row").filter(is_likely)
    found = rows.join(keys.with_row_index("key"), on=keys.columns, maintain_order="left")
    return found["row"].to_numpy().astype(np.int64), found["key"].to_numpy().astype(np.int64)


def first_rows(codes: Ints, count: int) -> Ints:
    """The first row with each of `count` codes."""
    first = np.full(count, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first
