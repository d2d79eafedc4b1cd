"""The penalties: a * (mix * |w|₁ + (1 - mix) * |w|² / 2), added to MSE / 2."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral, Real

from fitline.errors import FitlineError

MOST_FOLDS = 1000


@dataclass(frozen=True)
class ElasticNet:
    """A blend of the lasso and ridge penalties.

    Args:
        a: The strength. Without it, the one with the least held-out error is chosen.
        mix: The lasso's share, from 0 to 1.
        scale: Whether the penalty applies to columns scaled to unit variance.
        folds: The number of cross-validation folds.
        seed: Decides which rows fall in which fold.
        grid: The strengths to try, or how many. By default 100, or `a` alone if it is given.
    """

    a: float | None = None
    mix: float = 0.5
    _: KW_ONLY
    scale: bool = True
    folds: int = 10
    seed: int = 0
    grid: int | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.a is not None and not (_is_number(self.a) and self.a >= 0):
            raise FitlineError(
                f"A penalty's strength is a number, 0 or more, not {self.a!r}. "
                "Leave it out to choose it by cross-validation."
            )
        if not (_is_number(self.mix) and 0 <= self.mix <= 1):
            raise FitlineError(f"`mix` runs from 0 (ridge) to 1 (lasso), not {self.mix!r}.")
        if self.scale not in (True, False):
            raise FitlineError(f"`scale` is True or False, not {self.scale!r}.")
        if not (isinstance(self.folds, Integral) and 2 <= self.folds <= MOST_FOLDS):
            raise FitlineError(
                f"`folds` is a whole number from 2 to {MOST_FOLDS:,}, not {self.folds!r}."
            )
        if not isinstance(self.seed, Integral):
            raise FitlineError(f"`seed` is a whole number, not {self.seed!r}.")
        for name, value in ("folds", int(self.folds)), ("seed", int(self.seed)):
            object.__setattr__(self, name, value)
        if self.grid is not None:
            object.__setattr__(self, "grid", _checked_grid(self.grid))

    @property
    def name(self) -> str:
        return {0.0: "ridge", 1.0: "lasso"}.get(self.mix, "elastic net")


@dataclass(frozen=True)
class Ridge(ElasticNet):
    """a * |w|² / 2, which shrinks every weight. The settings are `ElasticNet`'s."""

    mix: float = field(default=0.0, init=False, repr=False)


@dataclass(frozen=True)
class Lasso(ElasticNet):
    """a * |w|₁, which sets some weights to zero. The settings are `ElasticNet`'s."""

    mix: float = field(default=1.0, init=False, repr=False)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _checked_grid(grid: object) -> int | tuple[float, ...]:
    if isinstance(grid, Integral) and int(grid) >= 2:
        return int(grid)
    strengths = list(grid) if isinstance(grid, Iterable) else []
    if not strengths or not all(_is_number(a) and a > 0 for a in strengths):
        raise FitlineError(
            f"`grid` is a list of strengths above 0, or how many to try (2 or more), not {grid!r}."
        )
    return tuple(map(float, strengths))


_NAMED: dict[str, type[ElasticNet]] = {"ridge": Ridge, "lasso": Lasso, "elasticnet": ElasticNet}


def as_penalty(penalty: object) -> ElasticNet:
    """A penalty, from itself or from text such as "lasso:0.1". "elasticnet::0.9" leaves out `a`."""
    if isinstance(penalty, ElasticNet):
        return penalty
    name, *words = str(penalty).lower().split(":")
    try:
        pairs = zip(("a", "mix")[: len(words)], words, strict=True)
        numbers: dict = {key: float(word) for key, word in pairs if word}
        return _NAMED[name](**numbers)
    except FitlineError:
        raise
    except (KeyError, TypeError, ValueError):
        raise FitlineError(
            f"Unknown penalty {penalty!r}. Use ridge, lasso, lasso:0.1 or elasticnet:0.1:0.5; "
            "in Python also Ridge(), Lasso(0.1) or ElasticNet(0.1, 0.5)."
        ) from None
