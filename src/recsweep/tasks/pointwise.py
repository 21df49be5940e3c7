"""The base class of the rating and click tasks."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from recsweep.tasks.base import Baselines, Task
from recsweep.tasks.metrics import Evaluation, Metric
from recsweep.util.arrays import Floats

if TYPE_CHECKING:
    from recsweep.data import TrainingSet
    from recsweep.scorers.base import Scorer
    from recsweep.splitting.folds import Folds
    from recsweep.splitting.held_out import HeldOutSet

_PENALTIES = (1.0, 3.0, 10.0, 25.0)


class PointwiseTask(Task):
    """A task that predicts one number for each user-item pair."""

    baseline_labels: ClassVar[Mapping[str, str]] = {"mean": "mean only", "biases": "biases only"}

    @abstractmethod
    def targets(self, held_out: "HeldOutSet") -> Floats:
        """Return the true value of each held-out interaction."""

    def evaluate(self, scorer: "Scorer", held_out: "HeldOutSet") -> Evaluation:
        """Predict every held-out pair."""
        rows = held_out.interactions
        predictions = scorer.predict(held_out.histories, rows, held_out.scale)
        return Evaluation(self.metrics, predictions, self.targets(held_out), rows.users, rows.items)

    def baselines(self, folds: "Folds", metric: Metric) -> Baselines:
        """Tune the biases' regularisation on the first fold, as an untuned baseline would flatter a model."""
        data = folds.training(0)
        held_out = folds.validation(0)

        def loss(penalty: float) -> float:
            biases = self._fit_baselines(penalty, data)["biases"]
            return metric.sign * metric(self.evaluate(biases, held_out))

        return partial(self._fit_baselines, min(_PENALTIES, key=loss))

    def _fit_baselines(self, penalty: float, data: "TrainingSet") -> dict[str, "Scorer"]:
        from recsweep.tasks.biases import constant, ridge_biases

        goal = self.goal(data)
        return {"mean": constant(data, goal), "biases": ridge_biases(data, goal, penalty)}
