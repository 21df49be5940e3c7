"""Turning overrides and YAML files into one validated `Config`.

Start with `compose`, which builds a `Config`, and `plan`, which derives the trials from it. Nothing in this package
imports torch, MLflow or Numba.
"""
