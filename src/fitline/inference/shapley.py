"""What each group of columns adds to R², averaged over the orders in which groups could enter."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fitline.numeric.arrays import Floats, Ints

MOST_EXACT = 15
_MOST_ORDERS = 4_000
_EARLY_PLACES = 8
_OPERATIONS = 4e9  # What sampling may spend.
_CELLS_AT_ONCE = 2**20
_RIDGE = 1e-13  # Keeps nearly dependent groups from dividing by rounding error.


def shares(groups: Sequence[Floats], target: Floats, seed: int) -> Floats:
    """`groups` and `target` are in orthonormal coordinates. The shares sum to |target|²."""
    if not groups:
        return np.zeros(0)
    # Large groups go first, where there are still few subsets.
    order = np.argsort([-group.shape[1] for group in groups], kind="stable")
    sizes = [groups[at].shape[1] for at in order]
    columns = np.column_stack([*(np.linalg.qr(groups[at]).Q for at in order), target])
    gram = columns.T @ columns + _RIDGE * np.eye(len(target) + 1)
    gram[-1, -1] = 2.0  # Above any R², so that the matrix stays positive definite.
    found = np.empty(len(groups))
    found[order] = _exact(gram, sizes) if len(sizes) <= MOST_EXACT else _sampled(gram, sizes, seed)
    return found * (target @ target / found.sum()) if found.any() else found


def _exact(gram: Floats, sizes: list[int]) -> Floats:
    count = len(sizes)
    explained = _explained(gram[None], np.zeros(1), sizes).reshape((2,) * count)
    chances = np.array([1 / (count * math.comb(count - 1, others)) for others in range(count)])
    by_subset = chances[np.bitwise_count(np.arange(2 ** (count - 1)))]
    return np.array([np.diff(explained, axis=at).ravel() @ by_subset for at in range(count)])


def _explained(grams: Floats, so_far: Floats, sizes: list[int]) -> Floats:
    """The R² of each subset of the groups that remain, for each of a stack of partial fits."""
    if not sizes:
        return so_far
    if grams.size > _CELLS_AT_ONCE and len(grams) > 1:
        halves = zip(np.split(grams, 2), np.split(so_far, 2), strict=True)
        return np.concatenate([_explained(*half, sizes) for half in halves])
    size = sizes[0]
    own, shared, rest = grams[:, :size, :size], grams[:, :size, size:], grams[:, size:, size:]
    gained = shared.mT @ (shared / own if size == 1 else np.linalg.solve(own, shared))
    return _explained(
        np.stack((rest, rest - gained), axis=1).reshape(-1, *rest.shape[1:]),
        np.stack((so_far, so_far + gained[:, -1, -1]), axis=1).ravel(),
        sizes[1:],
    )


def _sampled(gram: Floats, sizes: list[int], seed: int) -> Floats:
    """The first few places hold most of the gain and cost little, so they get more orders."""
    random = np.random.default_rng(seed)
    owners, found = np.repeat(np.arange(len(sizes)), sizes), np.zeros(len(sizes))
    for stage in (range(_EARLY_PLACES), range(_EARLY_PLACES, len(sizes))):
        width = len(gram) * stage.stop / len(sizes)
        wanted = int(np.clip(_OPERATIONS / width**3, 8, _MOST_ORDERS))
        orders = _places(len(sizes), wanted, random)
        gains = [_gains(gram, owners, places, stage) for places in orders]
        found += np.mean(gains, axis=0)
    return found


def _gains(gram: Floats, owners: Ints, places: Ints, stage: range) -> Floats:
    """What each group adds to those before it, if its place is in this stage."""
    columns = np.flatnonzero(places[owners] < stage.stop)
    columns = np.append(columns[np.argsort(places[owners[columns]])], len(owners))
    steps = np.linalg.cholesky(gram[columns[:, None], columns])[-1, :-1]
    gains = np.bincount(owners[columns[:-1]], steps**2, len(places))
    return np.where(places < stage.start, 0.0, gains)


def _places(count: int, wanted: int, random: np.random.Generator) -> Iterator[Ints]:
    """Each group's place in an order. Rows of Latin squares give each group each place equally."""
    for _ in range(max(wanted // count, 1)):
        places, starts = random.permutation(count), random.permutation(count)
        for turn in range(min(count, 4 * wanted)):
            yield places[(starts + turn) % count]
