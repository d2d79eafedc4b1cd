"""A block of rows of the design, held without copying or expanding anything.

Every weight vector here is *augmented*: entry 0 belongs to the column of ones and entries
1 to `width` to the features. Cross-products add the target as one more entry.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fitline.numeric.arrays import Array, Floats, Ints, beside, namespace, to_host

CACHE_CELLS = 2**15  # Stays in a core's own cache.
TILE_CELLS = 2**17  # Long enough to repay NumPy's cost per call.
DEVICE_TILE_CELLS = 2**26  # Keeps a GPU busy.
WIDE_TILE_ROWS = 2048  # Long enough for BLAS to reach its peak.
MIXED_COLUMNS = 96  # From here on, BLAS combines columns as fast as the compiled loops do.
_MANY_PIECES = 48  # Beyond this, a NumPy call for each one holds the threads up.
KERNEL_TYPES = tuple(map(np.dtype, ("f8", "f4", "i8", "i4", "i2", "i1", "u1", "?")))


@dataclass(frozen=True)
class Coded:
    """The columns of a label term. Row i has `values[i]` (or 1) in column `codes[i]` alone.

    Code 0 means no column, as for the reference level.
    """

    codes: Ints
    values: Floats | None = None

    def take(self, rows: slice | Ints) -> "Coded":
        return Coded(self.codes[rows], None if self.values is None else self.values[rows])


@dataclass(frozen=True)
class Block:
    dense: tuple[Array, ...]
    """Matrices that stand side by side, in any layout and number type."""
    dense_at: Ints
    """The augmented index of each dense column, ascending."""
    width: int
    y: Array
    rows: range | Ints
    """Each row's position in the whole input, ascending."""
    weights: Array | None = None
    """Positive: rows of weight zero never reach a block."""
    coded: tuple[Coded, ...] = ()
    tags: Mapping[str, Any] = field(default_factory=dict)
    """Columns that say which cluster, group or fold a row is in, as Polars series."""
    powers: tuple[tuple[int, int, int], ...] = ()
    """(i, j, k): dense column i is dense column j to the power k, rounded."""
    heavy: bool = False
    """Whether the whole job is large enough to repay loading the compiled kernels."""

    @classmethod
    def of(cls, features: Array, y: Array, weights: Array | None = None) -> "Block":
        count, width = features.shape
        return cls((features,), np.arange(1, width + 1), width, y, range(count), weights)

    @classmethod
    def stack(cls, blocks: Sequence["Block"]) -> "Block":
        """The rows of host blocks with the same columns, without their tags."""

        def joined(arrays: Sequence[Any]) -> Any:
            return None if arrays[0] is None else np.concatenate(arrays)

        if len({len(block.dense) for block in blocks}) > 1:
            blocks = [block._in_one_matrix() for block in blocks]
        return replace(
            blocks[0],
            dense=tuple(map(joined, zip(*(block.dense for block in blocks), strict=True))),
            y=joined([block.y for block in blocks]),
            rows=joined([block.positions() for block in blocks]),
            weights=joined([block.weights for block in blocks]),
            coded=tuple(
                Coded(joined([part.codes for part in term]), joined([part.values for part in term]))
                for term in zip(*(block.coded for block in blocks), strict=True)
            ),
            tags={},
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def on_host(self) -> bool:
        return isinstance(self.y, np.ndarray)

    @property
    def is_compiled(self) -> bool:
        return self.heavy and self.on_host and all(p.dtype in KERNEL_TYPES for p in self.dense)

    def positions(self) -> Ints:
        rows = self.rows
        return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows

    def take(self, rows: slice | Ints) -> "Block":
        """A view for a slice, a copy for an array of indices."""
        if isinstance(rows, slice):
            rows = slice(*rows.indices(len(self)))
            positions = self.rows[rows]
        elif isinstance(self.rows, range):
            positions = self.rows.start + self.rows.step * rows
        else:
            positions = self.rows[rows]
        return Block(
            tuple([_take(piece, rows) for piece in self.dense]),
            self.dense_at,
            self.width,
            _take(self.y, rows),
            positions,
            None if self.weights is None else _take(self.weights, rows),
            tuple([term.take(rows) for term in self.coded]),
            {name: tag[rows] for name, tag in self.tags.items()},
            self.powers,
            self.heavy,
        )

    def detached(self) -> "Block":
        """A copy in host memory, with one float64 matrix, that the caller's data cannot change."""
        pieces = [to_host(piece) for piece in self.dense] or [np.empty((len(self), 0))]
        dense = np.concatenate(pieces, axis=1, dtype=np.float64)
        y = to_host(self.y).astype(np.float64)
        weights = None if self.weights is None else to_host(self.weights).copy()
        return Block(
            (dense,), self.dense_at, self.width, y, self.rows, weights, self.coded, {}, self.powers
        )

    def compact(self) -> "Block":
        """With its columns in one matrix, if they are so short that each call costs more."""
        is_short = len(self.dense) > 1 and len(self) * len(self.dense_at) <= CACHE_CELLS
        return self._in_one_matrix() if is_short else self

    def _in_one_matrix(self) -> "Block":
        columns = np.concatenate([piece.T for piece in self.dense], dtype=np.float64)
        return replace(self, dense=(columns.T,))

    def recoded(self, columns: Ints, width: int) -> "Block":
        """The same rows, with augmented column j moved to `columns[j]`."""
        return replace(
            self,
            dense_at=columns[self.dense_at],
            width=width,
            coded=tuple(Coded(columns[term.codes], term.values) for term in self.coded),
        )

    def rescaled(self, factors: Floats) -> "Block":
        """Each column of [1, X, y] times its factor."""
        xp = namespace(self.y)
        pieces = [xp.astype(piece, xp.float64) for piece in self.dense]
        dense = xp.concat(pieces or [np.empty((len(self), 0))], axis=1)
        return replace(
            self,
            dense=(dense * beside(factors[self.dense_at], dense),),
            y=xp.astype(self.y, xp.float64) * float(factors[-1]),
            coded=tuple(
                Coded(term.codes, factors[term.codes] * (1 if term.values is None else term.values))
                for term in self.coded
            ),
            powers=(),
        )

    def tiles(self, shift: Floats | None = None) -> Iterator[tuple[slice, Array]]:
        """Float64 copies of [1, dense, y] - shift, a few rows at a time.

        `shift` covers all of [1, X, y]. A tile may be overwritten, and the next one reuses it.
        """
        count, columns = len(self), len(self.dense_at) + 2
        shifts = np.zeros(columns) if shift is None else shift[self.tile_at()]
        if not self.on_host:
            yield from self._device_tiles(shifts)
            return
        size = max(1, min(count, max(TILE_CELLS // columns, WIDE_TILE_ROWS)))
        if self.is_compiled and len(self.dense) > _MANY_PIECES:
            from fitline.numeric import kernels

            yield from kernels.tiles(self, shifts, size)
            return
        # NumPy is fast only along a long axis, so narrow tiles are stored by column.
        by_row = columns > 48 and self.dense[0].strides[1] < self.dense[0].strides[0]
        buffer = np.empty((size, columns), order="C" if by_row else "F")
        for start in range(0, count, size):
            rows = slice(start, min(start + size, count))
            tile = buffer[: rows.stop - start]
            tile[:, 0], at = 1.0, 1
            for piece in (*self.dense, self.y[:, None]):
                place = slice(at, at := at + piece.shape[1])
                if by_row:
                    np.subtract(piece[rows], shifts[place], out=tile[:, place])
                else:
                    np.subtract(piece[rows].T, shifts[place, None], out=tile.T[place])
            yield rows, tile

    def _device_tiles(self, shifts: Floats) -> Iterator[tuple[slice, Array]]:
        xp = namespace(self.y)
        size = max(DEVICE_TILE_CELLS // len(shifts), WIDE_TILE_ROWS)
        for start in range(0, max(len(self), 1), size):
            rows = slice(start, min(start + size, len(self)))
            y = self.y[rows, None]
            parts = [xp.ones_like(y), *(piece[rows, :] for piece in self.dense), y]
            tile = xp.concat([xp.astype(part, xp.float64, copy=False) for part in parts], axis=1)
            tile -= beside(shifts, tile)
            yield rows, tile

    def tile_at(self) -> Ints:
        """Where the columns of a tile stand in [1, X, y]."""
        if len(self.dense_at) == self.width:
            return np.arange(self.width + 2)
        return np.concatenate(([0], self.dense_at, [self.width + 1]))

    def times(self, coef: Floats, center: Floats | None = None) -> Array:
        """[1, X - center] @ coef, for an augmented vector or a matrix of them."""
        if self._is_small_matrix():
            matrix = self.dense[0] - (np.zeros(self.width) if center is None else center)
            product = matrix.dot(coef[1:])
            product += coef[0]
            return product
        shift = None if center is None else np.concatenate(([0.0], center, [0.0]))
        on_tile = np.concatenate((coef[:1], coef[self.dense_at]))
        if shift is not None and self.coded:
            is_coded = np.ones(self.width + 1, dtype=bool)
            is_coded[self.dense_at] = False
            on_tile[0] -= shift[:-1][is_coded] @ coef[is_coded]
        if center is None and self.suits_blas:
            product = self.dense[0] @ on_tile[1:]
            product += on_tile[0]
            return self.add_coded_times(coef, product)
        if self.is_compiled and (coef.ndim == 1 or min(coef.shape) <= MIXED_COLUMNS):
            from fitline.numeric import row_kernels

            return self.add_coded_times(
                coef, row_kernels.times(self, self._dense_part(center), on_tile)
            )
        return self.add_coded_times(coef, self._tiles_times(shift, on_tile))

    def _tiles_times(self, shift: Floats | None, factors: Floats) -> Array:
        if not self.on_host:
            factors = beside(factors, self.y)
            parts = [tile[:, :-1] @ factors for _, tile in self.tiles(shift)]
            return namespace(self.y).concat(parts)
        product = np.empty((len(self), *factors.shape[1:]), order="F")
        for rows, tile in self.tiles(shift):
            np.matmul(tile[:, :-1], factors, out=product[rows])
        return product

    @property
    def suits_blas(self) -> bool:
        if len(self.dense) != 1 or not self.on_host:
            return False
        return bool(self.dense[0].dtype == np.float64 and self.dense[0].flags.forc)

    def _dense_part(self, center: Floats | None) -> Floats:
        return np.zeros(len(self.dense_at)) if center is None else center[self.dense_at - 1]

    def _is_small_matrix(self) -> bool:
        """Whether X is one host matrix that is too small to be worth tiles."""
        is_one = len(self.dense) == 1 and not self.coded and self.on_host
        return is_one and self.dense[0].size <= CACHE_CELLS

    def add_coded_times(self, coef: Floats, product: Array) -> Array:
        """Add the label terms' share of X @ coef to `product`."""
        if self.coded:
            effects = coef.copy()
            effects[0] = 0.0
        for term in self.coded:
            picked = effects[term.codes]
            product += picked if term.values is None else (picked.T * term.values).T
        return product

    def transposed_times(self, vectors: Array, center: Floats | None = None) -> Floats:
        """[1, X - center]' @ vectors, for one value per row or a column of several."""
        shift = None if center is None else np.concatenate(([0.0], center, [0.0]))
        sums = self.coded_transposed_times(vectors)
        if not len(self):
            return sums
        if self.is_compiled and vectors.ndim == 1:
            from fitline.numeric import row_kernels

            on_tile = row_kernels.transposed_times(self, self._dense_part(center), vectors)
        else:
            parts = [tile[:, :-1].T @ vectors[rows, ...] for rows, tile in self.tiles(shift)]
            on_tile = to_host(sum(parts[1:], parts[0]))
        if shift is not None and self.coded:
            sums -= np.multiply.outer(shift[:-1], on_tile[0])
        sums[self.tile_at()[:-1]] = on_tile
        return sums

    def coded_transposed_times(self, vectors: Array) -> Floats:
        """The label terms' share of X' @ vectors; zero elsewhere."""
        return sums_by_code(self.coded, vectors, self.width)

    def matrix(self) -> Floats:
        """[1, X] written out in full. Only for a bounded number of host rows."""
        full = np.zeros((len(self), self.width + 1))
        for term in self.coded:
            full[np.arange(len(self)), term.codes] = 1.0 if term.values is None else term.values
        full[:, 0] = 1.0
        if self.dense:
            at = self.dense_at if self.coded else slice(1, None)
            full[:, at] = self.dense[0] if len(self.dense) == 1 else np.hstack(self.dense)
        return full


def sums_by_code(coded: Sequence[Coded], vectors: Array, width: int) -> Floats:
    sums = np.zeros((width + 1, *vectors.shape[1:]))
    for term in coded:
        by_column, codes = sums.reshape(len(sums), -1).T, term.codes.astype(np.intp, copy=False)
        for total, vector in zip(by_column, np.atleast_2d(vectors.T), strict=True):
            values = vector if term.values is None else vector * term.values
            total += np.bincount(codes, values, len(sums))
    sums[0] = 0.0
    return sums


def _take(array: Array, rows: slice | Ints) -> Array:
    if isinstance(rows, slice):
        return array[rows, ...]
    if isinstance(array, np.ndarray):
        # `take` is the faster, but it first copies an array that is not contiguous.
        return array.take(rows, axis=0) if array.flags.c_contiguous else array[rows]
    return namespace(array).take(array, beside(rows, array), axis=0)
