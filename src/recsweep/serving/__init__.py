"""Saving a fitted model and using it, without torch or the ratings file."""
