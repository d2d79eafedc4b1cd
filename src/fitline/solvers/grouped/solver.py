"""Every group's fit: from the first pass where that suffices, and else from more careful ones.

Groups in doubt share a precise pass. The rare ones that it does not settle, such as those whose
squares overflow, go to `least_squares` one by one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import polars as pl

from fitline.numeric import group_keys
from fitline.numeric.arrays import Floats, Ints, row_norms
from fitline.numeric.block import Block
from fitline.numeric.group_moments import GroupMoments, expanded
from fitline.numeric.moments import Moments
from fitline.numeric.precise import Pair
from fitline.numeric.source import Blocks, Source
from fitline.solvers import least_squares
from fitline.solvers.grouped.systems import Estimates, Mixes, Systems

_CELLS_AT_ONCE = 2**17  # Stays in cache.
_GATHERED_CELLS = 2**22
_PRECISE_PASSES = 3


@dataclass(frozen=True)
class Members:
    """Keys as the rows spell them, with the number of each one's group."""

    keys: pl.DataFrame
    groups: Ints

    def only(self, chosen: Ints) -> "Members":
        """The `chosen` groups, which must be ascending, renumbered from zero."""
        wanted = np.flatnonzero(np.isin(self.groups, chosen))
        return Members(self.keys[wanted], np.searchsorted(chosen, self.groups[wanted]))

    def rows_of(self, block: Block) -> tuple[Block, Ints]:
        """The rows of these groups, and the group of each."""
        rows, keys = group_keys.locate(list(block.tags.values()), self.keys)
        return replace(block, tags={}).take(rows), self.groups[keys]


def solve(source: Source, moments: GroupMoments, members: Members) -> Estimates:
    size = len(moments.shift)
    estimates = Estimates.empty(size - 2, len(moments.count))
    groups, mixes = np.arange(len(moments.count)), None
    alone: list[Ints] = []
    counts, step = moments.count, max(_CELLS_AT_ONCE // size**2, 64)
    for passes_left in range(_PRECISE_PASSES, -1, -1):
        doubts: list[tuple[Ints, Mixes]] = []
        for start in range(0, len(groups), step):
            few = slice(start, start + step)
            systems = Systems(moments.take(few), source.intercept, mixes and mixes.take(few))
            estimates.put(few if mixes is None else groups[few], systems.estimates)
            is_hopeless = systems.is_hopeless | (not passes_left)
            alone.append(groups[few][~systems.is_trusted & is_hopeless])
            if (again := np.flatnonzero(~systems.is_trusted & ~is_hopeless)).size:
                doubts.append((groups[few][again], systems.mixes.take(again)))
        if not doubts:
            break
        groups = np.concatenate([chosen for chosen, _ in doubts])
        mixes = Mixes(
            np.concatenate([part.weights for _, part in doubts], axis=-1),
            np.concatenate([part.norms for _, part in doubts], axis=-1),
        )
        moments = source.reduce(partial(_measure, members.only(groups), mixes.weights))
    for group, rows in _sources(source, members, np.sort(np.concatenate(alone)), counts * size):
        estimates.put(slice(group, group + 1), _solve_alone(rows))
    return estimates


def _measure(members: Members, mixes: Floats, block: Block) -> GroupMoments:
    """The moments of each group's combinations, which are formed to twice the usual digits."""
    block, groups = members.rows_of(block)

    def moments_of(rows: slice, columns: Floats) -> GroupMoments:
        mixed = np.empty_like(columns)
        exact = [Pair(column, 0.0) for column in columns]
        for column, base, exponent in block.powers:  # A rounded power would cost digits.
            factor = columns[block.dense_at[base]]
            exact[block.dense_at[column]] = reduce(Pair.times, [factor] * exponent, Pair(1.0, 0.0))
        for j in range(1, len(columns)):
            shares = (exact[i].times(mixes[i, j].take(groups[rows])) for i in range(j))
            mixed[j] = sum(shares, exact[j]).high
        weights = None if block.weights is None else block.weights[rows]
        part = Block.of(mixed[1:-1].T, mixed[-1], weights)
        tags = {"group": pl.Series("group", groups[rows])}
        return GroupMoments.of(replace(part, tags=tags, heavy=block.heavy))

    nothing = moments_of(slice(0, 0), np.empty((len(mixes), 0)))
    return sum((moments_of(*part) for part in expanded(block)), nothing)


def _sources(
    source: Source, members: Members, groups: Ints, cells: Ints
) -> Iterator[tuple[int, Source]]:
    """Each group's own rows. Small groups share a pass; a large one is never held whole."""
    is_large = cells[groups] > _GATHERED_CELLS
    for group in groups[is_large]:
        yield group, source.map(partial(_rows_alone, members.only(group[None])))
    small = groups[~is_large]
    batches = np.cumsum(cells[small]) // _GATHERED_CELLS
    for batch in np.unique(batches):
        chosen = small[batches == batch]
        parts = source.reduce(partial(_gathered, members.only(chosen)))
        block = Block.stack([block for block, _ in parts])
        owners = np.concatenate([owners for _, owners in parts])
        by_group = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
        for group, rows in zip(chosen, by_group, strict=True):
            yield group, Blocks([block.take(rows)], source.intercept, source.counts)


def _rows_alone(members: Members, block: Block) -> Block:
    return members.rows_of(block)[0]


def _gathered(members: Members, block: Block) -> list[tuple[Block, Ints]]:
    block, groups = members.rows_of(block)
    return [(block.detached(), groups)]


def _solve_alone(source: Source) -> Estimates:
    solution = least_squares.solve(source, source.reduce(Moments.of))
    assert solution.basis is not None
    coef, unit_errors = solution.line.coef.copy(), row_norms(solution.basis.to_coef)
    dropped = [*solution.dropped, *([] if source.intercept else [0])]
    coef[dropped] = unit_errors[dropped] = np.nan
    return Estimates(coef[:, None], unit_errors[:, None], np.array([solution.residual_norm]))
