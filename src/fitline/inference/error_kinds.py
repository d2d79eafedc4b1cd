"""The kinds of standard error that a fit can be asked for."""

from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Cluster:
    by: Any


ErrorKind: TypeAlias = str | Cluster


def as_error_kind(errors: object) -> ErrorKind:
    """A kind, from itself or from text such as "hc3" or "cluster:firm"."""
    if errors == "classical":
        return "classical"
    raise NotImplementedError


def tags_for(errors: ErrorKind | None) -> dict[str, Any]:
    """The columns or arrays that blocks must carry for these errors."""
    return {"cluster": errors.by} if isinstance(errors, Cluster) else {}
