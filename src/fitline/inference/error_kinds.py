"""The kinds of standard error that a fit can be asked for."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

from fitline.errors import FitlineError
from fitline.inference import labels

CLUSTER = "cluster"
CLUSTERED_BY = "clustered by "
_NAMED = ("classical", "hc0", "hc1", "hc2", "hc3")


@dataclass(frozen=True)
class Cluster:
    """Errors that allow any correlation within a cluster: a column's name, or a label per row."""

    by: Any

    def __post_init__(self) -> None:
        is_names = isinstance(self.by, list | tuple) and len(self.by) < 3
        if is_names or not (labels.is_column(self.by) or (isinstance(self.by, str) and self.by)):
            raise FitlineError(
                'Cluster takes the name of one column, as in Cluster("firm"), or a label for each '
                f"row, not {self.by!r}."
            )


@dataclass(frozen=True)
class NeweyWest:
    """Errors that allow correlation between rows up to `lags` apart, in input order.

    Without `lags`, n rows get 4 (n / 100)^(2/9) of them, rounded down.
    """

    lags: int | None = None

    def __post_init__(self) -> None:
        if not (self.lags is None or (isinstance(self.lags, Integral) and self.lags >= 0)):
            raise FitlineError(f"The lags are a whole number, 0 or more, not {self.lags!r}.")


ErrorKind: TypeAlias = str | Cluster | NeweyWest


def as_error_kind(errors: object) -> ErrorKind:
    """A kind, from itself or from text such as "hc3" or "cluster:firm"."""
    if isinstance(errors, Cluster | NeweyWest):
        return errors
    if isinstance(errors, str):
        word, _, option = errors.partition(":")
        if errors.lower() in _NAMED:
            return errors.lower()
        if word.lower() == CLUSTER and option:
            return Cluster(option)
        if word.lower() == "newey-west" and (option.isdecimal() or not option):
            return NeweyWest(int(option) if option else None)
    raise FitlineError(
        f"Unknown errors {errors!r}. Use classical, hc0 to hc3, cluster:COLUMN or newey-west:LAGS."
    )


def tags_for(errors: ErrorKind | None) -> dict[str, Any]:
    """The columns or arrays that blocks must carry for these errors."""
    if not isinstance(errors, Cluster):
        return {}
    return {CLUSTER: errors.by if isinstance(errors.by, str) else labels.as_series(errors.by)}
