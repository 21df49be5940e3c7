"""The first sweep of a factorisation would wait seconds for its kernels. A second process compiles most meanwhile.

Numba compiles one kernel at a time in a process. This one fills the cache on disk, where the sweep then finds them.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from recsweep.data.entities import Entities
from recsweep.data.interactions import Interactions
from recsweep.data.scale import Scale
from recsweep.kernels.compiling import is_uncached
from recsweep.models import ranker_candidates
from recsweep.models.base import Model, Optimizer, Run
from recsweep.models.mf import MatrixFactorisation, sgd
from recsweep.models.mf.graph import Graph
from recsweep.splitting.folds import Folds
from recsweep.tasks.list_metrics import ListOptions
from recsweep.tasks.ranking import Ranking
from recsweep.tasks.rating import Rating

_IDS = 8


@contextmanager
def head_start(model: Model) -> Iterator[None]:
    if not isinstance(model, MatrixFactorisation) or not is_uncached(sgd.train_epoch):
        yield
        return
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as helper:
        try:
            yield
        finally:
            helper.kill()


def _train_on_a_toy() -> None:
    """In the order in which a sweep needs the kernels. It leaves the first, which build the graph, to the sweep."""
    rows = np.arange(_IDS * _IDS, dtype=np.int32)
    side = Entities([str(number) for number in range(_IDS)])
    ratings = Interactions(rows // _IDS, rows % _IDS, (1 + rows % 5).astype(np.float32))
    folds = Folds(ratings, rows % 3, 3, Scale(1, 5, 3), side, side)
    data = folds.training(0)
    part = folds.validation(0)
    rating = Rating(ListOptions())
    run = Run(rating.goal(data), Optimizer(name="sgd", lr=0.01), seed=0)

    immf = MatrixFactorisation(_target_="", name="immf", neighbours=1, lambda3=0.1)
    graph = Graph(np.zeros((_IDS, 1), np.int32), np.ones((_IDS, 1), np.float32))
    epochs = sgd.fit(immf, graph, data, run)
    for _ in range(2):
        scorer = next(epochs).scorer
        assert scorer
        rating.evaluate(scorer, part).scores()
    rating.baselines(folds, rating.metrics[0])
    for ranker in ranker_candidates.largest(len(rows)):
        scorer = next(ranker.fit(data, run)).scorer
        assert scorer
        Ranking(ListOptions()).evaluate(scorer, part)


if __name__ == "__main__":
    _train_on_a_toy()
