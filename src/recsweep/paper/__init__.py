"""Reproducing a paper: grids of settings, the claims about them, their verdicts and their figures."""
