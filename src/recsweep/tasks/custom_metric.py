"""A metric that is a user's function, named by its import path."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from recsweep.errors import UserError
from recsweep.tasks.metrics import Evaluation, Metric, Reweighted, reweighted_mean
from recsweep.util.arrays import Floats, Ints


@dataclass(frozen=True)
class CustomMetric(Metric):
    """`function` takes the truth and the answers, in scikit-learn's order. It returns a score, or one for each row."""

    path: str
    function: Callable[[Floats, Floats], Any]

    @property
    def key(self) -> str:
        return self.path

    def __call__(self, found: Evaluation) -> float:
        return float(self._values(found).mean())

    def reweighted(self, found: Evaluation, groups: Ints) -> Reweighted:
        """A score that is no mean is worked out anew, with each row as often as its group counts."""
        values = self._values(found)
        if not values.ndim:
            rows = np.arange(len(found))
            return lambda weights: self(found[rows.repeat(weights[groups].astype(int))])
        return reweighted_mean(values, groups)

    def _values(self, found: Evaluation) -> Floats:
        """It gets copies, as trials share the truth."""
        returned = self.function(found.truth.copy(), found.answers.copy())
        values = np.asarray(returned)
        if values.dtype.kind not in "biuf" or values.shape not in ((), (len(found),)):
            raise UserError(
                f"search.metric={self.path} returned {type(returned).__name__} of shape {values.shape}. "
                f"It must return one number, or one for each of the {len(found):,} rows."
            )
        return values.astype(np.float64)
