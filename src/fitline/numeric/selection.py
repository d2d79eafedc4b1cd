"""Exact quantiles of values that need not fit in memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.block import Block
from fitline.numeric.sampling import Sample
from fitline.numeric.source import Source

MOST_HELD = 2**17
_BINS = 2**12

Sizes = Callable[[Block], Floats]


def quantile(source: Source, sizes: Sizes, share: float, sample: Sample) -> float:
    """The size that `share` of the rows lie below; midway, if that falls between two rows.

    Sizes are not negative, and NaN leaves a row out. Counts repeat a row, and other weights are
    ignored. `sample` is of the same rows: it says where to look, so one pass is usually enough.
    """
    guesses, repeats = _sizes_and_repeats(sample.block, sizes, source.counts)
    if sample.is_everything:
        total = len(guesses) if repeats is None else repeats.sum()
        return sum(_at_ranks(guesses, repeats, _ranks(share, total))) / 2 if total else math.nan

    def look(low: float, high: float) -> _Window:
        return source.reduce(partial(_Window.of, sizes, source.counts, low, high))

    window = look(*_bracket(guesses, repeats, share))
    if not window.total:
        return math.nan
    found = []
    for rank in _ranks(share, window.total):
        while not window.holds(rank):
            window = look(*window.toward(rank))
        found.append(window.at(rank))
    return sum(found) / 2


def typical_size(values: Floats) -> float:
    """The median size of the values that are not zero; or zero, if all are."""
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return 0.0
    sizes.partition(len(sizes) // 2)
    return float(sizes[len(sizes) // 2])


def _ranks(share: float, total: float) -> list[float]:
    """The two ranks, counted from 1, that flank the quantile. They are often the same."""
    return [max(math.ceil(share * total), 1), min(math.floor(share * total) + 1, total)]


def _at_ranks(values: Floats, repeats: Floats | None, ranks: list[float]) -> list[float]:
    if repeats is None:
        places = [int(rank) - 1 for rank in ranks]
        return np.partition(values, places)[places].tolist()
    order = values.argsort()
    places_in_order = repeats[order].cumsum().searchsorted(ranks)
    return values[order.take(places_in_order, mode="clip")].tolist()


def _sizes_and_repeats(block: Block, sizes: Sizes, counts: bool) -> tuple[Floats, Floats | None]:
    values, repeats = sizes(block), block.weights if counts else None
    if (gaps := np.isnan(values)).any():
        return values[~gaps], None if repeats is None else repeats[~gaps]
    return values, repeats


def _bracket(guesses: Floats, repeats: Floats | None, share: float) -> tuple[float, float]:
    if not len(guesses):
        return 0.0, math.inf
    margin = 4 * math.sqrt(share * (1 - share) / len(guesses)) + 2 / len(guesses)
    total = len(guesses) if repeats is None else repeats.sum()
    ends = [_ranks(min(max(end, 0), 1), total)[0] for end in (share - margin, share + margin)]
    low, high = _at_ranks(guesses, repeats, ends)
    return low if share > margin else 0.0, high if share + margin < 1 else math.inf


def _bits(values: Floats | float) -> np.ndarray:
    """Doubles that are not negative have the same order as their bits."""
    return np.asarray(values, dtype=np.float64).view(np.int64)


@dataclass(frozen=True)
class _Window:
    """The values from `low` to `high`: themselves if they are few, and their histogram."""

    low: float
    high: float
    total: float
    below: float
    histogram: Floats
    values: Floats | None
    repeats: Floats | None

    @classmethod
    def of(cls, sizes: Sizes, counts: bool, low: float, high: float, block: Block) -> "_Window":
        values, repeats = _sizes_and_repeats(block, sizes, counts)
        is_below = values < low
        inside = np.flatnonzero((values <= high) ^ is_below)
        total, below = float(len(values)), float(np.count_nonzero(is_below))
        if repeats is not None:
            total, below, repeats = float(repeats.sum()), float(repeats @ is_below), repeats[inside]
        values = values[inside]
        bins = (_bits(values) - _bits(low)) >> _bin_bits(low, high)
        histogram = np.bincount(bins, repeats, _BINS).astype(np.float64)
        held = (values, repeats) if len(values) <= MOST_HELD else (None, None)
        return cls(low, high, total, below, histogram, *held)

    def __add__(self, other: "_Window") -> "_Window":
        def joined(first: Floats | None, second: Floats | None) -> Floats | None:
            if first is None or second is None or len(first) + len(second) > MOST_HELD:
                return None
            return np.concatenate((first, second))

        return _Window(
            self.low,
            self.high,
            self.total + other.total,
            self.below + other.below,
            self.histogram + other.histogram,
            joined(self.values, other.values),
            joined(self.repeats, other.repeats),
        )

    def holds(self, rank: float) -> bool:
        is_inside = self.below < rank <= self.below + self.histogram.sum()
        return bool(is_inside and (self.values is not None or self.low == self.high))

    def at(self, rank: float) -> float:
        if self.values is None:
            return self.low
        return _at_ranks(self.values, self.repeats, [rank - self.below])[0]

    def toward(self, rank: float) -> tuple[float, float]:
        """Where to look next."""
        if rank <= self.below:
            return 0.0, self.low
        place = int(self.histogram.cumsum().searchsorted(rank - self.below))
        if place == _BINS:
            return self.high, math.inf
        width = 1 << _bin_bits(self.low, self.high)
        first = int(_bits(self.low)) + place * width
        last = min(first + width - 1, int(_bits(self.high)))
        low, high = np.array([first, last]).view(np.float64)
        return float(low), float(high)


def _bin_bits(low: float, high: float) -> int:
    return (int(_bits(high) - _bits(low)) // _BINS).bit_length()
