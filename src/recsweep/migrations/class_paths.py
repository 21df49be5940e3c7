"""The model classes that have moved since a release stored their `_target_` in studies and `best.yaml` files."""

# The path that was stored, and the path today.
MOVED_CLASSES = {
    "recsweep.models.fm.BayesianFactorisationMachine": "recsweep.models.bfm.BayesianFactorisationMachine",
}
