"""Finding the role of each column of a table, and parsing and checking its values."""
