"""The checks that a model must pass before it is accepted: `must_beat`, `must_match` and changes in the data."""
