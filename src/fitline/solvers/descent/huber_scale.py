"""Huber's scale, estimated from the residuals wherever descent has got to."""

import math
from dataclasses import replace

from fitline.numeric.arrays import Floats
from fitline.numeric.losses import Huber
from fitline.solvers.descent.surfaces import Surface


def rescaled(loss: Huber, surface: Surface, point: Floats) -> Huber:
    """`loss` with the scale that the exact fit would give these weights, unless it has its own."""
    from fitline.numeric.products import residuals_of
    from fitline.solvers.huber import scale_of

    if loss.scale is not None:
        return loss
    line = surface.axes.line(point)
    scale = scale_of(residuals_of(surface.source, line), surface.survey, line)
    return replace(loss, scale=math.inf if math.isnan(scale) else scale)  # NaN after divergence.
