"""Validation of least squares: every fold's fit comes from one pass of cross-products."""

import operator
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from fitline.api.validation import scores
from fitline.api.validation.schemes import Scheme
from fitline.api.validation.scores import Outcome, Totals
from fitline.design.plan import Plan
from fitline.inference import review
from fitline.inference.covariance import Covariance
from fitline.inference.fitted import Fitted, Profile
from fitline.numeric.arrays import Array, Floats, Ints, Mask, beside, to_host
from fitline.numeric.basis import Line
from fitline.numeric.block import Block
from fitline.numeric.folds import FoldMoments, members
from fitline.numeric.losses import Squared
from fitline.numeric.moments import Moments
from fitline.numeric.sampling import SAMPLE_ROWS, Sample, chosen
from fitline.numeric.source import add_each
from fitline.solvers import least_squares
from fitline.solvers.solution import Solution
from fitline.sources.planned import PlannedSource


def validate(source: PlannedSource, scheme: Scheme, moments: FoldMoments) -> Outcome:
    training = _training_moments(scheme, moments)
    solutions = {
        fold: least_squares.solve(source.map(partial(scheme.training_rows, fold)), trained)
        for fold, trained in training.items()
    }
    scorer = _Scorer(
        source.plan,
        scheme,
        {fold: solution.line for fold, solution in solutions.items()},
        _baselines(source, scheme, training),
        _known_codes(source.plan, scheme.count, training),
        source.counts,
        scores.COVERAGE_ROWS / sum(each.count for each in moments.each),
    )
    totals, samples = source.reduce(scorer.score, add_each)
    plan, counts = source.plan, source.counts

    def trials() -> Floats:
        blocks, folds, scored = zip(*samples, strict=True)
        sample, fold_of_row, is_scored = Block.stack(blocks), *map(np.concatenate, (folds, scored))
        found = [np.empty((0, 4))]
        for fold, solution in solutions.items():
            learned = sample.take(np.flatnonzero(scheme.trains(fold, fold_of_row)))
            fitted = _with_ranges(plan, counts, solution, training[fold], learned)
            held_out = sample.take(np.flatnonzero(is_scored & (fold_of_row == fold)))
            found.append(scores.trials(fitted, held_out))
        return np.concatenate(found)

    return Outcome(totals, trials)


def _training_moments(scheme: Scheme, moments: FoldMoments) -> dict[int, Moments]:
    """For each fold that has both rows to score and rows to learn from."""
    folds, found = np.arange(scheme.count), {}
    for fold, held_out in enumerate(moments.each):
        others = [moments.each[other] for other in folds[scheme.trains(fold, folds)]]
        if held_out.count and any(other.count for other in others):
            found[fold] = reduce(operator.add, others)
    return found


def _baselines(source: PlannedSource, scheme: Scheme, training: dict[int, Moments]) -> Floats:
    """The mean of each fold's training targets, in the units of a prediction."""
    means, plan = np.full(scheme.count, np.nan), source.plan
    if plan.formula.target.column is not None:
        means[list(training)] = [trained.mean[-1] for trained in training.values()]
        return means

    def sums(block: Block) -> Floats:
        weights = np.ones(len(block)) if block.weights is None else block.weights
        folds, values = scheme.folds_of(block), scores.in_units(plan, block.y) * weights
        return np.array([np.bincount(folds, each, scheme.count) for each in (values, weights)])

    found, folds = source.reduce(sums), np.arange(scheme.count)
    for fold in training:
        means[fold] = operator.truediv(*(found @ scheme.trains(fold, folds)))
    return means


def _known_codes(plan: Plan, folds: int, training: dict[int, Moments]) -> dict[int, Mask]:
    """For each entry of `Block.coded` that needs it: which codes each fold's training rows have."""
    known, entry = {}, 0
    for term, span in zip(plan.formula.terms, plan.spans, strict=True):
        if len(term) == 1 and plan.is_label(term[0]):
            table = np.ones((folds, plan.width + 1), dtype=bool)
            for fold, trained in training.items():
                shares = trained.mean[span.start - 1 : span.stop - 1]
                table[fold, span] = shares > 0
                table[fold, 0] = 1 - shares.sum() > 1e-13
            if not table.all():
                known[entry] = table
        if any(map(plan.is_label, term)):
            entry += int(np.prod([factor.degree for factor in term]))
    return known


@dataclass(frozen=True)
class _Scorer:
    plan: Plan
    scheme: Scheme
    lines: dict[int, Line]
    baselines: Floats
    known: dict[int, Mask]
    counts: bool
    share: float

    def score(self, block: Block) -> tuple[Totals, list[tuple[Block, Ints, Mask]]]:
        """The block's totals, and a sample of its rows with their folds and which were scored."""
        folds, totals = self.scheme.folds_of(block), Totals()
        block = replace(block, tags={})
        has_model = ~np.isnan(self.baselines)
        tested = np.ones(len(block), dtype=bool) if has_model.all() else has_model[folds]
        scored = tested.copy()
        for entry, table in self.known.items():
            scored &= table[folds, block.coded[entry].codes]
        few = chosen(block.rows, self.share)
        sample = block.take(few).detached(), folds[few], scored[few]
        if not scored.all():
            block = block.take(np.flatnonzero(tested))
            block, totals = scores.without_unseen(
                block, np.flatnonzero(scored[tested]), self.counts
            )
            folds = folds[scored]
        actual, predicted = (
            scores.in_units(self.plan, values) for values in (block.y, self._predict(block, folds))
        )
        baseline = beside(self.baselines.take(folds), actual)
        return totals + Totals.of(actual, predicted, baseline, block.weights, self.counts), [sample]

    def _predict(self, block: Block, folds: Ints) -> Array:
        if block.is_compiled and self.lines:
            from fitline.numeric import fold_kernels

            return fold_kernels.predict(block, folds, self.lines)
        predicted = np.empty(len(block))
        for fold, rows in enumerate(members(folds, self.scheme.count)):
            if len(rows):
                predicted[rows] = to_host(self.lines[fold].predict(block.take(rows)))
        return beside(predicted, block.y)


def _with_ranges(
    plan: Plan, counts: bool, solution: Solution, trained: Moments, rows: Block
) -> Fitted:
    """A fold's fit, with default ranges learned from a sample of its training rows."""
    assert solution.basis is not None
    count = round(trained.weight) if counts else trained.count
    covariance = Covariance.classical(solution.residual_norm, count - solution.basis.rank)
    profile = Profile.of(trained)
    fitted = Fitted(
        plan, Squared(), "least squares", solution, covariance, profile, count, counts=counts
    )
    few = rows.take(chosen(rows.rows, SAMPLE_ROWS / trained.count))
    return review.with_spread(fitted, Sample(few, trained.count, SAMPLE_ROWS))
