"""One prediction in words."""

from fitline.design.expressions import can_undo
from fitline.inference.fitted import Fitted
from fitline.inference.ranges import Interval
from fitline.numeric.losses import Squared
from fitline.present import text
from fitline.present.text import number


def target_name(fitted: Fitted) -> str:
    """What predictions are of: price, for a model of log(price)."""
    target = fitted.plan.formula.target
    return target.columns[0] if can_undo(target.expression) else target.name


def remarks(fitted: Fitted, interval: Interval) -> list[str]:
    """What holds for every prediction of this model."""
    target, name = fitted.plan.formula.target, target_name(fitted)
    found = []
    if not isinstance(fitted.loss, Squared):
        found.append(f"The prediction is {fitted.loss.estimates} of {name}.")
    elif name != target.name:
        found.append(f"The model is of {target.name}, so the prediction is the median of {name}.")
    if interval.follows_spread(fitted) and fitted.spread is not None:
        found.append(f"The range follows {fitted.spread.reason}.")
    elif interval.kind == "observation" and fitted.weights is not None and not fitted.counts:
        found.append("The range is for a row of weight 1.")
    return found


def as_text(
    fitted: Fitted,
    interval: Interval,
    value: float,
    lower: float | None,
    upper: float | None,
    note: str | None,
) -> str:
    line = f"{target_name(fitted)}: {number(value, 6)}"
    notes = [*([note] if note else []), *remarks(fitted, interval)]
    if lower is None:
        notes.append("There is no range: the model has no rows to spare for one.")
    else:
        what = "range" if interval.kind == "observation" else "range of the mean"
        line += f" ({100 * interval.level:g}% {what} {number(lower, 6)} to {number(upper, 6)})"
    return "\n".join([text.printable(line), *([text.bullets(notes)] if notes else [])])
