"""The hyperparameter search: the loop in `driver`, the Optuna study that stores its trials, and the workers."""
