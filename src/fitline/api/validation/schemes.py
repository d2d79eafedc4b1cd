"""The ways to split rows into folds. A row's fold never depends on the block that holds it."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from fitline.errors import FitlineError, counted
from fitline.inference import labels
from fitline.numeric import group_keys
from fitline.numeric.arrays import Floats, Ints, Mask
from fitline.numeric.block import Block
from fitline.numeric.folds import assign
from fitline.numeric.sampling import SAMPLE_ROWS, chosen
from fitline.sources.planned import Nothing, PlannedSource

MOST_FOLDS = 1_000
LEAVE_ONE_OUT = "leave-one-out"
_FOLD, _TIME = "fold", "time"


@dataclass(frozen=True)
class TimeOrder:
    """Predict each of `folds` periods from all earlier rows: in input order, or `by` a column."""

    folds: int = 5
    by: Any = None

    def __post_init__(self) -> None:
        _check_count(self.folds, least=1)


@dataclass(frozen=True)
class Scheme:
    count: int
    description: str

    def fold_of(self, positions: Ints, tags: Mapping[str, pl.Series]) -> Ints:
        raise NotImplementedError

    def trains(self, fold: int, others: Ints) -> Mask:
        """Which of `others` are folds that the model for `fold` may learn from."""
        return others != fold

    def folds_of(self, block: Block) -> Ints:
        return self.fold_of(block.positions(), block.tags)

    def training_rows(self, fold: int, block: Block) -> Block:
        return block.take(np.flatnonzero(self.trains(fold, self.folds_of(block))))


@dataclass(frozen=True)
class Shuffled(Scheme):
    seed: int

    @classmethod
    def of(cls, count: int, seed: int) -> "Shuffled":
        return cls(count, f"{count:,} shuffled folds", seed)

    def fold_of(self, positions: Ints, tags: Mapping[str, pl.Series]) -> Ints:
        # Seed 0 is a penalty's own, and its folds must cut across these.
        return assign(positions, self.count, self.seed + 1)


@dataclass(frozen=True)
class Labelled(Scheme):
    spellings: pl.DataFrame
    folds: Ints

    def fold_of(self, positions: Ints, tags: Mapping[str, pl.Series]) -> Ints:
        rows, keys = group_keys.locate([tags[_FOLD]], self.spellings)
        folds = np.zeros(len(positions), dtype=np.intp)  # Any other row is about to be dropped.
        folds[rows] = self.folds[keys]
        return folds


@dataclass(frozen=True)
class Periods(Scheme):
    starts: Floats
    """Of each period but the first, which is only trained on."""

    def fold_of(self, positions: Ints, tags: Mapping[str, pl.Series]) -> Ints:
        return np.searchsorted(self.starts, _times(positions, tags), side="right")

    def trains(self, fold: int, others: Ints) -> Mask:
        return others < fold


def as_folds(folds: Any) -> Any:
    """The `folds` setting, checked, from itself or from text such as "time-order:5:sold"."""
    if isinstance(folds, str):
        if not (match := re.fullmatch(r"time-order(?::(\d+))?(?::(.+))?", folds)):
            return folds
        return TimeOrder(int(match[1] or TimeOrder.folds), match[2])
    if isinstance(folds, TimeOrder):
        return folds
    if labels.is_column(folds):
        return labels.as_series(folds)
    _check_count(folds, least=2)
    return int(folds)


def _check_count(folds: Any, least: int) -> None:
    if not (isinstance(folds, Integral) and least <= int(folds) <= MOST_FOLDS):
        raise FitlineError(
            f"`folds` is a whole number from {least} to {MOST_FOLDS:,}, a column of fold labels, "
            f'TimeOrder() or "{LEAVE_ONE_OUT}", not {folds!r}.'
        )


def tags_for(folds: Any) -> dict[str, Any]:
    column = folds.by if isinstance(folds, TimeOrder) else folds
    if column is None or isinstance(column, int):
        return {}
    role = _TIME if isinstance(folds, TimeOrder) else _FOLD
    return {role: column if isinstance(column, str) else labels.as_series(column)}


def scheme_for(folds: Any, seed: int, source: PlannedSource) -> Scheme:
    if isinstance(folds, int):
        return Shuffled.of(folds, seed)
    source.first_pass(Nothing.of)
    column = source.rules.tags.get(_TIME if isinstance(folds, TimeOrder) else _FOLD)
    name = column if isinstance(column, str) else "the given values"
    return (
        _periods(folds, name, source) if isinstance(folds, TimeOrder) else _labelled(name, source)
    )


def _labelled(name: str, source: PlannedSource) -> Labelled:
    def distinct(column: pl.Series) -> pl.DataFrame:
        if len(spellings := group_keys.encode([column])[0]) > MOST_FOLDS:
            raise FitlineError(
                f"There are over {MOST_FOLDS:,} fold labels in {name}. Gather them into fewer."
            )
        return spellings

    spellings = source.reduce(
        lambda block: distinct(block.tags[_FOLD]),
        lambda *both: distinct(pl.concat(both, how="vertical_relaxed").to_series()),
    )
    folds, _ = labels.merged(name, spellings.to_series())
    if (count := int(folds.max()) + 1) < 2:
        raise FitlineError(f"There is only one fold label in {name}. Validation needs two or more.")
    return Labelled(count, f"{count:,} folds by {name}", spellings, folds)


def _periods(order: TimeOrder, name: str, source: PlannedSource) -> Periods:
    share = 4 * SAMPLE_ROWS / (source.tally.read - source.tally.dropped)

    def some_times(block: Block) -> list[Floats]:
        if _TIME in block.tags and not block.tags[_TIME].dtype.is_numeric():
            raise FitlineError(f"Time order needs numbers or dates, but there is text in {name}.")
        return [_times(block.positions(), block.tags)[chosen(block.rows, share)]]

    times = np.sort(np.concatenate(source.reduce(some_times, operator.add)))
    starts = np.unique(times[np.arange(1, order.folds + 1) * len(times) // (order.folds + 1)])
    if not len(starts := starts[starts > times[0]]):
        starts = times[times > times[0]][:1]
    if not len(starts):
        raise FitlineError("Time order needs rows from two or more different times.")
    by = "input order" if order.by is None else f"order of {name}"
    return Periods(len(starts) + 1, f"{counted(len(starts), 'period')} in {by}", starts)


def _times(positions: Ints, tags: Mapping[str, pl.Series]) -> Any:
    return tags[_TIME].to_numpy() if _TIME in tags else positions
