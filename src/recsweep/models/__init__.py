"""One configuration and one training set become Factors. Models know nothing of searches or tracking."""
