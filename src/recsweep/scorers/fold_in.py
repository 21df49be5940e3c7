"""Fold-in: computing a new user's weights w (bias and factors) from their history, without retraining."""

import numpy as np
from scipy import sparse

from recsweep.data import Scale
from recsweep.util.arrays import Floats, Mask

_NEWTON_STEPS = 25
_MAX_USERS = 20_000
_RIDGE = 0.01  # relative to each feature's sum of squares


class UserPrior:
    """A normal prior on a user's weights, with the mean and covariance of the trained users' weights.

    This prior suits any model's scale of factors, and a user with one rating gets nearly the average user's list.
    The scores of a user's rated items are `offsets` + `design`·w. With w = mean + spread·shift, the shift has a
    standard normal prior, so a fit is a plain ridge regression.
    """

    def __init__(self, trained: Floats) -> None:
        self._mean = trained.mean(axis=0, dtype=np.float64)
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(trained.T, ddof=0)))
        self._spread = directions * np.sqrt(np.maximum(variances, 0))
        self._identity = np.eye(len(self._mean))

    def linear_fit(self, design: Floats, offsets: Floats, targets: Floats, noise: float) -> Floats:
        """Fit a user's weights to their ratings, whose errors have the variance `noise`."""
        errors = targets - (design @ self._mean + offsets)
        slopes = design @ self._spread
        shift = np.linalg.solve(slopes.T @ slopes + noise * self._identity, slopes.T @ errors)
        return self._mean + self._spread @ shift

    def logistic_fit(self, design: Floats, offsets: Floats, liked: Mask) -> Floats:
        """Fit a user's weights to their clicks, by Newton's method.

        Each step uses the upper bound of the curvature, so that no step can overshoot.
        """
        from scipy import special  # slow to import, and only clicks need it

        expected = design @ self._mean + offsets
        slopes = design @ self._spread
        inverse = np.linalg.inv(slopes.T @ slopes / 4 + self._identity)
        shift = np.zeros(len(self._mean))
        for _ in range(_NEWTON_STEPS):
            errors = liked - special.expit(expected + slopes @ shift)
            shift += inverse @ (slopes.T @ errors - shift)
        return self._mean + self._spread @ shift


class HistoryMap:
    """A linear map from a history to a user's weights, fitted to the trained users. It suits any ranking loss.

    Its features are the sum and the mean of the liked items' factors, as most models' user factors lie between the two.
    """

    def __init__(self, histories: sparse.csr_array, trained: Floats, q: Floats, scale: Scale) -> None:
        self._q = q.astype(np.float64)
        self._scale = scale
        users = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(histories.indptr)))[:_MAX_USERS]
        features = self._features(histories[users])
        gram = features.T @ features
        gram[np.diag_indices(len(gram))] *= 1 + _RIDGE
        self._slopes = np.linalg.lstsq(gram, features.T @ trained[users])[0]

    def __call__(self, histories: sparse.csr_array) -> Floats:
        """Return the weights for each row of a users x items matrix."""
        return self._features(histories) @ self._slopes

    def _features(self, histories: sparse.csr_array) -> Floats:
        positives = histories.copy()
        positives.data = self._scale.liked(positives.data) * np.log2(1 + self._scale.counts(positives.data))
        sums = positives @ self._q
        sizes = positives.sum(axis=1)[:, None]
        return np.hstack([sums, sums / np.where(sizes > 0, sizes, 1), np.ones_like(sizes)])
