"""The mean of many sampled models, as Factors of bounded rank."""

from collections.abc import Sequence

import numpy as np

from recsweep.arrays import Floats, Ints, Mask
from recsweep.models.factors import Factors


class PosteriorMean:
    """Σ P_s·Q_sᵀ is [P_1 P_2 ...]·[Q_1 Q_2 ...]ᵀ, which an SVD cuts back to `rank` whenever it has grown.

    The SVD weighs each id by its ratings, so that the rank is not spent on the noise of rarely seen ids.
    """

    def __init__(self, rank: int, counts: Sequence[Ints], described: Sequence[Mask]) -> None:
        self._rank, self._samples, self._mean = rank, 0, 0.0
        self._weights = [np.sqrt(1.0 + side, dtype=np.float32)[:, None] for side in counts]
        self._known = [(side > 0) | more for side, more in zip(counts, described, strict=True)]
        self._biases = [np.zeros(len(side)) for side in counts]
        self._columns: list[list[Floats]] = [[], []]

    @property
    def is_full(self) -> bool:
        return sum(part.shape[1] for part in self._columns[0]) >= 3 * self._rank

    def add(self, mean: float, biases: Sequence[Floats], factors: Sequence[Floats]) -> None:
        self._samples += 1
        self._mean += mean
        for side, known in enumerate(self._known):
            self._biases[side] += biases[side] * known
            self._columns[side].append(factors[side].astype(np.float32) * known[:, None])

    def factors(self) -> Factors:
        p, q = (np.hstack(parts) for parts in self._columns)
        root_p, root_q = (_gram_root(side * weights) for side, weights in zip((p, q), self._weights, strict=True))
        left, values, right = np.linalg.svd(root_p @ root_q.T)
        rank = min(self._rank, np.count_nonzero(values > values[0] * 1e-5))
        scale = values[:rank] ** -0.5
        p = p @ (root_q.T @ right[:rank].T * scale).astype(np.float32)
        q = q @ (root_p.T @ left[:, :rank] * scale).astype(np.float32)
        self._columns = [[p], [q]]
        count = self._samples
        return Factors(self._mean / count, self._biases[0] / count, self._biases[1] / count, p / count, q)


def _gram_root(matrix: Floats) -> Floats:
    """R with RᵀR = MᵀM: the small factor of a QR decomposition, at a fraction of its cost."""
    gram = (matrix.T @ matrix).astype(np.float64)
    return np.linalg.cholesky(gram + np.diag(1e-4 * np.diag(gram) + 1e-12), upper=True)
