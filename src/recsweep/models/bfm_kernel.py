"""The compiled part of the Gibbs sampler: one draw of every weight of one side.

The score is linear in any one weight v of factor f, with slope h = x·(a + o) for a rating. Here x is the
feature's value, a is the factor's sum over the id's other features, and o its sum over the other side's.
For a linear weight, a = 0 and o = 1. So v is normal, with precision α·Σh² + λ, and both Σh² and Σh·e follow
from five sums over each id's ratings: of 1, o, o², e and e·o.
"""

import numpy as np

from recsweep.arrays import Floats, Ints, kernel
from recsweep.models.products import Compressed

_COUNT, _O, _OO, _E, _EO, _SUM, _PAIRS = range(7)
_TOTALS = 8  # one cache line for each id


@kernel
def draw_block(
    user_starts: Ints,
    items: Ints,
    errors: Floats,
    of_users: bool,
    columns: Compressed,
    weights: Floats,
    sums: Floats,
    pairs: Floats,
    other_sums: Floats,
    group_starts: Ints,
    group_sizes: Ints,
    means: Floats,
    precisions: Floats,
    noise_precision: float,
    normals: Floats,
) -> None:
    """Update `weights`, and keep `sums`, `pairs` and `errors` true. The ratings are sorted by user."""
    totals = np.empty((sums.shape[1], _TOTALS))
    for f in range(len(weights)):
        other = other_sums[f] if f else np.ones(other_sums.shape[1])
        totals[:] = 0
        totals[:, _SUM] = sums[f]
        _total(user_starts, items, errors, of_users, other, totals)
        for group, start in enumerate(group_starts):
            prior = (means[f, group], precisions[f, group], noise_precision)
            for feature in range(start, start + group_sizes[group]):
                weight, normal = weights[f, feature], normals[f, feature]
                weights[f, feature] = _draw(columns, feature, weight, 1.0 if f else 0.0, totals, prior, normal)
        sum_changes, pair_changes = totals[:, _SUM] - sums[f], totals[:, _PAIRS].copy()
        _correct(user_starts, items, errors, of_users, other, sum_changes, pair_changes)
        sums[f] = totals[:, _SUM]
        pairs += pair_changes


@kernel
def _total(user_starts: Ints, items: Ints, errors: Floats, of_users: bool, other: Floats, totals: Floats) -> None:
    for user in range(len(user_starts) - 1):
        rated, e = (items[user_starts[user] : user_starts[user + 1]], errors[user_starts[user] : user_starts[user + 1]])
        if of_users:
            sum_o = sum_oo = sum_e = sum_eo = 0.0
            for n in range(len(rated)):
                o = other[np.uint32(rated[n])]
                sum_o, sum_oo, sum_e, sum_eo = sum_o + o, sum_oo + o * o, sum_e + e[n], sum_eo + e[n] * o
            totals[user, _COUNT], totals[user, _O], totals[user, _OO] = len(rated), sum_o, sum_oo
            totals[user, _E], totals[user, _EO] = sum_e, sum_eo
        else:
            o = other[user]
            for n in range(len(rated)):
                item, error = np.uint32(rated[n]), e[n]
                totals[item, _COUNT] += 1
                totals[item, _O] += o
                totals[item, _OO] += o * o
                totals[item, _E] += error
                totals[item, _EO] += error * o


@kernel
def _draw(
    columns: Compressed,
    feature: int,
    weight: float,
    paired: float,
    totals: Floats,
    prior: tuple[float, float, float],
    normal: float,
) -> float:
    (starts, ids, values), (mean, precision, noise_precision) = columns, prior
    first, end = np.uint64(starts[feature]), np.uint64(starts[feature + 1])
    hh = he = 0.0
    for n in range(first, end):
        row, x = np.uint32(ids[n]), np.float64(values[n])
        a = paired * (totals[row, _SUM] - x * weight)
        hh += x * x * (a * (a * totals[row, _COUNT] + 2 * totals[row, _O]) + totals[row, _OO])
        he += x * (a * totals[row, _E] + totals[row, _EO])
    posterior = noise_precision * hh + precision
    drawn = (noise_precision * (he + weight * hh) + precision * mean) / posterior + normal / np.sqrt(posterior)
    for n in range(first, end):
        row, x = np.uint32(ids[n]), np.float64(values[n])
        a, change = paired * (totals[row, _SUM] - x * weight), x * (drawn - weight)
        totals[row, _E] -= change * (a * totals[row, _COUNT] + totals[row, _O])
        totals[row, _EO] -= change * (a * totals[row, _O] + totals[row, _OO])
        totals[row, _SUM] += change
        totals[row, _PAIRS] += change * a
    return drawn


@kernel
def _correct(
    user_starts: Ints, items: Ints, errors: Floats, of_users: bool, other: Floats, sums: Floats, pairs: Floats
) -> None:
    for user in range(len(user_starts) - 1):
        rated, e = (items[user_starts[user] : user_starts[user + 1]], errors[user_starts[user] : user_starts[user + 1]])
        if of_users:
            pair, change = pairs[user], sums[user]
            for n in range(len(rated)):
                e[n] -= pair + change * other[np.uint32(rated[n])]
        else:
            o = other[user]
            for n in range(len(rated)):
                e[n] -= pairs[np.uint32(rated[n])] + sums[np.uint32(rated[n])] * o
