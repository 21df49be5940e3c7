"""Giving a new user a bias and factors from a few ratings, with the items held fixed."""

from dataclasses import replace

import numpy as np
from scipy import sparse, special

from recsweep.arrays import Floats
from recsweep.models.factors import Factors
from recsweep.serving.saved import SavedModel

_NEWTON_STEPS = 25


class FoldIn:
    """Ridge regression against Q, or logistic regression for clicks.

    The penalty is a normal prior with the mean and covariance of the trained users. So it suits any model's
    scale of factors, and someone with one rating gets nearly the average user's list.
    """

    def __init__(self, model: SavedModel) -> None:
        self._model, factors = model, model.factors
        trained = np.column_stack([factors.user_bias, factors.p])[model.user_counts > 0]
        self._mean = trained.mean(axis=0, dtype=np.float64)
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(trained.T, ddof=0)))
        self._spread = directions * np.sqrt(np.maximum(variances, 0))

    def __call__(self, rated: sparse.csr_array) -> Factors:
        """The model's items, with a user for each row of ratings."""
        rows = np.array([self._user(rated[[row]]) for row in range(rated.shape[0])])
        return replace(self._model.factors, user_bias=rows[:, 0], p=rows[:, 1:])

    def _user(self, rated: sparse.csr_array) -> Floats:
        model, factors = self._model, self._model.factors
        usable = (model.item_counts[rated.indices] > 0) | (factors.item_bias[rated.indices] != 0)
        items, values = rated.indices[usable], rated.data[usable]
        design = np.column_stack([np.ones(len(items)), factors.q[items]])
        prior = design @ self._mean + (0 if factors.bias_free else factors.mean + factors.item_bias[items])
        design, identity = design @ self._spread, np.eye(len(self._mean))
        if not factors.logistic:
            errors = model.scale.to_model(values) - prior
            return self._mean + self._spread @ np.linalg.solve(
                design.T @ design + model.noise * identity, design.T @ errors
            )
        shift, inverse = np.zeros(len(identity)), np.linalg.inv(design.T @ design / 4 + identity)
        for _ in range(_NEWTON_STEPS):  # the curvature's upper bound makes every step safe
            shift += inverse @ (design.T @ (model.scale.liked(values) - special.expit(prior + design @ shift)) - shift)
        return self._mean + self._spread @ shift
