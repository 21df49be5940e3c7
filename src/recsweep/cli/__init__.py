"""The command line. Each command composes its configuration, calls a workflow, and prints the result.

Slow imports are inside the functions, so that `--help` and errors in the configuration appear at once.
"""
