"""Reproducing a paper: hyperparameter grids, claims about their results, verdicts and figures."""
