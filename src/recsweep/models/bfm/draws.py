"""The compiled part of the Gibbs sampler: one draw of every weight of the users' block, or of the items'.

The score is linear in any one weight v of factor f, with slope h = x·(a + o) for a rating. Here x is the feature's
value, a is the factor's sum over the id's other features, and o is its sum over the other block's features. For a
linear weight, a = 0 and o = 1. So v is normal, with precision α·Σh² + λ. With e the rating's error, both Σh² and Σh·e
follow from five sums over each id's ratings: of 1, o, o², e and e·o.
"""

from typing import NamedTuple

import numpy as np

from recsweep.kernels.compiling import kernel, subroutine
from recsweep.kernels.products import Compressed
from recsweep.util.arrays import Floats, Ints

_COUNT, _O, _OO, _E, _EO, _SUM, _PAIRS = range(7)
_TOTALS = 8  # one cache line for each id


class Block(NamedTuple):
    """The features of the users, or of the items, and their weights.

    Attributes:
        of_users: Whether this is the users' block.
        members: A features x ids matrix of the features' values.
        weights: Row 0 holds the linear weights, and row f holds factor f.
        sums: weights @ members.
        pairs: For each id, the sum of the pairwise terms among its features.
    """

    of_users: bool
    members: Compressed
    weights: Floats
    sums: Floats
    pairs: Floats


class Priors(NamedTuple):
    """The normal priors of the feature groups.

    Attributes:
        starts: The first feature of each group.
        sizes: The number of features in each group.
        means: The prior mean for each row of the weights and each group.
        precisions: The prior precision, in the same layout.
    """

    starts: Ints
    sizes: Ints
    means: Floats
    precisions: Floats


class _Prior(NamedTuple):
    mean: float
    precision: float
    noise_precision: float


@kernel
def draw_block(
    errors: Compressed, block: Block, other: Block, priors: Priors, noise_precision: float, normals: Floats
) -> None:
    """Sample the block's weights, and update its sums and pairs and the users x items `errors` to match."""
    ids = len(block.pairs)
    totals = np.empty((ids, _TOTALS))
    sum_changes = np.empty(ids)
    pair_changes = np.empty(ids)
    for f in range(len(block.weights)):
        other_sums = other.sums[f] if f else np.ones(other.sums.shape[1])
        paired = 1.0 if f else 0.0
        totals[:] = 0
        for row in range(ids):
            totals[row, _SUM] = block.sums[f, row]
        _total(errors, block.of_users, other_sums, totals)
        for group, start in enumerate(priors.starts):
            prior = _Prior(priors.means[f, group], priors.precisions[f, group], noise_precision)
            for feature in range(start, start + priors.sizes[group]):
                weight = block.weights[f, feature]
                normal = normals[f, feature]
                block.weights[f, feature] = _draw(block.members, feature, weight, paired, totals, prior, normal)
        for row in range(ids):  # as whole-array assignments, these take seconds to compile
            sum_changes[row] = totals[row, _SUM] - block.sums[f, row]
            pair_changes[row] = totals[row, _PAIRS]
            block.sums[f, row] = totals[row, _SUM]
            block.pairs[row] += totals[row, _PAIRS]
        _correct(errors, block.of_users, other_sums, sum_changes, pair_changes)


@subroutine
def _total(errors: Compressed, of_users: bool, other_sums: Floats, totals: Floats) -> None:
    """Accumulate each id's five sums in `totals`."""
    for user in range(len(errors.starts) - 1):
        rated = errors.columns[errors.starts[user] : errors.starts[user + 1]]
        e = errors.values[errors.starts[user] : errors.starts[user + 1]]
        if of_users:
            sum_o = sum_oo = sum_e = sum_eo = 0.0
            for n in range(len(rated)):
                o = other_sums[np.uint32(rated[n])]
                sum_o += o
                sum_oo += o * o
                sum_e += e[n]
                sum_eo += e[n] * o
            totals[user, _COUNT] = len(rated)
            totals[user, _O] = sum_o
            totals[user, _OO] = sum_oo
            totals[user, _E] = sum_e
            totals[user, _EO] = sum_eo
        else:
            o = other_sums[user]
            for n in range(len(rated)):
                item = np.uint32(rated[n])
                error = e[n]
                totals[item, _COUNT] += 1
                totals[item, _O] += o
                totals[item, _OO] += o * o
                totals[item, _E] += error
                totals[item, _EO] += error * o


@subroutine
def _draw(
    members: Compressed, feature: int, weight: float, paired: float, totals: Floats, prior: _Prior, normal: float
) -> float:
    """Sample one feature's weight from its conditional, and update the totals of the ids that have the feature."""
    first = np.uint64(members.starts[feature])
    end = np.uint64(members.starts[feature + 1])
    hh = he = 0.0
    for n in range(first, end):
        row = np.uint32(members.columns[n])
        x = np.float64(members.values[n])
        a = paired * (totals[row, _SUM] - x * weight)
        hh += x * x * (a * (a * totals[row, _COUNT] + 2 * totals[row, _O]) + totals[row, _OO])
        he += x * (a * totals[row, _E] + totals[row, _EO])
    precision = prior.noise_precision * hh + prior.precision
    mean = (prior.noise_precision * (he + weight * hh) + prior.precision * prior.mean) / precision
    drawn = mean + normal / np.sqrt(precision)
    for n in range(first, end):
        row = np.uint32(members.columns[n])
        x = np.float64(members.values[n])
        a = paired * (totals[row, _SUM] - x * weight)
        change = x * (drawn - weight)
        totals[row, _E] -= change * (a * totals[row, _COUNT] + totals[row, _O])
        totals[row, _EO] -= change * (a * totals[row, _O] + totals[row, _OO])
        totals[row, _SUM] += change
        totals[row, _PAIRS] += change * a
    return drawn


@subroutine
def _correct(errors: Compressed, of_users: bool, other_sums: Floats, sum_changes: Floats, pair_changes: Floats) -> None:
    """Update the errors after one factor has changed."""
    for user in range(len(errors.starts) - 1):
        rated = errors.columns[errors.starts[user] : errors.starts[user + 1]]
        e = errors.values[errors.starts[user] : errors.starts[user + 1]]
        if of_users:
            pair_change = pair_changes[user]
            sum_change = sum_changes[user]
            for n in range(len(rated)):
                e[n] -= pair_change + sum_change * other_sums[np.uint32(rated[n])]
        else:
            o = other_sums[user]
            for n in range(len(rated)):
                item = np.uint32(rated[n])
                e[n] -= pair_changes[item] + sum_changes[item] * o
