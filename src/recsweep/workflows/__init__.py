"""Whole jobs: a sweep, and those that are several sweeps."""
