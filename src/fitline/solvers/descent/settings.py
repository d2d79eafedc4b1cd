"""The settings of gradient descent."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GradientDescent:
    rate: float | None = None
