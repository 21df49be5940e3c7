"""Figures, tables and pages, drawn from stored results and never by training."""
