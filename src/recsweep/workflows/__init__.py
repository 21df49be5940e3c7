"""The workflows behind the commands, one module for each. Start with `sweep.py`, which most others build on."""
