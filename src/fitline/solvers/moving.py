"""The result of a solver that starts from least squares and moves away from it."""

import math
from dataclasses import replace

import numpy as np

from fitline.numeric.basis import Line
from fitline.numeric.products import Frame
from fitline.solvers.solution import Solution


def arrived(start: Solution, frame: Frame, line: Line, train_loss: float) -> Solution:
    """`start`, moved to `line`. Its residual norm follows by Pythagoras, with no pass."""
    line = _tidied(frame, line, has_intercept=bool(frame.basis.intercept_row.any()))
    transform = frame.basis.transform
    units = np.abs(transform).max(axis=1, initial=0.0)
    units = units[kept := units.nonzero()[0]]
    change = (line.centered_coef - start.line.centered_coef)[kept]
    step = np.linalg.solve(transform[kept] / units[:, None], change / units)
    residual_norm = math.hypot(start.residual_norm, *step.tolist())
    return replace(start, line=line, train_loss=train_loss, residual_norm=residual_norm)


def _tidied(frame: Frame, line: Line, has_intercept: bool) -> Line:
    """Without the rounding errors of the way here, so that a slope of zero reads as zero."""
    coef = line.coef.copy()
    negligible = frame.rounding(line) / 8
    coef[(np.abs(coef) * frame.sizes <= negligible) & (frame.sizes > 0)] = 0.0
    level = line.level if abs(line.level) > negligible else 0.0
    if has_intercept:
        coef[0] = level - line.center @ coef[1:]
    return Line(line.center, level, coef)
