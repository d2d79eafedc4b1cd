"""A group that lacks a reference category takes its first one, as a fit of its own would."""

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.plan import Plan
from fitline.numeric import group_keys
from fitline.numeric.arrays import EPSILON, Mask
from fitline.numeric.block import Block, Coded
from fitline.numeric.group_moments import GroupMoments
from fitline.numeric.source import Source
from fitline.solvers.grouped.solver import Members


def own_references(plan: Plan, moments: GroupMoments) -> Mask:
    """For each augmented column and group, whether the column is that of a stand-in reference."""
    chosen = np.zeros((plan.width + 1, len(moments.count)), dtype=bool)
    terms = list(zip(plan.formula.terms, plan.parts, plan.spans, strict=True))
    for term, parts, span in terms:
        if len(term) > 1 or not plan.is_label(factor := term[0]) or not span:
            continue
        reference = plan.reference(factor)
        others = {at: level for at, level in zip(span, parts[0], strict=True) if level != reference}
        columns = list(others)
        shares = moments.shift[columns] + moments.products[columns] / moments.products[0]
        rounding = EPSILON * (moments.count + len(columns))
        lacks_reference = shares.sum(axis=0) >= 1 - rounding
        if not lacks_reference.any():
            continue
        first = (shares > rounding).argmax(axis=0)
        for index, level in enumerate(others.values()):
            for owner, owner_parts, owner_span in terms:
                if factor in owner and reference not in owner_parts[axis := owner.index(factor)]:
                    its = [at for at in owner_span if plan.keys[at - 1][1][axis] == level]
                    chosen[its] |= lacks_reference & (first == index)
    return chosen


def rebased(source: Source, members: Members, references: Mask) -> Source:
    """The same rows, with no column for each group's stand-in references."""
    groups = np.flatnonzero(references.any(axis=0))
    return source.map(partial(_rebased, members.only(groups), references[:, groups]))


def _rebased(members: Members, references: Mask, block: Block) -> Block:
    rows, keys = group_keys.locate(list(block.tags.values()), members.keys)
    coded = []
    for term in block.coded:
        codes = term.codes.copy()
        codes[rows[references[codes[rows], members.groups[keys]]]] = 0
        coded.append(Coded(codes, term.values))
    return replace(block, coded=tuple(coded))
