"""Saving a trained model and serving it, without torch or the training data's file."""
