"""Huber's scale, estimated from the residuals wherever descent has got to."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from fitline.numeric.arrays import Floats
from fitline.numeric.losses import Huber, Loss
from fitline.solvers.descent.surfaces import Surface

AnyLoss = TypeVar("AnyLoss", bound=Loss)


def needs_scale(loss: Loss) -> bool:
    return isinstance(loss, Huber) and loss.scale is None


def with_scale(loss: AnyLoss, surface: Surface, point: Floats) -> AnyLoss:
    if not needs_scale(loss):
        return loss
    line = surface.axes.line(point)
    errors = np.concatenate(surface.source.reduce(lambda block: [line.residuals(block)]))
    return replace(loss, scale=float(np.median(np.abs(errors))) / 0.6745)
