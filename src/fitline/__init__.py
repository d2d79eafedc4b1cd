"""Fast, accurate linear regression, from a spreadsheet to a cluster."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fitline.errors import FitlineError, FitlineWarning

if TYPE_CHECKING:
    from fitline.api.comparing import compare
    from fitline.api.evaluation import TimeOrder, evaluate
    from fitline.api.fitting import fit
    from fitline.api.groups import fit_groups
    from fitline.api.lessons import from_weights, loss_table, rank_weights, stable_rate, step_table
    from fitline.api.model import Model, load
    from fitline.api.settings import Counts
    from fitline.apps.report import report
    from fitline.examples import example
    from fitline.inference.error_kinds import Cluster, NeweyWest
    from fitline.numeric.losses import Huber, Quantile
    from fitline.solvers.descent.settings import GradientDescent
    from fitline.solvers.penalised.penalties import ElasticNet, Lasso, Ridge
    from fitline.tables import Reading

__version__ = "0.1.0"
__all__ = [
    "Cluster",
    "Counts",
    "ElasticNet",
    "FitlineError",
    "FitlineWarning",
    "GradientDescent",
    "Huber",
    "Lasso",
    "Model",
    "NeweyWest",
    "Quantile",
    "Reading",
    "Ridge",
    "TimeOrder",
    "compare",
    "evaluate",
    "example",
    "fit",
    "fit_groups",
    "from_weights",
    "load",
    "loss_table",
    "rank_weights",
    "report",
    "stable_rate",
    "step_table",
]

# Names load on first use, so that a job imports only what it needs.
_HOMES = {
    "apps.report": ("report",),
    "api.evaluation": ("TimeOrder", "evaluate"),
    "examples": ("example",),
    "api.fitting": ("fit",),
    "api.groups": ("fit_groups",),
    "api.comparing": ("compare",),
    "inference.error_kinds": ("Cluster", "NeweyWest"),
    "api.lessons": ("from_weights", "loss_table", "rank_weights", "stable_rate", "step_table"),
    "api.model": ("Model", "load"),
    "numeric.losses": ("Huber", "Quantile"),
    "api.settings": ("Counts",),
    "solvers.descent.settings": ("GradientDescent",),
    "solvers.penalised.penalties": ("ElasticNet", "Lasso", "Ridge"),
    "tables": ("Reading",),
}


def __getattr__(name: str) -> Any:
    if name in ("plot", "sklearn"):
        return import_module(f"fitline.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"fitline.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'fitline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "plot", "sklearn"]
