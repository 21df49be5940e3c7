"""Splitting a data set into training, validation and test rows."""
