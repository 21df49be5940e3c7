"""How much each pair of a history counts: the entries of X, the users x items matrix on which rankers train."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from recsweep.data.interactions import Interactions
from recsweep.util.arrays import Floats, Mask

_DAY = 86_400
_MAX_HALVINGS = 20  # so that someone who has long been away still has a history


class Weighting(NamedTuple):
    """With n a pair's total count, and s the same total with each event halved for every `half_life` days of age:

        X(u,i) = log2(1 + s) · log2(1 + n)^(count_weight - 1)

    So one new event gives 1. A pair that was never liked has at most 1, times `dislike_weight`.
    """

    dislike_weight: float
    count_weight: float
    half_life: float | None

    def matrix(self, events: Interactions, liked: Mask, shape: tuple[int, int]) -> sparse.csr_array:
        """The values of `events` are counts. Ages are counted from the newest, and without times all are new."""
        faded = events.values
        if self.half_life and events.times is not None:
            halvings = (events.times.max() - events.times) / (_DAY * self.half_life)
            faded = (faded * 0.5 ** np.minimum(halvings, _MAX_HALVINGS)).astype(np.float32)
        likes = self._strengths(events[liked], faded[liked], shape)
        dislikes = self._strengths(events[~liked], faded[~liked], shape)
        dislikes.data = self.dislike_weight * np.minimum(dislikes.data, 1)
        return likes.maximum(dislikes)

    def after(self, entries: Floats, totals: Floats, added: Floats) -> Floats:
        """X for liked pairs that had these `entries` and `totals`, once `added` new events have joined them."""
        power = self.count_weight - 1
        faded = np.exp2(entries / _doublings(np.where(totals > 0, totals, 1)) ** power) - 1
        return _doublings(faded + added) * _doublings(totals + added) ** power

    def _strengths(self, events: Interactions, faded: Floats, shape: tuple[int, int]) -> sparse.csr_array:
        matrix = replace(events, values=faded).totals(shape)
        matrix.data = _doublings(matrix.data)
        if self.count_weight != 1:
            matrix.data *= _doublings(events.totals(shape).data) ** (self.count_weight - 1)
        return matrix


def _doublings(totals: Floats) -> Floats:
    return np.log1p(totals) / np.float32(np.log(2))
