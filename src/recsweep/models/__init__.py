"""The models. Each turns its hyperparameters and a training set into a scorer, independently of search and tracking."""
