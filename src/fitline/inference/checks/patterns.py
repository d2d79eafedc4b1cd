"""Errors that follow the prediction or a column: in their level, or in their size."""

from dataclasses import dataclass

import numpy as np

from fitline.design.plan import Plan
from fitline.formula import quoted
from fitline.inference.checks.residuals import Residuals, is_clear, standardised, within_one
from fitline.inference.spread import band_count, bands
from fitline.numeric.arrays import Floats

_REACH = 2.5  # Standard deviations. Clipped there, a few far rows cannot pass for a pattern.
_CURVED_SHARE = 0.02  # Of the errors' variance.
_UNEVEN_RATIO = 1.5  # Between the widest band's errors and the narrowest's.
_MOST_BANDS = 5


def curvature(rows: Residuals) -> str | None:
    names, columns = rows.numbers
    shapes = _polynomials(np.column_stack((columns, rows.predictions)), rows.root_weights)[2:]
    scores = rows.scores
    if not scores.any():
        return None
    slopes = scores @ shapes
    left = scores[:, None] - (shapes * slopes[:, None]).sum(axis=0)
    # The second standard error holds under an uneven spread, which must not pass for a curve.
    noise = np.sqrt(np.maximum((left**2).mean(axis=0), ((left * shapes) ** 2).sum(axis=1)))
    t = np.abs(slopes / np.where(noise > 0, noise, np.inf)).max(axis=0)
    clear = np.array([is_clear(value, len(rows) / 2, slopes.size) for value in t])
    shares = clear * (slopes**2).sum(axis=0) / (scores @ scores)
    if shares.max() < _CURVED_SHARE:
        return None
    # A curve in one column also shows in the prediction, and the column is the better advice.
    at = int(np.argmax(shares * np.append(np.ones(len(names)), 0.7)))
    if at == len(names):
        subject, advice = "the prediction", f"{_log_target(rows)}an interaction or a squared term"
    else:
        subject, advice = (
            f"'{names[at]}'",
            _bend_advice(rows.fitted.plan, names[at], columns[:, at]),
        )
    return (
        f"Curvature: the errors bend with {subject}, and the bend holds "
        f"{shares[at]:.0%} of their variance. Try {advice}."
    )


def _bend_advice(plan: Plan, name: str, values: Floats) -> str:
    if not any(term[0].column == name and len(term) == 1 for term in plan.formula.terms):
        return "a higher power or another transformation"
    name = _as_typed(name)
    return f"poly({name}, 2)" + (f" or log({name})" if values.min() > 0 else " or a higher power")


def _log_target(rows: Residuals) -> str:
    """Words that offer the target's logarithm, where it has one."""
    name = rows.fitted.plan.formula.target.column
    is_positive = rows.fitted.profile.low[-1] > 0
    return f"log({_as_typed(name)}) as the target, " if name and is_positive else ""


def _as_typed(name: str) -> str:
    return name if name.isidentifier() else quoted(name)


@dataclass(frozen=True)
class Unevenness:
    column: str | None
    """What the size of the errors follows. None stands for the prediction."""
    ratio: float

    @classmethod
    def by_prediction(cls, rows: Residuals) -> "Unevenness | None":
        ratio = _uneven_ratios(rows, rows.predictions[:, None])[0]
        return cls(None, ratio) if ratio else None

    @classmethod
    def by_column(cls, rows: Residuals) -> "Unevenness | None":
        names, columns = rows.numbers
        ratios = _uneven_ratios(rows, columns)
        return cls(names[int(ratios.argmax())], ratios.max()) if ratios.any() else None

    def note(self, rows: Residuals) -> str | None:
        times = f"{self.ratio:.1f}" if self.ratio < 100 else "over 100"
        subject = "the prediction" if self.column is None else f"'{self.column}'"
        note = f"Uneven spread: the size of the errors varies {times}-fold with {subject}."
        if self.column is None:
            note += " Prediction ranges follow it."
        covariance = rows.fitted.covariance
        if covariance is not None and covariance.kind == "classical":
            advice = f'{_log_target(rows)}or errors="hc3"'.removeprefix("or ")
            return f"{note} The standard errors assume an even spread: try {advice}."
        return note


def _uneven_ratios(rows: Residuals, columns: Floats) -> Floats:
    """For each column, its widest band's mean size over its narrowest's; 0 unless that is clear."""
    count, sizes = len(rows), np.abs(within_one(rows.weighted))
    roots = standardised(np.sqrt(sizes)).clip(-3, 3)  # Nearly normal, as the sizes are not.
    t = np.abs(roots @ _polynomials(columns, np.ones(count))[1:3])
    ratios = np.zeros(columns.shape[1])
    for at, column in enumerate(columns.T):
        if is_clear(t[:, at].max(), count, t.size):
            groups = bands(column, min(max(band_count(count), 2), _MOST_BANDS))
            means = [sizes[group].mean() for group in groups]
            ratios[at] = max(means) / max(min(means), 1e-9 * max(means))
    return np.where(ratios >= _UNEVEN_RATIO, ratios, 0.0)


def _polynomials(columns: Floats, root_weights: Floats) -> Floats:
    """Orthonormal powers 0 to 3 of each column: power, row, column. Zero where there is none."""
    values = standardised(np.asfortranarray(columns)).clip(-_REACH, _REACH)
    shapes = np.empty((4, *values.T.shape)).mT  # NumPy is fast only along a long axis.
    shapes[0] = root_weights[:, None] / np.linalg.norm(root_weights)
    for power in range(1, len(shapes)):
        shape = np.multiply(shapes[power - 1], values, out=shapes[power])
        for earlier in shapes[:power]:
            shape -= earlier * np.einsum("ij,ij->j", earlier, shape)
        norms = np.sqrt(np.einsum("ij,ij->j", shape, shape))
        shape *= 1 / np.where(norms > 1e-6, norms, np.inf)
    return shapes
