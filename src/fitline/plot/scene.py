"""Models together with a bounded sample of their rows: all that a figure needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from fitline.api.fitting import fit_source
from fitline.api.model import Model
from fitline.api.settings import Counts, Settings
from fitline.errors import FitlineError, suggest
from fitline.inference.fitted import Fitted
from fitline.numeric.arrays import Floats, Ints
from fitline.numeric.block import Block
from fitline.numeric.losses import Huber, Loss
from fitline.numeric.sampling import Sample
from fitline.plot.landscape import Landscape, scaled_loss
from fitline.sources.opening import is_table
from fitline.sources.planned import PlannedSource
from fitline.sources.rows import Rows

Models: TypeAlias = Model | Sequence[Model] | Mapping[str, Model]
"""One model, several, or several under the names that a legend gives them."""

_SAMPLE_CELLS = 400_000
_LOSS_ROWS = 20_000


def named(models: Models) -> list[tuple[str | None, Model]]:
    """Each model, with its name if it was given one."""
    pairs: list[Any]
    if isinstance(models, Mapping):
        pairs = [(str(name), model) for name, model in models.items()]
    else:
        pairs = [(None, each) for each in (models if isinstance(models, Sequence) else [models])]
    if not (pairs and all(isinstance(model, Model) for _, model in pairs)):
        raise FitlineError("A figure takes a model from fitline.fit, or a list or dict of models.")
    return pairs


def coef_of(model: Model) -> Floats:
    """A model's augmented weights."""
    return model.unchecked.solution.line.coef


def path_of(model: Model) -> Floats:
    """The augmented weights at each step of descent; one row for any other model."""
    if model.history is None:
        return coef_of(model)[None]
    path = np.zeros((len(model.history.step), len(coef_of(model))))
    path[:, model.unchecked.plan.shown] = np.nan_to_num(model.history.coef, nan=0.0)
    return path


@dataclass(frozen=True)
class Scene:
    fitted: Fitted
    loss: Loss
    source: PlannedSource
    sample: Sample

    @classmethod
    def of(cls, models: Models, data: Any) -> "Scene":
        """`data` is the table that the models were fitted to, or the pair (X, y)."""
        fitted, *others = (model.unchecked for _, model in named(models))
        plan = fitted.plan
        if any(other.plan != plan or other.weights != fitted.weights for other in others):
            raise FitlineError("Models in one figure need the same formula and row weights.")
        if fitted.weights == "":
            raise FitlineError(
                "This model's row weights were an array, which it does not keep. "
                "To draw it, put them in a column of a table and fit with that column's name."
            )
        settings = Settings.of(
            weights=Counts(fitted.weights) if fitted.counts else fitted.weights,
            missing="fill" if plan.fills else "drop",
            intercept=plan.formula.intercept,
        )
        if isinstance(data, tuple) and len(data) == 2 and not is_table(data):
            source = settings.open(*data)
        elif is_table(data) or isinstance(data, Rows):
            source = settings.open(str(plan.formula), data)
        else:
            raise FitlineError("A figure needs the model's rows: a table, or the pair (X, y).")
        size = max(_SAMPLE_CELLS // (len(plan.formula.terms) + 1), 1000)
        sample = sample_rows(source, size)
        if source.plan.names != plan.names or not _close(source.plan.constants, plan.constants):
            raise FitlineError(
                "These rows have other columns, categories or scaling than the model. "
                "Pass the data that it was fitted to."
            )
        return cls(fitted, scaled_loss(named(models)[0][1]), source, sample)

    @property
    def names(self) -> list[str]:
        return self.fitted.plan.augmented_names

    @property
    def target(self) -> str:
        return self.fitted.plan.formula.target.name

    @property
    def free(self) -> list[int]:
        """The augmented index of each weight that the model has."""
        return list(range(len(self.names)))[self.fitted.plan.shown]

    def index(self, weight: str) -> int:
        names = self.fitted.plan.names
        if weight not in names:
            raise FitlineError(f"The model has no weight '{weight}'. {suggest(str(weight), names)}")
        return self.free[names.index(weight)]

    def weight_label(self, at: int) -> str:
        return f"w{at} ({'weight of ' if at else ''}{self.names[at]})"

    @cached_property
    def landscape(self) -> Landscape:
        if isinstance(self.loss, Huber) and self.loss.scale == 0:
            raise FitlineError(
                "Most rows fit exactly, so Huber's scale is zero and its loss is flat. "
                "To draw it, fit with a scale, as in Huber(scale=1)."
            )
        block = Sample.of(self.sample.block, _LOSS_ROWS).block
        return Landscape(block, self.loss, self.fitted.counts)

    @property
    def loss_label(self) -> str:
        rows, name = len(self.landscape.block), self.fitted.loss.name
        return name if rows == self.sample.count else f"{name} on {rows:,} sampled rows"

    @cached_property
    def optimum(self) -> Floats:
        return coef_of(fit_source(self.source, Settings.of(self.landscape.loss)))


def sample_rows(source: PlannedSource, size: int) -> Sample:
    """A source's first pass, which keeps about `size` rows."""
    return source.first_pass(partial(_Rows.of, size=size)).sample


def _close(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    return all(np.allclose(first[name], second[name], rtol=1e-9, atol=0) for name in first)


@dataclass(frozen=True)
class _Rows:
    """A first pass that keeps a sample. It vouches for no row, so the source looks for gaps."""

    sample: Sample
    finite: bool = False

    @classmethod
    def of(cls, block: Block, size: int) -> "_Rows":
        return cls(Sample.of(block, size))

    def __add__(self, other: "_Rows") -> "_Rows":
        return _Rows(self.sample + other.sample)

    def recoded(self, columns: Ints, width: int) -> "_Rows":
        return _Rows(self.sample.recoded(columns, width))
