"""Rendering of tables, plots and pages for the console, HTML and LaTeX."""
