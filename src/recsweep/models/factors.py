"""The one fitted form of every model, and the only code that scores with it."""

from dataclasses import dataclass

import numpy as np

from recsweep.arrays import Floats, Ints, kernel
from recsweep.data.ratings import Scale
from recsweep.models.vectors import LANES, as_rows, load, splat, total

_SANE_SCORE = 1e3  # scores are on 1-5, or logits


@dataclass
class Factors:
    """score(u, i) = mean + user_bias[u] + item_bias[i] + p[u]·q[i], on the 1-5 scale or as a logit.

    An id that training never saw has a zero row and bias, as does any index outside the arrays.
    A `bias_free` model scores p[u]·q[i] alone, and the mean where either row is zero.
    """

    mean: float
    user_bias: Floats
    item_bias: Floats
    p: Floats
    q: Floats
    logistic: bool = False
    bias_free: bool = False

    def __post_init__(self) -> None:
        if (len(self.user_bias), len(self.item_bias), self.p.shape[1]) != (len(self.p), *self.q.shape):
            raise ValueError("Factors needs a bias for each row of p and of q, and p and q equally wide")
        self.mean = float(self.mean)
        self.user_bias = np.ascontiguousarray(self.user_bias, np.float32)
        self.item_bias = np.ascontiguousarray(self.item_bias, np.float32)
        self.p, self.q = as_rows(self.p), as_rows(self.q)

    @classmethod
    def of_biases(cls, mean: float, user_bias: Floats, item_bias: Floats, logistic: bool = False) -> "Factors":
        p, q = np.zeros((len(user_bias), 0)), np.zeros((len(item_bias), 0))
        return cls(mean, user_bias, item_bias, p, q, logistic)

    def predict(self, users: Ints, items: Ints, scale: Scale) -> Floats:
        """Ratings on the user's scale, or click probabilities. A diverged score comes out as NaN."""
        arrays = (self.user_bias, self.item_bias, self.p, self.q)
        form = (self.mean, self.logistic, self.bias_free, float(scale.low), float(scale.high))
        return _predict(users, items, *arrays, *form)

    def scores(self, users: Ints) -> Floats:
        """The users x all items matrix of unclipped scores, for ranking."""
        scores = self.p[users] @ self.q.T
        if self.bias_free:
            scores[scores == 0] = self.mean
        else:
            scores += self.item_bias
            scores += self.mean + self.user_bias[users, None]
        return scores


@kernel
def _predict(
    users: Ints,
    items: Ints,
    user_bias: Floats,
    item_bias: Floats,
    p: Floats,
    q: Floats,
    mean: float,
    logistic: bool,
    bias_free: bool,
    low: float,
    high: float,
) -> Floats:
    predictions = np.empty(len(users))
    stretch = (high - low) / 4
    for row in range(len(users)):
        u, i = users[row], items[row]
        has_user, has_item = 0 <= u < len(p), 0 <= i < len(q)
        products = splat(0)
        if has_user and has_item:
            for f in range(0, p.shape[1], LANES):
                products = products + load(p, u, f) * load(q, i, f)
        score = np.float64(total(products))
        if not bias_free or score == 0:
            score += mean + (user_bias[u] if has_user else 0) + (item_bias[i] if has_item else 0)
        if not abs(score) < _SANE_SCORE:
            predictions[row] = np.nan
        elif logistic:
            predictions[row] = 1 / (1 + np.exp(-score))
        else:
            predictions[row] = min(max(low + (score - 1) * stretch, low), high)
    return predictions
