"""Standard errors of least squares that hold under uneven spread and correlated rows.

In orthonormal coordinates a sandwich has no bread: the covariance is a sum of products of scores.
Residuals are divided by their norm, so that no product overflows.
"""

import math
from dataclasses import replace

import numpy as np

from fitline.errors import FitlineError, counted, listed
from fitline.inference import clustered, newey_west
from fitline.inference.covariance import Covariance
from fitline.inference.error_kinds import CLUSTER, CLUSTERED_BY, Cluster, ErrorKind, NeweyWest
from fitline.inference.scores import Scores
from fitline.numeric.arrays import row_norms
from fitline.numeric.source import add_each
from fitline.numeric.survey import Survey
from fitline.solvers.solution import Solution
from fitline.sources.planned import PlannedSource

_FEW_CLUSTERS = 20


def covariance(
    source: PlannedSource, survey: Survey, solution: Solution, errors: ErrorKind, freedom: int
) -> Covariance:
    assert solution.basis is not None
    rows = freedom + solution.basis.rank
    scores = Scores(solution.line, solution.basis, solution.residual_norm or 1.0, source.counts)
    if isinstance(errors, Cluster):
        found = _clustered(source, scores, rows, freedom)
    elif isinstance(errors, NeweyWest):
        found = _newey_west(source, scores, errors.lags, rows, freedom)
    else:
        found = _uneven(source, scores, errors, rows, freedom)
    if freedom <= 0 or solution.residual_norm == 0:
        return Covariance(found.kind, found.degrees_of_freedom, 0.0 if freedom > 0 else math.nan)
    return replace(found, scale=found.scale * scores.unit)


def _uneven(
    source: PlannedSource, scores: Scores, kind: str, rows: int, freedom: int
) -> Covariance:
    power = {"hc2": 0.5, "hc3": 1.0}.get(kind, 0.0)
    products, pull, pinned = source.reduce(lambda block: scores.products(block, power), add_each)
    inflation = rows / max(freedom, 1) if kind == "hc1" else 1.0
    found = Covariance.from_matrix(kind.upper(), freedom, products * inflation)
    if not pinned:
        return found
    reason = (
        f"the fit passes exactly through {counted(pinned, 'row')} (leverage 1), as it does through "
        "the only row of a category"
    )
    return _without_errors(found, np.flatnonzero(pull > 1e-14), source, reason)


def _clustered(source: PlannedSource, scores: Scores, rows: int, freedom: int) -> Covariance:
    by = source.rules.tags[CLUSTER]
    name = by if isinstance(by, str) else "the cluster labels"
    sums, notes = clustered.sums(source, scores, name)
    if (count := len(sums)) < 2:
        raise FitlineError(f"There is only one cluster in {name}. These errors need two or more.")
    if count < _FEW_CLUSTERS:
        notes.append(f"With only {count} clusters, the standard errors may be too small.")
    kind = CLUSTERED_BY + by if isinstance(by, str) else "clustered"
    sums *= math.sqrt(count / (count - 1) * (rows - 1) / max(freedom, 1))
    if count <= scores.basis.rank:  # Products would blur the directions that no cluster spans.
        found = Covariance(kind, count - 1, root=sums.T.copy())
    else:
        found = Covariance.from_matrix(kind, count - 1, sums.T @ sums)
    to_coef = scores.basis.to_coef
    vanished = found.deviations(to_coef) < 1e-6 / math.sqrt(rows) * row_norms(to_coef)
    reason = "the residuals that would measure it cancel within each cluster"
    return _without_errors(
        replace(found, notes=tuple(notes)), np.flatnonzero(vanished), source, reason
    )


def _newey_west(
    source: PlannedSource, scores: Scores, lags: int | None, rows: int, freedom: int
) -> Covariance:
    if lags is None:
        lags = min(int(4 * (rows / 100) ** (2 / 9)), rows - 1)
    if lags >= rows:
        raise FitlineError(f"The lags must be fewer than the {counted(rows, 'row')}, not {lags:,}.")
    products = newey_west.products(source, scores, int(lags))
    return Covariance.from_matrix(f"Newey-West, {counted(lags, 'lag')}", freedom, products)


def _without_errors(
    found: Covariance, columns: np.ndarray, source: PlannedSource, reason: str
) -> Covariance:
    if not len(columns):
        return found
    names = listed(f"'{source.plan.augmented_names[column]}'" for column in columns)
    note = f"There is no standard error for {names}: {reason}."
    return replace(found, undefined=tuple(columns.tolist()), notes=(*found.notes, note))
