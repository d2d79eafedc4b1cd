"""Penalised fits at a falling series of strengths, each one certified by its duality gap."""

from typing import NamedTuple

import numpy as np

from fitline.numeric.arrays import EPSILON, Floats
from fitline.solvers.penalised import newton, proximal
from fitline.solvers.penalised.newton import shrink
from fitline.solvers.penalised.problems import FEW_STRENGTHS, Problem
from fitline.solvers.penalised.tableau import Tableau

TOLERANCE = 1e-10  # The duality gap, as a share of the objective.
_WORKING_SET_SPAN = 0.5  # One choice of columns serves until the strength falls to this share.


class Certificate(NamedTuple):
    """An entry for each fit."""

    pull: Floats
    objective: Floats
    gap: Floats
    """No weights can lower the objective by more than this share of it."""


def trace(problem: Problem, strengths: Floats, mix: float) -> tuple[Floats, Floats]:
    """A row of weights for each strength, and the gap that each one reached."""
    weights, gaps = np.zeros((len(strengths), len(problem.lengths))), np.zeros(len(strengths))
    if not problem.covariances.any():
        return weights, gaps
    if mix < 1 and strengths[-1] > 0:
        weights = _smooth_path(problem, strengths, mix)
        gaps = certify(problem, strengths, mix, weights).gap
        for at in np.flatnonzero(~(gaps <= TOLERANCE)):
            weights[at], gaps[at] = _polish(problem, strengths[at], mix, weights[at])
        return weights, gaps

    done, start, pull = 0, weights[0], problem.covariances
    span = 0.0 if problem.spare_columns >= len(start) else _WORKING_SET_SPAN
    while done < len(strengths):
        run = strengths[done:][strengths[done:] >= span * strengths[done]]
        fits = _by_tableau(problem, run, 0.0, start, pull)
        found = certify(problem, run, 1.0, fits)
        good = int(np.cumprod(found.gap <= TOLERANCE).sum())
        start, pull = (rows[min(good, len(run) - 1)] for rows in (fits, found.pull))
        if not good:
            start, found.gap[0] = _polish(problem, run[0], 1.0, start)
            fits[0], pull, good = start, problem.pull(start), 1
        weights[done : done + good], gaps[done : done + good] = fits[:good], found.gap[:good]
        done += good
    return weights, gaps


def _smooth_path(problem: Problem, strengths: Floats, mix: float) -> Floats:
    if mix == 0:
        return problem.ridge_path(strengths)
    l1, l2 = strengths * mix, strengths * (1 - mix)
    fits, easy = [np.zeros(len(problem.lengths))], 0
    if len(strengths) > FEW_STRENGTHS:
        least, greatest = problem.curvatures
        easy = int(np.sum(greatest + l2 <= proximal.MOST_CONDITION * (least + l2)))
    if easy:
        fits += list(proximal.minimise(problem, l1[:easy], l2[:easy]))
    for at in range(easy, len(strengths)):
        fits.append(newton.minimise(problem, l1[at], l2[at], fits[-1]))
    return np.array(fits[1:])


def _by_tableau(problem: Problem, l1s: Floats, l2: float, start: Floats, pull: Floats) -> Floats:
    """Fits on a working set: the columns in use, and those that are pulled hardest."""
    priority = np.where(start, np.inf, np.abs(pull))
    size = problem.spare_columns + int(1.4 * np.count_nonzero(start))
    columns = np.sort(np.argpartition(-priority, min(size, len(start)) - 1)[:size])
    columns = columns[problem.lengths[columns] > 0]
    gram = problem.gram(columns)
    gram.flat[:: len(gram) + 1] += l2
    tableau = Tableau(gram, problem.covariances[columns], l1s[0], start[columns])
    fits = np.zeros((len(l1s), len(start)))
    fits[:, columns] = [tableau.minimise(l1) for l1 in l1s]
    return fits


def _polish(problem: Problem, a: float, mix: float, weights: Floats) -> tuple[Floats, float]:
    """Start afresh from the last answer, until the gap closes or rounding error holds it open."""
    l1, l2 = a * mix, a * (1 - mix)
    best, least_objective, least_gap = (weights, np.inf), np.inf, np.inf
    while True:
        pull, objective, gap = (
            entry[0] for entry in certify(problem, np.array([a]), mix, weights[None])
        )
        is_improving = objective < least_objective * (1 - 64 * EPSILON) or gap < least_gap / 2
        if gap <= TOLERANCE:
            return weights, float(gap)
        if not is_improving:
            return best
        best = weights, float(gap)
        least_objective, least_gap = min(objective, least_objective), min(gap, least_gap)
        if l2 > 0 and (l1 == 0 or np.count_nonzero(weights) > 10 * problem.spare_columns):
            weights = newton.minimise(problem, l1, l2, weights)
        else:
            weights = _by_tableau(problem, np.array([l1]), l2, weights, pull)[0]


def certify(problem: Problem, strengths: Floats, mix: float, weights: Floats) -> Certificate:
    """The duality gap of each row of weights, from pulls that are computed anew."""
    l1, l2, pull = strengths * mix, strengths * (1 - mix), problem.pull(weights)
    # A column with no weight, and a pull within its bound, adds nothing below.
    matters = np.flatnonzero(weights.any(axis=0) | (np.abs(pull) > l1[:, None]).any(axis=0))
    weights, pulls, lengths = weights[:, matters], pull[:, matters], problem.lengths[matters]
    sizes = np.abs(weights)
    mse = problem.target_square - np.vecdot(weights, problem.covariances[matters] + pulls)
    mse = np.maximum(mse, EPSILON * problem.target_square)
    cost = l1 * sizes.sum(axis=1) + l2 * np.vecdot(weights, weights) / 2

    # A pull is known only up to its rounding error, so that much of its distance is forgiven.
    bound = l1[:, None]
    ideal = np.where(weights, np.copysign(bound, weights), np.clip(pulls, -bound, bound))
    ideal += l2[:, None] * weights
    rounding = 32 * EPSILON * (np.sqrt(problem.target_square) + sizes @ lengths)
    pulls = ideal + shrink(pulls - ideal, rounding[:, None] * lengths)

    if l2.all():
        excess = shrink(pulls, bound)
        gap = cost - np.vecdot(weights, pulls) + np.vecdot(excess, excess) / (2 * l2)
    else:  # The residuals, scaled down until no pull exceeds the bound, are the dual point.
        largest = np.abs(pulls).max(axis=1, initial=0.0)
        share = np.divide(l1, largest, out=np.ones(len(l1)), where=largest > l1)
        gap = cost - share * np.vecdot(weights, pulls) + (1 - share) ** 2 * mse / 2
    objective = mse / 2 + cost
    return Certificate(pull, objective, gap / objective)
