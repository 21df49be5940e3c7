"""Files and downloads become a Dataset, and a Dataset becomes folds."""
