"""The sweep that one would write by hand: Cornac, Optuna on SQLite and MLflow, on two processes.

It is written to be fast: data sets built once, vectorised scoring, one batch to MLflow, and no curves.
"""

import multiprocessing
import os
import sys
import time

import cornac
import numpy as np
import optuna

from benchmarks.common import folds_of
from benchmarks.kernels import cornac_mf

STORAGE = "sqlite:///optuna.db"
TRACKING = "sqlite:///mlflow.db"


def prepared(overrides: list[str]) -> list[tuple]:
    folds = folds_of(*overrides)
    result = []
    for fold in range(folds.count):
        training = folds.training(fold).ratings
        test = folds.validation(fold).interactions
        data = cornac.data.Dataset.from_uir(list(zip(training.users, training.items, training.values, strict=True)))
        users = np.array([data.uid_map.get(user, -1) for user in test.users])
        items = np.array([data.iid_map.get(item, -1) for item in test.items])
        result.append((data, users, items, test.values))
    return result


def mae(model: cornac.models.MF, users: np.ndarray, items: np.ndarray, truth: np.ndarray) -> float:
    products = np.einsum("ij,ij->i", model.u_factors[users], model.i_factors[items]) * ((users >= 0) & (items >= 0))
    scores = model.global_mean + model.u_biases[users] * (users >= 0) + model.i_biases[items] * (items >= 0) + products
    return float(np.abs(scores.clip(1, 5) - truth).mean())


def work(trials: int, overrides: list[str]) -> None:
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    client = MlflowClient(TRACKING)
    folds = prepared(overrides)

    def objective(trial: optuna.Trial) -> float:
        lambda1 = trial.suggest_float("lambda1", 1e-3, 0.3, log=True)
        scores = [mae(cornac_mf(50, lambda1).fit(data), *test) for data, *test in folds]
        named = {f"fold{fold}_mae": score for fold, score in enumerate(scores)} | {"mae": float(np.mean(scores))}
        run = client.create_run("0").info.run_id
        now = int(time.time() * 1000)
        client.log_batch(
            run, [Metric(key, value, now, 0) for key, value in named.items()], [Param("lambda1", str(lambda1))]
        )
        client.set_terminated(run)
        return named["mae"]

    optuna.load_study(study_name="peer", storage=STORAGE).optimize(objective, n_trials=trials)


def main(trials: int, overrides: list[str]) -> None:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    from mlflow import MlflowClient

    MlflowClient(TRACKING).get_experiment("0")
    optuna.create_study(study_name="peer", storage=STORAGE)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.starmap(work, [(trials // 2, overrides)] * 2)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
