"""What the fork server does once, for all its children. It must start no thread and open no database."""

import gc
from importlib import import_module

from recsweep.config.compose import train_config
from recsweep.config.plan import Plan
from recsweep.process import borrowed
from tests.helpers import random_matrix, run_on, training_set

SLOW_TO_IMPORT = [
    "mlflow.pyfunc",
    "mlflow.store.model_registry.sqlalchemy_store",
    "optuna.storages._rdb.models",
    "recsweep.cli.tuning",
    "recsweep.workflows.replicates",
    "tests.processes",
]

with borrowed():
    for name in SLOW_TO_IMPORT:
        import_module(name)
    recipe = Plan(train_config(["model=immf"]), 0).recipe({})
    data = training_set(random_matrix(0))
    next(recipe.model.fit(data, run_on(data, recipe.optimizer)))  # Numba starts up at its first call
gc.freeze()
