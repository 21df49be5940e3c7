"""The forms that a fitted model can take. Scoring and serving know only `base.Scorer`."""
