# @package _global_
# Search every setting that the model lists under `spaces.wide`.
search:
  space: wide
