"""What a model is asked to predict, and how that is judged. Nothing outside asks which task it has.

Settings are checked against a task before any work starts, so a task imports Numba and SciPy only when it is used.
"""

from recsweep.tasks.base import Task
from recsweep.tasks.click import Click
from recsweep.tasks.ranking import Ranking
from recsweep.tasks.rating import Rating

TASKS: dict[str, type[Task]] = {"rating": Rating, "click": Click, "ranking": Ranking}
