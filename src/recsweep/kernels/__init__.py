"""Compiled helpers that know nothing of models: vectors, selection and sparse products."""
