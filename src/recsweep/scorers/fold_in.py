"""Fitting a new user's weights w to a few ratings, whose scores are `offsets` + `design`·w."""

import numpy as np

from recsweep.arrays import Floats, Mask

_NEWTON_STEPS = 25


class UserPrior:
    """A normal prior with the mean and covariance of the trained users' weights.

    So it suits any model's scale of factors, and someone with one rating gets nearly the average user's list.
    With w = mean + spread·shift, the shift has a standard normal prior, and a fit is a plain ridge regression.
    """

    def __init__(self, trained: Floats) -> None:
        self._mean = trained.mean(axis=0, dtype=np.float64)
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(trained.T, ddof=0)))
        self._spread = directions * np.sqrt(np.maximum(variances, 0))
        self._identity = np.eye(len(self._mean))

    def linear_fit(self, design: Floats, offsets: Floats, targets: Floats, noise: float) -> Floats:
        errors = targets - (design @ self._mean + offsets)
        slopes = design @ self._spread
        shift = np.linalg.solve(slopes.T @ slopes + noise * self._identity, slopes.T @ errors)
        return self._mean + self._spread @ shift

    def logistic_fit(self, design: Floats, offsets: Floats, liked: Mask) -> Floats:
        """Newton's method with the curvature's upper bound, which makes every step safe."""
        from scipy import special  # slow to import, and only clicks need it

        expected = design @ self._mean + offsets
        slopes = design @ self._spread
        inverse = np.linalg.inv(slopes.T @ slopes / 4 + self._identity)
        shift = np.zeros(len(self._mean))
        for _ in range(_NEWTON_STEPS):
            errors = liked - special.expit(expected + slopes @ shift)
            shift += inverse @ (slopes.T @ errors - shift)
        return self._mean + self._spread @ shift
