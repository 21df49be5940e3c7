"""Gates: the checks that a model must pass to be accepted (`must_beat`, `must_match` and changes in the data)."""
