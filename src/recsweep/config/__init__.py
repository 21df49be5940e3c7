"""Overrides and YAML files become one validated Config. Nothing here imports torch, MLflow or Numba."""
