# @package _global_
# Search every hyperparameter that the model lists under `spaces.wide`.
search:
  space: wide
