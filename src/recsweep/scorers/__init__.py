"""The kinds of trained model, called scorers. Evaluation and serving use only the interface `base.Scorer`."""
