"""A custom metric: a user's function, named by its import path."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from recsweep.errors import UserError
from recsweep.tasks.metrics import Evaluation, Metric, Reweighted, reweighted_mean
from recsweep.util.arrays import Floats, Ints


@dataclass(frozen=True)
class CustomMetric(Metric):
    """A metric that calls a user's function.

    Attributes:
        path: The function's import path.
        function: Takes the truth and the answers, in scikit-learn's order. It returns one score, or one for each row.
    """

    path: str
    function: Callable[[Floats, Floats], Any]

    @property
    def key(self) -> str:
        """The import path, by which `search.metric` names this metric."""
        return self.path

    def __call__(self, evaluation: Evaluation) -> float:
        """Return the function's score, or the mean of its scores for the rows."""
        return float(self._values(evaluation).mean())

    def reweighted(self, evaluation: Evaluation, groups: Ints) -> Reweighted:
        """Return the score as a function of the groups' weights.

        A function that returns a single score is called again each time, with each row repeated by its group's weight.
        """
        values = self._values(evaluation)
        if not values.ndim:
            rows = np.arange(len(evaluation))
            return lambda weights: self(evaluation[rows.repeat(weights[groups].astype(int))])
        return reweighted_mean(values, groups)

    def _values(self, evaluation: Evaluation) -> Floats:
        """Call the function and validate its result. The function gets copies, as trials share the truth."""
        returned = self.function(evaluation.truth.copy(), evaluation.answers.copy())
        values = np.asarray(returned)
        if values.dtype.kind not in "biuf" or values.shape not in ((), (len(evaluation),)):
            raise UserError(
                f"search.metric={self.path} returned {type(returned).__name__} of shape {values.shape}. "
                f"It must return one number, or one for each of the {len(evaluation):,} rows."
            )
        return values.astype(np.float64)
