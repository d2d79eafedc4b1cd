"""The sum of the scores in each cluster. Memory grows with the clusters, not the rows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fitline.inference import labels
from fitline.inference.error_kinds import CLUSTER
from fitline.inference.scores import Scores
from fitline.numeric import group_keys
from fitline.numeric.arrays import Array, Floats, Ints, beside, namespace, to_host
from fitline.numeric.block import Block
from fitline.numeric.source import Source


def sums(source: Source, scores: Scores, name: str) -> tuple[Floats, list[str]]:
    """A row for each cluster, and notes on spellings that were merged."""
    [(spellings, found)] = source.reduce(lambda block: _Sums.of(scores, block)).compacted().parts
    clusters, notes = labels.merged(name, spellings.to_series())
    if (count := int(clusters.max()) + 1) < len(found):
        found = np.column_stack([np.bincount(clusters, column, count) for column in found.T])
    return found @ scores.basis.transform, notes


@dataclass(frozen=True)
class _Sums:
    parts: tuple[tuple[pl.DataFrame, Floats], ...]
    """Distinct labels, with each one's sum of weighted residual times [1, X - center]."""

    @classmethod
    def of(cls, scores: Scores, block: Block) -> "_Sums":
        spellings, groups = group_keys.encode([block.tags[CLUSTER]])
        block = replace(block, tags={})
        factors = scores.residuals(block)
        if block.weights is not None:
            factors *= block.weights
        found = _grouped_sums(block, scores.basis.center, factors, groups, len(spellings))
        return cls(((spellings, found),))

    def __add__(self, other: "_Sums") -> "_Sums":
        joined = _Sums(self.parts + other.parts)
        # Waiting until the size doubles keeps the work linear where clusters are many.
        sizes = [len(spellings) for spellings, _ in joined.parts]
        return joined.compacted() if sum(sizes) >= 2 * sizes[0] else joined

    def compacted(self) -> "_Sums":
        if len(self.parts) == 1:
            return self
        spellings, found = zip(*self.parts, strict=True)
        distinct, groups = group_keys.encode(
            pl.concat(spellings, how="vertical_relaxed").get_columns()
        )
        total, start = np.zeros((len(distinct), found[0].shape[1])), 0
        for part in found:
            total[groups[start : start + len(part)]] += part
            start += len(part)
        return _Sums(((distinct, total),))


def _grouped_sums(
    block: Block, center: Floats, factors: Floats, groups: Ints, count: int
) -> Floats:
    at = block.tile_at()[:-1]
    if block.is_compiled:
        from fitline.inference import score_kernels

        dense = score_kernels.grouped_sums(block, center[at[1:] - 1], factors, groups, count)
    else:
        dense = np.zeros((count, len(at)), order="F")
        for rows, tile in block.tiles(np.concatenate(([0.0], center, [0.0]))):
            tile *= factors[rows, None]
            _add_by_group(dense, groups[rows], tile[:, :-1])
    if not block.coded:
        return dense
    found = np.outer(dense[:, 0], np.append(0.0, -center))
    for term in block.coded:
        values = factors if term.values is None else factors * term.values
        np.add.at(found.reshape(-1), groups * found.shape[1] + term.codes, values)
    found[:, at] = dense
    return found


def _add_by_group(totals: Floats, groups: Ints, rows: Array) -> None:
    if isinstance(rows, np.ndarray):
        for total, column in zip(totals.T, rows.T, strict=True):
            np.add.at(total, groups, column)
        return
    # The array API cannot scatter, so a device sorts the rows and gives its running sums.
    xp, (present, counts) = namespace(rows), np.unique(groups, return_counts=True)
    running = xp.cumulative_sum(xp.take(rows, beside(np.argsort(groups), rows), axis=0), axis=0)
    at_ends = to_host(xp.take(running, beside(np.cumsum(counts) - 1, rows), axis=0))
    totals[present] += np.diff(at_ends, axis=0, prepend=0.0)
