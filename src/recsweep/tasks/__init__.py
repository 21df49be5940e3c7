"""The tasks: what a model is asked to predict, and how it is evaluated.

Settings are checked against a task before any work starts, so a task imports Numba and SciPy only when it is used.
"""

from recsweep.tasks.base import Task
from recsweep.tasks.click import Click
from recsweep.tasks.metrics import Evaluation, Metric
from recsweep.tasks.ranking import Ranking, separate_list_task
from recsweep.tasks.rating import Rating

__all__ = ["TASKS", "Evaluation", "Metric", "Ranking", "Task", "separate_list_task"]

TASKS: dict[str, type[Task]] = {"rating": Rating, "click": Click, "ranking": Ranking}
