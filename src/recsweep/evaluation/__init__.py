"""Training with early stopping, metrics, baselines and statistics."""
