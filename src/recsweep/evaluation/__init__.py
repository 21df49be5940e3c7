"""Training with early stopping, testing the best model, and confidence intervals for scores and differences."""
