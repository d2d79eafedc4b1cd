"""fitline as a scikit-learn estimator."""

from functools import partial
from typing import Any, Self

import numpy as np

from fitline.api.fitting import fit_source
from fitline.api.penalised_fitting import refuse_extreme_sizes
from fitline.api.settings import Settings
from fitline.design.plan import MOST_COLUMNS
from fitline.errors import FitlineError, listed, require, warn
from fitline.numeric.arrays import Floats
from fitline.numeric.losses import Squared
from fitline.numeric.moments import Moments
from fitline.solvers import least_squares
from fitline.solvers.solution import Solution

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin  # noqa: E402
from sklearn.utils import assert_all_finite, check_array, metaestimators, validation  # noqa: E402
from sklearn.utils.parallel import Parallel, delayed  # noqa: E402


def _can_add_rows(estimator: "LinearRegression") -> bool:
    if estimator.penalty is None and estimator.loss in ("mse", Squared()):
        return True
    raise AttributeError("partial_fit is exact only for the squared loss with no penalty.")


class LinearRegression(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Linear regression, with the interface of scikit-learn's own.

    Args:
        fit_intercept: False drops the intercept.
        loss: "mse", "mae", `Quantile(0.9)` or `Huber()`.
        penalty: `Ridge(a)`, `Lasso(a)`, `ElasticNet(a, mix)`, or text such as "lasso:0.1".
        copy_X: X is never changed, whichever this is.
        n_jobs: How many targets are fitted at once.
        positive: Must be False.

    Attributes:
        coef_: A weight for each feature, in a row for each target if y is a matrix. A column
            that earlier ones determine has 0.
        intercept_: A number, or one for each target.
        rank_: Without a penalty, the number of features that were kept.
        alpha_: With a penalty, its strength, as given or as chosen.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        loss: Any = "mse",
        penalty: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.loss = loss
        self.penalty = penalty
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to these rows alone."""
        return self._fit(X, y, sample_weight, [])

    @metaestimators.available_if(_can_add_rows)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to these rows together with all those since the last `fit`, which are not kept."""
        earlier = getattr(self, "_moments", [])
        if any(moments is None for moments in earlier):
            raise FitlineError("The last fit had another loss or a penalty. Call `fit` first.")
        return self._fit(X, y, sample_weight, earlier)

    def predict(self, X: Any) -> Floats:
        """A value for each row, or a column of them for each target."""
        validation.check_is_fitted(self, "coef_")
        X = validation.validate_data(self, X, accept_sparse=["csr", "csc", "coo"], reset=False)
        return X @ self.coef_.T + self.intercept_

    def _fit(self, X: Any, y: Any, sample_weight: Any, earlier: list[Any]) -> Self:
        # Gaps in X show in the fit's own sums, which saves reading it twice.
        checks = {"accept_sparse": "csr", "ensure_all_finite": False, "reset": not earlier}
        X, y = validation.validate_data(self, X, y, y_numeric=True, multi_output=True, **checks)
        X, y = _dense(X), _dense(y)
        targets = y.reshape(len(y), -1).T
        if earlier and len(earlier) != len(targets):
            raise FitlineError(f"y has {len(targets)} targets, but it had {len(earlier)} before.")
        weights = _checked_weights(sample_weight, len(y))
        if weights is not None and not weights.any():
            if earlier:
                return self
            raise FitlineError("Every sample weight is zero. At least one must be above zero.")
        fit_target = partial(_fit_target, self._settings(weights), X)
        jobs = zip(targets, earlier or [None] * len(targets), strict=True)
        try:
            if self.n_jobs is None:
                fits = [fit_target(*job) for job in jobs]
            else:
                parallel = Parallel(self.n_jobs, prefer="threads")
                fits = parallel(delayed(fit_target)(*job) for job in jobs)
        except FitlineError:
            assert_all_finite(X, input_name="X")
            raise
        self._moments = [moments for _, moments in fits]
        self._publish([solution for solution, _ in fits], 0 if y.ndim == 1 else slice(None))
        return self

    def _settings(self, weights: Floats | None) -> Settings:
        if self.positive:
            raise FitlineError("positive=True is not supported. Use scikit-learn's own estimator.")
        if self.fit_intercept not in (True, False):
            raise FitlineError(f"`fit_intercept` is True or False, not {self.fit_intercept!r}.")
        return Settings.of(
            self.loss,
            weights=weights,
            penalty=self.penalty,
            missing="error",
            intercept=self.fit_intercept,
        )

    def _publish(self, solutions: list[Solution], targets: int | slice) -> None:
        coef, first = np.array([solution.line.coef for solution in solutions]), solutions[0]
        self.coef_, self.intercept_ = coef[targets, 1:].copy(), coef[:, 0].copy()[targets]
        for stale in ("rank_", "alpha_"):
            self.__dict__.pop(stale, None)
        if first.path is None:
            self.rank_ = self.n_features_in_ - len(first.dropped)
        else:
            self.alpha_ = np.array([s.path.chosen for s in solutions if s.path])[targets]
        notes = [note for solution in solutions for note in solution.warnings]
        if first.dropped:
            names = getattr(self, "feature_names_in_", None)
            dropped = (f"x{at - 1}" if names is None else names[at - 1] for at in first.dropped)
            notes.append(
                "A column that the intercept and earlier columns determine has coefficient 0: "
                + listed(f"'{name}'" for name in dropped)
                + "."
            )
        warn(dict.fromkeys(notes))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _dense(values: Any) -> Any:
    return values.toarray() if hasattr(values, "toarray") else values


def _checked_weights(weights: Any, rows: int) -> Floats | None:
    if weights is None:
        return None
    weights = np.full(rows, weights) if np.isscalar(weights) else weights
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise FitlineError(f"sample_weight has shape {weights.shape}, but X has {rows:,} rows.")
    return weights


def _fit_target(
    settings: Settings, X: Any, y: Any, earlier: Moments | None
) -> tuple[Solution, Moments | None]:
    """The fit and, for least squares, the sums to which more rows can be added."""
    source = settings.open(X, y)
    is_least_squares = settings.penalty is None and isinstance(settings.loss, Squared)
    if not is_least_squares or X.shape[1] > MOST_COLUMNS:
        return fit_source(source, settings).fitted.solution, None
    moments = source.first_pass(Moments.of)
    if earlier is None:
        return least_squares.solve(source, moments), moments
    moments = earlier + moments
    refuse_extreme_sizes(source, moments.low, moments.high)
    return least_squares.solve_from(moments, settings.intercept), moments
