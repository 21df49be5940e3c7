"""The mean of many sampled models, as Factors of bounded rank."""

from typing import NamedTuple

import numpy as np

from recsweep.data import Counts
from recsweep.scorers.factors import Factors
from recsweep.util.arrays import Floats, Ints, Mask


class Sample(NamedTuple):
    """One sampled model, as a global mean, biases and factors."""

    mean: float
    user_bias: Floats
    item_bias: Floats
    p: Floats
    q: Floats


class _Sums:
    """The summed biases and the concatenated factors of the users, or of the items.

    An id with neither ratings nor attributes keeps zeros.
    """

    def __init__(self, counts: Ints, described: Mask) -> None:
        self.importance = np.sqrt(1.0 + counts, dtype=np.float32)[:, None]
        self.biases = np.zeros(len(counts))
        self.factors: list[Floats] = []
        self._known = (counts > 0) | described

    def add(self, biases: Floats, factors: Floats) -> None:
        self.biases += biases * self._known
        self.factors.append(factors.astype(np.float32) * self._known[:, None])


class PosteriorMean:
    """The running mean of the samples.

    Σ P_s·Q_sᵀ equals [P_1 P_2 ...]·[Q_1 Q_2 ...]ᵀ, which an SVD truncates to `rank` whenever it has grown. The SVD
    weights each id by its number of ratings, so that the rank is not spent on the noise of rarely seen ids.
    """

    def __init__(self, rank: int, counts: Counts, described: tuple[Mask, Mask]) -> None:
        self._rank = rank
        self._samples = 0
        self._means = 0.0
        self._users = _Sums(counts.users, described[0])
        self._items = _Sums(counts.items, described[1])

    @property
    def is_full(self) -> bool:
        """Whether enough factors have accumulated that `factors` should be called to truncate them."""
        return sum(part.shape[1] for part in self._users.factors) >= 3 * self._rank

    def add(self, sample: Sample) -> None:
        """Add a sample to the mean."""
        self._samples += 1
        self._means += sample.mean
        self._users.add(sample.user_bias, sample.p)
        self._items.add(sample.item_bias, sample.q)

    def factors(self) -> Factors:
        """Truncate the accumulated factors, and return the mean of the samples so far."""
        p = np.hstack(self._users.factors)
        q = np.hstack(self._items.factors)
        root_p = _gram_root(p * self._users.importance)
        root_q = _gram_root(q * self._items.importance)
        left, values, right = np.linalg.svd(root_p @ root_q.T)
        rank = min(self._rank, np.count_nonzero(values > values[0] * 1e-5))
        scale = values[:rank] ** -0.5
        p = p @ (root_q.T @ right[:rank].T * scale).astype(np.float32)
        q = q @ (root_p.T @ left[:, :rank] * scale).astype(np.float32)
        self._users.factors = [p]
        self._items.factors = [q]
        count = self._samples
        return Factors(self._means / count, self._users.biases / count, self._items.biases / count, p / count, q)


def _gram_root(matrix: Floats) -> Floats:
    """Return R with RᵀR = MᵀM. This is the small factor of a QR decomposition, at a fraction of the cost."""
    gram = (matrix.T @ matrix).astype(np.float64)
    return np.linalg.cholesky(gram + np.diag(1e-4 * np.diag(gram) + 1e-12), upper=True)
