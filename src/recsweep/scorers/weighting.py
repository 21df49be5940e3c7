"""The weight of each user-item pair: the entries of X, the matrix that ranking models train on and score from."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from recsweep.data import Histories, Interactions, TrainingInfo, TrainingSet
from recsweep.data.times import DAY
from recsweep.util.arrays import Floats, Mask

_MAX_HALVINGS = 20  # so that a long-inactive user still has a history


@dataclass(frozen=True)
class Weighting:
    """The rule that turns interactions into X.

    With n a pair's total count, and s the same total with each interaction halved for every `half_life` days of age:

        X(u,i) = log2(1 + s) · log2(1 + n)^(count_weight - 1)

    So one new interaction gives 1. A pair that the user never liked is capped at 1, and multiplied by `dislike_weight`.
    With event types, each count is weighted, and n is at least 1, so that `count_weight` does not undo a low weight.
    """

    dislike_weight: float
    count_weight: float
    half_life: float | None

    def of_training_set(self, data: TrainingSet) -> sparse.csr_array:
        """Build X for a training set."""
        return self._matrix(data.ratings, data.liked, data.info, data.shape)

    def of_histories(self, histories: Histories) -> sparse.csr_array:
        """Build X with a row for each history.

        A folded-in user who likes nothing gets an empty row, since dislikes alone would recommend similar items.
        """
        rows = histories.sequences.interactions()
        liked = histories.training.scale.liked(rows.values)
        if histories.needs_fold_in.any():
            kept = ~histories.needs_fold_in[rows.users] | np.isin(rows.users, rows.users[liked])
            rows, liked = rows[kept], liked[kept]
        return self._matrix(rows, liked, histories.training, histories.shape)

    def _matrix(
        self, rows: Interactions, liked: Mask, training: TrainingInfo, shape: tuple[int, int]
    ) -> sparse.csr_array:
        counts = Interactions(rows.users, rows.items, training.scale.counts(rows.values), events=rows.events)
        decayed = counts.values
        if self.half_life and rows.times is not None and training.now is not None:
            halvings = (training.now - rows.times) / (DAY * self.half_life)
            decayed = (decayed * 0.5 ** halvings.clip(0, _MAX_HALVINGS)).astype(np.float32)
        if liked.all():
            return self._weights(counts, decayed, shape)
        dislikes = self._weights(counts[~liked], decayed[~liked], shape)
        dislikes.data = self.dislike_weight * np.minimum(dislikes.data, 1)
        return self._weights(counts[liked], decayed[liked], shape).maximum(dislikes)

    def _weights(self, counts: Interactions, decayed: Floats, shape: tuple[int, int]) -> sparse.csr_array:
        matrix = replace(counts, values=decayed).totals(shape)
        matrix.data = log2_1p(matrix.data)
        if self.count_weight != 1:
            totals = counts.totals(shape).data
            matrix.data *= log2_1p(totals if counts.events is None else np.maximum(totals, 1)) ** (
                self.count_weight - 1
            )
        return matrix


def log2_1p(totals: Floats) -> Floats:
    """Compute log2(1 + totals)."""
    return np.log1p(totals) / np.float32(np.log(2))
