"""The driver of a search, its record in Optuna's storage, and where its trials run."""
