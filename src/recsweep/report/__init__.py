"""Plots, tables and pages of results. They are built from stored results, and never train a model."""
