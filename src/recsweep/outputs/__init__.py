"""Output folders: the files in them, and which job may replace those."""
