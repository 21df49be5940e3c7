"""Choosing where folds are trained: in threads for compiled kernels, in processes for torch, or on a Dask cluster."""

from contextlib import AbstractContextManager

import loky

from recsweep.config.optimizer import optimizer_in
from recsweep.config.plan import Plan
from recsweep.errors import UserError
from recsweep.search.pools import Submit, process_pool, thread_pool
from recsweep.splitting.folds import Folds


class Workers:
    """The kind and number of workers for a plan. None of them runs until `start` is called.

    Attributes:
        local: The number of workers on this machine. It is 0 with a Dask scheduler, and never more than can be busy.
        use_torch: Whether any of the plan's models is trained by torch.
        use_processes: Whether the local workers are processes rather than threads.
    """

    def __init__(self, plan: Plan, requested: int | None, scheduler: str | None) -> None:
        jobs = min(plan.search.parallel, plan.budget) * plan.folds
        default = 1 if plan.device == "cuda" else loky.cpu_count()  # each process would open its own CUDA context
        self.local = 0 if scheduler else min(requested or default, jobs)
        self.use_torch = any(learner.model.uses_torch(optimizer_in(learner.optimizer)) for learner in plan.all_learners)
        self.use_processes = self.use_torch and self.local > 1
        self._plugin_code = plan.plugin_code
        self._scheduler = scheduler

    def start(self, folds: Folds, name: str) -> AbstractContextManager[Submit]:
        """Return a context that starts the workers on these folds, and yields a function that submits jobs."""
        if self._scheduler:
            try:
                from recsweep.search.cluster import dask_pool
            except ModuleNotFoundError as error:
                raise UserError("scheduler= needs Dask. Install recsweep with its `cluster` extra.") from error
            return dask_pool(self._scheduler, self._plugin_code, folds, name)
        if self.use_processes:
            return process_pool(folds, self.local)
        return thread_pool(folds, self.local)
