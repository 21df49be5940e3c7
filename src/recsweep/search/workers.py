"""Where folds are trained: in threads for the kernels, in processes for torch, or on a Dask cluster."""

from contextlib import AbstractContextManager

import loky

from recsweep.config.optimizer import optimizer_in
from recsweep.config.plan import Plan
from recsweep.errors import UserError
from recsweep.search.pools import Submit, process_pool, thread_pool
from recsweep.splitting.folds import Folds


class Workers:
    """`local` counts those on this machine: none under a scheduler, and otherwise no more than can be busy at once."""

    def __init__(self, plan: Plan, wanted: int | None, scheduler: str | None) -> None:
        jobs = min(plan.search.parallel, plan.budget) * plan.folds
        usual = 1 if plan.device == "cuda" else loky.cpu_count()  # each process would open a CUDA context of its own
        self.local = 0 if scheduler else min(wanted or usual, jobs)
        self.use_torch = any(each.model.uses_torch(optimizer_in(each.optimizer)) for each in plan.all_learners)
        self.use_processes = self.use_torch and self.local > 1
        self._plugin_code = plan.plugin_code
        self._scheduler = scheduler

    def start(self, folds: Folds, name: str) -> AbstractContextManager[Submit]:
        if self._scheduler:
            try:
                from recsweep.search.cluster import dask_pool
            except ModuleNotFoundError as error:
                raise UserError("scheduler= needs Dask. Install recsweep with its `cluster` extra.") from error
            return dask_pool(self._scheduler, self._plugin_code, folds, name)
        if self.use_processes:
            return process_pool(folds, self.local)
        return thread_pool(folds, self.local)
