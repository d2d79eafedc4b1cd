"""The penalties: a * (mix * |w|₁ + (1 - mix) * |w|² / 2), added to MSE / 2."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ElasticNet:
    a: float | None = None
    mix: float = 0.5


def as_penalty(penalty: object) -> ElasticNet:
    """A penalty, from itself or from text such as "lasso:0.1"."""
    raise NotImplementedError
